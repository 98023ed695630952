package files_test

import (
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestStreamIsCopiedOnlyWhileItMayBeReadAgain(t *testing.T) {
	const limit, fewRows, manyRows = 2 << 20, 40_000, 250_000
	files.LimitCopies(t, limit)
	for _, format := range []struct {
		source stage.Type
		record string
	}{
		{stages.SequentialFile{Path: "-", FixedWidth: true}, "DATE\n"},
		{stages.JSONFile{Path: "-"}, `{"d":"DATE"}` + "\n"},
	} {
		records := func(date string, n int) string {
			return strings.Repeat(strings.Replace(format.record, "DATE", date, 1), n)
		}
		run := func(stdin string) (string, error) {
			return filetest.Run(t, filetest.Pair(format.source, filetest.Fields("d DATE"), filetest.CSV()), stdin)
		}
		doubtful, telling := "01/02/2024", "31/01/2024"
		for _, before := range []int{0, fewRows} {
			got, err := run(records(doubtful, before) + records(telling, manyRows))
			must(t, err)
			if want := "d\n" + strings.Repeat("2024-02-01\n", before) + strings.Repeat("2024-01-31\n", manyRows); got != want {
				t.Errorf("%T after %d doubtful dates: got %d bytes that differ from the %d wanted", format.source, before, len(got), len(want))
			}
		}
		_, err := run(records(doubtful, manyRows))
		wantError(t, err, "it is longer than 2")
	}
	_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), nil, filetest.CSV()), strings.Repeat("a\n", limit))
	wantError(t, err, "it is longer than 2")
}
