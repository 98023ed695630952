package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/parquet"
)

func TestFilesOfAnotherWriter(t *testing.T) {
	wantRows(t, parquet.File{Path: "testdata/flat_*.parquet"}, nil, strings.Repeat(
		"n:-9223372036854775808 x:1.5 d:-1.25 s:été b:1 day:0001-01-01 at:0001-01-01 00:00:00\n"+
			"n:NULL x:NULL d:NULL s:NULL b:NULL day:NULL at:NULL\n"+
			"n:9223372036854775807 x:-0.25 d:99999.99 s:étés b:0 day:9999-12-31 at:9999-12-31 23:59:59.999999\n", 3))
}

func TestNestedColumnsArriveAsJSON(t *testing.T) {
	wantRows(t, parquet.File{Path: "testdata/nested.parquet"}, nil,
		`list:[[1,null],[]] struct:{"a":"say \"<hi>\"","b":[0.5,"NaN"]} map:{"1":true,"2":null}
list:NULL struct:{"a":null,"b":[]} map:{}
list:[null] struct:NULL map:NULL
`)
}

func TestAListWithALongDictionaryEntry(t *testing.T) {
	var got []struct{ Items *string }
	_, err := run(t, pair(parquet.File{Path: "testdata/long_items.parquet"}, nil, stages.ToSlice(&got)))
	first := `["a",null,"b","` + strings.Repeat("x", 200_000) + `","c"]`
	if must(t, err); !reflect.DeepEqual(got, []struct{ Items *string }{{&first}, {}, {new("[]")}, {new(`[null,"d","a","e"]`)}}) {
		t.Fatalf("got %d rows that differ from those written", len(got))
	}
}

func TestNanosecondsAreCutOnlyOnRequest(t *testing.T) {
	file := parquet.File{Path: "testdata/nanoseconds.parquet"}
	_, err := show(t, file, nil)
	wantError(t, err, "nanoseconds.parquet:2: stage source: column at: got 1500 nanoseconds")
	rounded := schema.New(schema.NewField(schema.Timestamp, "at", schema.Nullable(), schema.Round(schema.Ceiling)))
	wantRows(t, file, rounded, "at:1970-01-01 00:00:00.000001\nat:1970-01-01 00:00:00.000002\nat:NULL\n")
}

func TestEveryCompressionWithoutDelta(t *testing.T) {
	want, err := show(t, stages.RowGenerator{Records: 300}, everyType())
	must(t, err)
	for _, compression := range []string{"snappy", "zstd", "gzip", "lz4", "none"} {
		file := parquet.File{Path: filepath.Join(t.TempDir(), "file"), Compression: compression, NoDelta: true}
		generate(t, 300, everyType(), file)
		wantRows(t, file, nil, want)
	}
}

func TestRowGroupsOfManyPagesAndWindows(t *testing.T) {
	type row struct {
		N    int64
		Text *string
	}
	want := make([]row, 300_000)
	for i := range want {
		if want[i].N = int64(i); i%7 != 0 {
			want[i].Text = new(strings.Repeat("x", i%13) + string(rune(0x10000+i)))
		}
	}
	file := parquet.File{Path: filepath.Join(t.TempDir(), "file"), RowGroupRows: len(want)}
	var got []row
	_, err := run(t, pair(stages.FromSlice(want), nil, file))
	must(t, err)
	_, err = run(t, pair(file, nil, stages.ToSlice(&got)), runtime.Workers(4))
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d rows that differ from those written", len(got))
	}
}

func TestOutliersDoNotInflateAColumn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	rows := make([]struct{ N int64 }, 20_000)
	for i := 0; i < len(rows); i += 3 {
		rows[i].N = r.Int64()
	}
	stored, err := run(t, pair(stages.FromSlice(rows), nil, parquet.File{Path: "-"}))
	if must(t, err); len(stored) > 5*len(rows) {
		t.Fatalf("%d numbers, mostly zero, take %d bytes", len(rows), len(stored))
	}
}

func TestAChangedValueFailsItsChecksum(t *testing.T) {
	file := parquet.File{Path: filepath.Join(t.TempDir(), "file"), Compression: "none"}
	generate(t, 1, schema.New(schema.NewField(schema.VarChar, "s", schema.CycleValues("needle"))), file)
	stored, err := os.ReadFile(file.Path)
	must(t, err)
	must(t, os.WriteFile(file.Path, bytes.Replace(stored, []byte("needle"), []byte("noodle"), 1), 0o666))
	_, err = show(t, file, nil)
	wantError(t, err, "column s: the file is damaged: a page does not match its checksum")
}

func FuzzRead(f *testing.F) {
	paths, err := filepath.Glob("testdata/[^l]*.parquet") // the long ones unpack to too much
	must(f, err)
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		must(f, err)
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		_, err := run(t, pair(parquet.File{Path: "-"}, nil, stages.Copy{}), runtime.Stdin(bytes.NewReader(stored)))
		if err != nil && !isClear(err) {
			t.Fatal(err)
		}
	})
}

