package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// calls has the arguments of the functions whose signatures alone do not suggest any.
var calls = map[string]string{
	"ifthenelse": "n > 5, s, 'x'", "decode": "n > 7, 1, n > 3, price, 0", "nvl": "s, 'none'", "nullif": "s, 'a'",
	"coalesce": "price, n, 0", "greatest": "price, n", "least": "s, 'm'", "concat": "s, '-', n", "literal": "s",
	"match_pattern": "s, 'x*9'", "match_simple": "s, '$*#'", "match_regex": "s, '.*[0-9]'",
	"regex_replace": "s, '[0-9]+', '#'", "regex_extract": "s, '[0-9]+'",
	"round": "price, 1", "trunc": "price, 1", "mod": "price, 7", "power": "price, 0.5", "exp": "n",
	"hour": "at", "minute": "at", "second": "at", "date_part": "at, 'MM'", "date_trunc": "at, 'MM'", "date_diff": "day, at, 'MM'",
	"week_in_year": "day, 'IW'", "fiscal_day": "'04.01', day", "make_date": "2024, n, n", "julian_to_date": "729436 + n",
	"num_to_interval": "n, 'H'", "interval_to_char": "price, 'H'", "cast": "digits, 'decimal(12,2)'",
	"to_char": "price, '9,999.0'", "to_date": "dmy, 'dd/mm/yyyy'", "to_decimal": "digits, '.', ',', 2", "to_decimal_ext": "digits, '.', ',', 9, 2",
	"is_valid_date": "dmy, 'dd/mm/yyyy'", "is_valid_time": "s, 'hh24:mi'", "is_valid_datetime": "s, 'yyyy.mm.dd hh24'",
	"is_valid_decimal": "digits, '#.##'", "is_valid_int": "s, '#'", "is_valid_real": "digits", "is_valid_double": "digits",
	"base64_decode": "base64_encode(s)", "translate": "s, 'aé', 'xy'", "rand_ext": "1", "fits": "digits, 'int'",
}

var operators = []string{
	"n + n", "price * n", "price / n", "price + 1", "price > 100", "price * 1e0", "wide * price", "wide + 1", "day + n", "at - day",
	"s = 'alpha 1'", "s < dmy", "s IN ('a', 'b', 'c')", "n IN (1, 3, 5)", "s LIKE '%ta%'", "n > 2 AND s <> 'a'", "'[day]: [price]'",
	"digits * 2", "to_char(at, 'yyyy-mm')", "regex_extract(s, ' ([0-9]+)')",
}

// workload returns the operators, and a call on columns of each function that returns.
func workload() []string {
	byClass := map[string]string{
		"text": "'a'", "any": "s", "integer": "n", "number": "price", "double": "price", "date": "day", "moment": "at", "time": "at",
	}
	sources := operators
	for _, group := range function.Groups() {
		for _, f := range group.Functions {
			var args []string
			for i, p := range f.Parameters() {
				if i == 0 && p.Class == "text" {
					args = append(args, "s")
				} else if !p.Optional {
					args = append(args, byClass[p.Class])
				}
			}
			if given, ok := calls[f.Name()]; ok {
				args = []string{given}
			}
			if !strings.HasPrefix(f.Name(), "raise_") {
				sources = append(sources, f.Name()+"("+strings.Join(args, ", ")+")")
			}
		}
	}
	return sources
}

var textShapes = []struct {
	name  string
	words []string
	count int
}{
	{"short", []string{"alpha", "Beta", "pi"}, 1}, {"long", []string{"alpha", "Beta", "pi"}, 40},
	{"short-unicode", []string{"été", "Βήτα", "東京"}, 1}, {"long-unicode", []string{"été", "Βήτα", "東京"}, 40},
}

func typicalRows(t testing.TB, rows int, words []string, count int) *sample {
	random := rand.New(rand.NewPCG(7, 7))
	fields := schema.Of("s VARCHAR NULL", "digits VARCHAR", "dmy VARCHAR", "n INTEGER", "price DECIMAL(12,2) NULL", "wide DECIMAL(38,4)", "day DATE", "at TIMESTAMP")
	return newSample(t, fields, rows, func(f *schema.Field) string {
		n := 1 + random.IntN(12)
		if f.Nullable && random.IntN(50) == 0 {
			return null
		}
		switch f.Name {
		case "s":
			return strings.Repeat(words[n%len(words)]+" ", count) + fmt.Sprint(n)
		case "n":
			return fmt.Sprint(n)
		case "dmy":
			return fmt.Sprintf("%02d/%02d/2024", 2*n, n)
		case "day":
			return fmt.Sprintf("2023-%02d-%02d", n, 2*n)
		case "at":
			return fmt.Sprintf("2024-%02d-01 %02d:30:00", n, n)
		}
		return fmt.Sprintf("%d.%02d", random.IntN(2000), n)
	})
}

func TestNothingAllocatesForEachRow(t *testing.T) {
	const rows = 64
	for _, shape := range textShapes {
		s := typicalRows(t, rows, shape.words, shape.count)
		for _, source := range workload() {
			evaluator := typed.NewEvaluator(s.compile(t, source))
			allocations := testing.AllocsPerRun(2, func() {
				if _, failures := evaluator.Eval(t.Context(), s.rows); len(failures) > 0 {
					t.Fatalf("%s: %v", source, failures[0].Err)
				}
			})
			if allocations > rows/8 {
				t.Errorf("%s on %s text: %v allocations for %d rows", source, shape.name, allocations, rows)
			}
		}
	}
}

func BenchmarkFunctions(b *testing.B) {
	const rows = 2048
	for _, shape := range textShapes {
		s := typicalRows(b, rows, shape.words, shape.count)
		for _, source := range workload() {
			b.Run(shape.name+"/"+strings.ReplaceAll(source, "/", "÷"), func(b *testing.B) {
				evaluator := typed.NewEvaluator(s.compile(b, source))
				evaluator.Eval(b.Context(), s.rows)
				b.ReportAllocs()
				for b.Loop() {
					evaluator.Eval(b.Context(), s.rows)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
