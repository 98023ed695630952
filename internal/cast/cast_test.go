package cast_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func field(t testing.TB, declared string, options ...schema.Option) *schema.Field {
	t.Helper()
	f, err := schema.ParseField("x " + declared)
	if err != nil {
		t.Fatal(err)
	}
	for _, apply := range options {
		apply(f)
	}
	return f
}

// convert casts one value, which follows a NULL that hides that same value. It
// returns the result's text or the fault's reason, and false if from cannot hold the value.
func convert(t *testing.T, from, to *schema.Field, value string) (string, bool) {
	t.Helper()
	in := batch.NewColumn(from.Kind())
	if value == "NULL" {
		in.AppendNull()
		in.AppendNull()
	} else if parsed, err := text.ParseValue(from, value); err != nil {
		return err.Error(), false
	} else {
		in.Repeat(parsed, 0, 2)
		in.SetNull(0)
	}
	c, err := cast.New(from, to)
	if err != nil {
		return err.Error(), true
	}
	out, faults := c.Apply(in, nil)
	if out.Kind != to.Kind() || out.Len != 2 {
		t.Fatalf("%s to %s: got %d rows of kind %d", from, to, out.Len, out.Kind)
	}
	for _, fault := range faults {
		if fault.Row == 1 && fault.Column == to.Name {
			return fault.Reason, true
		}
		if !strings.HasPrefix(fault.Reason, "got NULL") {
			t.Errorf("%s to %s: a hidden value is at fault: %s", from, to, fault)
		}
	}
	if out.IsNull(1) {
		return "NULL", true
	}
	return string(text.AppendValue(nil, to, out, 1)), true
}

func TestCases(t *testing.T) {
	round := schema.Round
	for _, c := range []struct {
		from, to, value, want string
		options               []schema.Option
	}{
		{"DECIMAL(6,3)", "DECIMAL(5,2)", "12.345", "got 12.345, want DECIMAL(5,2)", nil},
		{"DECIMAL(6,3)", "DECIMAL(5,2)", "12.345", "12.34", []schema.Option{round(schema.HalfEven)}},
		{"DECIMAL(6,3)", "DECIMAL(5,2)", "999.999", "got 999.999, want DECIMAL(5,2)", []schema.Option{round(schema.Ceiling)}},
		{"DOUBLE", "DECIMAL(30,25)", "0.1", "0.1000000000000000000000000", nil},
		{"REAL", "DECIMAL(5,2)", "0.1", "0.10", nil},
		{"DOUBLE", "DECIMAL(5,2)", "1.005", "1.01", []schema.Option{round(schema.HalfAwayFromZero)}},
		{"DOUBLE", "DECIMAL(5,2)", "-1e-300", "-0.01", []schema.Option{round(schema.Floor)}},
		{"DOUBLE", "DECIMAL(5,2)", "0.30000000000000004", "got 0.30000000000000004, want DECIMAL(5,2)", nil},
		{"DOUBLE", "BIGINT", "4611686018427387904", "4611686018427387904", nil},
		{"DOUBLE", "BIGINT", "9223372036854775808", "got 9223372036854776000, want BIGINT", nil},
		{"DOUBLE", "INTEGER", "NaN", "got NaN, want INTEGER", nil},
		{"DOUBLE", "REAL", "1e300", "got 1e+300, want REAL", nil},
		{"DOUBLE", "REAL", "Infinity", "Infinity", nil},
		{"DECIMAL(50,0)", "REAL", "1e45", "got 1" + strings.Repeat("0", 45) + ", want REAL", nil},
		{"DECIMAL(5,2)", "DOUBLE", "0.10", "0.1", nil},
		{"BIGINT UNSIGNED", "DOUBLE", "18446744073709551615", "18446744073709552000", nil},
		{"INTEGER", "REAL", "-7", "-7", nil},
		{"INTEGER", "INTEGER", "NULL", "got NULL, want INTEGER", nil},
		{"INTEGER", "DECIMAL(4,1)", "NULL", "7.0", []schema.Option{schema.Default(7)}},
		{"VARCHAR", "CHAR(3) NULL", "NULL", "?  ", []schema.Option{schema.Default("?")}},
		{"VARCHAR", "INTEGER NULL", "NULL", "NULL", nil},
		{"VARCHAR", "INTEGER", "1", `default: got "x", want INTEGER`, []schema.Option{schema.Default("x")}},
		{"VARCHAR", "INTEGER", "12x", `got "12x", want INTEGER`, []schema.Option{schema.Default(0)}},
		{"CHAR(5)", "INTEGER", "12", "12", nil},
		{"VARCHAR", "VARCHAR(3)", "äöü", "äöü", nil},
		{"VARCHAR", "VARCHAR(3)", "abc ", `got "abc ", want VARCHAR(3)`, nil},
		{"VARCHAR", "CHAR(3)", "ä", "ä  ", nil},
		{"CHAR(9)", "VARCHAR(3)", "abc", "abc", nil},
		{"CHAR(5)", "CHAR(3)", "abcd", `got "abcd ", want CHAR(3)`, nil},
		{"VARBINARY", "BINARY(2)", "01", "0100", nil},
		{"BINARY(2)", "BINARY(1)", "01", `got "0100", want BINARY(1)`, nil},
		{"VARBINARY", "VARCHAR", "ff", "ff", nil},
		{"INTEGER", "CHAR(4)", "-12", "-12 ", nil},
		{"INTEGER", "VARCHAR(2)", "-12", "got -12, want VARCHAR(2)", nil},
		{"VARCHAR", "DATE", "31/01/2024", "2024-01-31", []schema.Option{schema.Format("DD/MM/YYYY")}},
		{"DATE", "VARCHAR", "2024-01-31", "31/01/2024", []schema.Option{schema.Format("DD/MM/YYYY")}},
		{"DATE", "TIMESTAMP", "1950-01-31", "1950-01-31 00:00:00", nil},
		{"TIMESTAMP", "DATE", "1950-01-31 00:00:00", "1950-01-31", nil},
		{"TIMESTAMP", "DATE", "1950-01-31 00:00:01", "got 1950-01-31 00:00:01, want DATE", nil},
		{"TIMESTAMP", "TIMESTAMP(1)", "1950-01-31 00:00:01.99", "1950-01-31 00:00:01.9", []schema.Option{round(schema.TowardZero)}},
		{"TIME", "TIME(1)", "23:59:59.99", "got 23:59:59.99, want TIME(1)", []schema.Option{round(schema.Ceiling)}},
		{"TIMESTAMP", "TIME", "NULL", "cannot convert TIMESTAMP to TIME", nil},
		{"INTEGER", "DATE", "1", "cannot convert INTEGER to DATE", nil},
	} {
		got, _ := convert(t, field(t, c.from+" NULL"), field(t, c.to, c.options...), c.value)
		if got != c.want {
			t.Errorf("%s from %s to %s: got %q, want %q", c.value, c.from, c.to, got, c.want)
		}
	}
}

