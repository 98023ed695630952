package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
)

// Validate returns every mistake in the schema at once, or nil.
func (s *Schema) Validate() error {
	mistakes := slices.Clone(s.mistakes)
	seen := make(map[string]bool, len(s.Fields))
	for _, f := range s.Fields {
		if seen[f.Name] {
			mistakes.Addf(f.At, "field %s: the schema already has a field of that name", f.Name)
		}
		seen[f.Name] = true
		mistakes.Absorb(f.At, "", f.Validate())
	}
	return mistakes.Err()
}

// Validate returns every mistake in the field at once, or nil.
func (f *Field) Validate() error {
	var mistakes mistake.List
	for _, fault := range f.faults() {
		mistakes.Addf(f.At, "field %s: %s", f.Name, fault)
	}
	return mistakes.Err()
}

func isOrdered(k Kind) bool   { return !k.IsVariable() }
func hasClock(k Kind) bool    { return k == KindTime || k == KindTimestamp }
func hasDecimals(k Kind) bool { return k.IsDecimal() || hasClock(k) }

// optionKinds limits the options that not every type has.
var optionKinds = map[string]func(Kind) bool{
	"length":              func(k Kind) bool { return k.IsVariable() || k.IsDecimal() },
	"scale":               hasDecimals,
	"unsigned":            Kind.IsInteger,
	"timezone":            hasClock,
	"rounding":            func(k Kind) bool { return k.IsInteger() || hasDecimals(k) },
	"format":              Kind.IsTemporal,
	"sign":                func(k Kind) bool { return k.IsInteger() || k.IsDecimal() },
	"zero_fill":           Kind.IsNumber,
	"alphabet":            func(k Kind) bool { return k == KindText },
	"cycle_initial_value": isOrdered,
	"cycle_increment":     isOrdered,
	"cycle_limit":         isOrdered,
	"random_limit":        isOrdered,
	"random_signed":       func(k Kind) bool { return k.IsNumber() && !k.IsUnsigned() },
}

// usualTypes maps the type names of SQL dialects to ours.
var usualTypes = map[Type]Type{
	"INT": Integer, "LONG": BigInt, "BOOL": Bit, "BOOLEAN": Bit, "TEXT": VarChar, "STRING": VarChar,
	"DATETIME": Timestamp, "NUMBER": Decimal, "BLOB": VarBinary, "BYTES": VarBinary,
}

func (f *Field) faults() (faults []string) {
	kind := f.Kind()
	if kind == KindInvalid && kinds[Type(f.Name)] != KindInvalid {
		return []string{fmt.Sprintf("unknown type %q; the type and the name seem to be swapped", f.Type)}
	} else if kind == KindInvalid {
		return []string{unknownType(f.Type)}
	}
	require := func(holds bool, format string, args ...any) {
		if !holds {
			faults = append(faults, fmt.Sprintf(format, args...))
		}
	}
	require(f.Name != "", "the name is empty")
	for _, name := range option.Used(f) {
		has, limited := optionKinds[name]
		require(!limited || has(kind), "%s has no option %s", f.Type.canonical(), name)
	}
	require(f.Length >= 0, "got length %d, want 1 or more", f.Length)
	require(f.Start >= 0 && f.Width >= 0 && f.Start+f.Width <= MaxFixedLength, "got start %d and width %d, want 1 to %d", f.Start, f.Width, MaxFixedLength)
	switch {
	case kind.IsDecimal():
		require(f.Length <= MaxPrecision, "got length %d, want at most %d digits", f.Length, MaxPrecision)
		require(0 <= f.Scale && f.Scale <= f.Size(), "got scale %d, want 0 to %d", f.Scale, f.Size())
	case hasClock(kind):
		require(0 <= f.Scale && f.Scale <= 6, "got scale %d, want at most 6 fraction digits", f.Scale)
	case f.Padded():
		require(f.Length <= MaxFixedLength, "got length %d, want at most %d for a padded type", f.Length, MaxFixedLength)
	}
	require(f.Source == "" || f.Derivation == "", "it has both a source and a derivation; want one")
	require(f.PercentNull == 0 || f.Nullable, "percent_null needs a nullable field")
	require(0 <= f.PercentNull && f.PercentNull <= 100, "got percent_null %v, want 0 to 100", f.PercentNull)
	if f.Rounding != "" || f.GenerateType != "" || f.Layout != (Layout{}) {
		// Decoding holds a field built in Go to the declared choices.
		if err := (option.Decoder{}).Decode(option.EncodeOptions(f, ""), &Field{}); err != nil {
			faults = append(faults, strings.TrimPrefix(err.Error(), f.At+": "))
		}
	}
	return faults
}

func unknownType(t Type) string {
	if strings.Contains(string(t), "(") {
		return fmt.Sprintf("got type %q; give the numbers as length and scale, or use the short form", t)
	}
	if usual, ok := usualTypes[t.canonical()]; ok {
		return fmt.Sprintf("unknown type %q; did you mean %q?", t, usual)
	}
	var names []string
	for _, each := range Types() {
		names = append(names, string(each))
	}
	return mistake.Unknown("type", string(t), names)
}
