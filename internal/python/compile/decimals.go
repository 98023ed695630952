package compile

import (
	"math"

	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

const mostScale = decimal.MaxDigits64

// digits returns an int or a Decimal at a scale no less than its own.
func (c *compiler) digits(x variant, scale int) *typed.Node {
	if scale-x.scale > mostScale {
		c.refuse("a Decimal with over %d decimals", mostScale)
	}
	if scale == x.scale {
		return x.node
	}
	return c.arithmetic("*", x.node, integer(decimal.Pow10Int64(scale-x.scale)))
}

func (c *compiler) decimal(digits *typed.Node, scale int, loose bool) value {
	if scale > mostScale {
		c.refuse("a Decimal with over %d decimals", mostScale)
	}
	return c.one(variant{form: form{kindDecimal, scale, loose}, node: digits})
}

func (c *compiler) decimalBinary(op string, x, y variant) (value, bool) {
	switch loose := x.loose || y.loose; op {
	case "+", "-":
		scale := max(x.scale, y.scale)
		return c.decimal(c.arithmetic(op, c.digits(x, scale), c.digits(y, scale)), scale, loose), true
	case "*":
		return c.decimal(map2(c, x.node, y.node, func(a, b int64) (int64, bool) {
			product, fits := decimal.Int64(decimal.MulInt64(a, b))
			return product, fits && (product != 0 || a|b >= 0)
		}), x.scale+y.scale, loose), true
	case "/":
		return c.divide(x, y), true
	case "//": // unlike an int's, these two go toward zero
		scale := max(x.scale, y.scale)
		return c.decimal(map2(c, c.digits(x, scale), c.digits(y, scale), func(a, b int64) (int64, bool) {
			if b == 0 || a == math.MinInt64 {
				return 0, false
			}
			return a / b, a/b != 0 || a^b >= 0
		}), 0, false), true
	case "%":
		scale := max(x.scale, y.scale)
		return c.decimal(map2(c, c.digits(x, scale), c.digits(y, scale), func(a, b int64) (int64, bool) {
			if b == 0 {
				return 0, false
			}
			return a % b, a%b != 0 || a >= 0
		}), scale, loose), true
	}
	return nil, false
}

// divide is exact for a constant that goes into a power of ten, such as 100 or 4.
func (c *compiler) divide(x, y variant) value {
	if y.kind == kindInt && y.isConstant() {
		divisor := int64(c.number(y, "a divisor"))
		for more := 0; divisor > 0 && more <= 6; more++ {
			if power := decimal.Pow10Int64(more); power%divisor == 0 {
				return c.decimal(c.arithmetic("*", x.node, integer(power/divisor)), x.scale+more, true)
			}
		}
	}
	dividend := map2(c, x.node, y.node, func(a, b int64) (int64, bool) {
		if b < 0 {
			return -a, a != 0 && a != math.MinInt64
		}
		return a, b != 0
	})
	return c.one(variant{form: form{kind: kindQuotient, scale: x.scale - y.scale}, node: dividend, divisor: c.unary("abs", y)[0].node})
}

// rounded returns the digits of a Decimal or a quotient at a scale. Python first rounds a quotient to
// 28 digits, but one of two 64-bit numbers is never so near a tie that this could move it.
func (c *compiler) rounded(x variant, scale int, how schema.Rounding) *typed.Node {
	if x.kind != kindQuotient && scale >= x.scale {
		return c.digits(x, scale)
	}
	divisor := variant{node: x.divisor}
	if x.kind != kindQuotient {
		divisor.node = integer(1)
	}
	return map2(c, c.digits(x, max(scale, x.scale)), c.digits(divisor, max(x.scale-scale, 0)), func(a, b int64) (int64, bool) {
		quotient, _ := decimal.DivInt64(a, b, how)
		return quotient, quotient != 0 || a >= 0
	})
}

var roundings = map[string]schema.Rounding{
	"ROUND_HALF_EVEN": schema.HalfEven, "ROUND_HALF_UP": schema.HalfAwayFromZero, "ROUND_DOWN": schema.TowardZero,
	"ROUND_FLOOR": schema.Floor, "ROUND_CEILING": schema.Ceiling,
}

func (c *compiler) quantize(x variant, args []variant) value {
	how, like := schema.HalfEven, args[0]
	if len(args) > 1 {
		how = roundings[c.text(args[1], "a rounding")]
	}
	if how == "" || len(args) > 2 || !like.isExact() || like.loose {
		c.refuse("this use of quantize")
	}
	return c.decimal(c.rounded(x, like.scale, how), like.scale, false)
}
