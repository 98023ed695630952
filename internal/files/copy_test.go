package files_test

import (
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestLookingAheadInAStreamIsLimited(t *testing.T) {
	const limit, fewRows, manyRows = 2 << 20, 40_000, 700_000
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

func TestStreamIsCopiedOnlyFromADoubtfulValueToTheNextThatTells(t *testing.T) {
	const rows = 600_000
	files.LimitCopies(t, 3<<20)
	for _, form := range []struct{ open, between, end string }{{"", "\n", ""}, {"[", ",", `{"x":0}]`}} {
		records := func(value string, n int) string { return strings.Repeat(`{"x":`+value+"}"+form.between, n) }
		numbers, last := records("1.5", rows), map[string]string{"": "", "[": "0\n"}[form.open]
		run := func(stdin string) (string, error) {
			f := filetest.Pair(stages.JSONFile{Path: "-"}, filetest.Fields("x DOUBLE"), filetest.CSV())
			return filetest.Run(t, f, form.open+stdin+form.end, runtime.Workers(3))
		}
		rest := strings.Repeat("1.5\n", rows)
		got, err := run(numbers + numbers + records(`"1,234"`, 1) + numbers + records(`"2,5"`, 1))
		filetest.Want(t, got, err, "x\n"+rest+rest+"1.234\n"+rest+"2.5\n"+last)
		_, err = run(records(`"1,234"`, 1) + numbers + numbers)
		wantError(t, err, "it is longer than 3")
	}
}

func TestStreamThatNoValueLooksAheadInIsNotCopied(t *testing.T) {
	const rows = 600_000
	files.LimitCopies(t, 0)
	zoned := filetest.Fields("x DECIMAL(9,2)")
	zoned.Fields[0].Storage = schema.StoreZoned
	got, err := filetest.Run(t, filetest.Pair(stages.SequentialFile{Path: "-", FixedWidth: true}, zoned, filetest.CSV()), strings.Repeat("00000012L\n", rows))
	filetest.Want(t, got, err, "x\n"+strings.Repeat("-1.23\n", rows))
	got, err = filetest.Run(t, filetest.Pair(stages.JSONFile{Path: "-"}, filetest.Fields("x DOUBLE"), filetest.CSV()), strings.Repeat(`{"x":1.5}`+"\n", rows))
	filetest.Want(t, got, err, "x\n"+strings.Repeat("1.5\n", rows))
}
