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
	"github.com/penstock-etl/penstock/internal/hugepage"
	"github.com/penstock-etl/penstock/schema"
)

// group is the rows of a row group.
type group struct {
	columns     []groupColumn
	rows, bytes int
}

type groupColumn struct {
	values batch.Column // in physical form, with one under each NULL until the group is full
	valid  []byte       // a bit for each row
}

// reset empties the group, and makes room for as much as the one before holds, if there is one.
func (g *group) reset(elements []format.SchemaElement, before *group) *group {
	g.columns, g.rows, g.bytes = slices.Grow(g.columns[:0], len(elements))[:len(elements)], 0, 0
	for i := range g.columns {
		c := &g.columns[i]
		kind, _ := physicalForm(&elements[i])
		c.values.Reset(kind, 0)
		c.valid = c.valid[:0]
	}
	if before != nil {
		g.reserve(before, 1)
	}
	return g
}

// reserve makes room for some times what a group holds. Small columns share one
// block, which gets huge pages where they alone would not.
func (g *group) reserve(like *group, times float64) {
	const small = 512 << 10
	shares, total := make([]int, len(g.columns)), 0
	for i := range g.columns {
		values, model := &g.columns[i].values, &like.columns[i].values
		if size := int(times * float64(len(model.Data))); size >= small {
			values.Data = extend(values.Data, size)[:len(values.Data)]
		} else if size+slack > cap(values.Data) {
			shares[i] = (size + size/8 + 2*slack) &^ (slack - 1)
			total += shares[i]
		}
		if values.Kind.IsVariable() {
			values.Offsets = extend(values.Offsets, int(times*float64(len(model.Offsets))))[:len(values.Offsets)]
		}
	}
	block := hugepage.Make[byte](total)
	for i, size := range shares {
		if values := &g.columns[i].values; size > 0 {
			values.Data, block = append(block[:0:size], values.Data...), block[size:]
		}
	}
}

func (g *group) add(in *batch.Batch, elements []format.SchemaElement) error {
	for i, c := range in.Columns {
		if err := g.columns[i].add(g.rows, c, &elements[i]); err != nil {
			return fmt.Errorf("column %s: %w", elements[i].Name, err)
		}
	}
	g.rows, g.bytes = g.rows+in.Len, g.bytes+in.Size()
	return nil
}

func (c *groupColumn) add(row int, in *batch.Column, e *format.SchemaElement) error {
	c.valid = append(c.valid, make([]byte, (row+in.Len+7)/8-len(c.valid))...)
	switch {
	case !in.MayHaveNulls():
		bitutil.SetBitsTo(c.valid, int64(row), int64(in.Len), true)
	case e.RepetitionType.V == format.Required && bitutil.CountSetBits(in.Valid, 0, in.Len) < in.Len:
		return errors.New("got NULL in a field that is not nullable")
	default:
		bitutil.CopyBitmap(in.Valid, 0, in.Len, c.valid, row)
	}
	_, width := physicalForm(e)
	size := in.Len * width
	if width == 0 {
		size = len(in.Data)
	}
	if c.values.Data = double(c.values.Data, size); c.values.Kind.IsVariable() {
		c.values.Offsets = double(c.values.Offsets, in.Len)
	}
	appendPhysical(&c.values, in, width)
	return nil
}

// dropNulls closes the gaps among the values. It is the reverse of [spread].
func (c *groupColumn) dropNulls(width int) error {
	values := &c.values
	present := bitutil.CountSetBits(c.valid, 0, values.Len)
	switch {
	case present == values.Len:
	case values.Kind.IsVariable():
		dropNullBytes(values, c.valid)
		dropValues(values.Offsets[1:], c.valid)
		values.Offsets = values.Offsets[:present+1]
	case values.Kind == schema.KindBool:
		dropValues(values.Data, c.valid)
	case values.Kind == schema.KindInt32:
		dropValues(batch.Values[int32](values), c.valid)
	default:
		dropValues(batch.Values[int64](values), c.valid)
	}
	if values.Len = present; !values.Kind.IsVariable() {
		values.Data = values.Data[:present*width]
	} else if width > 0 && len(values.Data) != present*width {
		return errors.New("got values that do not have the field's length")
	}
	return nil
}

func dropValues[T byte | int32 | int64](values []T, valid []byte) {
	present := 0
	for i, word := range valid {
		if word == 0xff && 8*i+8 <= len(values) {
			in := (*[8]T)(values[8*i:])
			a, b, c, d, e, f, g, h := in[0], in[1], in[2], in[3], in[4], in[5], in[6], in[7]
			out := (*[8]T)(values[present:])
			out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7] = a, b, c, d, e, f, g, h
			present += 8
			continue
		}
		for _, value := range values[8*i : min(8*i+8, len(values))] {
			values[present] = value
			present, word = present+int(word&1), word>>1
		}
	}
}

// dropNullBytes leaves the NULLs no bytes, which is how they mostly come.
func dropNullBytes(c *batch.Column, valid []byte) {
	nulls, anyBytes := batch.Column{Valid: valid}, false
	for i, word := range valid {
		for missing := ^word; missing != 0; missing &= missing - 1 {
			row := 8*i + bits.TrailingZeros8(missing)
			anyBytes = anyBytes || row < c.Len && c.Offsets[row+1] > c.Offsets[row]
		}
	}
	if !anyBytes {
		return
	}
	var from, size int32
	for row, to := range c.Offsets[1:] {
		if !nulls.IsNull(row) {
			size += int32(copy(c.Data[size:], c.Data[from:to]))
		}
		c.Offsets[row+1], from = size, to
	}
	c.Data = c.Data[:size]
}

func appendPhysical(out, c *batch.Column, width int) {
	switch {
	case c.Len == 0:
	case c.Kind.IsVariable():
		out.AppendRange(&batch.Column{Kind: out.Kind, Len: c.Len, Data: c.Data, Offsets: c.Offsets}, 0, c.Len)
	case c.Kind.IsDecimal() && out.Kind.IsVariable():
		appendDecimals(out, c, width)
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
