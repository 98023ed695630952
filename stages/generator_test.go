package stages_test

import (
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func TestRowGeneratorMakesItsRecords(t *testing.T) {
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		for records, want := range map[int]int{0: 10, stage.Zero: 0, 9001: 9001} {
			got := []numbered{{-1}}
			f := chainOf(stages.RowGenerator{Records: records}, stages.ToSlice(&got))
			f.Links()[0].CreateSchema().AddFields("N INTEGER")
			if expectRun(t, f, "", options...); !slices.Equal(got, numberedRows(want)) {
				t.Errorf("got %d rows, want the numbers below %d", len(got), want)
			}
		}
	})
}

func TestColumnGeneratorFillsWhatTheInputLacks(t *testing.T) {
	atEverySetting(t, func(t *testing.T, options ...runtime.Option) {
		var got []struct{ Row, Renamed, Fixed int }
		odd := stages.Where(func(row numbered) (bool, error) { return row.N%2 == 1, nil })
		f := chainOf(stages.FromSlice(numberedRows(9000)), odd, stages.ColumnGenerator{}, stages.ToSlice(&got))
		s := f.Links()[2].CreateSchema().AddFields("row BIGINT")
		s.AddField(schema.Integer, "renamed", schema.Source("N"))
		s.AddField(schema.Integer, "fixed", schema.Default(7))
		if expectRun(t, f, "", options...); len(got) != 4500 {
			t.Fatalf("got %d rows", len(got))
		}
		for i, row := range got {
			if row.Row != i || row.Renamed != 2*i+1 || row.Fixed != 7 {
				t.Fatalf("row %d is %+v", i, row)
			}
		}
	})
}

func TestGeneratorMistakes(t *testing.T) {
	source := stages.FromSlice(numberedRows(1))
	expectRun(t, chainOf(stages.RowGenerator{}, stages.Copy{}), "link Link_1 has no schema")
	expectRun(t, chainOf(source, stages.ColumnGenerator{}, stages.Copy{}), "no column to generate")
	expectRun(t, chainOf(source, stages.ColumnGenerator{Columns: schema.Of("N DATE").Fields}, stages.Copy{}), "already has a field")

	f := chainOf(stages.RowGenerator{Records: -5}, stages.Copy{})
	f.Links()[0].CreateSchema().AddField(schema.TinyInt, "small", schema.CycleLimit(300))
	expectRun(t, f, "records: got -5")
	expectRun(t, f, `field small: cycle_limit: got "300"`)
}
