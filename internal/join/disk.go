package join

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// The shares of the budget for sorting, for the chunks that are probed at one
// time, and for the keys on their way to all chunks.
const (
	sortShare   = 0.5
	chunksShare = 0.4
	keysShare   = 0.05
)

// disk is a step whose right input did not fit in memory.
type disk struct {
	*step
	right  *sorter.Sorter
	chunks []*chunk
	// lastWords has the first word of each chunk's last key.
	lastWords []uint64
	file      *spill.File
	buffer    spill.Buffer

	left       *spill.Spool
	leftShapes []shape // of the batches in left
	leftRows   int64

	// matches has the right record of each match, keyed by the left row's number.
	matches *sorter.Sorter
	zipped  position
}

// shape is a batch's number of rows, and the bytes of its longest.
type shape struct{ rows, longest int }

// chunk is right records that fit in memory, and the left keys that may match them.
type chunk struct {
	first, last  []byte // keys
	firstWord    uint64
	size         int
	right, wants blocks
}

// blocks is a list of records in the file.
type blocks struct {
	written []spill.Block
	pending batch.Column
}

func newDisk(s *step) *disk {
	return &disk{
		step: s, right: sorter.New(s.env, sortShare), file: spill.NewFile(s.env),
		left: spill.NewSpool(s.env), matches: sorter.New(s.env, 0),
	}
}

func (d *disk) append(to *blocks, found []byte, blockSize int) error {
	if to.pending.Len == 0 {
		to.pending.Reset(schema.KindBytes, 0)
	}
	if to.pending.AppendBytes(found); len(to.pending.Data) < blockSize {
		return nil
	}
	return d.flush(to)
}

func (d *disk) flush(to *blocks) error {
	if to.pending.Len == 0 {
		return nil
	}
	block, err := d.file.Write(record.AsBatch(&to.pending), &d.buffer)
	to.written, to.pending.Len = append(to.written, block), 0
	return err
}

