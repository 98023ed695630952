package spill

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func TestABlockKeepsValuesOfEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var buffer Buffer
	for _, kind := range []schema.Kind{schema.KindBool, schema.KindInt16, schema.KindUint32, schema.KindInt64, schema.KindDecimal128, schema.KindDecimal256} {
		for significant := range kind.Width() + 1 {
			for _, rows := range []int{0, 1, 2, 9, 100} {
				numbers, texts := &batch.Column{Kind: kind, Len: rows}, batch.NewColumn(schema.KindText)
				for range rows {
					value := bytes.Repeat([]byte{byte(-random.IntN(2))}, kind.Width())
					for i := range significant {
						value[i] = byte(random.Uint32())
					}
					numbers.Data = append(numbers.Data, value...)
					texts.AppendBytes(bytes.Repeat(value, random.IntN(2+significant)))
				}
				b := &batch.Batch{Len: rows, Columns: []*batch.Column{numbers, texts}}
				block := Encode(nil, b)
				got := buffer.decode(block)
				if !bytes.Equal(got.Columns[0].Data, numbers.Data) || !bytes.Equal(got.Columns[1].Data, texts.Data) ||
					!slices.Equal(got.Columns[1].Offsets, texts.Offsets) {
					t.Fatalf("%d rows of kind %v with %d bytes: got %v, want %v", rows, kind, significant, got.Columns, b.Columns)
				}
				if rows == 100 && len(block) >= plainSize(b) {
					t.Errorf("kind %v with %d bytes: got a block of %d bytes, want under %d", kind, significant, len(block), plainSize(b))
				}
			}
		}
	}
}
