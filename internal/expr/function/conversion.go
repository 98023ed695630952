package function

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func conversionFunctions() []Function {
	return []Function{
		{
			"cast(x any, type text)",
			"`x` as `'int'`, `'decimal(p,s)'`, `'real'`, `'double'`, `'varchar(n)'`, `'date'`, `'time'`, `'datetime'`, `'interval'` or any field type. " +
				"An integer drops the fraction, a decimal rounds, and a date drops the time. Text that is too long fails.",
			"cast('12.70', 'int')", "12", bindCast,
		},
		{
			"to_char(x any, [format text])", "A date, time or number as text, in a [format](expressions.md#formats).",
			"to_char(1234.5, '9,999.00')", "1,234.50", bindToChar,
		},
		{
			"to_date(s text, [format text])",
			"The date, time or timestamp that `s` starts with, in a [format](expressions.md#formats). The format's codes decide which.",
			"to_date('Jan 8, 1968', 'mon dd, yyyy')", "1968.01.08", bindToDate,
		},
		{
			"to_decimal(s text, point text, thousands text, scale integer)",
			"The decimal that `s` spells with those marks, rounded to the scale.",
			"to_decimal('1.234,567', ',', '.', 2)", "1234.57", func(args []*typed.Node) (*typed.Node, error) {
				return bindToDecimal([]*typed.Node{args[0], args[1], args[2], operator.Int(schema.DefaultPrecision), args[3]})
			},
		},
		{
			"to_decimal_ext(s text, point text, thousands text, precision integer, scale integer)", "Like `to_decimal`, with a precision.",
			"to_decimal_ext('99,567.99', '.', ',', 38, 3)", "99567.990", bindToDecimal,
		},
	}
}

// ParseType reads a type as cast takes it: a field's type, or one of the script language's.
func ParseType(name string) (schema.Field, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "int":
		return bigIntType, nil
	case "datetime":
		return timestampType, nil
	case "interval":
		return operator.IntervalType(), nil
	}
	f := schema.NewField("", "")
	if f.UnmarshalText([]byte("x "+name)) != nil || f.Name != "x" {
		return schema.Field{}, fmt.Errorf("got %q, want a type such as 'int' or 'decimal(12,2)'", name)
	}
	f.At = ""
	if err := f.Validate(); err != nil {
		return schema.Field{}, errors.New(strings.TrimPrefix(err.Error(), "field x: "))
	}
	return typed.TypeOf(f), nil
}

func bindCast(args []*typed.Node) (*typed.Node, error) {
	name, err := constantText(args, 1)
	if err != nil {
		return nil, err
	}
	to, err := ParseType(name)
	if err != nil {
		return nil, &typed.ArgumentError{Index: 1, Err: err}
	}
	x := args[0]
	switch kind := to.Kind(); {
	case kind.IsDecimal():
		to.Rounding = schema.HalfAwayFromZero
	case kind == schema.KindDate && x.Kind() == schema.KindText:
		if x, err = operator.Convert(x, timestampType); err != nil {
			return nil, err
		}
		return operator.ToDate(x)
	case kind == schema.KindDate:
		return operator.ToDate(x)
	case kind == schema.KindTime && x.Kind().IsTemporal():
		if x, err = operator.ToTime(x); err != nil {
			return nil, err
		}
		fallthrough
	case kind.IsInteger() || kind.IsTemporal():
		to.Rounding = schema.TowardZero
	}
	if x, err = operator.Convert(x, to); err != nil {
		return nil, err
	}
	firm := x.As(x.Type)
	firm.Loose = strings.EqualFold(name, "interval")
	return firm, nil
}

func parseLayout(texts []string) (*text.Layout, error) { return text.CompileLayout(texts[0]) }

type layoutSetting = typed.Setting[*text.Layout]

func bindToChar(args []*typed.Node) (n *typed.Node, err error) {
	if len(args) == 1 {
		return operator.ToText(args[0])
	}
	isNumber := args[0].Kind().IsNumber() || args[0].Kind() == schema.KindBool
	if format := args[1].Constant(); format != nil && !args[0].Kind().IsTemporal() {
		_, notForDates := text.CompileLayout(format.Text(0))
		_, notForNumbers := parseNumberFormat([]string{format.Text(0)})
		isNumber = isNumber || notForDates != nil && notForNumbers == nil
	}
	if isNumber {
		return bindNumberToChar(args)
	}
	if args[0], err = toMicros(args[0]); err != nil {
		return nil, &typed.ArgumentError{Err: err}
	}
	return withSetting(typed.Spec{Type: textType, Safe: true}, parseLayout, func(c *typed.Call, setting *layoutSetting) {
		moments := typed.Arg[int64](c, 0)
		c.EachText(func(out []byte, row int) []byte {
			if layout, ok := setting.At(c, row); ok {
				return layout.Append(out, moments[row])
			}
			return out
		})
	}, 1)(args)
}

