package schema

import "github.com/penstock-etl/penstock/internal/option"

// Option sets a member of a [Field] as it is added. Options that take a value
// of the field's own type accept text, a Go number or a [time.Time].
type Option func(*Field)

// Length sets the most characters or bytes, or the precision of a decimal.
func Length(n int) Option { return func(f *Field) { f.Length = n } }

// Scale sets the digits after the point.
func Scale(n int) Option { return func(f *Field) { f.Scale = n } }

// Nullable lets the field hold NULL.
func Nullable() Option { return func(f *Field) { f.Nullable = true } }

// Key makes the field part of the row's key.
func Key() Option { return func(f *Field) { f.Key = true } }

// Unsigned takes the sign from an integer.
func Unsigned() Option { return func(f *Field) { f.Unsigned = true } }

// Timezone makes a time or timestamp an instant, held in UTC.
func Timezone() Option { return func(f *Field) { f.Timezone = true } }

// Description says what the field means.
func Description(text string) Option { return func(f *Field) { f.Description = text } }

// Source names the upstream column that the field takes its values from.
func Source(column string) Option { return func(f *Field) { f.Source = column } }

// Derivation gives the expression that computes the field.
func Derivation(expression string) Option { return func(f *Field) { f.Derivation = expression } }

// Default gives the value that stands in for NULL, or for a missing column.
func Default(value any) Option { return func(f *Field) { f.Default = new(option.Text(value)) } }

// Round lets a value with too many decimals be rounded instead of rejected.
func Round(how Rounding) Option { return func(f *Field) { f.Rounding = how } }

// Format gives the text form of a date, time or timestamp, such as DD/MM/YYYY.
func Format(codes string) Option { return func(f *Field) { f.Format = codes } }

// CycleInitialValue sets the first generated value.
func CycleInitialValue(value any) Option {
	return func(f *Field) { f.CycleInitialValue = option.Text(value) }
}

// CycleIncrement sets the step between generated values.
func CycleIncrement(step any) Option { return func(f *Field) { f.CycleIncrement = option.Text(step) } }

// CycleLimit sets the value after which generated values start again.
func CycleLimit(value any) Option { return func(f *Field) { f.CycleLimit = option.Text(value) } }

// CycleValues lists the values to generate.
func CycleValues(values ...any) Option {
	return func(f *Field) {
		f.CycleValues = make([]string, len(values))
		for i, value := range values {
			f.CycleValues[i] = option.Text(value)
		}
	}
}

// Alphabet sets the characters of generated text.
func Alphabet(characters string) Option { return func(f *Field) { f.Alphabet = characters } }

// Random generates random values, the same ones for the same seed.
func Random(seed int64) Option {
	return func(f *Field) { f.GenerateType, f.RandomSeed = "random", seed }
}

// RandomLimit sets the greatest random value.
func RandomLimit(value any) Option { return func(f *Field) { f.RandomLimit = option.Text(value) } }

// RandomSigned lets random numbers be negative.
func RandomSigned() Option { return func(f *Field) { f.RandomSigned = true } }

// PercentNull makes that share of the generated values NULL.
func PercentNull(percent float64) Option { return func(f *Field) { f.PercentNull = percent } }

// NullSeed sets the seed that picks the generated NULLs.
func NullSeed(seed int64) Option { return func(f *Field) { f.NullSeed = seed } }
