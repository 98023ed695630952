package jsonfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
)

func TestInferringManyKeysTakesFewRowsAtATime(t *testing.T) {
	const keys = 8000
	var wide strings.Builder
	for i := range keys {
		fmt.Fprintf(&wide, `"k%d":%[1]d,`, i)
	}
	for _, before := range []int{0, 2000} {
		in := "[" + strings.Repeat(`{"a":1},`, before) + "{" + wide.String() + `"a":2},{"a":3}]`
		type row struct{ A, K0, K7999 *int }
		var got []row
		filetest.AllocatesUnder(t, 120<<20, func() {
			out, err := filetest.Run(t, filetest.Pair(file{Path: "-"}, nil, stages.ToSlice(&got)), in, runtime.Workers(1))
			filetest.Want(t, out, err, "")
		})
		if len(got) != before+2 || *got[before].A != 2 || *got[before].K0 != 0 || *got[before].K7999 != keys-1 || got[before+1].K0 != nil {
			t.Fatalf("got %d rows, or other values than the file has", len(got))
		}
	}
}
