package batch

import "github.com/penstock-etl/penstock/schema"

// Nulls returns a column of n rows that are all NULL.
func Nulls(kind schema.Kind, n int) *Column {
	c := &Column{}
	c.Reset(kind, n)
	c.Valid = make([]byte, (n+7)/8)
	return c
}
