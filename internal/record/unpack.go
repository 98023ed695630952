package record

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// unpacker is a codec's scratch space for unpacking.
type unpacker struct {
	spare    []byte
	payloads []int32  // where each row's starts
	forms    []uint64 // of each row, for the columns in hand
	// Each row's next value is at next plus its cursor. A column that has one width throughout moves only next.
	next     unsafe.Pointer
	cursors  []int32
	decimals []int64
	rows     batch.Batch
}

// Unpack returns the rows of the records, borrowed until the next call.
func (c *Codec) Unpack(records *batch.Column) *batch.Batch {
	n, data := records.Len, withSlack(records.Data, &c.spare)
	c.rows.Len = n
	for i, column := range c.rows.Columns {
		column.Reset(c.kinds[i], n)
	}
	if n == 0 {
		return &c.rows
	}
	c.payloads, c.forms = resized(c.payloads, n), resized(c.forms, n)
	for row, at := range records.Offsets[:n] {
		_, end := keyBounds((*[longHeader]byte)(unsafe.Add(data, at))[:])
		c.payloads[row] = at + int32(end)
	}
	c.cursors, c.next = append(c.cursors[:0], c.payloads...), unsafe.Add(data, c.formsSize)
	for first := 0; first < len(c.kinds); first += formsInWord {
		all, some := c.readForms(unsafe.Add(data, first/2))
		for i, column := range c.rows.Columns[first:min(first+formsInWord, len(c.kinds))] {
			shift := formBits * i
			if some>>(shift+nullBit)&1 != 0 {
				c.readNulls(column, shift+nullBit)
			}
			c.readColumn(column, shift, (all^some)>>shift&widthBits == 0)
		}
	}
	for _, column := range c.rows.Columns {
		if column.Kind.IsVariable() {
			c.readText(column)
		}
	}
	c.next = nil
	return &c.rows
}

// readForms returns the bits that all rows have, and those that some have.
func (c *Codec) readForms(from unsafe.Pointer) (all, some uint64) {
	all = ^all
	forms := c.forms[:len(c.payloads)]
	for row, at := range c.payloads {
		word := narrow.Load(unsafe.Add(from, at))
		forms[row], all, some = word, all&word, some|word
	}
	return all, some
}

// readNulls does not branch on the NULLs, since they come in no order.
func (c *Codec) readNulls(column *batch.Column, bit int) {
	groups := (column.Len + 7) / 8
	c.forms = slices.Grow(c.forms, 7)
	column.Valid = resized(column.Valid, groups)
	forms, valid, mask := c.forms[:8*groups], column.Valid, uint64(1)<<bit
	for group := range valid {
		f := (*[8]uint64)(forms[8*group:])
		nulls := f[0]&mask | bits.RotateLeft64(f[1]&mask, 1) | bits.RotateLeft64(f[2]&mask, 2) | bits.RotateLeft64(f[3]&mask, 3) |
			bits.RotateLeft64(f[4]&mask, 4) | bits.RotateLeft64(f[5]&mask, 5) | bits.RotateLeft64(f[6]&mask, 6) | bits.RotateLeft64(f[7]&mask, 7)
		valid[group] = ^byte(bits.RotateLeft64(nulls, -bit))
	}
}

// readColumn reads values, or the sizes of text into its offsets. The column's form is at shift in c.forms.
func (c *Codec) readColumn(column *batch.Column, shift int, oneWidth bool) {
	switch column.Kind.Width() {
	case 0:
		readNumbers(c, column.Offsets[1:], shift, oneWidth)
	case 1:
		readNumbers(c, batch.Values[int8](column), shift, oneWidth)
	case 2:
		readNumbers(c, batch.Values[int16](column), shift, oneWidth)
	case 4:
		readNumbers(c, batch.Values[int32](column), shift, oneWidth)
	case 8:
		readNumbers(c, batch.Values[int64](column), shift, oneWidth)
	default:
		c.readDecimals(column, shift, oneWidth)
	}
}

func readNumbers[T narrow.Integer](c *Codec, values []T, shift int, oneWidth bool) {
	from, cursors, forms := c.next, c.cursors[:len(values)], c.forms[:len(values)]
	if oneWidth {
		width := widths[forms[0]>>shift&widthBits]
		for row, at := range cursors {
			values[row] = T(narrow.Signed(narrow.Load(unsafe.Add(from, at)), width))
		}
		c.next = unsafe.Add(from, width)
		return
	}
	for row, at := range cursors {
		width := widths[forms[row]>>(shift&63)&widthBits]
		values[row], cursors[row] = T(narrow.Signed(narrow.Load(unsafe.Add(from, at)), width)), at+int32(width)
	}
}

func (c *Codec) readDecimals(column *batch.Column, shift int, oneWidth bool) {
	if !c.anyWide(shift, oneWidth) {
		values := batch.Values[batch.Int128](column)
		c.decimals = resized(c.decimals, len(values))
		readNumbers(c, c.decimals, shift, oneWidth)
		for row, value := range c.decimals[:len(values)] {
			values[row] = narrow.Decimal(value)
		}
		return
	}
	size := column.Kind.Width()
	for row, at := range c.cursors {
		from, to, width := unsafe.Add(c.next, at), unsafe.Pointer(&column.Data[row*size]), size
		switch form := c.forms[row] >> (shift & 63) & widthBits; {
		case form != wide:
			width = widths[form]
			*(*batch.Int128)(to) = narrow.Decimal(narrow.Signed(narrow.Load(from), width))
		case column.Kind == schema.KindDecimal128:
			*(*[16]byte)(to) = *(*[16]byte)(from)
		default:
			*(*[32]byte)(to) = *(*[32]byte)(from)
		}
		c.cursors[row] += int32(width)
	}
}

func (c *Codec) anyWide(shift int, oneWidth bool) bool {
	forms := c.forms[:len(c.cursors)]
	if oneWidth {
		forms = forms[:1]
	}
	return slices.ContainsFunc(forms, func(word uint64) bool { return word>>(shift&63)&widthBits == wide })
}

// readText turns the sizes in a column's offsets into values.
func (c *Codec) readText(column *batch.Column) {
	ends, total := column.Offsets[1:], int32(0)
	for _, size := range ends {
		total += size
	}
	column.Data = slices.Grow(column.Data, int(total)+text.Slack)[:total]
	to, from, cursors, at := unsafe.Pointer(unsafe.SliceData(column.Data)), c.next, c.cursors[:len(ends)], int32(0)
	for row, size := range ends {
		text.CopyLoosely(unsafe.Add(to, at), unsafe.Add(from, cursors[row]), int(size))
		at += size
		ends[row], cursors[row] = at, cursors[row]+size
	}
}
