package parquet

import (
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Other programs skip row groups by these bounds, so a wrong one would lose their rows.
func TestStatisticsFollowTheTypesOrder(t *testing.T) {
	for _, c := range []struct {
		field  string
		values []string
		want   string
	}{
		{"INTEGER", []string{"1", "-1", "0"}, "ffffffff 01000000"},
		{"INTEGER UNSIGNED", []string{"4294967295", "1"}, "01000000 ffffffff"},
		{"REAL", []string{"0"}, "00000080 00000000"},
		{"REAL", []string{"1", "NaN", "2"}, " "},
		{"BIT", []string{"1", "0"}, "00 01"},
		{"VARCHAR", []string{"abcdefghi", "é", "abcdefgh", "z"}, "6162636465666768 c3a9"},
		{"DECIMAL(20,0)", []string{"1", "-2", "-1", "256"}, "fffffffffffffffffe 000000000000000100"},
	} {
		f := schema.Of("x " + c.field).Fields[0]
		element := elementOf(f)
		kind, width := physicalForm(&element)
		values := batch.NewColumn(kind)
		for _, value := range c.values {
			one, err := text.ParseValue(f, value)
			if err != nil {
				t.Fatal(err)
			}
			appendPhysical(values, one, width)
		}
		s := statistics(values, f)
		if got := fmt.Sprintf("%x %x", s.MinValue, s.MaxValue); got != c.want {
			t.Errorf("%s %v: got %s, want %s", c.field, c.values, got, c.want)
		}
	}
}

func TestLevelsInTheOldBitOrder(t *testing.T) {
	// The example of the format's specification: 0 to 7 in three bits each.
	runs, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 9}, format.BitPacked, 7, 8)
	got := make([]int32, 8)
	if err == nil {
		err = decodeLevels(got, runs, 7)
	}
	if err != nil || !slices.Equal(got, batch.Sequence(nil, 0, 8)) || len(rest) != 1 {
		t.Fatalf("got %v, %v and %v", got, rest, err)
	}
}
