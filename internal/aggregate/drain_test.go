package aggregate

import (
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/batch"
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
