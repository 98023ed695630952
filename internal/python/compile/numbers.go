package compile

import (
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

// map1 and map2 compute a function of numbers, which reports false to give up on a row.
func map1[A, R int64 | float64](c *compiler, x *typed.Node, f func(A) (R, bool)) *typed.Node {
	return c.apply(typeOf[R](), func(call *typed.Call) {
		out := batch.Values[R](call.Out)
		for row, a := range typed.Arg[A](call, 0) {
			if !call.Out.IsNull(row) {
				result, ok := f(a)
				out[row] = result
				check(call, row, ok)
			}
		}
	}, x)
}

func map2(c *compiler, x, y *typed.Node, f func(a, b int64) (int64, bool)) *typed.Node {
	return c.apply(schema.BigInt, func(call *typed.Call) {
		out, b := batch.Values[int64](call.Out), typed.Arg[int64](call, 1)
		for row, a := range typed.Arg[int64](call, 0) {
			if !call.Out.IsNull(row) {
				result, ok := f(a, b[row])
				out[row] = result
				check(call, row, ok)
			}
		}
	}, x, y)
}

func typeOf[T int64 | float64]() schema.Type {
	if _, isFloat := any(T(0)).(float64); isFloat {
		return schema.Double
	}
	return schema.BigInt
}

// arithmetic is + - or * on two BIGINTs, or those and / on two DOUBLEs.
func (c *compiler) arithmetic(op string, x, y *typed.Node) *typed.Node {
	return c.compute(operator.Arithmetic(op, x, y))
}

// numeric returns a bool as the int that it is, and anything else unchanged.
func numeric(x variant) variant {
	if x.kind == kindBool {
		x, _ = variantOf(py.ToInt(x.object))
	}
	return x
}

func (x variant) isExact() bool { return x.kind == kindInt || x.kind == kindDecimal }
func (x variant) isReal() bool  { return x.kind == kindInt || x.kind == kindFloat }

// float returns an int or a float as a DOUBLE, and gives up on an int that none equals.
func (c *compiler) float(x variant) *typed.Node {
	if x.kind == kindFloat {
		return x.node
	}
	return map1(c, x.node, func(n int64) (float64, bool) { return float64(n), -1<<53 <= n && n <= 1<<53 })
}

func (c *compiler) binary(op string, a, b value) value {
	return c.each2(a, b, func(x, y variant) value {
		if x.kind == kindStr && op == "%" {
			return c.percentFormat(c.text(x, "a format"), y)
		}
		var v value
		ok := false
		switch left, right := numeric(x), numeric(y); {
		case x.kind == kindBool && y.kind == kindBool && (op == "&" || op == "|" || op == "^"):
			return c.fold(operate(op), x, y)
		case left.kind == kindInt && right.kind == kindInt && op != "/":
			v, ok = c.intBinary(op, left, right)
		case left.isReal() && right.isReal():
			v, ok = c.floatBinary(op, left, right)
		case left.isExact() && right.isExact():
			v, ok = c.decimalBinary(op, left, right)
		case x.kind == kindStr && y.kind == kindStr && op == "+":
			return c.concat(c.one(x), c.one(y))
		case op == "*" && (x.kind == kindStr && y.kind == kindInt || x.kind == kindInt && y.kind == kindStr):
			return c.boxed(kindStr, operate(op), x, y)
		default:
			v, ok = c.momentBinary(op, x, y)
		}
		if !ok {
			c.refuse("%s %s %s", x.kind, op, y.kind)
		}
		return v
	})
}

func operate(symbol string) operation {
	op := py.OpOf(symbol)
	return func(_ *py.Interp, args []py.Value) py.Value { return py.Binary(op, args[0], args[1]) }
}

func floorDivide(a, b int64) (int64, bool) {
	if b == 0 || a == math.MinInt64 {
		return 0, false
	}
	if a%b != 0 && a^b < 0 {
		return a/b - 1, true
	}
	return a / b, true
}

func floorModulo(a, b int64) (int64, bool) {
	quotient, ok := floorDivide(a, b)
	return a - quotient*b, ok
}

var intOperators = map[string]func(a, b int64) (int64, bool){
	"//": floorDivide,
	"%":  floorModulo,
	"&":  func(a, b int64) (int64, bool) { return a & b, true },
	"|":  func(a, b int64) (int64, bool) { return a | b, true },
	"^":  func(a, b int64) (int64, bool) { return a ^ b, true },
	">>": func(a, b int64) (int64, bool) { return a >> uint64(b), b >= 0 },
	"<<": func(a, b int64) (int64, bool) { return a << uint64(b), uint64(b) < 64 && a<<uint64(b)>>uint64(b) == a },
	"**": func(a, b int64) (power int64, ok bool) {
		for power, ok = 1, uint64(b) < 64; ok && b > 0; b-- {
			power, ok = decimal.Int64(decimal.MulInt64(power, a))
		}
		return power, ok
	},
}

func (c *compiler) intBinary(op string, x, y variant) (value, bool) {
	if op == "+" || op == "-" || op == "*" {
		return c.of(kindInt, c.arithmetic(op, x.node, y.node)), true
	}
	if f := intOperators[op]; f != nil {
		return c.of(kindInt, map2(c, x.node, y.node, f)), true
	}
	return nil, false
}

func (c *compiler) floatBinary(op string, x, y variant) (value, bool) {
	switch op {
	case "+", "-", "*", "/":
		return c.of(kindFloat, c.arithmetic(op, c.float(x), c.float(y))), true
	case "//", "%", "**":
		return c.boxed(kindFloat, operate(op), x, y), true
	}
	return nil, false
}

func (c *compiler) unary(op string, x variant) value {
	x = numeric(x)
	signed := x.isExact() || x.kind == kindDelta
	switch {
	case op == "+" && (signed || x.kind == kindFloat):
	case op == "-" && x.kind == kindFloat:
		x.node = map1(c, x.node, func(f float64) (float64, bool) { return -f, true })
	case op == "abs" && x.kind == kindFloat:
		x.node = map1(c, x.node, func(f float64) (float64, bool) { return math.Abs(f), true })
	case op == "-" && signed:
		x.node = c.arithmetic("-", integer(0), x.node)
	case op == "abs" && signed:
		x.node = map1(c, x.node, func(n int64) (int64, bool) { return max(n, -n), n != math.MinInt64 })
	case op == "~" && x.kind == kindInt:
		x.node = c.arithmetic("-", integer(-1), x.node)
	default:
		c.refuse("%s of a %s", op, x.kind)
	}
	return c.one(x)
}

func (c *compiler) compare(op string, a, b value) value {
	return c.each2(a, b, func(x, y variant) value {
		switch op {
		case "in":
			return c.boolean(c.contains(y, x))
		case "not in":
			return c.boolean(c.except(c.on, c.contains(y, x)))
		case "is", "is not":
			if x.kind != kindNone && x.kind != kindBool {
				x, y = y, x
			}
			if x.kind != kindNone && x.kind != kindBool || y.kind == kindNamed {
				c.refuse("%s is %s", x.kind, y.kind)
			}
			return c.constant(py.Bool((x.kind == y.kind && x.object == y.object) == (op == "is")))
		}
		return c.boolean(c.order(op, numeric(x), numeric(y)))
	})
}

// order returns the current rows for which one of == != < <= > >= holds.
func (c *compiler) order(op string, x, y variant) rowSet {
	isNumber := func(x variant) bool { return x.isExact() || x.isReal() || x.kind == kindQuotient }
	switch {
	case x.isExact() && y.isExact():
		scale := max(x.scale, y.scale)
		return c.relate(op, c.digits(x, scale), c.digits(y, scale))
	case x.isReal() && y.isReal():
		return c.relate(op, c.float(x), c.float(y))
	case x.kind == kindStr && y.kind == kindStr && (op == "==" || op == "!="):
		equal := c.where(c.apply(schema.Bit, equalTexts, x.node, y.node))
		if op == "!=" {
			return c.except(c.on, equal)
		}
		return equal
	case x.kind == kindStr && y.kind == kindStr: // as bytes, for which trailing blanks count
		bytes := schema.Field{Type: schema.VarBinary, Nullable: true}
		return c.relate(op, x.node.As(bytes), y.node.As(bytes))
	case x.kind == y.kind && x.scalar():
		return c.relate(op, x.node, y.node)
	case isNumber(x) && isNumber(y):
		order := py.OrderOf(op)
		return c.truth(c.boxed(kindBool, func(_ *py.Interp, args []py.Value) py.Value {
			switch op {
			case "==", "!=":
				return py.Bool(py.Equal(args[0], args[1]) == (op == "=="))
			}
			return py.Bool(py.Compare(order, args[0], args[1]))
		}, x, y))
	case (op == "==" || op == "!=") && x.boxable() && y.boxable():
		return c.allIf((x.kind == y.kind) == (op == "=="))
	}
	c.refuse("%s %s %s", x.kind, op, y.kind)
	return noRows
}

// relate compares two operands of one type.
func (c *compiler) relate(op string, x, y *typed.Node) rowSet {
	switch op {
	case "==":
		op = "="
	case "!=":
		op = "<>"
	}
	return c.where(c.compute(operator.Compare(op, x, y)))
}
