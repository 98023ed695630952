package parquet

import (
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// page is a decoded data page.
type page struct {
	len int
	// own holds the rows, in physical form but with their NULLs. If the page has
	// a dictionary, own has only the bitmap, and picks gives each row's entry.
	own        batch.Column
	dictionary *batch.Column
	longest    int // of the dictionary's strings
	picks      []int32
	unpacked   []byte // own may lie in it
	// The levels are kept for a nested column, in which "row" means one entry of them.
	definitions, repetitions []int32

	unread atomic.Int64
	pool   *pool[page]
}

func newPage(from *pool[page]) *page {
	p := from.get()
	p.pool = from
	return p
}

// consume notes that rows have been used, and frees the page after its last.
func (p *page) consume(rows int) {
	if p.unread.Add(-int64(rows)) == 0 {
		p.pool.put(p)
	}
}

// rows returns rows from to to-1, in the page's buffers or else in spare's. As
// in Arrow, the offsets need not start at 0.
func (p *page) rows(from, to int, spare *batch.Column) batch.Column {
	c := p.own
	if p.dictionary != nil {
		spare.Take(p.dictionary, p.picks[from:to])
		c = *spare
	} else if width := c.Kind.Width(); width > 0 {
		c.Data = c.Data[from*width : to*width]
	} else {
		c.Offsets = c.Offsets[from : to+1]
	}
	if c.Len = to - from; p.own.MayHaveNulls() {
		spare.Valid = sliceBits(spare.Valid, p.own.Valid, from, c.Len)
		c.Valid = spare.Valid
	}
	return c
}

// size returns the bytes of the strings in rows from to to-1. Short entries of a dictionary all count as its longest.
func (p *page) size(from, to int) (bytes int) {
	const short = 128
	switch {
	case p.dictionary == nil && p.own.Kind.IsVariable():
		return int(p.own.Offsets[to] - p.own.Offsets[from])
	case p.dictionary == nil:
		return 0
	case p.longest <= short:
		return (to - from) * p.longest
	}
	for _, pick := range p.picks[from:to] {
		bytes += int(p.dictionary.Offsets[pick+1] - p.dictionary.Offsets[pick])
	}
	return bytes
}

// spread moves the values of a column apart, to the set bits among n.
func spread(c *batch.Column, valid []byte, n int) {
	present, width := c.Len, c.Kind.Width()
	if c.Len = n; width == 0 {
		c.Offsets = extend(c.Offsets, n+1)
		spreadEnds(c.Offsets, valid, present)
		return
	}
	switch c.Data = extend(c.Data, n*width); c.Kind {
	case schema.KindBool:
		spreadValues(c.Data, valid, present, 0)
	case schema.KindInt32:
		spreadValues(batch.Values[int32](c), valid, present, 0)
	default:
		spreadValues(batch.Values[int64](c), valid, present, 0)
	}
}

// spreadValues works from the back, where no value is in the way.
func spreadValues[T byte | int32 | int64](values []T, valid []byte, present int, null T) {
	for row := len(values); row > present; {
		if row&7 == 0 && valid[row>>3-1] == 0xff {
			row, present = row-8, present-8
			in := (*[8]T)(values[present:])
			a, b, c, d, e, f, g, h := in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]
			out := (*[8]T)(values[row:])
			out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h
			continue
		}
		for word, first := valid[(row-1)>>3], (row-1)&^7; row > first; {
			row--
			bit := word >> (row & 7) & 1
			present -= int(bit)
			values[row] = null ^ (null^values[present])&-T(bit)
		}
	}
}

// spreadEnds gives each NULL no bytes.
func spreadEnds(offsets []int32, valid []byte, present int) {
	for row := len(offsets) - 1; row > present; row-- {
		offsets[row] = offsets[present]
		present -= int(valid[(row-1)>>3] >> ((row - 1) & 7) & 1)
	}
}
