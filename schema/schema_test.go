package schema_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/penstock-etl/penstock/schema"
)

func TestEditing(t *testing.T) {
	s := schema.Of("a INTEGER", "b DATE", "c BIT")
	s.AddField("char", "d", schema.CycleValues("x"), schema.Default("y"))
	clone, selected := s.Clone(), s.SelectFields("d", "A")
	d := s.Field("D")
	d.Nullable, d.CycleValues[0], *d.Default = true, "changed", "changed"
	s.RemoveField("b")

	if got := s.String(); got != "(a INTEGER, c BIT, d CHAR NULL)" || s.Validate() != nil {
		t.Errorf("got %s, %v", got, s.Validate())
	}
	want := schema.NewField(schema.Char, "d", schema.Length(100), schema.CycleValues("x"), schema.Default("y"))
	if !slices.Equal(selected.Names(), []string{"a", "d"}) || !selected.Fields[1].Equal(want) || !clone.Fields[3].Equal(want) || clone.Equal(s) {
		t.Errorf("the copies %s and %s follow their original", selected, clone)
	}
	if got := clone.Downstream().Fields[3]; got.Default != nil || got.CycleValues != nil {
		t.Errorf("downstream kept where values came from: %+v", *got)
	}
}

func TestIndexIgnoresCaseUnlessThatIsAmbiguous(t *testing.T) {
	s := schema.Of("id BIT", "ID BIT", "Name BIT")
	for name, want := range map[string]int{"id": 0, "ID": 1, "Id": -1, "NAME": 2, "other": -1} {
		if got := s.Index(name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	one := func(typ schema.Type, options ...schema.Option) *schema.Schema {
		return schema.New(schema.NewField(typ, "x", options...))
	}
	for want, s := range map[string]*schema.Schema{
		`did you mean "VARCHAR"?`:            one("VARCHR"),
		`did you mean "INTEGER"?`:            one("int"),
		"as length and scale":                one("CHAR(3)"),
		"BIGINT has no option length":        one(schema.BigInt, schema.Length(5)),
		"DOUBLE has no option scale":         one(schema.Double, schema.Scale(2)),
		"DECIMAL has no option unsigned":     one(schema.Decimal, schema.Unsigned()),
		"DATE has no option timezone":        one(schema.Date, schema.Timezone()),
		"CHAR has no option cycle_limit":     one(schema.Char, schema.CycleLimit(1)),
		"got length -1":                      one(schema.VarChar, schema.Length(-1)),
		"want at most 76 digits":             one(schema.Decimal, schema.Length(77)),
		"got scale 6, want 0 to 5":           one(schema.Decimal, schema.Length(5), schema.Scale(6)),
		"at most 6 fraction digits":          one(schema.Time, schema.Scale(9)),
		"for a padded type":                  one(schema.Char, schema.Length(1<<21)),
		"both a source and a derivation":     one(schema.Bit, schema.Source("a"), schema.Derivation("1")),
		"needs a nullable field":             one(schema.Bit, schema.PercentNull(1)),
		"got percent_null 101":               one(schema.Bit, schema.Nullable(), schema.PercentNull(101)),
		`"sideways"`:                         one(schema.Decimal, schema.Round("sideways")),
		"the name is empty":                  schema.Of(`"" BIT`),
		"already has a field of that name":   schema.Of("a BIT", "a DATE"),
		`cannot remove: unknown column "b"`:  schema.Of("a BIT").RemoveField("b").Clone(),
		`cannot select: unknown column "b"`:  schema.Of("a BIT").SelectFields("b"),
		"a field that has a comma in quotes": schema.Of("price DECIMAL(12"),
		"want a name and a type":             schema.Of("price"),
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "schema_test.go:") {
			t.Errorf("got %v, want a place and %s", err, want)
		}
	}
	if got := schema.Of("a INT", "b BIT(3)", "b DATE").Validate().Error(); strings.Count(got, "\n") != 2 {
		t.Errorf("got %q, want three mistakes", got)
	}
}

func TestShortForm(t *testing.T) {
	for text, want := range map[string]string{
		"price decimal ( 12 , 2 ) null":  "price DECIMAL(12,2) NULL",
		"order date DATE NOT NULL":       `"order date" DATE`,
		"id BIGINT UNSIGNED PRIMARY KEY": "id BIGINT UNSIGNED KEY",
		"at TIMESTAMP(3) WITH TIME ZONE": "at TIMESTAMP(3) WITH TIME ZONE",
		"start time TIME WITH TIME ZONE": `"start time" TIME WITH TIME ZONE`,
		"key INTEGER KEY":                "key INTEGER KEY",
		"customer key INTEGER":           `"customer key" INTEGER`,
		`"a ""b""" CHAR`:                 `"a ""b""" CHAR`,
		"n NUMERIC(5)":                   "n NUMERIC(5,0)",
		"n TIMESTAMP(9)":                 "",
	} {
		f, err := schema.ParseField(text)
		if (err != nil) != (want == "") || err == nil && f.String() != want {
			t.Errorf("%s: got %v, %v; want %q", text, f, err, want)
		}
	}
	if text, err := schema.NewField(schema.Date, "x", schema.Format("YYYY")).MarshalText(); err == nil {
		t.Errorf("%s lost the format", text)
	}
}

func randomField(r *rand.Rand) *schema.Field {
	names := []string{"id", " ", `"`, "a b", "NULL", "x INTEGER", "größe", "a\nb", "a(1)", "\u00a0", "x\v"}
	f := schema.NewField(schema.Types()[r.IntN(23)], names[r.IntN(len(names))]+names[r.IntN(len(names))])
	flip := func() bool { return r.IntN(2) == 0 }
	f.Nullable, f.Key = flip(), flip()
	switch kind := f.Kind(); {
	case kind.IsInteger():
		f.Unsigned = flip()
	case kind.IsDecimal():
		f.Length = r.IntN(schema.MaxPrecision + 1)
		f.Scale = r.IntN(f.Size() + 1)
	case kind.IsVariable():
		f.Length = r.IntN(3) * 50
	case kind == schema.KindTime || kind == schema.KindTimestamp:
		f.Scale, f.Timezone = r.IntN(7), flip()
	}
	return f
}

func TestFieldsComeBackFromTheShortFormAndFromArrow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		f := randomField(r)
		if back, err := schema.ParseField(f.String()); err != nil || !back.Equal(f) {
			t.Fatalf("%q came back as %q, %v", f, back, err)
		}
		f.Description = "what it means"
		s := schema.New(f)
		if back, err := schema.FromArrow(s.Arrow()); err != nil || !back.Equal(s) {
			t.Fatalf("%q came back from Arrow as %q, %v", s, back, err)
		}
	}
}

func TestForeignArrowTypes(t *testing.T) {
	stale := schema.Of("x DATE").Arrow().Field(0).Metadata
	for want, typ := range map[string]arrow.DataType{
		"(x INTEGER UNSIGNED)":         arrow.PrimitiveTypes.Uint32,
		"(x TIMESTAMP WITH TIME ZONE)": &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"},
		"(x DECIMAL(5,2))":             &arrow.Decimal256Type{Precision: 5, Scale: 2},
		"(x UNKNOWN NULL)":             arrow.Null,
		"(x VARBINARY)":                &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.Binary},
		"column x: the Arrow type list<item: bool, nullable> has no ODBC counterpart": arrow.ListOf(arrow.FixedWidthTypes.Boolean),
	} {
		s, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Name: "x", Type: typ, Metadata: stale}}, nil))
		got := s.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", typ, got, want)
		}
	}
}

func TestOptionsTakeGoValues(t *testing.T) {
	f := schema.NewField(schema.Date, "x", schema.CycleValues(1, 0.5, "a", true, time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)))
	if got := strings.Join(f.CycleValues, " "); !strings.HasPrefix(got, "1 0.5 a true 2024-01-02") {
		t.Errorf("got %s", got)
	}
}
