package hashtable

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
)

func TestTableNumbersKeysAsAMapWould(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		name, field string
		next        func(row int) int64
		dense       bool
	}{
		{"close", "k BIGINT", func(int) int64 { return random.Int64N(70_000) - 2000 }, true},
		{"ascending", "k BIGINT", func(row int) int64 { return int64(row) }, true},
		{"sparse", "k BIGINT", func(int) int64 { return random.Int64N(50_000) << random.IntN(40) }, false},
		{"text", "k VARCHAR", func(int) int64 { return random.Int64N(3000) << random.IntN(40) }, false},
		{"long text", "k VARCHAR", func(int) int64 { return -random.Int64N(40_000) }, false},
	} {
		fields := schema.Of(c.field)
		table, encoder := New(), key.NewEncoder(key.Of(fields, 0))
		var probe Probe
		for range 2 {
			want := map[string]int32{}
			for first := 0; first < 80_000; first += 1000 {
				rows := batch.New(fields)
				for ; rows.Len < 1000; rows.Len++ {
					if value, column := c.next(first+rows.Len), rows.Columns[0]; column.Kind.IsVariable() {
						column.AppendText(textOf(value))
					} else {
						batch.Append(column, value)
					}
				}
				keys := encoder.Encode(rows)
				for row, id := range table.Find(keys, &probe) {
					if known, found := want[keys.Text(row)]; found && id != known || !found && id != None {
						t.Fatalf("%s: found %x as %d", c.name, keys.Bytes(row), id)
					}
				}
				had := len(want)
				for row, id := range table.Insert(keys, &probe) {
					if _, found := want[keys.Text(row)]; !found {
						want[keys.Text(row)] = int32(len(want))
					}
					if id != want[keys.Text(row)] {
						t.Fatalf("%s: inserted %x as %d, want %d", c.name, keys.Bytes(row), id, want[keys.Text(row)])
					}
				}
				if len(probe.Added) != len(want)-had {
					t.Fatalf("%s: added %d keys, want %d", c.name, len(probe.Added), len(want)-had)
				}
			}
			if c.dense && table.hashed > table.Len()/2 {
				t.Errorf("%s: %d of %d keys are hashed", c.name, table.hashed, table.Len())
			}
			table.Clear()
		}
	}
}

// textOf puts a negative number at any place in a text of any size up to 70.
func textOf(value int64) string {
	digits := strconv.FormatInt(value, 10)
	if value >= 0 {
		return digits
	}
	return strings.Repeat("x", int(-value%31)) + digits + strings.Repeat("x", int(-value%35))
}

func TestLongKeysDifferInAnyByte(t *testing.T) {
	for size := inlineBytes + 1; size < 2*wordBytes; size++ {
		k := make([]byte, size)
		if !startsWithLong(make([]byte, size+1), k) || startsWithLong(k[:size-1], k) {
			t.Fatalf("%d bytes: a wrong answer for another length", size)
		}
		for at := range k {
			other := make([]byte, size)
			if other[at] = 1; startsWithLong(other, k) || hashLong(other, 0x9e3779b97f4a7c15) == hashLong(k, 0x9e3779b97f4a7c15) {
				t.Fatalf("%d bytes: byte %d makes no difference", size, at)
			}
		}
	}
}
