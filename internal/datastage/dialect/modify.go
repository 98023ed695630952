package dialect

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// Modification is what a Modify stage's specifications say.
type Modification struct {
	Keep, Drop []string
	Changes    []Change
}

// Change makes one column of another, which it replaces.
type Change struct {
	Name, From string
	// Type is nil unless it is given.
	Type *design.Column

	conversion, options, argument string
}

var changePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w+)\s*(?::((?:[^=\[]|\[[^\]]*\])+))?=\s*(?:(\w+)|(\w+)\s*(?:\[(.*)\])?\s*\(\s*(\w+)\s*(?:,(.*))?\))$`)
})

// ParseModify reads specifications, which semicolons or line ends part.
func ParseModify(source string) (m Modification, err error) {
	if len(source) > maxSource {
		return m, fmt.Errorf("it is over %d MiB, too long for a specification", maxSource>>20)
	}
	for spec := range strings.FieldsFuncSeq(source, func(r rune) bool { return r == ';' || r == '\n' }) {
		words := strings.Fields(strings.ReplaceAll(spec, ",", " "))
		switch parts := changePattern().FindStringSubmatch(strings.TrimSpace(spec)); {
		case len(words) == 0 || strings.EqualFold(words[0], "nowarn"):
		case parts != nil:
			c := Change{Name: parts[1], From: parts[3] + parts[6], conversion: strings.ToLower(parts[4]), options: parts[5], argument: parts[7]}
			if parts[2] != "" {
				if c.Type, err = osh.Type(parts[2]); err != nil {
					return m, fmt.Errorf("%q: %w", spec, err)
				}
			}
			m.Changes = append(m.Changes, c)
		case strings.EqualFold(words[0], "keep"):
			m.Keep = append(m.Keep, words[1:]...)
		case strings.EqualFold(words[0], "drop"):
			m.Drop = append(m.Drop, words[1:]...)
		default:
			return m, fmt.Errorf("got %q, want KEEP, DROP or new:type = conversion(old)", strings.TrimSpace(spec))
		}
	}
	return m, nil
}

// conversions maps Modify's functions to the Transformer's, which take the column first.
var conversions = map[string]string{
	"handle_null": "NullToValue", "make_null": "MakeNull", "null": "IsNull", "notnull": "IsNotNull",
	"date_from_string": "StringToDate", "time_from_string": "StringToTime", "timestamp_from_string": "StringToTimestamp",
	"string_from_date": "DateToString", "string_from_time": "TimeToString", "string_from_timestamp": "TimestampToString",
	"string_from_decimal": "DecimalToString", "date_from_decimal": "DecimalToDate", "decimal_from_date": "DateToDecimal",
	"date_from_days_since": "DateFromDaysSince", "days_since_from_date": "DaysSinceFromDate",
	"date_from_julian_day": "DateFromJulianDay", "julian_day_from_date": "JulianDayFromDate",
	"year_from_date": "YearFromDate", "month_from_date": "MonthFromDate", "month_day_from_date": "MonthDayFromDate",
	"year_day_from_date": "YearDayFromDate", "weekday_from_date": "WeekdayFromDate",
	"next_weekday_from_date": "NextWeekdayFromDate", "previous_weekday_from_date": "PreviousWeekdayFromDate",
	"hours_from_time": "HoursFromTime", "minutes_from_time": "MinutesFromTime", "seconds_from_time": "SecondsFromTime",
	"string_length": "Len", "uppercase_string": "UpCase", "lowercase_string": "DownCase",
}

// Modify translates a change into the derivation of a field, whose rounding it may set.
func (s Scope) Modify(c Change, target *schema.Field) (Value, error) {
	return s.translate(c.argument, func(t *translator) syntax.Node {
		args := []syntax.Node{t.name(c.From)}
		if c.argument != "" {
			args = append(args, t.signed())
		}
		options := strings.Split(c.options, ",")
		for i, option := range options {
			options[i] = osh.Unquote(strings.TrimSpace(option))
		}
		x := t.convert(strings.ReplaceAll(strings.TrimPrefix(c.conversion, "u_"), "ustring", "string"), args, options)
		t.rounding = cmp.Or(t.rounding, schema.TowardZero)
		return t.assign(x, target)
	})
}

func (t *translator) convert(conversion string, args []syntax.Node, options []string) syntax.Node {
	to, _, isCast := strings.Cut(conversion, "_from_")
	switch function := conversions[conversion]; {
	case function != "" && options[0] != "":
		return t.apply(function, append(args, text(strings.Join(options, ","))))
	case function != "":
		return t.apply(function, args)
	case conversion == "substring" && len(options) == 2: // counted from 0
		return t.expand("mid(text($a), $b + 1, $c)", []syntax.Node{args[0], t.numberIn(options[0]), t.numberIn(options[1])})
	case conversion == "string_trim" && options[0] != "":
		trim := "rtrim"
		if len(options) > 1 && options[1] == "begin" {
			trim = "ltrim"
		}
		return call(trim, args[0], text(options[0]))
	case conversion == "string_trim": // of the NUL characters that pad DataStage's text, which ours pads with blanks
		return call("rtrim", args[0])
	case conversion == "timestamp_from_date" && options[0] != "":
		return call("concat_date_time", args[0], text(options[0]))
	case isCast:
		if _, err := osh.Type(to); err == nil {
			t.rounding = RoundingOf(options[0])
			return args[0]
		}
		fallthrough
	case conversion != "":
		t.fail("the conversion %s has no counterpart", conversion)
	}
	return args[0]
}

func (t *translator) numberIn(option string) syntax.Node {
	if option == "" || strings.Trim(option, "0123456789") != "" {
		t.fail("got %q, want a number", option)
	}
	return number(option)
}