func bindToDate(args []*typed.Node) (*typed.Node, error) {
	if len(args) == 1 {
		return operator.ToDate(args[0])
	}
	moment, err := withSetting(typed.Spec{Type: timestampType}, parseLayout, func(c *typed.Call, setting *layoutSetting) {
		typed.Each(c, func(row int) (micros int64) {
			layout, ok := setting.At(c, row)
			if !ok {
				return 0
			}
			if micros, ok = layout.ParsePrefix(c.Text(0, row)); !ok {
				c.Failf(row, "got %s, want a date or time in the format %s", text.Quote(c.Text(0, row)), layout)
			}
			return micros
		})
	}, 1)(args)
	if err != nil {
		return nil, err
	}
	format, _ := constantText(args, 1)
	switch layout, unknown := text.CompileLayout(format); {
	case unknown != nil:
		return moment, nil
	case !layout.HasClock():
		return operator.ToDate(moment)
	case !layout.HasDate():
		return operator.ToTime(moment)
	}
	return moment, nil
}

func parseMarks(texts []string) (spelling text.Spelling, err error) {
	point, thousands := texts[0], texts[1]
	if len(point) > 1 || utf8.RuneCountInString(thousands) > 1 || point == thousands && point != "" {
		return spelling, fmt.Errorf("got the marks %q and %q, want two different characters", point, thousands)
	}
	if point != "" {
		spelling.Decimal = point[0]
	}
	if thousands != "" {
		spelling.Thousands, _ = utf8.DecodeRuneInString(thousands)
	}
	return spelling, nil
}

func bindToDecimal(args []*typed.Node) (*typed.Node, error) {
	precision, isConstant := operator.ConstantInt(args[3])
	scale, scaleIsConstant := operator.ConstantInt(args[4])
	if !isConstant || !scaleIsConstant || scale < 0 || precision < max(scale, 1) || precision > schema.MaxPrecision {
		return nil, fmt.Errorf("want a constant precision of at most %d, and a constant scale no greater", schema.MaxPrecision)
	}
	t := operator.Decimal(int(precision-scale), int(scale))
	rounded := t
	rounded.Rounding = schema.HalfAwayFromZero
	args = orEmpty(args[:3], 1)
	marks, err := typed.NewSetting(args, parseMarks, 1, 2)
	if err != nil {
		return nil, err
	}
	return typed.Apply(typed.Spec{Type: t, NewKernel: func() typed.Kernel {
		reader := &decimalReader{field: &rounded, marks: marks}
		return reader.read
	}}, args...), nil
}

type decimalReader struct {
	field    *schema.Field
	marks    typed.Setting[text.Spelling]
	spelling text.Spelling
	parser   *text.Parser
	signed   []byte
	value    batch.Column
}

func (r *decimalReader) read(c *typed.Call) {
	width := c.Out.Kind.Width()
	for row := range c.Len {
		if c.Out.IsNull(row) {
			continue
		}
		spelling, ok := r.marks.At(c, row)
		if !ok {
			continue
		}
		if r.parser == nil || spelling != r.spelling {
			r.spelling = spelling
			r.parser, _ = text.NewParser(r.field, spelling) // the field has no format or default to be wrong
		}
		r.value.Reset(c.Out.Kind, 0)
		r.signed = appendSignFirst(r.signed[:0], c.Text(0, row))
		if err := r.parser.Append(&r.value, r.signed); err != nil {
			c.Fail(row, err)
		}
		copy(c.Out.Data[row*width:], r.value.Data)
	}
}

// appendSignFirst appends a number without spaces around it, and with a trailing minus moved to its front.
func appendSignFirst(out, s []byte) []byte {
	if s = text.TrimSpace(s); len(s) > 1 && s[len(s)-1] == '-' {
		out, s = append(out, '-'), s[:len(s)-1]
	}
	return append(out, s...)
}

// orEmpty makes empty text of a NULL in the arguments from first on.
func orEmpty(args []*typed.Node, first int) []*typed.Node {
	for i := first; i < len(args); i++ {
		if value := args[i].Constant(); value == nil {
			args[i] = typed.Coalesce(textType, []*typed.Node{args[i], typed.Text("")})
		} else if value.IsNull(0) {
			args[i] = typed.Text("")
		}
	}
	return args
}
