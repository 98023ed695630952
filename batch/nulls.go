package batch

import "github.com/penstock-etl/penstock/schema"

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
