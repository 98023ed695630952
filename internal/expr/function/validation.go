package function

import (
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func validationFunctions() []Function {
	moment := withSetting(typed.Spec{Type: integerType, Safe: true}, parseLayout, isValidMoment, 1)
	return []Function{
		{
			"is_valid_date(s text, format text)", "1 if all of `s` is a date that exists, in the [format](expressions.md#formats), and else 0.",
			"is_valid_date('02/30/2024', 'mm/dd/yyyy')", "0", moment,
		},
		{"is_valid_time(s text, format text)", "Likewise for a time.", "is_valid_time('23:59', 'hh24:mi')", "1", moment},
		{
			"is_valid_datetime(s text, format text)", "Likewise for a timestamp.",
			"is_valid_datetime('2024.02.29 24:00', 'yyyy.mm.dd hh24:mi')", "0", moment,
		},
		{
			"is_valid_decimal(s text, [format text])",
			"1 if `s` is a decimal, and else 0. A format such as `'#,###.##'` or `'#.###,##'` gives the marks, and a `-` at its end lets the sign stand there.",
			"is_valid_decimal('1,234.5-', '#,###.##-')", "1", bindValidNumber(schema.Decimal),
		},
		{"is_valid_int(s text, [format text])", "Likewise for a BIGINT.", "is_valid_int('1,234', '#,###')", "1", bindValidNumber(schema.BigInt)},
		{"is_valid_real(s text, [format text])", "Likewise for a REAL.", "is_valid_real('1e39', '#.#')", "0", bindValidNumber(schema.Real)},
		{"is_valid_double(s text, [format text])", "Likewise for a DOUBLE.", "is_valid_double('1e39', '#.#')", "1", bindValidNumber(schema.Double)},
	}
}

func isValidMoment(c *typed.Call, setting *layoutSetting) {
	in, out := c.Args[0], batch.Values[int32](c.Out)
	layout, constant := setting.Constant()
	for row := range out {
		ok := !c.Out.IsNull(row)
		if ok && !constant {
			layout, ok = setting.At(c, row)
		}
		if ok {
			out[row] = int32(bit.Of(layout.Accepts(in.Bytes(row))))
		}
	}
}

// numberShape is how a format such as #,###.## says that numbers are written.
type numberShape struct {
	spelling     text.Spelling
	trailingSign bool
}

// parseShape takes the last mark for the point, unless it repeats or the
// number is whole, or it is a lone comma before three digits.
func parseShape(format string, whole bool) numberShape {
	shape := numberShape{trailingSign: strings.HasSuffix(format, "-")}
	digits := strings.Trim(format, "+- ")
	marks := []rune(strings.Map(func(r rune) rune {
		if strings.ContainsRune("#90", r) {
			return -1
		}
		return r
	}, digits))
	if len(marks) == 0 {
		return shape
	}
	first, last := marks[0], marks[len(marks)-1]
	beforeThree := strings.LastIndex(digits, string(last)) == len(digits)-4
	switch {
	case first != last:
		shape.spelling = text.Spelling{Thousands: first, Decimal: byte(last)}
	case len(marks) == 1 && (last == '.' || last == ',') && (!beforeThree || last == '.' && !whole):
		shape.spelling.Decimal = byte(last)
	case last == '.':
		shape.spelling = text.Spelling{Thousands: '.', Decimal: ','}
	default:
		shape.spelling.Thousands = last
	}
	return shape
}

func bindValidNumber(t schema.Type) Binder {
	parse := func(texts []string) (numberShape, error) { return parseShape(texts[0], t == schema.BigInt), nil }
	return func(args []*typed.Node) (*typed.Node, error) {
		shapes, err := typed.NewSetting(args, parse, 1)
		if err != nil {
			return nil, err
		}
		return typed.Apply(typed.Spec{Type: integerType, Safe: true, NewKernel: func() typed.Kernel {
			v := &numberValidator{field: schema.Field{Type: t}, shapes: shapes}
			return v.validate
		}}, args...), nil
	}
}

type numberValidator struct {
	field          schema.Field
	shapes         typed.Setting[numberShape]
	spelling       text.Spelling
	parser         *text.Parser
	signed, digits []byte
	nonDigits      ascii.Marks
}

var nonDigits = ascii.SetOf(func(b byte) bool { return !isDigit(b) })

func (v *numberValidator) validate(c *typed.Call) {
	in, out := c.Args[0], batch.Values[int32](c.Out)
	v.nonDigits.Find(&nonDigits, in.Data)
	for row := range out {
		// Every type and format takes a few digits alone.
		from, to := int(in.Offsets[row]), int(in.Offsets[row+1])
		isShortInteger := uint(to-from-1) < decimal.MaxDigits64 && v.nonDigits.Within(from, to) == 0
		out[row] = int32(bit.Of(isShortInteger || !c.Out.IsNull(row) && v.accepts(c, row)))
	}
}

func (v *numberValidator) accepts(c *typed.Call, row int) bool {
	shape, _ := v.shapes.At(c, row)
	s := text.TrimSpace(c.Text(0, row))
	if shape.trailingSign {
		v.signed = appendSignFirst(v.signed[:0], s)
		s = v.signed
	}
	number, ok := shape.spelling.ScanNumber(v.digits, s)
	switch v.digits = number.Digits; {
	case !ok:
		return false
	case v.field.Type == schema.Decimal:
		return !number.Scientific && max(len(number.Digits), -number.Exponent) <= schema.MaxPrecision
	case v.field.Type == schema.BigInt && (number.Scientific || number.Exponent != 0):
		return false
	}
	if v.parser == nil || shape.spelling != v.spelling {
		v.spelling = shape.spelling
		v.parser, _ = text.NewParser(&v.field, v.spelling) // the field has no format or default to be wrong
	}
	return v.parser.Accepts(s)
}
