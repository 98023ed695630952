package parquet_test

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/parquet"
)

// Parquet File and Data Set share their source, so the tests here take both.
var formats = map[string]func(path string) stage.Type{
	"parquet":  func(path string) stage.Type { return parquet.File{Path: path, RowGroupRows: 1001} },
	"data set": func(path string) stage.Type { return stages.DataSet{Path: path} },
}

var quiet = runtime.Logger(slog.New(slog.DiscardHandler))

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func pair(source stage.Type, s *schema.Schema, target stage.Type) *flow.Flow {
	f := flow.New("test")
	l := f.Add("source", source).ConnectOutputTo(f.Add("target", target))
	if s != nil {
		l.CreateSchema().Append(s)
	}
	return f
}

// run returns what the flow prints.
func run(t testing.TB, f *flow.Flow, options ...runtime.Option) (string, error) {
	var out strings.Builder
	_, err := runtime.Run(t.Context(), f, append(options, quiet, runtime.Stdout(&out))...)
	return strings.ReplaceAll(out.String(), "target: ", ""), err
}

func show(t testing.TB, source stage.Type, s *schema.Schema, options ...runtime.Option) (string, error) {
	return run(t, pair(source, s, stages.Peek{All: true}), options...)
}

func generate(t testing.TB, rows int, s *schema.Schema, target stage.Type, options ...runtime.Option) {
	t.Helper()
	_, err := run(t, pair(stages.RowGenerator{Records: rows}, s, target), options...)
	must(t, err)
}

func wantRows(t *testing.T, source stage.Type, s *schema.Schema, want string, options ...runtime.Option) {
	t.Helper()
	got, err := show(t, source, s, options...)
	if must(t, err); got != want {
		t.Fatalf("got\n%.600s\nwant\n%.600s", got, want)
	}
}

// everyType has each type with random values and NULLs, and again with a short cycle.
func everyType() *schema.Schema {
	s := schema.Of("DECIMAL_9 DECIMAL(9,2)", "DECIMAL_18 DECIMAL(18,18)", "DECIMAL_76 DECIMAL(76,10)", "ZONED TIMESTAMP(3) WITH TIME ZONE",
		"U8 TINYINT UNSIGNED", "U16 SMALLINT UNSIGNED", "U32 INTEGER UNSIGNED", "U64 BIGINT UNSIGNED", "SHORT VARCHAR(3)")
	for _, each := range schema.Types() {
		s.AddField(each, string(each))
	}
	for i, f := range s.Clone().Fields {
		f.Name, f.Nullable, f.PercentNull = "RANDOM_"+f.Name, true, []float64{3, 50, 0}[i%3]
		f.GenerateType, f.RandomSeed, f.RandomSigned = "random", int64(i), f.Kind().IsNumber() && !f.Unsigned
		s.Fields = append(s.Fields, f)
	}
	s.AddField(schema.VarChar, "FEW", schema.CycleValues("", "a", "a ", strings.Repeat("long", 9)), schema.Nullable(), schema.PercentNull(10))
	s.AddField(schema.Double, "ODD", schema.CycleValues("NaN", "-0", "0", "-Inf"))
	s.AddField(schema.Integer, "NONE", schema.Nullable(), schema.PercentNull(100))
	return s
}

func TestEveryTypeComesBack(t *testing.T) {
	const rows = 2500
	s := everyType()
	want, err := show(t, stages.RowGenerator{Records: rows}, s)
	must(t, err)
	for name, format := range formats {
		for i, options := range [][]runtime.Option{{}, {runtime.Workers(1), runtime.BatchRows(777)}, {runtime.Workers(5), runtime.BatchRows(61), runtime.Memory(1)}} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				file := format(filepath.Join(t.TempDir(), "file"))
				generate(t, rows, s, file, options...)
				wantRows(t, file, nil, want, options...)
				got, err := runtime.Schema(t.Context(), pair(file, nil, stages.Copy{}), "Link_1", quiet)
				if must(t, err); !got.Equal(s.Downstream()) {
					t.Fatalf("got the schema %s, want %s", got, s)
				}
			})
		}
	}
}

