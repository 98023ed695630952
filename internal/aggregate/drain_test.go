package aggregate

import (
	"maps"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

func TestLargeGroupsLeaveInShortPages(t *testing.T) {
	const groups, valueBytes = 50, 100 << 10
	in := schema.Of("k INTEGER", "v VARBINARY")
	rows := batch.New(in)
	for ; rows.Len < groups; rows.Len++ {
		batch.Append(rows.Columns[0], int32(rows.Len))
		rows.Columns[1].AppendBytes(make([]byte, valueBytes))
	}
	table := New(largeHost{}, key.Of(in, 0), []Call{{Function: Last, Column: 1, Field: in.Fields[1]}}, 1).NewTable()
	if err := table.Add(inTurn(0), rows); err != nil {
		t.Fatal(err)
	}
	var drained []int32
	err := table.drain(1, nil, func(d *drain) error {
		if size := len(d.groups) * valueBytes; size > pageBytes {
			t.Errorf("got a page of %d bytes, want at most %d", size, pageBytes)
		}
		drained = append(drained, d.groups...)
		return nil
	})
	if want := batch.Sequence(nil, 0, groups); err != nil || !slices.Equal(drained, want) {
		t.Errorf("got the groups %v and error %v, want %v", drained, err, want)
	}
}

func TestRowsThatAreTakenBlindlyStillMeetTheirGroup(t *testing.T) {
	const batches, batchRows = 40, 2000
	in := schema.Of("k INTEGER", "v INTEGER")
	g := New(largeHost{}, key.Of(in, 0), []Call{{Function: Count}, {Function: Last, Column: 1, Field: in.Fields[1]}}, 1)
	table, blind := g.NewTable(), 0
	table.patience = smallTable
	want := map[int32][2]int64{}
	for n := range int32(batches) {
		rows := batch.New(in)
		for row := range int32(batchRows) {
			k, v := (n*batchRows+row)%30_000*int32(bit.Of(row%100 > 1)), n*batchRows+row
			batch.Append(rows.Columns[0], k)
			batch.Append(rows.Columns[1], v)
			rows.Len, want[k] = rows.Len+1, [2]int64{want[k][0] + 1, int64(v)}
		}
		blind += bit.Of(table.blindFor > 0)
		if err := table.Add(inTurn(n), rows); err != nil {
			t.Fatal(err)
		}
	}
	got := map[int32][2]int64{}
	err := g.Visit(t.Context(), []Visitor{{Visit: func(groups *batch.Batch) error {
		for row, k := range batch.Values[int32](groups.Columns[0]) {
			got[k] = [2]int64{batch.Values[int64](groups.Columns[1])[row], int64(batch.Values[int32](groups.Columns[2])[row])}
		}
		return nil
	}}})
	if err != nil || blind < batches/2 || !maps.Equal(got, want) {
		t.Errorf("got %d groups after %d blind batches, and error %v; want %d with their counts and last values", len(got), blind, err, len(want))
	}
}
