package expr_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

const null, failed = "NULL", "failed"

// sample is some rows, and their values as text.
type sample struct {
	schema *schema.Schema
	rows   *batch.Batch
	texts  [][]string
}

func newSample(t testing.TB, s *schema.Schema, count int, value func(*schema.Field) string) *sample {
	made := &sample{schema: s, rows: batch.New(s), texts: make([][]string, count)}
	made.rows.Len = count
	for i, f := range s.Fields {
		for row := range count {
			written := value(f)
			made.texts[row] = append(made.texts[row], written)
			if written == null {
				made.rows.Columns[i].AppendNull()
				continue
			}
			one, err := text.ParseValue(f, written)
			if err != nil {
				t.Fatal(err)
			}
			made.rows.Columns[i].AppendRange(one, 0, 1)
		}
	}
	return made
}

func (s *sample) compile(t testing.TB, source string) *typed.Node {
	t.Helper()
	n, err := (&expr.Scope{Columns: s.schema}).Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", s.schema, err)
	}
	return n
}

// evaluate gives the text of each row's value, in batches of some size.
func (s *sample) evaluate(t *testing.T, n *typed.Node, size int) (values []string) {
	evaluator := typed.NewEvaluator(n)
	for from := 0; from < s.rows.Len; from += size {
		var part batch.Batch
		part.AppendRange(s.rows, from, min(from+size, s.rows.Len))
		column, failures := evaluator.Eval(t.Context(), &part)
		values = append(values, make([]string, part.Len)...)
		for _, f := range failures {
			values[from+f.Row] = failed
		}
		for row := range part.Len {
			switch value := &values[from+row]; {
			case *value == failed:
			case !column.IsNull(row):
				*value = operator.Show(column, row, n.Type)
			case n.Type.Nullable:
				*value = null
			default:
				panic("a NULL in a column that is not nullable")
			}
		}
	}
	return values
}

// expect compares each row's value with an oracle's, which is not asked about NULLs.
func (s *sample) expect(t *testing.T, source, ifNull string, oracle func(result *schema.Field, x, y string) string) {
	t.Helper()
	n := s.compile(t, source)
	for row, got := range s.evaluate(t, n, s.rows.Len) {
		x, y, want := s.texts[row][0], s.texts[row][1], ifNull
		if x != null && (y != null || !strings.Contains(source, " y")) {
			want = oracle(&n.Type, x, y)
		}
		if got != want {
			t.Fatalf("%s on %s with x = %s and y = %s: got %s, want %s as %s", source, s.schema, x, y, got, want, n.Type.TypeName())
		}
	}
}

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func bounds(f *schema.Field) (least, greatest *big.Int) {
	low, high := cast.Bounds(f)
	return decimal.Big256(new(big.Int), low), decimal.Big256(new(big.Int), high)
}

// exactValue favours the edges of a field's range, and small values.
func exactValue(random *rand.Rand, f *schema.Field) string {
	least, digits := bounds(f)
	switch random.IntN(8) {
	case 0:
		return null
	case 1:
	case 2:
		digits = least
	default:
		var wide big.Int
		for range 5 {
			wide.Lsh(&wide, 64).Or(&wide, new(big.Int).SetUint64(random.Uint64()))
		}
		digits.Mod(&wide, digits).Rsh(digits, uint(random.IntN(digits.BitLen()+1)))
		if !f.Unsigned && random.IntN(2) == 0 {
			digits.Neg(digits)
		}
	}
	return new(big.Rat).SetFrac(digits, pow10(f.Scale)).FloatString(f.Scale)
}

func rat(s string) *big.Rat {
	r, _ := new(big.Rat).SetString(s)
	return r
}

// fit rounds half away from zero to a field.
func fit(f *schema.Field, r *big.Rat) string {
	rounded := rat(r.FloatString(f.Scale))
	digits := new(big.Rat).Mul(rounded, new(big.Rat).SetInt(pow10(f.Scale))).Num()
	if least, greatest := bounds(f); digits.Cmp(least) < 0 || digits.Cmp(greatest) > 0 {
		return failed
	}
	return rounded.FloatString(f.Scale)
}

