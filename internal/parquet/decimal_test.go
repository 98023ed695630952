package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// Decimals of 16 bytes have kernels of their own, which must agree with the general form for 32.
func TestDecimalsOfEveryWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for width := 1; width <= int128Bytes; width++ {
		stored := batch.NewColumn(schema.KindBytes)
		for range 200 {
			value, sign := make([]byte, width), byte(-r.IntN(2))
			for i, leading := 0, r.IntN(width); i < width; i++ {
				if value[i] = sign; i >= leading {
					value[i] = byte(r.Uint32())
				}
			}
			stored.AppendBytes(value)
		}
		narrow := &batch.Column{Kind: schema.KindDecimal128, Len: stored.Len, Data: (&converter{in: stored}).decimals(16)}
		wide := &batch.Column{Kind: schema.KindDecimal256, Len: stored.Len, Data: (&converter{in: stored}).decimals(32)}
		for row, value := range batch.Values[batch.Int128](narrow) {
			if want := batch.Values[batch.Int256](wide)[row]; decimal.Widen(value) != want {
				t.Fatalf("%x: got %v, want %v", stored.Bytes(row), value, want)
			}
		}
		low, high := decimalBounds(stored)
		if least, greatest := stringBounds(stored, true); !bytes.Equal(low, least) || !bytes.Equal(high, greatest) {
			t.Fatalf("got the bounds %x and %x, want %x and %x", low, high, least, greatest)
		}
		if width > 8 {
			again := batch.NewColumn(schema.KindBytes)
			if appendDecimals(again, narrow, width); !bytes.Equal(again.Data, stored.Data) {
				t.Fatalf("values of %d bytes were not stored as they were read", width)
			}
		}
	}
}