func TestSequentialKeysStaySmall(t *testing.T) {
	want := make([]struct{ Key string }, 50_000)
	for i := range want {
		want[i].Key = fmt.Sprint("key-", i)
	}
	stored, err := run(t, pair(stages.FromSlice(want), nil, parquet.File{Path: "-"}))
	if must(t, err); len(stored) > len(want) {
		t.Fatalf("%d keys take %d bytes", len(want), len(stored))
	}
	var got []struct{ Key string }
	_, err = run(t, pair(parquet.File{Path: "-"}, nil, stages.ToSlice(&got)), runtime.Stdin(strings.NewReader(stored)))
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d rows that differ from those written", len(got))
	}
}

func TestNoFlippedBitOfADataSetChangesItsRows(t *testing.T) {
	file := stages.DataSet{Path: filepath.Join(t.TempDir(), "file")}
	generate(t, 3, schema.New(schema.NewField(schema.Integer, "number")), file)
	want, err := show(t, file, nil)
	must(t, err)
	stored, err := os.ReadFile(file.Path)
	must(t, err)
	for i := range stored {
		stored[i] ^= 1
		must(t, os.WriteFile(file.Path, stored, 0o666))
		if got, err := show(t, file, nil); err == nil && got != want {
			t.Errorf("byte %d: got %q, want %q or an error", i, got, want)
		}
		stored[i] ^= 1
	}
}

func TestLongDictionaryEntriesKeepTheirRows(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	want := make([]struct{ Text string }, 3000)
	for i := 0; i < len(want); i += 101 {
		want[i].Text = long
	}
	file := parquet.File{Path: filepath.Join(t.TempDir(), "file")}
	_, err := run(t, pair(stages.FromSlice(want), nil, file))
	must(t, err)
	var got []struct{ Text string }
	_, err = run(t, pair(file, nil, stages.ToSlice(&got)))
	if must(t, err); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d rows that differ from those written", len(got))
	}
}

// Another program's Data Set has no checksums, so the seeds lose theirs.
func FuzzReadDataSet(f *testing.F) {
	paths, err := filepath.Glob("testdata/[^l]*.parquet") // the long ones unpack to too much
	must(f, err)
	for _, path := range paths {
		if stored, err := run(f, pair(parquet.File{Path: path}, nil, stages.DataSet{Path: "-"})); err == nil {
			f.Add(stored)
			f.Add(strings.ReplaceAll(stored, "penstock", "another_"))
		}
	}
	f.Fuzz(func(t *testing.T, stored string) {
		_, err := run(t, pair(stages.DataSet{Path: "-"}, nil, stages.Copy{}), runtime.Stdin(strings.NewReader(stored)))
		if err != nil && !isClear(err) {
			t.Fatal(err)
		}
	})
}

func TestManySmallFilesAndRowGroups(t *testing.T) {
	type row struct{ N int64 }
	type narrower struct{ N int16 }
	dir := t.TempDir()
	var want []row
	for i := range 70 {
		rows := make([]narrower, 10)
		for j := range rows {
			rows[j].N = int16(len(want))
			want = append(want, row{int64(len(want))})
		}
		source := stages.FromSlice(rows)
		if i == 50 { // a layout that differs, after many that do not
			want[500].N = 1 << 40
			source = stages.FromSlice(want[500:])
		}
		_, err := run(t, pair(source, nil, parquet.File{Path: filepath.Join(dir, fmt.Sprintf("%02d", i)), RowGroupRows: 3}))
		must(t, err)
	}
	for _, workers := range []int{1, 3} {
		var got []row
		_, err := run(t, pair(parquet.File{Path: filepath.Join(dir, "*")}, nil, stages.ToSlice(&got)), runtime.Workers(workers))
		if must(t, err); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %d rows that differ from those written", len(got))
		}
	}
}

func TestAWideTableInSeveralRowGroups(t *testing.T) {
	wide := schema.New()
	for i := range 40 {
		wide.AddField(schema.BigInt, fmt.Sprint("n", i), schema.Nullable(), schema.PercentNull(10))
		wide.AddField(schema.VarChar, fmt.Sprint("s", i), schema.Length(1+i))
	}
	const rows = 9000
	csv := stages.SequentialFile{Path: "-"}
	want, err := run(t, pair(stages.RowGenerator{Records: rows}, wide, csv))
	must(t, err)
	file := parquet.File{Path: filepath.Join(t.TempDir(), "file"), RowGroupRows: 4000}
	generate(t, rows, wide, file, runtime.BatchRows(100))
	got, err := run(t, pair(file, nil, csv))
	if must(t, err); got != want {
		t.Fatalf("got %d bytes that differ from the %d written", len(got), len(want))
	}
}
