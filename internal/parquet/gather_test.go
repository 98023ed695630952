package parquet

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func TestWhatLiesUnderANullIsDropped(t *testing.T) {
	s := schema.Of("word VARCHAR NULL", "number BIGINT NULL")
	in := batch.New(s)
	var words []string
	var numbers []int64
	for in.Len = 0; in.Len < 43; in.Len++ {
		in.Columns[0].AppendText(fmt.Sprint("row ", in.Len))
		batch.Append(in.Columns[1], int64(in.Len))
		if in.Len%17 < 2 {
			in.Columns[0].SetNull(in.Len)
			in.Columns[1].SetNull(in.Len)
		} else {
			words, numbers = append(words, fmt.Sprint("row ", in.Len)), append(numbers, int64(in.Len))
		}
	}
	g := new(group)
	elements := []format.SchemaElement{elementOf(s.Fields[0]), elementOf(s.Fields[1])}
	if err := cmp.Or(g.reset(elements, nil).add(in, elements), g.columns[0].dropNulls(0), g.columns[1].dropNulls(8)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for row := range g.columns[0].values.Len {
		got = append(got, g.columns[0].values.Text(row))
	}
	if !slices.Equal(got, words) || !slices.Equal(batch.Values[int64](&g.columns[1].values), numbers) {
		t.Errorf("got %q and %v", got, batch.Values[int64](&g.columns[1].values))
	}
}
