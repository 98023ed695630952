package hashtable

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

func TestRecentFindsWhatTheTableDoes(t *testing.T) {
	for _, columns := range [][]int{{0}, {2, 0, 1}} {
		checkRecent(t, columns)
	}
}

func checkRecent(t *testing.T, columns []int) {
	random, fields := rand.New(rand.NewPCG(1, 2)), schema.Of("a VARCHAR NULL", "b SMALLINT NULL", "c DECIMAL(38,0) NULL")
	parts := key.Of(fields, columns...)
	r, table, encoder, probe := NewRecent(parts), New(), key.NewEncoder(parts), &Probe{}
	insert := func(some *batch.Batch) []int32 { return table.Insert(encoder.Encode(some), probe) }
	for round := range 40 {
		rows := batch.New(fields)
		for ; rows.Len < 500; rows.Len++ {
			rows.Columns[0].AppendText(strings.Repeat("x", []int{0, 7, 14, 15, 16}[random.IntN(5)]) + []string{"", "\x00", "y", " "}[random.IntN(4)])
			batch.Append(rows.Columns[1], int16(random.IntN(3)-1))
			batch.Append(rows.Columns[2], batch.Int128{Lo: random.Uint64N(2), Hi: -random.Int64N(2)})
			if random.IntN(4) == 0 {
				rows.Columns[random.IntN(3)].SetNull(rows.Len)
			}
		}
		r.rests = 0
		got, _ := r.Find(rows, insert)
		for row, want := range table.Find(encoder.Encode(rows), &Probe{}) {
			if got[row] != want {
				t.Fatalf("round %d: %s: got group %d, want %d", round, key.Describe(parts, rows, row), got[row], want)
			}
		}
		if round == 39 && len(r.missed) > rows.Len*2/3 {
			t.Errorf("it still misses %d of %d rows", len(r.missed), rows.Len)
		}
	}
}
