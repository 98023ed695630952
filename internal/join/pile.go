package join

import (
	"bytes"
	"errors"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
)

// pile is the right records of some keys, and the left keys that may match them,
// both in input order. One that is too large is dealt out into parts.
type pile struct {
	right, wants blocks
	chunks       [][]writtenBlock // of right, once it is settled

	// A key goes to the part that its hash picks, but the common one has a pile to itself.
	seed   uint64
	parts  []*pile
	common []byte
	alone  *pile
}

// blocks is a list of records in a file.
type blocks struct {
	written       []writtenBlock
	pending       batch.Column
	pendingMemory int
}

type writtenBlock struct {
	spill.Block
	memory int // that its records take in an index
}

func (p *pile) divide(parts int) {
	p.seed, p.parts = rand.Uint64(), make([]*pile, parts)
	for i := range p.parts {
		p.parts[i] = &pile{}
	}
}

// find returns the undivided pile of a key.
func (p *pile) find(k []byte) *pile {
	for p.parts != nil {
		if p.alone != nil && bytes.Equal(k, p.common) {
			return p.alone
		}
		part, _ := bits.Mul64(xxh3.HashSeed(k, p.seed), uint64(len(p.parts)))
		p = p.parts[part]
	}
	return p
}

func (b *blocks) memory() (size int) {
	for _, block := range b.written {
		size += block.memory
	}
	return size
}

// shelve adds a record to a list. Like flush and end, it is for one goroutine at a time.
func (d *disk) shelve(to *blocks, found []byte) error {
	const indexBytesPerRow, ahead = 64 + 2*bytesPerRow + bytesPerRepeat, 256
	pending := &to.pending
	if pending.Len == 0 {
		pending.Reset(schema.KindBytes, 0)
	}
	pending.AppendBytes(found)
	// The lists are too many for the processor to follow by itself.
	prefetch.Line(unsafe.Pointer(&pending.Data[:cap(pending.Data)][min(len(pending.Data)+ahead, cap(pending.Data)-1)]))
	prefetch.Line(unsafe.Pointer(&pending.Offsets[:cap(pending.Offsets)][min(pending.Len+ahead/4, cap(pending.Offsets)-1)]))
	if to.pendingMemory += len(found) + 2*len(record.Key(found)) + indexBytesPerRow; len(pending.Data) < d.blockSize {
		return nil
	}
	return d.flush(to)
}

func (d *disk) flush(to *blocks) error {
	if to.pending.Len == 0 {
		return nil
	}
	block, err := d.file.Write(record.AsBatch(&to.pending), &d.buffer)
	to.written, to.pending.Len, to.pendingMemory = append(to.written, writtenBlock{block, to.pendingMemory}), 0, 0
	if cap(to.pending.Data) > 4*d.blockSize+4<<10 { // or every pile would keep room for its longest record
		to.pending.Data = nil
	}
	return err
}

// end writes what is pending and frees the list's buffer.
func (d *disk) end(list *blocks) error {
	defer func() { list.pending = batch.Column{} }()
	return d.flush(list)
}

func (d *disk) each(list []writtenBlock, visit func(records *batch.Column) error) error {
	var buffer spill.Buffer
	for _, block := range list {
		b, err := d.file.Read(block.Block, &buffer)
		if err == nil {
			err = errors.Join(visit(b.Columns[0]), d.env.Context().Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *disk) expect(list []writtenBlock) {
	for _, block := range list {
		d.file.Expect(block.Block)
	}
}

func (d *disk) free(list []writtenBlock) {
	for _, block := range list {
		d.file.Free(block.Block)
	}
}

// deal adds right records to their piles.
func (d *disk) deal(under *pile, records *batch.Column) error {
	for row := range records.Len {
		found := records.Bytes(row)
		if k := record.Key(found); len(k) > 0 || d.wantsUnmatched() {
			if err := d.shelve(&under.find(k).right, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// settle ends the parts of a pile, and divides them until each fits in memory or has only one key.
func (d *disk) settle(p *pile) error {
	all := p.parts
	if p.alone != nil {
		all = append(slices.Clip(all), p.alone)
	}
	for _, part := range all {
		if err := d.end(&part.right); err != nil {
			return err
		}
	}
	for _, part := range all {
		memory := part.right.memory()
		if memory > d.chunkSize() && part != p.alone {
			if err := d.redeal(part, min(2*memory/d.chunkSize()+1, d.mostParts())); err != nil {
				return err
			}
		} else if memory > 0 {
			part.chunks, d.piles = d.cut(part.right.written), append(d.piles, part)
		}
	}
	return nil
}

// redeal sets a key from the middle of a pile apart. If one fills most of the pile, that is likely to be it.
func (d *disk) redeal(p *pile, parts int) error {
	written := p.right.written
	p.right, p.alone = blocks{}, &pile{}
	p.divide(parts)
	if err := d.each(written[len(written)/2:][:1], func(records *batch.Column) error {
		p.common = slices.Clone(record.Key(records.Bytes(records.Len / 2)))
		return nil
	}); err != nil {
		return err
	}
	if err := d.each(written, func(records *batch.Column) error { return d.deal(p, records) }); err != nil {
		return err
	}
	d.free(written)
	return d.settle(p)
}

// cut parts the right records of a pile into lists that fit in memory. Only a
// pile of one key has several, and its first then has that key twice.
func (d *disk) cut(written []writtenBlock) (chunks [][]writtenBlock) {
	for rest := written; len(rest) > 0; {
		n, memory := 0, 0
		for ; n < len(rest) && (n < 2 || memory+rest[n].memory <= d.chunkSize()); n++ {
			memory += rest[n].memory
		}
		chunks, rest = append(chunks, rest[:n]), rest[n:]
	}
	return chunks
}

// wantsOf returns the left keys that visit one of a pile's chunks. If a left row gets
// just one match of its key, the other chunks need only learn that some row came.
func (d *disk) wantsOf(p *pile, chunk int) []writtenBlock {
	picked := 0
	if d.Pick == Last {
		picked = len(p.chunks) - 1
	}
	if d.Pick == All || d.Range != nil || chunk == picked {
		return p.wants.written
	}
	return p.wants.written[:min(len(p.wants.written), 1)]
}