func (d *disk) each(list *blocks, visit func(records *batch.Column) error) error {
	var buffer spill.Buffer
	for _, block := range list.written {
		b, err := d.file.Read(block, &buffer)
		if err == nil {
			err = errors.Join(visit(b.Columns[0]), d.env.Context().Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cutChunks sorts the right records and deals them out in order.
func (d *disk) cutChunks() error {
	var held, duplicate []byte // held waits for a later record of its key
	onePerKey := d.Pick != All && d.Range == nil
	err := d.right.Each(func(records *batch.Column, _ []int32) error {
		for row := range records.Len {
			next := records.Bytes(row)
			switch k := record.Key(next); {
			case len(k) == 0 && !d.wantsUnmatched():
				continue
			case held == nil:
			case !onePerKey || !bytes.Equal(k, record.Key(held)):
				if err := d.deal(held); err != nil {
					return err
				}
			case d.Pick != Last:
				if d.Pick == Only && (duplicate == nil || d.numbers.Number(next) < d.numbers.Number(duplicate)) {
					duplicate = slices.Clone(next)
				}
				continue
			}
			held = append(held[:0], next...)
		}
		return nil
	})
	switch {
	case err == nil && duplicate != nil:
		err = d.duplicateError(duplicate)
	case err == nil && held != nil:
		err = errors.Join(d.deal(held), d.endChunk())
	}
	return errors.Join(err, d.right.Close())
}

func (d *disk) deal(found []byte) error {
	const indexBytesPerRow = 64 + bytesPerRow
	k := record.Key(found)
	most := int(float64(d.env.Memory().Limit()) * chunksShare / float64(d.env.Workers()))
	if len(d.chunks) == 0 || d.chunks[len(d.chunks)-1].size > min(max(most, spill.BlockSize(d.env)), 1<<30) {
		if err := d.endChunk(); err != nil {
			return err
		}
		d.chunks, d.lastWords = append(d.chunks, &chunk{first: slices.Clone(k), firstWord: key.Word(k)}), append(d.lastWords, 0)
	}
	c := d.chunks[len(d.chunks)-1]
	c.last, d.lastWords[len(d.chunks)-1] = append(c.last[:0], k...), key.Word(k)
	c.size += len(found) + 2*len(k) + indexBytesPerRow
	return d.append(&c.right, found, spill.BlockSize(d.env))
}

func (d *disk) endChunk() error {
	if len(d.chunks) == 0 {
		return nil
	}
	right := &d.chunks[len(d.chunks)-1].right
	defer func() { right.pending = batch.Column{} }()
	return d.flush(right)
}

// wantKinds are the columns that go with a left key: its row's number and bounds.
func (d *disk) wantKinds() []schema.Kind {
	return append([]schema.Kind{schema.KindInt64}, d.boundKinds()...)
}

// newParker returns one worker's way to put left rows aside.
func (d *disk) newParker(p pace) pusher {
	keyer, codec := d.newKeyer(true), record.NewCodec(d.wantKinds())
	var numbered record.Numbered
	var wants batch.Column
	var spans []span
	var buffer spill.Buffer
	return func(left *batch.Batch, _ []int32) error {
		keys, bounds := keyer.encode(left)
		codec.Pack(keys, numbered.Of(left.Len, bounds...), &wants)
		longest := longestRow(left)
		spans = d.findChunks(spans[:0], keys)
		copied, err := d.left.Copy(left, &buffer)
		if err != nil {
			return err
		}
		if err := p.awaitTurn(); err != nil {
			return err
		}
		codec.Renumber(&wants, d.leftRows)
		d.leftRows += int64(left.Len)
		d.leftShapes = append(d.leftShapes, shape{left.Len, longest})
		d.left.Queue(copied)
		return d.route(&wants, spans)
	}
}

// span is the chunks from from to to-1.
type span struct{ from, to int32 }

// findChunks appends, for each key, the chunks whose keys span it.
func (d *disk) findChunks(spans []span, keys *batch.Column) []span {
	for row := range keys.Len {
		k := keys.Bytes(row)
		word, from := key.Word(k), 0
		for n := len(d.lastWords); n > 1; n -= n / 2 { // with no branch on the key
			_, before := bits.Sub64(d.lastWords[from+n/2-1], word, 0)
			from += n / 2 & -int(before)
		}
		if from < len(d.chunks) && d.lastWords[from] <= word { // the words do not settle it
			from += sort.Search(len(d.chunks)-from, func(i int) bool { return bytes.Compare(d.chunks[from+i].last, k) >= 0 })
		}
		to := from
		for ; len(k) > 0 && to < len(d.chunks); to++ {
			if c := d.chunks[to]; c.firstWord > word || c.firstWord == word && bytes.Compare(c.first, k) > 0 {
				break
			}
		}
		spans = append(spans, span{int32(from), int32(to)})
	}
	return spans
}

// route sends each left key to its chunks.
func (d *disk) route(wants *batch.Column, spans []span) error {
	blockSize := min(spill.BlockSize(d.env), int(float64(d.env.Memory().Limit())*keysShare)/max(1, len(d.chunks)))
	for row, s := range spans {
		for _, c := range d.chunks[s.from:s.to] {
			if err := d.append(&c.wants, wants.Bytes(row), blockSize); err != nil {
				return err
			}
		}
	}
	return nil
}

// probeChunks finds all matches, and passes the unmatched right records to keep in input order.
func (d *disk) probeChunks(keep func(records *batch.Column) error) error {
	for _, c := range d.chunks {
		if err := d.flush(&c.wants); err != nil {
			return err
		}
		c.wants.pending = batch.Column{}
	}
	// The chunks are cut already, so this only tells other stages what they take.
	d.allowance.Covers(int(float64(d.env.Memory().Limit()) * chunksShare))
	defer d.allowance.Release()
	unmatched := sorter.New(d.env, keysShare)
	defer unmatched.Close()
	runs := make([]*sorter.Run, len(d.chunks))
	var workers errgroup.Group
	workers.SetLimit(d.env.Workers())
	for i, c := range d.chunks {
		runs[i] = d.matches.NewRun()
		workers.Go(func() error { return d.probe(c, runs[i], unmatched) })
	}
	err := workers.Wait()
	for _, run := range runs {
		if err == nil {
			err = d.matches.AddRun(run)
		}
	}
	if err = errors.Join(err, d.file.Close()); err != nil {
		return err
	}
	if err := d.matches.Finish(); err != nil {
		return err
	}
	return unmatched.Each(func(records *batch.Column, _ []int32) error { return keep(records) })
}

// numberKey returns a key of six bytes that orders as a row's number does.
func numberKey(buffer *[8]byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(buffer[:0], uint64(number)<<16)[:6]
}

func keyNumber(k []byte) uint64 { return key.Word(k) >> 16 }

func (d *disk) probe(c *chunk, run *sorter.Run, unmatched *sorter.Sorter) error {
	x := newIndex(d.step)
	if err := d.each(&c.right, func(records *batch.Column) error { x.add(records); return nil }); err != nil {
		return err
	}
	x.seal()
	p := &prober{index: x, codec: record.NewCodec(d.wantKinds()), run: run, page: d.pageRows(0)}
	if err := d.each(&c.wants, p.probe); err != nil {
		return err
	}
	var number [8]byte
	renumbered := &batch.Column{}
	return errors.Join(run.End(), x.eachUnmatched(func(records *batch.Column) error {
		renumbered.Reset(schema.KindBytes, 0)
		for row := range records.Len {
			found := records.Bytes(row)
			record.Append(renumbered, numberKey(&number, d.numbers.Number(found)), record.Payload(found))
		}
		return unmatched.Add(renumbered)
	}))
}

// prober writes the matches of one chunk to a run.
type prober struct {
	index         *index
	codec         *record.Codec
	run           *sorter.Run
	page          int
	finder        finder
	keys, records batch.Column
	numbers       []int64
	refs          []record.Ref
}

func (p *prober) probe(wants *batch.Column) error {
	record.Keys(wants, &p.keys)
	columns := p.codec.Unpack(wants).Columns
	numbers := batch.Values[int64](columns[0])
	for row, id := range p.finder.start(p.index, &p.keys, columns[1:]) {
		for _, ref := range p.finder.matches(row, id) {
			p.numbers, p.refs = append(p.numbers, numbers[row]), append(p.refs, ref)
			if len(p.refs) < p.page {
				continue
			}
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return p.flush()
}

func (p *prober) flush() error {
	var number [8]byte
	p.index.store.Gather(p.refs, math.MaxInt, &p.records)
	for i, left := range p.numbers {
		if err := p.run.Add(numberKey(&number, left), record.Payload(p.records.Bytes(i))); err != nil {
			return err
		}
	}
	p.numbers, p.refs = p.numbers[:0], p.refs[:0]
	return nil
}

func (d *disk) close() error {
	return errors.Join(d.right.Close(), d.file.Close(), d.left.Close(), d.matches.Close())
}
