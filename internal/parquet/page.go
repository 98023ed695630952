package parquet

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/batch"
)

// page is a decoded data page.
type page struct {
	len int
	// values is own, or the chunk's dictionary.
	values *batch.Column
	own    batch.Column
	// picks gives each row's place in values, or -1 for NULL. If it is empty, the rows are the values.
	picks []int32
	// The levels are kept for a nested column, in which "row" means one entry of them.
	definitions, repetitions []int32

	unread atomic.Int64
	pool   *sync.Pool
}

// newPage takes from a pool of one column's pages, whose buffers are about the right size.
func newPage(pool *sync.Pool) *page {
	if p, ok := pool.Get().(*page); ok {
		return p
	}
	return &page{pool: pool}
}

// consume notes that rows have been used, and frees the page after its last.
func (p *page) consume(rows int) {
	if p.unread.Add(-int64(rows)) == 0 {
		p.pool.Put(p)
	}
}

// appendTo adds rows from to to-1 to a column in physical form.
func (p *page) appendTo(out *batch.Column, from, to int) {
	switch {
	case len(p.picks) == 0:
		out.AppendRange(p.values, from, to)
	case p.values == &p.own && out.Kind.IsVariable() && out.Len == 0:
		spreadStrings(out, p.values, p.picks[from:to])
	default:
		out.AppendRows(p.values, p.picks[from:to])
	}
}

// spreadStrings fills an empty column from picks that count up between their
// NULLs, so that all bytes move in one piece.
func spreadStrings(out, values *batch.Column, picks []int32) {
	out.Reset(out.Kind, len(picks))
	var start, end int32
	if first := slices.IndexFunc(picks, func(pick int32) bool { return pick >= 0 }); first >= 0 {
		start = values.Offsets[picks[first]]
	}
	ends := out.Offsets[1:][:len(picks)]
	for row, pick := range picks {
		if pick >= 0 {
			end = values.Offsets[pick+1] - start
		} else {
			out.SetNull(row)
		}
		ends[row] = end
	}
	out.Data = append(out.Data, values.Data[start:start+end]...)
}
