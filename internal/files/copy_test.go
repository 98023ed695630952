package files_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/penstock-etl/penstock/internal/disk"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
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

func TestStreamOutlivesACopyThatNoValueNeeds(t *testing.T) {
	const rows = 200_000
	files.LimitCopies(t, 1<<20)
	run := func(stdin string) (string, error) {
		return filetest.Run(t, filetest.Pair(stages.JSONFile{Path: "-"}, filetest.Fields("x DOUBLE"), filetest.CSV()), stdin)
	}
	numbers := strings.Repeat(`{"x":1.5}`+"\n", rows)
	got, err := run(numbers)
	must(t, err)
	if want := "x\n" + strings.Repeat("1.5\n", rows); got != want {
		t.Errorf("got %d bytes that differ from the %d wanted", len(got), len(want))
	}
	_, err = run(numbers + `{"x":"1,234"}`)
	wantError(t, err, "it is longer than 1")
}

func TestStreamOfZonedNumbersIsNotCopied(t *testing.T) {
	fields := filetest.Fields("x DECIMAL(9,2)")
	fields.Fields[0].Storage = schema.StoreZoned
	copyWrites := func(rows int) int64 {
		dir := t.TempDir()
		var writes atomic.Int64
		defer disk.Inject(dir, func(operation, _ string) error {
			if operation == "write" {
				writes.Add(1)
			}
			return nil
		})()
		f := filetest.Pair(stages.SequentialFile{Path: "-", FixedWidth: true}, fields, filetest.CSV())
		_, err := filetest.Run(t, f, strings.Repeat("00000012L\n", rows), runtime.TempDir(dir))
		must(t, err)
		return writes.Load()
	}
	if short, long := copyWrites(100_000), copyWrites(200_000); short == 0 || long != short {
		t.Errorf("got %d writes for a short stream and %d for a long one, want only the start of each copied", short, long)
	}
}
