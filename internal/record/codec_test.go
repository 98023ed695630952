package record

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

var everyWidth = []schema.Kind{
	schema.KindBool, schema.KindInt16, schema.KindUint32, schema.KindInt64, schema.KindFloat64,
	schema.KindDecimal128, schema.KindDecimal256, schema.KindText, schema.KindBytes,
}

// randomColumn has values of one random magnitude, with both signs.
func randomColumn(random *rand.Rand, kind schema.Kind, rows int, nulls bool) *batch.Column {
	c, significant := batch.NewColumn(kind), random.IntN(kind.Width()+1)
	longest := []int{0, 3, 127, 128, 300, 70_000}[random.IntN(6)]
	for range rows {
		value := bytes.Repeat([]byte{byte(-random.IntN(2))}, kind.Width())
		if kind.IsVariable() {
			significant = []int{longest, random.IntN(min(longest, 40) + 1), 0}[random.IntN(3)]
			value = make([]byte, significant)
		}
		for i := range min(significant, 50) {
			value[i] = byte(random.Uint32())
		}
		one := &batch.Column{Kind: kind, Len: 1, Data: value, Offsets: []int32{0, int32(len(value))}}
		if nulls && random.IntN(3) == 0 {
			one.SetNull(0)
		}
		c.AppendRange(one, 0, 1)
	}
	return c
}

func valueAt(c *batch.Column, row int) []byte {
	if c.Kind.IsVariable() {
		return c.Bytes(row)
	}
	return c.Data[row*c.Kind.Width():][:c.Kind.Width()]
}

func TestRecordsOfManyBatchesUnpackTogether(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		kinds := make([]schema.Kind, random.IntN(40))
		for i := range kinds {
			kinds[i] = everyWidth[random.IntN(len(everyWidth))]
		}
		codec, all, allKeys := NewCodec(kinds), batch.NewColumn(schema.KindBytes), batch.NewColumn(schema.KindBytes)
		var want batch.Batch
		for range 1 + random.IntN(3) {
			rows := &batch.Batch{Len: 1 + random.IntN(20)}
			for _, kind := range kinds {
				rows.Columns = append(rows.Columns, randomColumn(random, kind, rows.Len, random.IntN(2) == 0))
			}
			var records batch.Column
			keys := randomColumn(random, schema.KindBytes, rows.Len, false)
			codec.Pack(keys, rows, &records)
			all.AppendRange(&records, 0, rows.Len)
			allKeys.AppendRange(keys, 0, rows.Len)
			want.AppendRange(rows, 0, rows.Len)
		}
		again := batch.NewColumn(schema.KindBytes)
		for row := range all.Len {
			if found := all.Bytes(row); size(found) != len(found) || !bytes.Equal(Key(found), allKeys.Bytes(row)) {
				t.Fatalf("seed %d: row %d has another size or key", seed, row)
			}
			Append(again, Key(all.Bytes(row)), Payload(all.Bytes(row)))
		}
		for i, got := range codec.Unpack(again).Columns {
			for row := range want.Len {
				if c := want.Columns[i]; got.IsNull(row) != c.IsNull(row) || !c.IsNull(row) && !bytes.Equal(valueAt(got, row), valueAt(c, row)) {
					t.Fatalf("seed %d: column %d, row %d: got %x, want %x", seed, i, row, valueAt(got, row), valueAt(c, row))
				}
			}
		}
	}
}

func TestNumbersSurviveRenumbering(t *testing.T) {
	codec, records := NewCodec([]schema.Kind{schema.KindInt64}), &batch.Column{}
	codec.Pack(batch.Nulls(schema.KindBytes, 3), new(Numbered).Of(3), records)
	const first = 1<<32 - 1
	codec.Renumber(records, first)
	for row, got := range batch.Values[int64](codec.Unpack(records).Columns[0]) {
		if want := first + int64(row); got != want || codec.Number(records.Bytes(row)) != want {
			t.Errorf("row %d: got %d and %d, want %d", row, got, codec.Number(records.Bytes(row)), want)
		}
	}
}
