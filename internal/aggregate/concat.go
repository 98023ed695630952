package aggregate

import (
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/internal/prefetch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// concat joins each group's texts. It only logs them as they come, since rows
// wait for their turn to be added, and sorts them by group once all are in.
type concat struct {
	separator []byte // has slack, like log
	groups    int
	log       []byte
	pieces    []piece
	// sorted has the values of group i from starts[i] to starts[i+1].
	sorted []span
	starts []int
}

// piece is the next size bytes of the log. A NULL has the group -1.
type piece struct{ group, size int32 }

type span struct{ at, size uint32 }

func newConcat(separator string) blobs {
	return &concat{separator: slices.Grow([]byte(separator), text.Slack)}
}

func (c *concat) kinds() []schema.Kind { return []schema.Kind{schema.KindText} }
func (c *concat) grow(n int)           { c.groups = n }
func (c *concat) clear()               { c.groups, c.log, c.pieces = 0, c.log[:0], c.pieces[:0] }

// size includes what settling will take, and the separators of the joined texts.
func (c *concat) size() int {
	return cap(c.log) + 16*cap(c.pieces) + len(c.separator)*len(c.pieces) + 8*c.groups
}

func (c *concat) reserve(times int) {
	c.log, c.pieces = hugepage.Reserve(c.log, times*len(c.log)), hugepage.Reserve(c.pieces, times*len(c.pieces))
}

func (c *concat) merge(ids []int32, saved []*batch.Column) { c.update(ids, saved[0]) }

func (c *concat) update(ids []int32, values *batch.Column) {
	c.log = append(hugepage.Grow(c.log, len(values.Data)+text.Slack), values.Data...)
	c.pieces = hugepage.Extend(c.pieces, len(c.pieces)+len(ids))
	pieces, offsets := c.pieces[len(c.pieces)-len(ids):], values.Offsets[:len(ids)+1]
	for row, id := range ids {
		pieces[row] = piece{id | int32(bit.Valid(values.Valid, row)-1), offsets[row+1] - offsets[row]}
	}
}

// settle is a counting sort, which puts the NULLs before the first group.
func (c *concat) settle() {
	places := hugepage.Extend(c.starts[:0], c.groups+2)
	clear(places)
	for _, p := range c.pieces {
		places[p.group+2]++
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	sorted, at := hugepage.Extend(c.sorted[:0], len(c.pieces)), uint32(0)
	for _, p := range c.pieces {
		place := &places[p.group+1]
		sorted[*place], at = span{at, uint32(p.size)}, at+uint32(p.size)
		*place++
	}
	c.sorted, c.starts = sorted, places
}

func (c *concat) save(ids []int32, out []*batch.Column) {
	out[0].Reset(schema.KindText, 0)
	log, sorted := unsafe.Pointer(unsafe.SliceData(c.log)), c.sorted
	for row, id := range ids {
		// Each fetch needs what the one before has brought.
		ahead := func(rows int) int32 { return ids[min(row+rows, len(ids)-1)] }
		prefetch.Line(unsafe.Pointer(&c.starts[ahead(9)]))
		if first := c.starts[ahead(6)]; first < len(sorted) {
			prefetch.Span(unsafe.Pointer(&sorted[first]), 128)
		}
		for _, value := range sorted[c.starts[ahead(2)]:c.starts[ahead(2)+1]] {
			prefetch.Line(unsafe.Add(log, value.at))
		}
		c.appendTo(out[0], int(id))
	}
}

func (c *concat) result(out *batch.Column) {
	for id := range c.groups {
		c.appendTo(out, id)
	}
}

func (c *concat) appendTo(out *batch.Column, id int) {
	first, end := c.starts[id], c.starts[id+1]
	if first == end {
		out.AppendNull()
		return
	}
	log, data := c.log[:cap(c.log)], out.Data
	for _, s := range c.sorted[first:end] {
		value := log[s.at:][:s.size]
		data = text.AppendLoosely(text.AppendLoosely(slices.Grow(data, len(value)+len(c.separator)+text.Slack), value), c.separator)
	}
	out.Data = data[:len(data)-len(c.separator)]
	out.EndValue()
}
