package parquet

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// group is the rows of a row group.
type group struct {
	columns     []groupColumn
	rows, bytes int
}

type groupColumn struct {
	values batch.Column // in physical form
	valid  []byte       // a bit for each row
}

// reset empties the group, and makes room for as much as the one before holds, if there is one.
func (g *group) reset(elements []format.SchemaElement, before *group) *group {
	g.columns, g.rows, g.bytes = slices.Grow(g.columns[:0], len(elements))[:len(elements)], 0, 0
	for i := range g.columns {
		c := &g.columns[i]
		if before != nil {
			like := &before.columns[i].values
			c.values.Data, c.values.Offsets = resize(c.values.Data, len(like.Data)), resize(c.values.Offsets, len(like.Offsets))
		}
		kind, _ := physicalForm(&elements[i])
		c.values.Reset(kind, 0)
		c.valid = c.valid[:0]
	}
	return g
}

// gatherer adds batches to groups, in buffers that it reuses.
type gatherer struct {
	rows          []int32
	dense, shared batch.Column
}

func (g *gatherer) gather(to *group, in *batch.Batch, elements []format.SchemaElement) error {
	for i, c := range in.Columns {
		if err := g.gatherColumn(&to.columns[i], to.rows, c, &elements[i]); err != nil {
			return fmt.Errorf("column %s: %w", elements[i].Name, err)
		}
	}
	to.rows, to.bytes = to.rows+in.Len, to.bytes+in.Size()
	return nil
}

func (g *gatherer) gatherColumn(to *groupColumn, row int, c *batch.Column, e *format.SchemaElement) error {
	to.valid = append(to.valid, make([]byte, (row+c.Len+7)/8-len(to.valid))...)
	if c.MayHaveNulls() {
		bitutil.CopyBitmap(c.Valid, 0, c.Len, to.valid, row)
		if g.rows = presentRows(g.rows, c); len(g.rows) < c.Len && e.RepetitionType.V == format.Required {
			return errors.New("got NULL in a field that is not nullable")
		}
		c = g.withoutNulls(c)
	} else {
		bitutil.SetBitsTo(to.valid, int64(row), int64(c.Len), true)
	}
	_, width := physicalForm(e)
	size := c.Len * width
	if width == 0 {
		size = len(c.Data)
	}
	if to.values.Data = double(to.values.Data, size); to.values.Kind.IsVariable() {
		to.values.Offsets = double(to.values.Offsets, c.Len)
	}
	return appendPhysical(&to.values, c, width)
}

// withoutNulls returns the rows g.rows of c. Text is not copied if, as usual, its
// NULLs have no bytes.
func (g *gatherer) withoutNulls(c *batch.Column) *batch.Column {
	if c.Kind.IsVariable() {
		offsets := resize(g.shared.Offsets, len(g.rows)+1)
		size := packEnds(offsets, c.Offsets, g.rows)
		if g.shared = (batch.Column{Kind: c.Kind, Len: len(g.rows), Data: c.Data, Offsets: offsets}); int(size) == len(c.Data) {
			return &g.shared
		}
	}
	g.dense.Take(c, g.rows)
	return &g.dense
}

// packEnds gives the offsets of some rows if they lay end to end, and the last of those.
func packEnds(out, offsets, rows []int32) (size int32) {
	out[0], out = 0, out[1:][:len(rows)]
	for i, row := range rows {
		size += offsets[int(row)+1] - offsets[row]
		out[i] = size
	}
	return size
}

func presentRows(rows []int32, c *batch.Column) []int32 {
	rows = resize(rows, 8*len(c.Valid))
	n := 0
	for i, word := range c.Valid {
		first := int32(8 * i)
		if word == 0xff {
			*(*[8]int32)(rows[n:]) = [8]int32{first, first + 1, first + 2, first + 3, first + 4, first + 5, first + 6, first + 7}
			n += 8
			continue
		}
		for ; word != 0; word &= word - 1 {
			rows[n] = first + int32(bits.TrailingZeros8(word))
			n++
		}
	}
	for n > 0 && int(rows[n-1]) >= c.Len {
		n--
	}
	return rows[:n]
}

// appendPhysical adds values that are not NULL.
func appendPhysical(out, c *batch.Column, width int) error {
	switch {
	case c.Len == 0:
	case c.Kind.IsVariable():
		if width > 0 && len(c.Data) != c.Len*width {
			return errors.New("got values that do not have the field's length")
		}
		out.AppendRange(&batch.Column{Kind: out.Kind, Len: c.Len, Data: c.Data, Offsets: c.Offsets}, 0, c.Len)
	case c.Kind.IsDecimal() && out.Kind.IsVariable():
		for value := range slices.Chunk(c.Data, c.Kind.Width()) {
			out.Data = append(out.Data, value[:width]...)
			slices.Reverse(out.Data[len(out.Data)-width:])
			out.EndValue()
		}
	case c.Kind.Width() == width:
		out.Data, out.Len = append(out.Data, c.Data...), out.Len+c.Len
	case c.Kind.IsDecimal() && width == 4:
		appendLowWords[int32](out, batch.Values[batch.Int128](c))
	case c.Kind.IsDecimal():
		appendLowWords[int64](out, batch.Values[batch.Int128](c))
	case c.Kind == schema.KindInt8:
		appendWidened(out, batch.Values[int8](c))
	case c.Kind == schema.KindInt16:
		appendWidened(out, batch.Values[int16](c))
	case c.Kind == schema.KindUint8:
		appendWidened(out, batch.Values[uint8](c))
	default:
		appendWidened(out, batch.Values[uint16](c))
	}
	return nil
}

// grow adds n values to a column of fixed width, and returns them to be filled.
func grow[T int32 | int64](c *batch.Column, n int) []T {
	size := n * c.Kind.Width()
	c.Data, c.Len = slices.Grow(c.Data, size)[:len(c.Data)+size], c.Len+n
	return unsafecast.Slice[T](c.Data)[c.Len-n:]
}

func appendLowWords[T int32 | int64](out *batch.Column, values []batch.Int128) {
	words := grow[T](out, len(values))
	for i, v := range values {
		words[i] = T(v.Lo)
	}
}

func appendWidened[T int8 | int16 | uint8 | uint16](out *batch.Column, values []T) {
	words := grow[int32](out, len(values))
	for i, v := range values {
		words[i] = int32(v)
	}
}
