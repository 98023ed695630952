package key

import (
	"bytes"
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// encodeAll returns the key of each value that the part's field can hold.
func encodeAll(p Part, values []string) map[string][]byte {
	keys := map[string][]byte{}
	for _, value := range values {
		if column, err := text.ParseValue(p.Field, value); err == nil {
			keys[value] = NewEncoder([]Part{p}).Encode(&batch.Batch{Len: 1, Columns: []*batch.Column{column}}).Data
		}
	}
	return keys
}

func checkOrder(t *testing.T, types [2]string, values []string, compare func(a, b string) int) {
	for _, descending := range []bool{false, true} {
		left, right := Of(schema.Of("k "+types[0]), 0)[0], Of(schema.Of("k "+types[1]), 0)[0]
		left.Descending, right.Descending = descending, descending
		if err := Match(&left, &right); err != nil {
			t.Fatal(err)
		}
		null := NewEncoder([]Part{left}).Encode(&batch.Batch{Len: 1, Columns: []*batch.Column{batch.Nulls(left.Field.Kind(), 1)}}).Data
		rights := encodeAll(right, values)
		if len(rights) < 2 {
			t.Fatalf("%s holds too few of the values", types[1])
		}
		for a, first := range encodeAll(left, values) {
			for b, second := range rights {
				want := compare(a, b)
				if descending {
					want = -want
				}
				if bytes.Compare(first, second) != want || want != 0 && bytes.HasPrefix(first, second) || null[0] >= second[0] {
					t.Fatalf("%v, descending %t: %q is %x and %q is %x", types, descending, a, first, b, second)
				}
			}
		}
	}
}

func TestExactNumbersOrderByValueAcrossTypes(t *testing.T) {
	values := []string{"0", "0.5", "-0.5", "0.001", strings.Repeat("9", 76), "-" + strings.Repeat("9", 76)}
	for _, bits := range []uint{0, 7, 8, 16, 31, 56, 63, 64, 120} {
		for step := range int64(3) {
			n := new(big.Int).Lsh(big.NewInt(1), bits)
			values = append(values, n.Add(n, big.NewInt(step-1)).String(), n.Neg(n).String())
		}
	}
	types := []string{"TINYINT", "INTEGER UNSIGNED", "BIGINT", "BIGINT UNSIGNED", "DECIMAL(38,0)", "DECIMAL(20,3)", "DECIMAL(76,0)", "DECIMAL(76,70)"}
	for _, left := range types {
		for _, right := range types {
			checkOrder(t, [2]string{left, right}, values, func(a, b string) int {
				x, _ := new(big.Rat).SetString(a)
				y, _ := new(big.Rat).SetString(b)
				return x.Cmp(y)
			})
		}
	}
}

func TestFloatsOrderWithOneZeroAndNaNLast(t *testing.T) {
	ascending := map[string]int{"-Infinity": 0, "-2.5": 1, "-1": 2, "-0": 3, "0": 3, "1": 4, "4096": 5, "Infinity": 6, "NaN": 7}
	values := slices.Collect(maps.Keys(ascending))
	for _, other := range []string{"DOUBLE", "REAL", "BIGINT", "DECIMAL(9,2)"} {
		checkOrder(t, [2]string{"DOUBLE", other}, values, func(a, b string) int { return cmp.Compare(ascending[a], ascending[b]) })
	}
}

func TestTextAndBytesOrderByTheirBytes(t *testing.T) {
	texts := []string{"", " ", "\x00", "a", "a ", "a\x00", "a\t", "a b", "ab", "é", "\U0010ffff", "eight ch", "eight characters and more"}
	checkOrder(t, [2]string{"VARCHAR", "CHAR(30)"}, texts, func(a, b string) int {
		return strings.Compare(strings.TrimRight(a, " "), strings.TrimRight(b, " "))
	})
	checkOrder(t, [2]string{"VARBINARY", "VARBINARY"}, []string{"00", "0000", "0001", "01", "20", "2020", "ff", "ff00", "ffff"}, strings.Compare)
}

func TestKeysWithAVeryLongCommonStartAreRankedByWhatFollows(t *testing.T) {
	long, keys := strings.Repeat("x", 2<<20), batch.NewColumn(schema.KindBytes)
	for _, k := range []string{long + "b" + long, long + "a" + long, long + "c"} {
		keys.AppendBytes([]byte(k))
	}
	r := RankingOf(keys)
	if b, a, c := r.Of(keys.Bytes(0)), r.Of(keys.Bytes(1)), r.Of(keys.Bytes(2)); a >= b || b >= c {
		t.Errorf("got the ranks %x, %x and %x, want them to ascend", a, b, c)
	}
}