func TestSeveralFilesGetOneSchema(t *testing.T) {
	for _, format := range formats {
		t.Chdir(t.TempDir())
		generate(t, 1, schema.Of("a SMALLINT", "b VARCHAR(1)"), format("1"))
		generate(t, stage.Zero, schema.Of("a INTEGER", "b VARCHAR(1)"), format("2"))
		generate(t, 1, schema.New().AddFields("B VARCHAR(1) NULL").Append(schema.New(schema.NewField(schema.BigInt, "a", schema.CycleInitialValue(1<<40)))), format("3"))
		wantRows(t, format("[1-3]"), nil, "a:0 b:a\na:1099511627776 b:a\n")

		generate(t, 1, schema.Of("a INTEGER", "b VARCHAR", "c DATE"), format("4"))
		generate(t, 1, schema.Of("a DOUBLE", "b VARCHAR"), format("5"))
		_, err := show(t, format("[14]"), nil)
		wantError(t, err, "4: it has a column c that 1 lacks")
		_, err = show(t, format("[15]"), nil)
		wantError(t, err, "5: column a: got DOUBLE, but earlier files have SMALLINT")
		_, err = show(t, format("[45]"), schema.Of("c DATE"))
		wantError(t, err, `5: unknown column "c"`)

		declared := schema.New(schema.NewField(schema.VarChar, "n", schema.Source("A")), schema.NewField(schema.Integer, "z", schema.Default(7)))
		wantRows(t, format("[15]"), declared, "n:0 z:7\nn:0 z:7\n")

		generate(t, 1, schema.Of("ab INTEGER", "AB INTEGER"), format("6"))
		_, err = show(t, format("6"), schema.New(schema.NewField(schema.Integer, "Ab", schema.Default(7))))
		wantError(t, err, `6: column "Ab" could be "ab" or "AB"`)
	}
}

func TestBadRowsAreRejectedWithTheirPlace(t *testing.T) {
	type reject struct {
		File, Column, Reason, Record string
		Line                         int
	}
	for _, format := range formats {
		t.Chdir(t.TempDir())
		generate(t, 32770, schema.Of("n INTEGER", "s VARCHAR(1)"), format("in"))
		var got []reject
		f := pair(format("in"), schema.Of("n SMALLINT"), stages.Copy{})
		_, err := run(t, f)
		wantError(t, err, "in:32769: stage source: column n: got")
		f.Stages().Get("source").ConnectOutputTo(f.Add("rejects", stages.ToSlice(&got))).Kind = link.Reject
		_, err = run(t, f)
		if must(t, err); len(got) != 2 || got[1].Line != 32770 || got[1].Record != "32769" || got[1].File != "in" {
			t.Fatalf("got %+v", got)
		}
	}
}

func TestStandardStreams(t *testing.T) {
	for _, format := range formats {
		stored, err := run(t, pair(stages.RowGenerator{Records: 2}, schema.Of("n INTEGER"), format("-")))
		must(t, err)
		wantRows(t, format("-"), nil, "n:0\nn:1\n", runtime.Stdin(strings.NewReader(stored)))
	}
}

func TestDamageNeverPanicsOrLosesRows(t *testing.T) {
	for name, format := range formats {
		whole, err := run(t, pair(stages.RowGenerator{Records: 20}, schema.Of("n INTEGER NULL", "s VARCHAR(4)", "b BIT"), format("-")))
		must(t, err)
		read := func(stored string) (string, error) {
			return show(t, format("-"), nil, runtime.Stdin(strings.NewReader(stored)))
		}
		for i := range len(whole) {
			_, err := read(whole[:i])
			wantError(t, err, "stdin: ")

			got, err := read(whole[:i] + string([]byte{whole[i] ^ 0x90}) + whole[i+1:])
			if rows := strings.Count(got, "\n"); err == nil && rows != 20 || err != nil && !isClear(err) {
				t.Errorf("%s, byte %d: got %d rows and %.300v", name, i, rows, err)
			}
		}
	}
}

func isClear(err error) bool {
	return strings.Contains(err.Error(), "stdin") && !strings.Contains(err.Error(), "panic")
}
