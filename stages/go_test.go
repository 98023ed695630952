package stages_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

type numbered struct{ N int }

func numberedRows(n int) []numbered {
	rows := make([]numbered, n)
	for i := range rows {
		rows[i].N = i
	}
	return rows
}

// chainOf returns a flow of stages in a row, named s0, s1 and so on.
func chainOf(types ...stage.Type) *flow.Flow {
	f := flow.New("test")
	for i, t := range types {
		f.Add(fmt.Sprint("s", i), t)
	}
	f.Chain(f.Stages()...)
	return f
}

func atEverySetting(t *testing.T, test func(t *testing.T, options ...runtime.Option)) {
	t.Run("default", func(t *testing.T) { test(t) })
	for _, setting := range [][2]int{{1, 1}, {4, 7}, {3, 1000}} {
		t.Run(fmt.Sprint(setting), func(t *testing.T) { test(t, runtime.Workers(setting[0]), runtime.BatchRows(setting[1])) })
	}
}

// expectRun runs a flow, which must fail with the given words or, without any, succeed.
func expectRun(t *testing.T, f *flow.Flow, want string, options ...runtime.Option) {
	t.Helper()
	if _, err := runtime.Run(t.Context(), f, options...); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}

func TestGoFunctionsKeepOrderAndRejectRows(t *testing.T) {
	type narrow struct {
		N int `penstock:",SMALLINT"`
	}
	type reject struct {
		N            int
		RejectReason string
	}
	var want []numbered
	var wantBad []reject
	for n := range 9000 {
		switch {
		case n%3 == 0:
		case n%1000 == 1:
			wantBad = append(wantBad, reject{n, "unlucky"})
		case n*4 > 32767:
			wantBad = append(wantBad, reject{n, fmt.Sprintf("column N: got %d, want SMALLINT", n*4)})
		default:
			want = append(want, numbered{n}, numbered{n * 4})
		}
	}
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		var got []numbered
		var bad []reject
		seen := 0
		f := chainOf(
			stages.FromSlice(numberedRows(9000)),
			stages.Where(func(numbered) (bool, error) { seen++; return (seen-1)%3 != 0, nil }),
			stages.FlatMap(func(row numbered, emit func(narrow)) error {
				emit(narrow(row))
				if row.N%1000 == 1 {
					return errors.New("unlucky")
				}
				emit(narrow{row.N * 4})
				return nil
			}),
			stages.ToSlice(&got),
		)
		f.Stages().Get("s2").Set("parallel", true).ConnectOutputTo(f.Add("bad", stages.ToSlice(&bad))).Reject()
		expectRun(t, f, "", options...)
		if !slices.Equal(got, want) || !slices.Equal(bad, wantBad) {
			t.Errorf("got %d rows and %d rejects, want %d and %d", len(got), len(bad), len(want), len(wantBad))
		}
	})
}

func TestAFailedRunLeavesTheSliceAndCallsNoLaterRow(t *testing.T) {
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		got, last := []numbered{{-1}}, 0
		expectRun(t, chainOf(stages.FromSlice(numberedRows(9000)), stages.Map(func(row numbered) (numbered, error) {
			if last = row.N; row.N >= 5000 {
				return row, fmt.Errorf("too large: %d", row.N)
			}
			return row, nil
		}), stages.ToSlice(&got)), "too large: 5000", options...)
		if len(got) != 1 || last != 5000 {
			t.Errorf("the slice has %d rows, and the last call was for row %d", len(got), last)
		}
	})
}

func TestARunsErrorWrapsThatOfTheFunction(t *testing.T) {
	own := errors.New("refused")
	f := chainOf(stages.FromSlice(numberedRows(1)), stages.ForEach(func(numbered) error { return own }))
	if _, err := runtime.Run(t.Context(), f); !errors.Is(err, own) {
		t.Errorf("got %v, which does not wrap the function's error", err)
	}
}

func TestIterators(t *testing.T) {
	endless := func(stopped *bool, failAt int) iter.Seq2[numbered, error] {
		return func(yield func(numbered, error) bool) {
			defer func() { *stopped = true }()
			for n := 0; n != failAt; n++ {
				if !yield(numbered{n}, nil) {
					return
				}
			}
			yield(numbered{}, errors.New("broken source"))
		}
	}
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		for _, c := range []struct {
			failAt, take int
			failure      string
		}{{-1, 5000, ""}, {5000, -1, "broken source"}} {
			var stopped bool
			var got []numbered
			var seen error
			expectRun(t, chainOf(stages.FromSeq2(endless(&stopped, c.failAt)), stages.ToSeq(func(rows iter.Seq2[numbered, error]) error {
				for row, err := range rows {
					if seen = err; err != nil || len(got) == c.take {
						break
					}
					got = append(got, row)
				}
				return nil
			})), c.failure, options...)
			if !slices.Equal(got, numberedRows(5000)) || !stopped || (seen != nil) != (c.failure != "") {
				t.Errorf("%+v: got %d rows and then %v; the source stopped: %v", c, len(got), seen, stopped)
			}
		}
	})
	for _, rows := range []int{0, 3} {
		expectRun(t, chainOf(stages.FromSlice(numberedRows(rows)), stages.ToSeq(func(iter.Seq2[numbered, error]) error {
			return errors.New("broken target")
		})), "stage s1: broken target")
	}
	expectRun(t, chainOf(stages.FromSeq(func(func(numbered) bool) { panic("lost") }), stages.Copy{}), "lost")
	expectRun(t, chainOf(stages.FromSlice(numberedRows(3)), stages.ToSeq(func(iter.Seq2[numbered, error]) error { panic("lost") })), "lost")
}

