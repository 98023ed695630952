package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

var edgeValues = map[schema.Kind][]string{
	schema.KindBool:      {"0", "1"},
	schema.KindFloat32:   {"0", "-2.5", "3e38", "NaN"},
	schema.KindFloat64:   {"-0", "0.1", "-1.7e308", "5e-324", "NaN", "Inf"},
	schema.KindDate:      {"0001-01-01", "2024-02-29", "9999-12-31"},
	schema.KindTime:      {"00:00:00", "23:59:59.999999"},
	schema.KindTimestamp: {"0001-01-01 00:00:00", "1969-12-31 23:59:59.5", "9999-12-31 23:59:59.999999"},
	schema.KindText:      {"", " ", "é東 a,b", "-1.5", "2024.02.29", "MM", "H", "9.9", "[", "\\", ".", "UTF-8", "12:30", "04.01"},
	schema.KindBytes:     {"", "ff00"},
}

// everyType has a column of each kind, with its edge values, and noise under its NULLs.
func everyType(t *testing.T, random *rand.Rand) *sample {
	fields := schema.Of(
		"bit BIT NULL", "tiny TINYINT NULL", "n INTEGER", "big BIGINT NULL", "huge BIGINT UNSIGNED NULL", "r REAL NULL", "f DOUBLE NULL",
		"price DECIMAL(6,2) NULL", "wide DECIMAL(38,10) NULL", "vast DECIMAL(76,40) NULL", "day DATE NULL", "clock TIME NULL",
		"at TIMESTAMP NULL", "zoned TIMESTAMP WITH TIME ZONE", "s VARCHAR NULL", "s2 VARCHAR", "raw VARBINARY NULL",
	)
	s := newSample(t, fields, 24, func(f *schema.Field) string {
		if f.Nullable && random.IntN(5) == 0 {
			return null
		}
		if values := edgeValues[f.Kind()]; values != nil {
			return values[random.IntN(len(values))]
		}
		return strings.Replace(exactValue(random, f), null, "0", 1)
	})
	for _, c := range s.rows.Columns {
		for i := range c.Len * c.Kind.Width() {
			if c.IsNull(i/c.Kind.Width()) && c.Kind != schema.KindBool {
				c.Data[i] = byte(random.Uint32())
			}
		}
	}
	return s
}

// Any call is either a mistake, or gives values that fit its type, whatever the batch size.
func TestEveryFunctionOnEveryType(t *testing.T) {
	random := rand.New(rand.NewPCG(10, 10))
	s := everyType(t, random)
	operands := append(s.schema.Names(), "NULL", "0", "-1", "2", "1.5", "'MM'", "'2024.01.31'", "'decimal(5,1)'", "'int'", "'date'", "s", "s2")
	pick := func() string { return operands[random.IntN(len(operands))] }
	var sources []string
	for range 25 {
		for _, op := range []string{"+", "-", "*", "/", "%", "||", "=", "<", "AND", "LIKE"} {
			sources = append(sources, pick()+" "+op+" "+pick(), pick()+" "+op+" -"+pick())
		}
		sources = append(sources, fmt.Sprintf("%s IN (%s, %s)", pick(), pick(), pick()), fmt.Sprintf("%s BETWEEN %s AND %s", pick(), pick(), pick()))
		for _, group := range function.Groups() {
			for _, f := range group.Functions {
				var args []string
				for _, p := range f.Parameters() {
					if args = append(args, pick()); p.Repeats {
						args = append(args, pick(), pick())
					}
				}
				sources = append(sources, f.Name()+"("+strings.Join(args, ", ")+")")
			}
		}
	}
	for _, source := range sources {
		if n, err := (&expr.Scope{Columns: s.schema}).Compile(source); err == nil && n.Effect() != typed.Volatile {
			s.checkSound(t, source, n)
		}
	}
}

func (s *sample) checkSound(t *testing.T, source string, n *typed.Node) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s: %v", source, cause)
		}
	}()
	values := s.evaluate(t, n, s.rows.Len)
	if single := s.evaluate(t, n, 1); fmt.Sprint(single) != fmt.Sprint(values) {
		t.Errorf("%s: got %.300s one row at a time, and else %.300s", source, fmt.Sprint(single), fmt.Sprint(values))
	}
	for _, value := range values {
		if value == failed && !n.CanFail() {
			t.Errorf("%s failed, though it is marked as safe", source)
			return
		}
		if value == null || value == failed {
			continue
		}
		if _, err := text.ParseValue(&n.Type, value); err != nil {
			t.Errorf("%s: %v", source, err)
			return
		}
	}
}
