package schema

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// Field is one column of a schema. Edit it by setting its members; validation
// judges the result.
type Field struct {
	Name string `option:"name,required" help:"The column's name, which may be any text."`
	Type Type   `option:"type,required" help:"One of the 23 ODBC types."`

	Length   int  `option:"length" help:"The most characters of text, bytes of binary, or digits of a decimal."`
	Scale    int  `option:"scale" help:"The digits after the point of a decimal, or the most fraction digits (1 to 6) of a time or timestamp."`
	Nullable bool `option:"nullable" help:"Whether a value may be NULL."`
	Key      bool `option:"key" help:"Whether the column is part of the row's key."`
	Unsigned bool `option:"unsigned" help:"Whether an integer has no sign."`
	Timezone bool `option:"timezone" help:"Whether a time or timestamp is an instant, held in UTC."`

	Description string   `option:"description" help:"What the column means."`
	Source      string   `option:"source" help:"The upstream column, or the file's, that this one takes its values from; as COLUMN or Link.COLUMN."`
	Derivation  string   `option:"derivation,verbatim" help:"The expression that computes the column, on a Transformer's output."`
	Default     *string  `option:"default" help:"The value that stands in for NULL, or for a column that the input lacks."`
	Rounding    Rounding `option:"rounding" choices:"round_inf,half_even,trunc_zero,floor,ceil" help:"How a value with too many decimals is made to fit. Without it such a value is rejected."`
	Format      string   `option:"format" help:"The text form of a date, time or timestamp, such as DD/MM/YYYY."`

	Layout
	Generator

	// Computed marks a number that an expression or script produced. It rounds
	// half away from zero to the first declared field that it reaches.
	Computed bool
	// Secret marks a value that is a secret or is made from one. Messages leave it out, up to the first field that declares it.
	Secret bool
	// At is where the field was declared, as "file:line".
	At string `option:",place"`
}

// Rounding says how surplus decimals are removed.
type Rounding string

// The ways of rounding.
const (
	HalfAwayFromZero Rounding = "round_inf"
	HalfEven         Rounding = "half_even"
	TowardZero       Rounding = "trunc_zero"
	Floor            Rounding = "floor"
	Ceiling          Rounding = "ceil"
)

// Generator tells Row Generator and Column Generator how to fill a field.
// Values are written as they would be in a file.
type Generator struct {
	GenerateType      string   `option:"generate_type" choices:"cycle,random" help:"Whether generated values cycle or are random. A random_ option implies random."`
	CycleInitialValue string   `option:"cycle_initial_value" help:"The first value of a cycle."`
	CycleIncrement    string   `option:"cycle_increment" help:"The step of a cycle: days for a date, seconds for a time or timestamp. 0 gives a constant."`
	CycleLimit        string   `option:"cycle_limit" help:"The value that a cycle does not pass before it starts again."`
	CycleValues       []string `option:"cycle_values" help:"The values to cycle through, or to pick from at random."`
	Alphabet          string   `option:"alphabet" help:"The characters of generated text."`
	RandomLimit       string   `option:"random_limit" help:"The greatest random value."`
	RandomSeed        int64    `option:"random_seed" help:"The seed of the random values."`
	RandomSigned      bool     `option:"random_signed" help:"Whether random numbers may be negative."`
	PercentNull       float64  `option:"percent_null" help:"The share of generated values that are NULL, from 0 to 100."`
	NullSeed          int64    `option:"null_seed" help:"The seed that picks the NULL rows."`
}

// NewField returns a field that belongs to no schema yet.
func NewField(t Type, name string, options ...Option) *Field {
	f := &Field{Name: name, Type: t.canonical(), At: mistake.Caller()}
	for _, apply := range options {
		if apply != nil {
			apply(f)
		}
	}
	return f
}

// Kind returns how the field's values are held in memory.
func (f *Field) Kind() Kind {
	kind, exact := kinds[f.Type]
	if !exact {
		kind = kinds[f.Type.canonical()]
	}
	switch {
	case kind.IsInteger() && f.Unsigned:
		return kind + KindUint8 - KindInt8
	case kind.IsDecimal() && f.Length > DefaultPrecision:
		return KindDecimal256
	}
	return kind
}

// Padded reports whether short values are filled up to the field's size: with
// spaces for CHAR and NCHAR, with zero bytes for BINARY.
func (f *Field) Padded() bool { return f.Type.isFixedLength() }

// Size returns the length in force: the precision of a decimal, the most
// characters or bytes of other types, and 0 where there is no bound.
func (f *Field) Size() int {
	switch {
	case f.Length > 0:
		return f.Length
	case f.Padded():
		return DefaultFixedLength
	case f.Kind().IsDecimal():
		return DefaultPrecision
	}
	return 0
}

// TypeName returns the type with its limits, such as DECIMAL(12,2) or INTEGER UNSIGNED.
func (f *Field) TypeName() string {
	name := string(f.Type.canonical())
	switch kind := f.Kind(); {
	case kind.IsDecimal() && (f.Length != 0 || f.Scale != 0):
		name += fmt.Sprintf("(%d,%d)", f.Size(), f.Scale)
	case kind.IsTemporal() && f.Scale != 0:
		name += fmt.Sprintf("(%d)", f.Scale)
	case f.Length != 0:
		name += fmt.Sprintf("(%d)", f.Length)
	}
	if f.Unsigned {
		name += " UNSIGNED"
	}
	if f.Timezone {
		name += " WITH TIME ZONE"
	}
	return name
}

// Clone returns a copy that shares nothing with the field.
func (f *Field) Clone() *Field {
	clone := *f
	clone.CycleValues = slices.Clone(f.CycleValues)
	if f.Default != nil {
		clone.Default = new(*f.Default)
	}
	return &clone
}

// Downstream returns the field as later links inherit it: a copy without the
// options that say where its values came from.
func (f *Field) Downstream() *Field {
	clone := *f
	clone.Type = f.Type.canonical()
	clone.Source, clone.Derivation, clone.Default, clone.Rounding, clone.Format = "", "", nil, "", ""
	clone.Layout, clone.Generator = Layout{}, Generator{}
	return &clone
}

// Equal reports whether two fields say the same, wherever they were declared.
func (f *Field) Equal(other *Field) bool {
	a, b := *f, *other
	for _, each := range []*Field{&a, &b} {
		each.At, each.Type, each.Length = "", each.Type.canonical(), each.Size()
		each.CycleValues = append([]string{}, each.CycleValues...)
	}
	return reflect.DeepEqual(a, b)
}
