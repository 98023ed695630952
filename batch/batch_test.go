package batch_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// model is what a column should hold: each row's bytes, or nil for NULL.
type model [][]byte

var everyLayout = schema.Of("a BIT NULL", "b SMALLINT NULL", "c DATE NULL", "d BIGINT NULL",
	"e DECIMAL NULL", "f DECIMAL(50,2) NULL", "g VARBINARY NULL", "h BINARY(3) NULL", "i VARCHAR NULL")

func randomColumn(r *rand.Rand, f *schema.Field, rows int) (*batch.Column, model) {
	c, m := batch.NewColumn(f.Kind()), make(model, rows)
	nullShare := []float64{0, 0.03, 0.5, 1}[r.IntN(4)]
	for row := range m {
		if r.Float64() < nullShare {
			c.AppendNull()
			continue
		}
		size := c.Kind.Width()
		if f.Padded() {
			size = f.Size()
		} else if size == 0 {
			size = r.IntN(70)
		}
		value := make([]byte, size)
		for i := range value {
			value[i] = byte(r.IntN(128))
		}
		switch m[row] = value; c.Kind.Width() {
		case 0:
			c.AppendBytes(value)
		case 1:
			value[0] &= 1
			batch.Append(c, value[0] == 1)
		case 2:
			appendRaw[int16](c, value)
		case 4:
			appendRaw[int32](c, value)
		case 8:
			appendRaw[int64](c, value)
		case 16:
			appendRaw[batch.Int128](c, value)
		default:
			appendRaw[batch.Int256](c, value)
		}
	}
	return c, m
}

func appendRaw[T batch.Fixed](c *batch.Column, value []byte) {
	batch.Append(c, batch.Values[T](&batch.Column{Len: 1, Data: value})[0])
}

func check(t *testing.T, after string, c *batch.Column, m model) {
	t.Helper()
	width := c.Kind.Width()
	if c.Len != len(m) || c.MayHaveNulls() && len(c.Valid) != (c.Len+7)/8 || width > 0 && len(c.Data) != width*c.Len ||
		width == 0 && (len(c.Offsets) != c.Len+1 || c.Offsets[0] != 0 || int(c.Offsets[c.Len]) != len(c.Data)) {
		t.Fatalf("after %s: the buffers do not fit %d rows of kind %d", after, len(m), c.Kind)
	}
	for row, want := range m {
		got := c.Data[row*width:][:width]
		if width == 0 {
			got = c.Bytes(row)
		}
		if c.IsNull(row) != (want == nil) || want != nil && !bytes.Equal(got, want) {
			t.Fatalf("after %s: row %d of kind %d is %v (NULL: %v), want %v", after, row, c.Kind, got, c.IsNull(row), want)
		}
	}
}

func TestCopiesMatchAModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	c := &batch.Column{} // reused across kinds, as the engine does
	for range 600 {
		f := everyLayout.Fields[r.IntN(len(everyLayout.Fields))]
		var m model
		c.Reset(f.Kind(), 0)
		for range 12 {
			src, from := randomColumn(r, f, 1+r.IntN(40))
			rows, picked := make([]int32, r.IntN(20)), model{}
			for i := range rows {
				rows[i] = int32(r.IntN(src.Len+1) - 1)
				picked = append(picked, append(model{nil}, from...)[rows[i]+1])
			}
			low := r.IntN(src.Len) * r.IntN(2)
			high := low + r.IntN(src.Len-low+1)
			operation := []string{"Take", "Repeat", "AppendRows", "AppendRange", "AppendRange", "AppendNull"}[r.IntN(6)]
			switch operation {
			case "Take":
				c.Take(src, rows)
				m = picked
			case "Repeat":
				c.Repeat(src, low, high)
				m = slices.Repeat(from[low:low+1], high)
			case "AppendRows":
				c.AppendRows(src, rows)
				m = append(m, picked...)
			case "AppendRange":
				c.AppendRange(src, low, high)
				m = append(m, from[low:high]...)
			default:
				c.AppendNull()
				m = append(m, nil)
			}
			check(t, operation, c, m)
			check(t, operation+" from it", src, from)
		}
	}
}

func TestAddNulls(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for rows := range 100 {
		a, m := randomColumn(r, everyLayout.Fields[1], rows)
		b, other := randomColumn(r, everyLayout.Fields[8], rows)
		a.AddNulls(b)
		for row := range m {
			if other[row] == nil {
				m[row] = nil
			}
		}
		check(t, "AddNulls", a, m)
	}
}

func arrowBytes(a arrow.Array, row, width int) []byte {
	switch a := a.(type) {
	case *array.Boolean:
		return map[bool][]byte{false: {0}, true: {1}}[a.Value(row)]
	case *array.String:
		return []byte(a.Value(row))
	case interface{ Value(int) []byte }:
		return a.Value(row)
	}
	return a.Data().Buffers()[1].Bytes()[row*width:][:width]
}

func TestBatchesAndTheirRecords(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for rows := range 70 {
		b, models := &batch.Batch{Len: rows}, []model{}
		for _, f := range everyLayout.Fields {
			c, m := randomColumn(r, f, rows)
			b.Columns, models = append(b.Columns, c), append(models, m)
		}
		var taken batch.Batch
		taken.Take(b, batch.Sequence(nil, rows/2, rows))
		taken.AppendRange(b, 0, rows/2)
		record := b.Clone().Record(everyLayout.Arrow())
		for _, c := range b.Columns {
			clear(c.Data)
		}
		if b.Clear(); b.Len != 0 || taken.Len != rows || int(record.NumRows()) != rows {
			t.Fatalf("got %d, %d and %d rows for %d", b.Len, taken.Len, record.NumRows(), rows)
		}
		for i, m := range models {
			check(t, "Take and AppendRange", taken.Columns[i], slices.Concat(m[rows/2:], m[:rows/2]))
			a, nulls := record.Column(i), 0
			for row, want := range m {
				if want == nil {
					nulls++
				}
				if a.IsNull(row) != (want == nil) || want != nil && !bytes.Equal(arrowBytes(a, row, b.Columns[i].Kind.Width()), want) {
					t.Fatalf("%s: row %d is %s, want %v", a.DataType(), row, a.ValueStr(row), want)
				}
			}
			if a.NullN() != nulls {
				t.Fatalf("%s: got %d NULLs, want %d", a.DataType(), a.NullN(), nulls)
			}
		}
		record.Release()
	}
}
