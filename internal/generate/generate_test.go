package generate_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/generate"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

type options = schema.Generator

func field(declared string, o options) *schema.Field {
	f := schema.Of("x " + declared).Fields[0]
	f.Generator = o
	return f
}

func values(t *testing.T, f *schema.Field, first int64, n int) []string {
	t.Helper()
	rows, err := generate.New([]*schema.Field{f})
	if err != nil {
		t.Fatal(err)
	}
	c := &batch.Column{}
	rows.Fill([]*batch.Column{c}, first, n)
	texts := slices.Repeat([]string{"NULL"}, c.Len)
	for row := range texts {
		if !c.IsNull(row) {
			texts[row] = string(text.AppendValue(nil, f, c, row))
		}
	}
	return texts
}

func steps(start, step, limit string) options {
	return options{CycleInitialValue: start, CycleIncrement: step, CycleLimit: limit}
}

func TestCycles(t *testing.T) {
	for _, c := range []struct {
		declared string
		options  options
		first    int64
		want     string
	}{
		{"BIT", options{}, 0, "0,1,0"},
		{"TINYINT", options{}, 126, "126,127,0"},
		{"TINYINT UNSIGNED", steps("200", "50", ""), 0, "200,250,200"},
		{"TINYINT", steps("-100", "200", ""), 0, "-100,100,-100"},
		{"INTEGER", steps("5", "-2", "0"), 0, "5,3,1,5"},
		{"INTEGER", steps("7", "0", ""), 1 << 40, "7,7"},
		{"BIGINT", steps("9223372036854775806", "", ""), 0, "9223372036854775806,9223372036854775807,9223372036854775806"},
		{"BIGINT", steps("", "", "499999"), 999_999, "499999,0,1"},
		{"DECIMAL(4,2)", options{}, 98, "98.00,99.00,0.00"},
		{"DECIMAL(2,2)", options{}, 0, "0.00,0.01"},
		{"DECIMAL(50,1)", steps("-1e45", "0.5", ""), 1, "-" + strings.Repeat("9", 45) + ".5"},
		{"DOUBLE", steps("", "0.1", "0.3"), 0, "0,0.1,0.2,0.3,0"},
		{"REAL", steps("1", "-0.25", "0.4"), 0, "1,0.75,0.5,1"},
		{"DATE", options{}, 0, "1960-01-01,1960-01-02"},
		{"DATE", steps("2020-01-01", "", "2024-12-30"), 1825, "2024-12-30,2020-01-01"},
		{"TIME", options{}, 86399, "23:59:59,00:00:00"},
		{"TIMESTAMP", options{}, 0, "1960-01-01 00:00:00,1960-01-02 00:00:01"},
		{"TIMESTAMP", steps("2024-01-01 00:00:00", "90", ""), 1, "2024-01-01 00:01:30"},
		{"CHAR(2)", options{}, 25, "zz,00"},
		{"CHAR(2)", options{}, 61, "ZZ,aa"},
		{"NCHAR(70)", options{Alphabet: "äb"}, 0, strings.Repeat("ä", 70)},
		{"VARCHAR(3)", options{}, 0, "a,bb,ccc,d"},
		{"BINARY(2)", options{}, 255, "ffff,0000"},
		{"CHAR(2)", options{CycleValues: []string{"a", "bc"}}, 1, "bc,a ,bc"},
		{"DATE", options{CycleValues: []string{"2024-02-29"}}, 9, "2024-02-29"},
		{"INTEGER NULL", options{PercentNull: 100}, 0, "NULL,NULL"},
	} {
		got := values(t, field(c.declared, c.options), c.first, strings.Count(c.want, ",")+1)
		if strings.Join(got, ",") != c.want {
			t.Errorf("%s %+v: got %v, want %s", c.declared, c.options, got, c.want)
		}
	}
}

func TestValuesFitAndDependOnlyOnTheRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	types := []string{"DECIMAL(76,3)", "DECIMAL(5,5)", "BIGINT UNSIGNED", "TIME(2)", "TIMESTAMP(3)", "VARCHAR(5)"}
	for _, each := range schema.Types() {
		types = append(types, string(each))
	}
	for _, declared := range types {
		for _, o := range []options{{}, {GenerateType: "random"}, {RandomSeed: 7, PercentNull: 30}} {
			f := field(declared+" NULL", o)
			o.RandomSigned = o.RandomSeed != 0 && f.Kind().IsNumber() && !f.Unsigned
			f.Generator = o
			first, cut := r.Int64N(1<<40), r.IntN(600)
			whole := values(t, f, first, 600)
			if parts := append(values(t, f, first, cut), values(t, f, first+int64(cut), 600-cut)...); !slices.Equal(whole, parts) {
				t.Errorf("%s %+v: the values depend on where a batch starts", declared, o)
			}
			for _, value := range whole {
				if _, err := text.ParseValue(f, value); err != nil && value != "NULL" {
					t.Fatalf("%s %+v: %v", declared, o, err)
				}
			}
		}
	}
}

func TestRandomValuesAreEvenAndSeeded(t *testing.T) {
	o := options{RandomLimit: "2", RandomSigned: true, RandomSeed: 1, PercentNull: 50}
	first := values(t, field("INTEGER NULL", o), 0, 20000)
	counts := map[string]int{}
	for _, value := range first {
		counts[value]++
	}
	for value, want := range map[string]int{"NULL": 10000, "-2": 2000, "-1": 2000, "0": 2000, "1": 2000, "2": 2000} {
		if got := counts[value]; got < want*9/10 || got > want*11/10 || len(counts) != 6 {
			t.Errorf("got %v, want about %d of %s", counts, want, value)
		}
	}
	if o.RandomSeed = 2; slices.Equal(first, values(t, field("INTEGER NULL", o), 0, 20000)) {
		t.Error("another seed gave the same values")
	}
	a, b := field("VARCHAR", options{GenerateType: "random", CycleValues: []string{"p", "q"}}), &schema.Field{}
	*b = *a
	if b.Name = "y"; slices.Equal(values(t, a, 0, 64), values(t, b, 0, 64)) {
		t.Error("two fields with no seed gave the same values")
	}
}

func TestMistakes(t *testing.T) {
	for want, f := range map[string]*schema.Field{
		`field x: cycle_limit: got "300", want TINYINT`:  field("TINYINT", steps("", "", "300")),
		`cycle_increment: got "0.5"`:                     field("INTEGER", steps("", "0.5", "")),
		"cycle_increment: got 0.01, want at most 1":      field("TIME(1)", steps("", "0.01", "")),
		"cycle_limit: got 1, which the cycle moves away": field("DOUBLE", steps("5", "", "1")),
		"want a finite number":                           field("DOUBLE", steps("NaN", "", "")),
		`cycle_values: got "abc"`:                        field("CHAR(2)", options{CycleValues: []string{"abc"}}),
		"both cycle_values and alphabet":                 field("CHAR", options{CycleValues: []string{"a"}, Alphabet: "b"}),
		"cycle_limit does not apply to random values":    field("INTEGER", options{CycleLimit: "1", RandomSeed: 1}),
		"random_limit does not apply to a cycle":         field("INTEGER", options{GenerateType: "cycle", RandomLimit: "1"}),
		"random_limit: got -1":                           field("INTEGER", options{RandomLimit: "-1"}),
	} {
		if _, err := generate.New([]*schema.Field{f}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func BenchmarkFill(b *testing.B) {
	for name, f := range map[string]*schema.Field{
		"count": field("BIGINT", options{}), "list": field("VARCHAR", options{CycleValues: []string{"NEW", "PAID", "SHIPPED"}}),
		"letters": field("CHAR(10)", options{}), "random": field("DECIMAL(12,2)", options{RandomSeed: 1}),
	} {
		b.Run(name, func(b *testing.B) {
			rows, _ := generate.New([]*schema.Field{f})
			out := []*batch.Column{{}}
			b.ReportAllocs()
			for first := int64(0); b.Loop(); first += 4096 {
				rows.Fill(out, first, 4096)
			}
		})
	}
}