func TestRecordsAreReleasedAndSafeToRetain(t *testing.T) {
	s := arrow.NewSchema([]arrow.Field{{Name: "N", Type: arrow.PrimitiveTypes.Int64}}, nil)
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		defer allocator.AssertSize(t, 0)
		build := func(values []int64) arrow.Record {
			b := array.NewRecordBuilder(allocator, s)
			defer b.Release()
			b.Field(0).(*array.Int64Builder).AppendValues(values, nil)
			return b.NewRecord()
		}
		valuesOf := func(record arrow.Record) []int64 { return record.Column(0).(*array.Int64).Int64Values() }
		want := make([]int64, 6000)
		for i := range want {
			want[i] = int64(i)
		}
		records := []arrow.Record{build(want[:5000]), build(nil), build(want[5000:])}
		source, _ := array.NewRecordReader(s, records)
		defer source.Release()
		for _, record := range records {
			record.Release()
		}

		var kept [2][]arrow.Record
		f := chainOf(
			stages.FromRecords(source),
			stages.MapRecords(nil, func(_ context.Context, in arrow.Record) (arrow.Record, error) { return in, nil }),
			stages.MapRecords(nil, func(_ context.Context, in arrow.Record) (arrow.Record, error) {
				in.Retain()
				kept[0] = append(kept[0], in)
				return build(valuesOf(in)), nil
			}),
			stages.ToRecords(func(reader array.RecordReader) error {
				for reader.Next() {
					reader.Record().Retain()
					kept[1] = append(kept[1], reader.Record())
				}
				return reader.Err()
			}),
		)
		expectRun(t, f, "", options...)
		for _, records := range kept {
			var got []int64
			for _, record := range records {
				got = append(got, valuesOf(record)...)
				record.Release()
			}
			if !slices.Equal(got, want) {
				t.Error("retained records changed")
			}
		}
		expectRun(t, f, "used up the record reader")
	})
}

func TestMapRecordsChecksItsResult(t *testing.T) {
	for want, c := range map[string][2]string{
		"column N: got NULL, want BIGINT": {"N", `[{"N": null}]`},
		"column 1 is M, want N":           {"M", `[{"M": 1}]`},
	} {
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		expectRun(t, chainOf(stages.FromSlice(numberedRows(1)), stages.MapRecords(nil, func(context.Context, arrow.Record) (arrow.Record, error) {
			s := arrow.NewSchema([]arrow.Field{{Name: c[0], Type: arrow.PrimitiveTypes.Int32, Nullable: true}}, nil)
			record, _, err := array.RecordFromJSON(allocator, s, strings.NewReader(c[1]))
			return record, err
		}), stages.Copy{}), want)
		allocator.AssertSize(t, 0)
	}
}

func TestGoStagesAreSavedByTheirRegisteredNames(t *testing.T) {
	var got []numbered
	types := []stage.Type{
		stages.FromSlice(numberedRows(2)),
		stages.Map(func(row numbered) (numbered, error) { return numbered{row.N + 1}, nil }),
		stages.ToSlice(&got),
	}
	f := chainOf(types...)
	f.Stages().Get("s1").Set("parallel", true)
	if _, err := f.Marshal(); err == nil {
		t.Fatal("a function with no name was saved")
	}
	for i, each := range types {
		stage.RegisterAs(fmt.Sprint("Saved Go Stage ", i), each)
	}
	saved, err := f.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := flow.Read(bytes.NewReader(saved), "test.yaml")
	if err != nil || !loaded.Equal(f) {
		t.Fatalf("%v: the flow did not load back equal from\n%s", err, saved)
	}
	if expectRun(t, loaded, ""); !reflect.DeepEqual(got, []numbered{{1}, {2}}) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkMap(b *testing.B) {
	type order struct {
		ID     int64
		Status string
		Amount *float64
	}
	f := chainOf(stages.RowGenerator{Records: 1_000_000}, stages.Map(func(o order) (order, error) { return o, nil }), stages.Copy{})
	f.Links()[0].CreateSchema().AddFields("id BIGINT", "status CHAR(8)", "amount DOUBLE NULL")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := runtime.Run(b.Context(), f); err != nil {
			b.Fatal(err)
		}
	}
}
