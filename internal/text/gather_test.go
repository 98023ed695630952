package text

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func TestGatherCopiesCellsOfAnySize(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		cells := Cells{Len: 1 + r.IntN(200), Stride: 1 + r.IntN(3), Gap: r.IntN(2)}
		least, spread := r.IntN(2), 1+r.IntN(5*wideBlock)
		cells.Bounds = []int32{int32(-cells.Gap)}
		for range cells.Len * cells.Stride {
			for range least + r.IntN(spread) + cells.Gap {
				cells.Data = append(cells.Data, byte(r.Uint32()))
			}
			cells.Bounds = append(cells.Bounds, int32(len(cells.Data)-cells.Gap))
		}
		cells.Data = slices.Grow(cells.Data, wideBlock)
		check := func() {
			var got batch.Column
			got.Reset(schema.KindText, cells.Len)
			anyEmpty, longest := gather(&got, &cells)
			sizes := make([]int, cells.Len)
			for row := range sizes {
				if sizes[row] = len(cells.At(row)); got.Text(row) != string(cells.At(row)) {
					t.Fatalf("row %d: got %q, want %q", row, got.Bytes(row), cells.At(row))
				}
			}
			if anyEmpty != slices.Contains(sizes, 0) || longest != slices.Max(sizes) {
				t.Fatalf("got empty %v and longest %d for the sizes %v", anyEmpty, longest, sizes)
			}
		}
		check()
		withoutVectors(check)
	}
}
