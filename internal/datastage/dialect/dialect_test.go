package dialect_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

var (
	columns = schema.Of("s VARCHAR", "n INTEGER", "price DECIMAL(6,2)", "day DATE", "none VARCHAR NULL", "nothing INTEGER NULL")
	values  = []string{" a  b ", "7", "-24.57", "2008-05-27"}
	scope   = dialect.Scope{Resolve: func(name string) (syntax.Node, *schema.Field, error) {
		if f := columns.Field(strings.TrimPrefix(name, "in.")); f != nil {
			return &syntax.Column{Name: f.Name}, f, nil
		}
		return nil, nil, errors.New("unknown name")
	}}
)

// evaluate computes a translation, from its text, as the value of a field.
func evaluate(t *testing.T, v dialect.Value, target *schema.Field) string {
	row := batch.New(columns)
	row.Len = 1
	for i, f := range columns.Fields {
		if row.Columns[i].AppendNull(); i < len(values) {
			row.Columns[i], _ = text.ParseValue(f, values[i])
		}
	}
	n, err := (&expr.Scope{Columns: columns}).Compile(v.String())
	if err == nil {
		n, err = operator.Assign(n, target)
	}
	if err != nil {
		return err.Error()
	}
	result, failures := typed.NewEvaluator(n).Eval(t.Context(), row)
	switch {
	case len(failures) > 0:
		return "fails"
	case result.IsNull(0):
		return "NULL"
	}
	return "<" + string(text.AppendValue(nil, target, result, 0)) + ">"
}

// Each line of the file is the language or the target's type, the source, and the value or a part of the error.
func TestValues(t *testing.T) {
	cases, err := os.ReadFile("testdata/values.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		language, typeName, _ := strings.Cut(parts[0], " ")
		target := schema.Of("x " + design.Either(typeName == "", "VARCHAR", typeName) + " NULL").Fields[0]
		var v dialect.Value
		switch language {
		case "derive":
			v, err = scope.Expression(parts[1], target)
		case "variable":
			v, err = scope.Variable(parts[1], target)
		case "where", "last":
			v, err = scope.Where(parts[1], language == "last")
		case "modify":
			var m dialect.Modification
			if m, err = dialect.ParseModify(parts[1]); err == nil {
				v, err = scope.Modify(m.Changes[0], target)
			}
		}
		if err != nil {
			if !strings.Contains(err.Error(), parts[2]) {
				t.Errorf("%s: got %v, want %s", parts[1], err, parts[2])
			}
		} else if got := evaluate(t, v, target); got != parts[2] {
			t.Errorf("%s became %s: got %s, want %s", parts[1], v, got, parts[2])
		}
	}
}

func TestLimits(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("(", 1000) + "1":                                  "nests",
		strings.Repeat("-", 1000) + "1":                                  "nests",
		strings.Repeat("1+", 20000) + "1":                                "parts",
		strings.Repeat(" ", 2<<20):                                       "MiB",
		strings.Repeat("Compare(", 40) + "n" + strings.Repeat(",n)", 40): "its translation is over",
	} {
		if _, err := scope.Constraint(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", source, err, want)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{`If in.n > 1 Then Trim(s)[1,2] : 'x' Else "y"`, "not n between 1 and 2 or s like 'a.*'", "x:int8 = int8_from_decimal[floor](price)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		readsBack := func(v dialect.Value, err error) {
			if err != nil {
				return
			}
			if _, err := syntax.Parse(v.String()); err != nil && !strings.Contains(err.Error(), "nest") {
				t.Errorf("%q became %q: %v", source, v, err)
			}
		}
		source = strings.ToValidUTF8(source, "")
		readsBack(scope.Expression(source, &schema.Field{Type: schema.VarChar}))
		readsBack(scope.Where(source, false))
		m, _ := dialect.ParseModify(source)
		for _, change := range m.Changes {
			readsBack(scope.Modify(change, &schema.Field{Type: schema.Integer}))
		}
	})
}