func truncated(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom())) }

func bit(holds bool) string { return map[bool]string{true: "1", false: "0"}[holds] }

func TestNumbersAgreeWithBig(t *testing.T) {
	type R = *big.Rat
	hundred := big.NewRat(100, 1)
	operations := map[string]func(x, y R) R{
		"x + y": func(x, y R) R { return x.Add(x, y) }, "x - y": func(x, y R) R { return x.Sub(x, y) },
		"x * y": func(x, y R) R { return x.Mul(x, y) }, "x / y": func(x, y R) R { return x.Quo(x, y) },
		"x % y": func(x, y R) R { return x.Sub(x, y.Mul(y, truncated(new(big.Rat).Quo(x, y)))) },
		"-x":    func(x, _ R) R { return x.Neg(x) }, "abs(x)": func(x, _ R) R { return x.Abs(x) },
		"round(x, 1)":  func(x, _ R) R { return rat(x.FloatString(1)) },
		"round(x, -2)": func(x, _ R) R { return x.Mul(rat(x.Quo(x, hundred).FloatString(0)), hundred) },
		"trunc(x, 2)":  func(x, _ R) R { return x.Quo(truncated(x.Mul(x, hundred)), hundred) },
		"floor(x)":     func(x, _ R) R { return x.SetInt(new(big.Int).Div(x.Num(), x.Denom())) },
	}
	types := []string{
		"TINYINT", "INTEGER", "INTEGER UNSIGNED", "BIGINT", "BIGINT UNSIGNED",
		"DECIMAL(5,5)", "DECIMAL(12,2)", "DECIMAL(19,0)", "DECIMAL(38,0)", "DECIMAL(38,20)", "DECIMAL(76,30)", "DECIMAL(60,45)",
	}
	random := rand.New(rand.NewPCG(4, 4))
	for _, xType := range types {
		for _, yType := range types {
			fields := schema.Of("x "+xType+" NULL", "y "+yType+" NULL")
			s := newSample(t, fields, 40, func(f *schema.Field) string { return exactValue(random, f) })
			// Sums, remainders and comparisons need a type that holds both operands.
			x, y := s.compile(t, "x"), s.compile(t, "y")
			aligns := max(operator.WholeDigits(x), operator.WholeDigits(y))+max(x.Type.Scale, y.Type.Scale) <= schema.MaxPrecision
			for source, compute := range operations {
				if binary := strings.HasSuffix(source, " y"); !binary && xType != yType || binary && !aligns && !strings.ContainsAny(source, "*/") {
					continue
				}
				s.expect(t, source, null, func(result *schema.Field, x, y string) string {
					if (source == "x / y" || source == "x % y") && rat(y).Sign() == 0 {
						return failed
					}
					return fit(result, compute(rat(x), rat(orZero(y))))
				})
			}
			for op, orders := range map[string]string{"=": "0", "<>": "-+", "<": "-", "<=": "-0", ">": "+", ">=": "0+"} {
				if !aligns {
					break
				}
				s.expect(t, "x "+op+" y", "0", func(_ *schema.Field, x, y string) string {
					return bit(strings.Contains(orders, string("-0+"[rat(x).Cmp(rat(y))+1])))
				})
			}
		}
	}
}

func orZero(y string) string { return strings.Replace(y, null, "0", 1) }

