package join

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// The shares of the budget for the chunks that are probed at one time, for the
// records on their way to all piles, and for sorting the unmatched ones.
const (
	chunksShare    = 0.4
	pendingShare   = 0.05
	unmatchedShare = 0.05
)

// disk is a step whose right input did not fit in memory.
type disk struct {
	*step
	all   pile
	piles []*pile // the undivided ones that have right records
	file  *spill.File
	// blockSize and buffer are for writing the piles.
	blockSize int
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

func newDisk(s *step) *disk {
	d := &disk{step: s, file: spill.NewFile(s.env), left: spill.NewSpool(s.env)}
	d.all.divide(d.mostParts())
	d.shelveFor(d.mostParts())
	// A block of matches is a little smaller than one of a pile, to take its place.
	d.matches = sorter.NewMerger(s.env, d.file, max(d.blockSize*15/16, 1<<10))
	return d
}

func (d *disk) share(fraction float64) int { return int(float64(d.env.Memory().Limit()) * fraction) }

func (d *disk) chunkSize() int {
	const least, most = 16 << 10, 1 << 30
	return min(max(d.share(chunksShare)/d.env.Workers(), least), most)
}

// mostParts leaves the piles' matches few enough to be merged in one pass.
func (d *disk) mostParts() int {
	const fewest, most, leastBlock = 4, 128, 32 << 10
	return min(max(d.share(pendingShare)/leastBlock, fewest), most)
}

// shelveFor sizes the blocks of some lists that are filled at once.
func (d *disk) shelveFor(lists int) {
	d.blockSize = min(spill.BlockSize(d.env), d.share(pendingShare)/max(1, lists))
}

func (d *disk) addRight(records *batch.Column) error { return d.deal(&d.all, records) }

// seal ends the right input. If a key may have only one record, it returns the first that is a second.
func (d *disk) seal() (duplicate []byte, err error) {
	if err := d.settle(&d.all); err != nil {
		return nil, err
	}
	if d.shelveFor(len(d.piles)); d.Pick != Only || d.Range != nil {
		return nil, nil
	}
	var mu sync.Mutex
	var firsts [][]writtenBlock
	for _, p := range d.piles {
		firsts = append(firsts, p.chunks[0])
	}
	err = d.onAllCores(firsts, func(_ int, _ *index, second []byte) error {
		mu.Lock()
		defer mu.Unlock()
		if second != nil && (duplicate == nil || d.numbers.Number(second) < d.numbers.Number(duplicate)) {
			duplicate = slices.Clone(second)
		}
		return nil
	})
	return duplicate, err
}

// onAllCores loads each of some chunks into an index, and passes that to use, sealed.
func (d *disk) onAllCores(chunks [][]writtenBlock, use func(chunk int, x *index, duplicate []byte) error) error {
	d.allowance.Covers(d.share(chunksShare)) // the chunks are cut already, so this only tells other stages
	defer d.allowance.Release()
	var claimed atomic.Int64
	work := func() (err error) {
		defer claimed.Add(int64(len(chunks))) // so that a failure stops the others
		for x := newIndex(d.step); err == nil; x = x.cleared() {
			chunk := int(claimed.Add(1) - 1)
			if chunk >= len(chunks) {
				break
			}
			d.expect(chunks[min(chunk+d.env.Workers(), len(chunks)-1)])
			if err = d.each(chunks[chunk], func(records *batch.Column) error { x.add(records); return nil }); err == nil {
				err = use(chunk, x, x.seal())
			}
		}
		return err
	}
	var workers errgroup.Group
	for range d.env.Workers() {
		workers.Go(func() error { return guard.Call(work) })
	}
	return workers.Wait()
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
	var piles []*pile
	var buffer spill.Buffer
	return func(left *batch.Batch, _ []int32) error {
		keys, bounds := keyer.encode(left)
		codec.Pack(keys, numbered.Of(left.Len, bounds...), &wants)
		longest := longestRow(left)
		piles = piles[:0]
		for row := range keys.Len {
			piles = append(piles, d.all.find(keys.Bytes(row)))
		}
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
		return d.route(&wants, keys, piles)
	}
}

// route sends each left key to its pile, if it can match there.
func (d *disk) route(wants, keys *batch.Column, piles []*pile) error {
	for row, p := range piles {
		if len(p.right.written) > 0 && len(keys.Bytes(row)) > 0 {
			if err := d.shelve(&p.wants, wants.Bytes(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// probePiles finds all matches, and passes the unmatched right records to keep in input order.
func (d *disk) probePiles(keep func(records *batch.Column) error) error {
	unmatched := sorter.New(d.env, unmatchedShare)
	defer unmatched.Close()
	var runs []*sorter.Run
	var chunks, wants [][]writtenBlock
	for _, p := range d.piles {
		if err := d.end(&p.wants); err != nil {
			return err
		}
		for i, chunk := range p.chunks {
			runs, chunks, wants = append(runs, d.matches.NewRun()), append(chunks, chunk), append(wants, d.wantsOf(p, i))
		}
	}
	err := d.onAllCores(chunks, func(i int, x *index, _ []byte) error {
		d.expect(wants[min(i+d.env.Workers(), len(wants)-1)])
		d.free(chunks[i])
		return d.probe(x, wants[i], runs[i], unmatched)
	})
	for _, run := range runs {
		if err == nil {
			err = d.matches.AddRun(run)
		}
	}
	if err != nil {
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

func (d *disk) probe(x *index, wants []writtenBlock, run *sorter.Run, unmatched *sorter.Sorter) error {
	p := &prober{index: x, codec: record.NewCodec(d.wantKinds()), run: run, page: d.pageRows(0)}
	if err := d.each(wants, p.probe); err != nil {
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
	ids := p.index.table.Find(&p.keys, &p.finder.probe)
	p.finder.start(p.index, ids, columns[1:])
	for row, id := range ids {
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
	return errors.Join(d.left.Close(), d.matches.Close())
}
