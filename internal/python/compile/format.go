package compile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/python/ast"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

func toStr(_ *py.Interp, args []py.Value) py.Value { return py.Str(py.ToStr(args[0])) }

// str is str(x).
func (c *compiler) str(x variant) value {
	const mostPlainScale = 6 // a smaller Decimal may have an exponent
	switch {
	case x.kind == kindStr:
		return c.one(x)
	case x.kind == kindInt:
		return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
			return strconv.AppendInt(out, typed.Arg[int64](call, 0)[row], 10)
		}, x.node)
	case x.kind == kindFloat:
		return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
			return py.AppendFloat(out, typed.Arg[float64](call, 0)[row])
		}, x.node)
	case x.kind == kindDecimal && !x.loose && x.scale <= mostPlainScale:
		return c.writeDigits(x.node, x.scale)
	case x.kind == kindDate:
		return c.writeMoment(x, "%Y-%m-%d", toStr)
	case x.kind == kindDateTime:
		return c.writeMoment(x, "%Y-%m-%d %H:%M:%S", toStr)
	}
	return c.boxed(kindStr, toStr, x)
}

func (c *compiler) writeDigits(digits *typed.Node, scale int) value {
	return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
		return text.AppendDecimal(out, decimal.Widen(decimal.FromInt64(typed.Arg[int64](call, 0)[row])), scale)
	}, digits)
}

var (
	// quickSpec matches a width that is filled with zeros, or a number of decimals.
	quickSpec = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:0([1-9]\d?)d?|\.(\d)f)$`) })
	// percentField matches a directive of the % operator, or a % that starts none.
	percentField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%(?:%|[-+ #0]*\d*(?:\.\d+)?[a-zA-Z])?`) })
	// braceField matches a field of str.format with its name and specification, or braces that are none.
	braceField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{|\}\}|\{(\w*)(?::([^{}]*))?\}|[{}]`) })
)

// format is format(x, spec).
func (c *compiler) format(x variant, spec string) value {
	op := func(_ *py.Interp, args []py.Value) py.Value { return py.Str(py.Format(args[0], spec)) }
	switch {
	case spec == "" || spec == "d" && x.kind == kindInt:
		return c.str(x)
	case x.isMoment():
		return c.writeMoment(x, spec, op)
	}
	match := quickSpec().FindStringSubmatch(spec)
	if match == nil {
		return c.boxed(kindStr, op, x)
	}
	size, _ := strconv.Atoi(match[1] + match[2])
	switch fixedPoint := match[2] != ""; {
	case !fixedPoint && x.kind == kindInt:
		return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
			var digits [20]byte
			return appendZeroFilled(out, strconv.AppendInt(digits[:0], typed.Arg[int64](call, 0)[row], 10), size)
		}, x.node)
	case fixedPoint && x.kind == kindFloat:
		return c.shortcut(op, x, func(out []byte, column *batch.Column, row int) ([]byte, bool) {
			return strconv.AppendFloat(out, batch.Values[float64](column)[row], 'f', size, 64), true
		})
	case fixedPoint && (x.kind == kindDecimal || x.kind == kindQuotient):
		return c.writeDigits(c.rounded(x, size, schema.HalfEven), size)
	}
	return c.boxed(kindStr, op, x)
}

// field compiles a field of an f-string.
func (c *compiler) field(e *ast.Field) value {
	v, spec := c.expr(e.Value), c.constant(py.Str(""))
	if e.Conversion != 0 {
		v = c.each1(v, func(x variant) value {
			return c.boxed(kindStr, func(_ *py.Interp, args []py.Value) py.Value { return py.Convert(args[0], e.Conversion) }, x)
		})
	}
	if e.Spec != nil {
		spec = c.expr(e.Spec)
	}
	return c.each2(v, spec, func(x, spec variant) value { return c.format(x, c.text(spec, "a format")) })
}

// interpolate joins a format's own text with what field makes of each match of a pattern.
func (c *compiler) interpolate(format string, pattern *regexp.Regexp, field func(match []string) value) value {
	var pieces []value
	end := 0
	for _, at := range pattern.FindAllStringIndex(format, -1) {
		pieces = append(pieces, c.constant(py.Str(format[end:at[0]])), field(pattern.FindStringSubmatch(format[at[0]:at[1]])))
		end = at[1]
	}
	return c.concat(append(pieces, c.constant(py.Str(format[end:])))...)
}

// percentFormat is format % operand.
func (c *compiler) percentFormat(format string, operand variant) value {
	args := []value{c.one(operand)}
	if operand.kind == kindTuple {
		args = operand.items
	}
	result := c.interpolate(format, percentField(), func(match []string) value {
		directive := match[0]
		if directive == "%%" {
			return c.constant(py.Str("%"))
		}
		if directive == "%" || len(args) == 0 {
			c.refuse("the format %q", format)
		}
		arg := args[0]
		args = args[1:]
		return c.each1(arg, func(x variant) value {
			switch spec := directive[1:]; {
			case spec == "s" || spec == "d" && x.kind == kindInt:
				return c.str(x)
			case quickSpec().MatchString(spec) && x.isReal():
				if spec[0] == '.' || x.kind == kindInt {
					return c.format(x, spec)
				}
			}
			return c.boxed(kindStr, func(_ *py.Interp, args []py.Value) py.Value { return py.PercentFormat(directive, args) }, x)
		})
	})
	if len(args) > 0 {
		c.refuse("the format %q", format)
	}
	return result
}

// braceFormat is format.format(args). The keywords name the last of them.
func (c *compiler) braceFormat(format string, args []value, keywords []string) value {
	positional, next, numbered := len(args)-len(keywords), 0, false
	return c.interpolate(format, braceField(), func(match []string) value {
		if match[0] == "{{" || match[0] == "}}" {
			return c.constant(py.Str(match[0][:1]))
		}
		index, err := strconv.Atoi(match[1])
		found := strings.HasSuffix(match[0][1:], "}")
		switch {
		case match[1] == "":
			index, next, found = next, next+1, found && next < positional
		case err == nil:
			numbered, found = true, index < positional
		default:
			index = positional + slices.Index(keywords, match[1])
			found = index >= positional
		}
		if !found || numbered && next > 0 {
			c.refuse("the format %q", format)
		}
		return c.each1(args[index], func(x variant) value { return c.format(x, match[2]) })
	})
}