func TestDatesAgreeWithTime(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	first := time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	const span = batch.MaxDate - batch.MinDate
	s := newSample(t, schema.Of("x DATE NULL", "y INTEGER NULL"), 3000, func(f *schema.Field) string {
		switch pick := random.IntN(10); {
		case pick == 0:
			return null
		case f.Name == "y":
			return fmt.Sprint(random.Int32() >> random.IntN(31) * int32(pick%2*2-1))
		default:
			return first.AddDate(0, 0, []int{random.IntN(40), span - random.IntN(40), random.IntN(span)}[pick%3]).Format(time.DateOnly)
		}
	})
	date := func(d time.Time) any {
		if d.Year() < 1 || d.Year() > 9999 {
			return failed
		}
		return d.Format(time.DateOnly)
	}
	monthEnd := func(d time.Time, months int) time.Time {
		return time.Date(d.Year(), d.Month()+time.Month(months+1), 0, 0, 0, 0, 0, time.UTC)
	}
	for source, compute := range map[string]func(d time.Time, n int) any{
		"x + y":                         func(d time.Time, n int) any { return date(d.AddDate(0, 0, n)) },
		"x - y":                         func(d time.Time, n int) any { return date(d.AddDate(0, 0, -n)) },
		"x - '1970.01.01'":              func(d time.Time, _ int) any { return d.Unix() / 86400 },
		"date_diff('1970.01.01',x,'S')": func(d time.Time, _ int) any { return d.Unix() },
		"year(x)":                       func(d time.Time, _ int) any { return d.Year() },
		"date_part(x, 'MM')":            func(d time.Time, _ int) any { return int(d.Month()) },
		"day_in_year(x)":                func(d time.Time, _ int) any { return d.YearDay() },
		"day_in_week(x) % 7":            func(d time.Time, _ int) any { return int(d.Weekday()) },
		"week_in_year(x, 'IW')":         func(d time.Time, _ int) any { _, week := d.ISOWeek(); return week },
		"last_date(x)":                  func(d time.Time, _ int) any { return date(monthEnd(d, 0)) },
		"to_char(x, 'Mon DD, YYYY')":    func(d time.Time, _ int) any { return d.Format("Jan 02, 2006") },
		"julian_to_date(julian(x))":     func(d time.Time, _ int) any { return date(d) },
		"to_date(to_char(x))":           func(d time.Time, _ int) any { return date(d) },
		"add_months(x, y)": func(d time.Time, n int) any {
			end := monthEnd(d, n)
			if d.Equal(monthEnd(d, 0)) || d.Day() > end.Day() {
				return date(end)
			}
			return date(end.AddDate(0, 0, d.Day()-end.Day()))
		},
	} {
		s.expect(t, source, null, func(_ *schema.Field, x, y string) string {
			d, _ := time.Parse(time.DateOnly, x)
			return fmt.Sprint(compute(d, int(rat(orZero(y)).Num().Int64())))
		})
	}
}

// randomExpression nests branches around operands that fail, have state or are NULL.
func randomExpression(random *rand.Rand, depth int) string {
	forms := []string{"x", "y", "2", "NULL", "length(s)", "gen_row_num()"}
	if depth > 0 {
		forms = []string{
			"(_ + _)", "(_ % _)", "nvl(_, _)", "coalesce(_, _, _)", "greatest(_, _)", "nullif(_, _)", "previous_row_value(_)",
			"ifthenelse(_ > _ AND _ IN (1, _), _, _)", "decode(_ IS NULL OR _ BETWEEN 0 AND _, _, s LIKE 'a%', _, _)",
			"length(ifthenelse(_ = 1, s || _, upper(s)))", "gen_row_num_by_group(_)", "abs(_)", "x", "y",
		}
	}
	parts := strings.Split(strings.NewReplacer("(_", "(\x00", " _", " \x00").Replace(forms[random.IntN(len(forms))]), "\x00")
	for i := range parts[1:] {
		parts[i] += randomExpression(random, depth-1)
	}
	return strings.Join(parts, "")
}

func TestBatchSizeChangesNoValue(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	s := newSample(t, schema.Of("x INTEGER NULL", "y BIGINT NULL", "s VARCHAR NULL"), 100, func(f *schema.Field) string {
		if f.Name == "s" {
			return []string{null, "", "ab", "é "}[random.IntN(4)]
		}
		return []string{null, "0", "1", "2", "-3"}[random.IntN(5)]
	})
	for range 500 {
		source := randomExpression(random, 3)
		n := s.compile(t, source)
		want := fmt.Sprint(s.evaluate(t, n, 1))
		for _, size := range []int{9, 100} {
			if got := fmt.Sprint(s.evaluate(t, n, size)); got != want {
				t.Fatalf("%s in batches of %d:\ngot  %s\nwant %s", source, size, got, want)
			}
		}
	}
}
