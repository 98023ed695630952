package dialect

import (
	"cmp"
	"slices"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// temporalForms gives each kind its setting in a job, and its default.
var temporalForms = map[schema.Kind]struct{ setting, tags string }{
	schema.KindDate:      {"date_format", "%yyyy-%mm-%dd"},
	schema.KindTime:      {"time_format", "%hh:%nn:%ss"},
	schema.KindTimestamp: {"timestamp_format", "%yyyy-%mm-%dd %hh:%nn:%ss"},
}

// format returns our codes for a format argument or, if it is nil, for the job's own.
func (t *translator) format(argument syntax.Node, kind schema.Kind) syntax.Node {
	tags := cmp.Or(t.Formats.Text(temporalForms[kind].setting), temporalForms[kind].tags)
	if constant, ok := argument.(*syntax.Text); ok {
		tags = constant.Value
	} else if argument != nil {
		t.fail("a date format that is not a constant cannot be translated")
	}
	codes, err := design.Codes(tags)
	if err != nil {
		t.fail("%s", err)
	} else if design.HasShortYear(codes) {
		t.note(design.ShortYears)
	}
	return text(codes)
}

// asText writes a value as DataStage does where it wants text.
func (t *translator) asText(x syntax.Node) syntax.Node {
	_, constant := x.(*syntax.Number)
	switch n := t.check(x); {
	case n.Kind().IsTemporal():
		return call("to_char", x, t.format(nil, n.Kind()))
	case n.Kind().IsDecimal() && !constant:
		return call("zero_padded", x)
	case n.Kind().IsFloat():
		t.note("a float becomes text in its shortest form, such as 4, not as 4.00000000000000000E+00")
		return call("cast", x, text("varchar"))
	}
	return x
}

// assign converts a value for a field as a Transformer does.
func (t *translator) assign(x syntax.Node, target *schema.Field) syntax.Node {
	switch from, to := t.kind(x), target.Kind(); {
	case to == schema.KindText:
		return t.asText(x)
	case from == schema.KindText && to.IsTemporal() && t.Formats.On(temporalForms[to].setting):
		return call("to_date", x, t.format(nil, to))
	case from == schema.KindTimestamp && (to == schema.KindDate || to == schema.KindTime):
		return call("cast", x, text(map[schema.Kind]string{schema.KindDate: "date", schema.KindTime: "time"}[to]))
	case to.IsInteger() && HasMoreDecimals(&t.check(x).Type, target):
		target.Rounding = cmp.Or(t.rounding, schema.TowardZero)
	case to.IsDecimal() && HasMoreDecimals(&t.check(x).Type, target):
		// What an expression computes rounds this way by itself.
		if t.rounding != "" || !t.check(x).Field("").Computed {
			target.Rounding = cmp.Or(t.rounding, schema.HalfAwayFromZero)
		}
	}
	return x
}

// HasMoreDecimals reports whether a value of one type may need rounding to fit an integer or decimal.
func HasMoreDecimals(from, to *schema.Field) bool {
	if !to.Kind().IsInteger() && !to.Kind().IsDecimal() {
		return false
	}
	return from.Kind().IsFloat() || from.Kind().IsDecimal() && from.Scale > to.Scale || from.Kind() == schema.KindText && to.Kind().IsDecimal()
}

// RoundingOf returns the mode that DataStage has that name for, or "".
func RoundingOf(name string) schema.Rounding {
	if slices.Contains([]schema.Rounding{schema.TowardZero, schema.HalfAwayFromZero, schema.Floor, schema.Ceiling}, schema.Rounding(name)) {
		return schema.Rounding(name)
	}
	return ""
}
