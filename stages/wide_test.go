package stages_test

import (
	"fmt"
	goruntime "runtime"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// Row i fails at column i, so every step drops a row.
func TestMemoryGrowsNoFasterThanTheDerivedColumns(t *testing.T) {
	allocated := func(count int) uint64 {
		var columns []stage.Pair
		for i := range count {
			columns = append(columns, derive(fmt.Sprint("c", i), fmt.Sprintf("N + 0 %% (N - %d)", i))...)
		}
		type ends struct{ N, C0, C1, C99 int64 }
		var got []ends
		f := flow.New("test")
		work := f.Add("work", stages.Transformer{Derive: columns})
		f.Add("in", stages.FromSlice(numberedRows(402))).ConnectOutputTo(work)
		work.ConnectOutputTo(f.Add("out", stages.ToSlice(&got)))
		work.ConnectOutputTo(f.Add("bad", stages.ToSlice(new([]struct{ N int64 })))).Reject()
		var before, after goruntime.MemStats
		goruntime.ReadMemStats(&before)
		expectRun(t, f, "", runtime.Workers(1))
		goruntime.ReadMemStats(&after)
		if len(got) != 402-count {
			t.Fatalf("got %d rows", len(got))
		}
		for i, row := range got {
			if n := int64(count + i); row != (ends{n, n, n, n}) {
				t.Fatalf("row %d is %v", i, row)
			}
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(100), allocated(400); many > 5*few {
		t.Errorf("four times the columns took %d bytes, against %d", many, few)
	}
}
