package hashtable

import (
	"math/rand/v2"
	"slices"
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
		got, _ := r.Find(table, rows, insert)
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

func TestWholeNumbersAreFoundInTheList(t *testing.T) {
	random, fields := rand.New(rand.NewPCG(3, 4)), schema.Of("a BIGINT NULL", "b DATE NULL")
	for column := range fields.Fields {
		parts := key.Of(fields, column)
		r, table, encoder, probe := NewRecent(parts), New(), key.NewEncoder(parts), &Probe{}
		for round := range 60 {
			rows := batch.New(fields)
			for ; rows.Len < 1000; rows.Len++ {
				value := random.Int64N(20_000) - 100 + []int64{1 << 15, 1 << 32, 0}[min(random.IntN(100), 2)]
				batch.Append(rows.Columns[0], value)
				batch.Append(rows.Columns[1], int32(value))
				if random.IntN(50) == 0 {
					rows.Columns[column].SetNull(rows.Len)
				}
			}
			got, missed := r.Find(table, rows, func(some *batch.Batch) []int32 { return table.Insert(encoder.Encode(some), probe) })
			if want := table.Find(encoder.Encode(rows), &Probe{}); !slices.Equal(got, want) {
				t.Fatalf("column %d, round %d: got other numbers than the table's", column, round)
			}
			if round == 59 && (missed == nil || len(missed) > rows.Len/4) {
				t.Errorf("column %d: it still misses %d rows, or all", column, len(missed))
			}
		}
	}
}