func TestComputedNumbersRoundAwayFromZero(t *testing.T) {
	for _, declared := range []string{"DECIMAL(9,3)", "DECIMAL(60,3)", "DOUBLE"} {
		from := field(t, declared)
		from.Computed = true
		if got, _ := convert(t, from, field(t, "DECIMAL(5,2)"), "-2.345"); got != "-2.35" {
			t.Errorf("%s: got %s, want -2.35", declared, got)
		}
	}
}

// An exact number converts just when its text would parse as the target.
func TestEveryPairOfExactNumbers(t *testing.T) {
	types := []string{"BIT", "DECIMAL(2,2)", "DECIMAL(5,2)", "DECIMAL(19,0)", "DECIMAL(38,0)", "DECIMAL(38,30)", "DECIMAL(39,1)", "DECIMAL(76,50)"}
	for _, name := range []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"} {
		types = append(types, name, name+" UNSIGNED")
	}
	values := []string{"0", "1", "0.99", "-0.5", "-999.99", "1000", strings.Repeat("9", 38), "-0." + strings.Repeat("1", 30)}
	for _, bits := range []uint{7, 8, 15, 16, 31, 32, 63, 64} {
		for _, by := range []int64{-1, 0, 1} {
			edge := new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), bits), big.NewInt(by)).String()
			values = append(values, edge, "-"+edge)
		}
	}
	for _, fromType := range types {
		for _, toType := range types {
			from, to := field(t, fromType), field(t, toType)
			for _, value := range values {
				if got, held := convert(t, from, to, value); held {
					compareWithParse(t, to, value, got)
				}
			}
		}
	}
}

func compareWithParse(t *testing.T, to *schema.Field, value, got string) {
	t.Helper()
	want := "got "
	if parsed, err := text.ParseValue(to, value); err == nil {
		want = string(text.AppendValue(nil, to, parsed, 0))
	}
	if got != want && (want != "got " || !strings.HasPrefix(got, want)) {
		t.Fatalf("%s to %s by %q: got %q, want %q", value, to, to.Rounding, got, want)
	}
}

func TestFloatsConvertByTheirShortestDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	roundings := []schema.Rounding{"", schema.HalfAwayFromZero, schema.HalfEven, schema.Floor, schema.Ceiling}
	for range 20000 {
		number := float64(r.Int64()>>r.IntN(63)-1000) / math.Pow10(r.IntN(20))
		value := strconv.FormatFloat(math.Nextafter(number, number*float64(r.IntN(3))), 'f', -1, 64)
		to := field(t, fmt.Sprintf("DECIMAL(%d,%d)", 25+r.IntN(20), r.IntN(25)>>r.IntN(3)), schema.Round(roundings[r.IntN(5)]))
		got, _ := convert(t, field(t, "DOUBLE"), to, value)
		compareWithParse(t, to, value, got)
	}
}

func TestNoChangeReturnsTheInput(t *testing.T) {
	for _, pair := range [][2]string{
		{"INTEGER", "INTEGER NULL"}, {"DECIMAL(5,2)", "NUMERIC(9,2)"}, {"CHAR(3)", "VARCHAR(3)"}, {"VARCHAR", "VARCHAR(3)"},
		{"TIMESTAMP(3)", "TIMESTAMP"}, {"FLOAT NULL", "DOUBLE"},
	} {
		from := field(t, pair[0])
		c, err := cast.New(from, field(t, pair[1]))
		if err != nil {
			t.Fatal(err)
		}
		in := batch.NewColumn(from.Kind())
		if out, _ := c.Apply(in, nil); out != in {
			t.Errorf("%s to %s made a copy", pair[0], pair[1])
		}
	}
}

func BenchmarkApply(b *testing.B) {
	for _, pair := range [][2]string{
		{"INTEGER", "BIGINT"}, {"BIGINT", "INTEGER"}, {"INTEGER", "DECIMAL(12,2)"}, {"DECIMAL(20,4)", "DECIMAL(12,2)"},
		{"DOUBLE", "DECIMAL(12,2)"}, {"DECIMAL(12,2)", "DOUBLE"}, {"VARCHAR", "CHAR(10)"},
	} {
		b.Run(pair[0]+" to "+pair[1], func(b *testing.B) {
			from, in := field(b, pair[0]), &batch.Column{}
			value, _ := text.ParseValue(from, "12345")
			in.Repeat(value, 0, 1000)
			c, _ := cast.New(from, field(b, pair[1]))
			b.ReportAllocs()
			for b.Loop() {
				c.Apply(in, nil)
			}
		})
	}
}
