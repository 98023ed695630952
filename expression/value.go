package expression

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Value is a Go type that stands for one of the language's: VARCHAR, BIGINT,
// DOUBLE, BIT, TIMESTAMP or VARBINARY. A time is taken in UTC. To keep a
// decimal's every digit, take it as a string.
type Value interface {
	string | int64 | float64 | bool | time.Time | []byte
}

// codec moves one Go type in and out of columns.
type codec[T Value] struct {
	field schema.Field
	// class is the parameter class that converts an argument.
	class  string
	get    func(c *batch.Column, row int) T
	append func(c *batch.Column, value T)
}

func fixedCodec[T interface {
	Value
	batch.Fixed
}](t schema.Type, class string) codec[T] {
	return codec[T]{schema.Field{Type: t}, class, func(c *batch.Column, row int) T { return batch.Values[T](c)[row] }, batch.Append[T]}
}

func codecOf[T Value]() codec[T] {
	var c any
	switch any(*new(T)).(type) {
	case string:
		c = codec[string]{schema.Field{Type: schema.VarChar}, "text", (*batch.Column).Text, (*batch.Column).AppendText}
	case []byte:
		c = codec[[]byte]{schema.Field{Type: schema.VarBinary}, "bytes", func(c *batch.Column, row int) []byte {
			return slices.Clone(c.Bytes(row))
		}, (*batch.Column).AppendBytes}
	case int64:
		c = fixedCodec[int64](schema.BigInt, "integer")
	case float64:
		c = fixedCodec[float64](schema.Double, "double")
	case bool:
		c = fixedCodec[bool](schema.Bit, "condition")
	case time.Time:
		c = codec[time.Time]{schema.Field{Type: schema.Timestamp}, "timestamp", func(c *batch.Column, row int) time.Time {
			return time.UnixMicro(batch.Values[int64](c)[row]).UTC()
		}, func(c *batch.Column, value time.Time) { batch.Append(c, value.UnixMicro()) }}
	}
	return c.(codec[T])
}

// check refuses the Go values that no column can hold.
func check[T Value](value *T) error {
	switch v := any(value).(type) {
	case *string:
		if !utf8.ValidString(*v) {
			return fmt.Errorf("got %q, want valid UTF-8", *v)
		}
	case *time.Time:
		if year := v.UTC().Year(); year < 1 || year > 9999 {
			return fmt.Errorf("got the year %d, want 1 to 9999", year)
		}
	}
	return nil
}
