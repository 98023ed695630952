package batch

import (
	"math"
	"slices"
	"unsafe"

	"github.com/penstock-etl/penstock/schema"
)

// Int128 is a two's-complement integer, laid out as Arrow's decimal128.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Int256 is a two's-complement integer with its lowest word first, laid out as
// Arrow's decimal256.
type Int256 [4]uint64

// Fixed is the Go type of a value of any kind but text and bytes.
// [schema.Kind] lists which goes with which.
type Fixed interface {
	~bool | ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | Int128 | Int256
}

// The range of dates and timestamps, years 1 to 9999.
const (
	MicrosPerDay = 86_400_000_000
	MinDate      = -719_162
	MaxDate      = 2_932_896
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (MaxDate+1)*MicrosPerDay - 1
)

// Column is the values of one field. The value under a NULL is unspecified, so
// a kernel may compute on it but must not fail on it.
type Column struct {
	Kind schema.Kind
	Len  int
	// Valid has a set bit for each row that is not NULL. It is empty if no row
	// is NULL; otherwise it has (Len+7)/8 bytes, and its bits past Len mean nothing.
	Valid []byte
	// Data holds Len values of the kind's width, or all text or bytes end to end.
	Data []byte
	// Offsets, for text and bytes, has Len+1 entries that run from 0 to len(Data).
	Offsets []int32
}

// NewColumn returns a column with no rows.
func NewColumn(kind schema.Kind) *Column {
	c := &Column{}
	c.Reset(kind, 0)
	return c
}

// Nulls returns a column of n rows that are all NULL.
func Nulls(kind schema.Kind, n int) *Column {
	c := &Column{}
	c.ResetToNulls(kind, n)
	return c
}

// ResetToZeros is like [Column.Reset], and makes every value zero or empty.
func (c *Column) ResetToZeros(kind schema.Kind, n int) {
	c.Reset(kind, n)
	clear(c.Data)
	clear(c.Offsets)
}

// ResetToNulls is like [Column.Reset], and makes every value NULL.
func (c *Column) ResetToNulls(kind schema.Kind, n int) {
	c.ResetToZeros(kind, n)
	c.Valid = extend(c.Valid, (n+7)/8)
	clear(c.Valid)
}

// Reset readies the column for n values of a kind, none of them NULL, in the
// buffers it already has. The caller then writes every value: through [Values],
// or for text and bytes by appending to Data and setting Offsets[1:].
// To add values one by one instead, reset to 0 rows and use the Append calls.
func (c *Column) Reset(kind schema.Kind, n int) {
	c.Kind, c.Len, c.Valid = kind, n, c.Valid[:0]
	c.Data, c.Offsets = c.Data[:0], c.Offsets[:0]
	if kind.IsVariable() {
		c.Offsets = extend(c.Offsets, n+1)
		c.Offsets[0] = 0
	} else {
		c.growFixed(n * kind.Width())
	}
}

func extend[T any](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

func (c *Column) growFixed(bytes int) {
	const aligned = 32 // the widest value; Go aligns smaller allocations only to their own size
	if cap(c.Data) < aligned {
		c.Data = slices.Grow(c.Data, aligned)
	}
	c.Data = extend(c.Data, bytes)
}

// Values returns the values of a column of fixed width, to read or to fill.
// T must have the width of the column's kind.
func Values[T Fixed](c *Column) []T {
	var zero T
	if c.Len*int(unsafe.Sizeof(zero)) != len(c.Data) {
		panic("batch.Values: the Go type does not have the width of the column's kind")
	}
	if c.Len == 0 {
		return nil // its buffer may be too small to point to as a T
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(c.Data))), c.Len)
}

// Bytes returns a row of a text or bytes column, without copying it.
func (c *Column) Bytes(row int) []byte { return c.Data[c.Offsets[row]:c.Offsets[row+1]] }

// Text returns a copy of a row of a text column.
func (c *Column) Text(row int) string { return string(c.Bytes(row)) }

// IsNull reports whether a row is NULL.
func (c *Column) IsNull(row int) bool {
	return len(c.Valid) > 0 && c.Valid[row>>3]&(1<<(row&7)) == 0
}

// MayHaveNulls reports whether the column has a validity bitmap. Without one,
// a kernel need not look for NULLs.
func (c *Column) MayHaveNulls() bool { return len(c.Valid) > 0 }

// SetNull makes a row NULL.
func (c *Column) SetNull(row int) {
	if len(c.Valid) == 0 {
		c.coverRows(0)
	}
	c.Valid[row>>3] &^= 1 << (row & 7)
}

// CopyNulls makes exactly those rows NULL that are so in src, which has the same length.
func (c *Column) CopyNulls(src *Column) { c.Valid = append(c.Valid[:0], src.Valid...) }

// AddNulls also makes those rows NULL that are so in src, which has the same length.
func (c *Column) AddNulls(src *Column) {
	if len(c.Valid) == 0 {
		c.CopyNulls(src)
		return
	}
	for i, bits := range src.Valid {
		c.Valid[i] &= bits
	}
}

// coverRows extends the bitmap to Len rows, with those from from on valid.
func (c *Column) coverRows(from int) {
	if from&7 != 0 {
		c.Valid[from>>3] |= 0xff << (from & 7)
	}
	for size := (c.Len + 7) >> 3; len(c.Valid) < size; {
		c.Valid = append(c.Valid, 0xff)
	}
}

// addRows counts n more rows, all valid.
func (c *Column) addRows(n int) {
	c.Len += n
	if len(c.Valid) > 0 {
		c.coverRows(c.Len - n)
	}
}

// Append adds a value to a column of fixed width.
func Append[T Fixed](c *Column, value T) {
	if size := len(c.Data) + int(unsafe.Sizeof(value)); size <= cap(c.Data) && c.Len > 0 {
		c.Data = c.Data[:size]
	} else {
		c.growFixed(size - len(c.Data))
	}
	c.addRows(1)
	Values[T](c)[c.Len-1] = value
}

// AppendBytes adds a value to a text or bytes column.
func (c *Column) AppendBytes(value []byte) {
	c.Data = append(c.Data, value...)
	c.EndValue()
}

// AppendText adds a value to a text or bytes column.
func (c *Column) AppendText(value string) {
	c.Data = append(c.Data, value...)
	c.EndValue()
}

// EndValue adds to a text or bytes column the value that the caller has
// appended to Data since the last row.
func (c *Column) EndValue() {
	checkOffset(len(c.Data))
	c.Offsets = append(c.Offsets, int32(len(c.Data)))
	c.addRows(1)
}

func checkOffset(size int) {
	if size > math.MaxInt32 {
		panic("one column of a batch holds over 2 GiB; run with fewer rows in a batch")
	}
}

// AppendNull adds a NULL.
func (c *Column) AppendNull() {
	if c.Kind.IsVariable() {
		c.EndValue()
	} else {
		c.growFixed(c.Kind.Width())
		clear(c.Data[c.Len*c.Kind.Width():])
		c.addRows(1)
	}
	c.SetNull(c.Len - 1)
}

// Size returns the bytes that the rows take.
func (c *Column) Size() int { return len(c.Valid) + len(c.Data) + 4*len(c.Offsets) }
