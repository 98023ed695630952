package parquet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/parquet"
)

func TestColumnsFarLargerThanStoredAreDecodedInParts(t *testing.T) {
	file, small := parquet.File{Path: "testdata/long_lists.parquet"}, runtime.Memory(16<<20)
	a, b := strings.Repeat("a", 30_000), strings.Repeat("b", 70_000)
	isList := func(got *string, item string, n int) bool {
		return got != nil && strings.HasPrefix((*got)[2:], item) && (*got)[2+len(item):] == fmt.Sprintf(`","%d"]`, n)
	}
	type row struct {
		N    int
		A, B *string
	}
	rows := 0
	_, err := run(t, pair(file, nil, stages.ForEach(func(r row) error {
		if rows++; r.N != rows-1 || !isList(r.A, a, r.N) || isList(r.B, b, r.N) != (r.N >= 1000) {
			return fmt.Errorf("row %d has other values than were written", rows)
		}
		return nil
	})), small)
	if must(t, err); rows != 2000 {
		t.Fatalf("got %d rows", rows)
	}
	// Decoding the columns whole takes a gigabyte. The race detector needs most of this limit.
	filetest.AllocatesUnder(t, 320<<20, func() {
		_, err = run(t, pair(file, nil, stages.Copy{}), small, runtime.Workers(1))
	})
	must(t, err)
	_, err = show(t, file, filetest.Fields("n BIGINT|b VARCHAR(9) NULL|a VARCHAR"), small)
	wantError(t, err, "long_lists.parquet:1001: stage source: column b")
}

func TestRowsThatShareALongValueComeInSmallBatches(t *testing.T) {
	for _, source := range []stage.Type{parquet.File{Path: "testdata/long_entries.parquet"}, stages.DataSet{Path: "testdata/long_entries.arrow"}} {
		var rows, most int64
		_, err := run(t, pair(source, nil, stages.ToRecords(func(reader array.RecordReader) error {
			for reader.Next() {
				rows, most = rows+reader.Record().NumRows(), max(most, reader.Record().NumRows())
			}
			return reader.Err()
		})))
		if must(t, err); rows != 300 || most > 64 {
			t.Fatalf("got %d rows, up to %d at once", rows, most)
		}
		var got []filetest.Reject
		f := pair(source, filetest.Fields("n TINYINT|s VARCHAR NULL"), stages.Copy{})
		filetest.CatchRejects(f, &got)
		_, err = run(t, f)
		if must(t, err); len(got) != 172 || got[170].Line != 299 || got[170].Record != "298,y" {
			t.Fatalf("got %d rejects, or one with another row's place", len(got))
		}
	}
}
