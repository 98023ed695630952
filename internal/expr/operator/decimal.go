package operator

import (
	"math/big"
	"math/bits"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// A quotient has quotientGain more decimals than its dividend, and at least leastQuotientScale.
	leastQuotientScale = 10
	quotientGain       = 4
	// keptScale is the fewest decimals that a result gives up for the digits before its point.
	keptScale = 38
)

// decimalOperation is one operator on digits that have the width of its result.
type decimalOperation struct {
	op             string
	result         schema.Field
	xScale, yScale int
	// shift is how many places the digits of a product, or of a dividend, move to the left.
	shift int
	// roomy is whether the result has room for any operands.
	roomy bool
}

func decimalArithmetic(op string, x, y *typed.Node) (*typed.Node, error) {
	xWhole, yWhole := WholeDigits(x), WholeDigits(y)
	d := &decimalOperation{op: op, xScale: x.Type.Scale, yScale: y.Type.Scale}
	var whole, scale int
	switch op {
	case "*":
		whole, scale = xWhole+yWhole, d.xScale+d.yScale
	case "/":
		scale = max(leastQuotientScale, d.xScale+quotientGain)
		whole = max(xWhole+d.yScale, yWhole+d.yScale-scale)
	default:
		whole, scale = max(xWhole, yWhole)+1, max(d.xScale, d.yScale)
		d.xScale, d.yScale = scale, scale
	}
	d.roomy = whole+scale <= schema.MaxPrecision
	switch op {
	case "*":
		scale = min(scale, max(keptScale, schema.MaxPrecision-whole))
		d.shift = scale - d.xScale - d.yScale
	case "/":
		scale = min(scale, max(keptScale, schema.MaxPrecision-whole))
		d.shift = scale - d.xScale + d.yScale
	}
	d.result = Decimal(whole, scale)

	spec := typed.Spec{Type: d.result, Loose: AnyLoose([]*typed.Node{x, y}), Safe: d.roomy, Kernel: d.wide}
	if op == "/" || op == "%" {
		divisor, constant := ConstantInt(y)
		spec.Safe = d.roomy && constant && divisor != 0
	}
	if d.result.Kind() == schema.KindDecimal128 {
		spec.Kernel = d.narrow
	}
	digits := d.result.Length
	if op == "*" && digits > decimal.MaxDigits128 && max(xWhole+d.xScale, yWhole+d.yScale) <= decimal.MaxDigits128 {
		digits, spec.Kernel = decimal.MaxDigits128, multiplyWide
	}
	x, err := Convert(x, Decimal(digits-d.xScale, d.xScale))
	if err != nil {
		return nil, err
	}
	if y, err = Convert(y, Decimal(digits-d.yScale, d.yScale)); err != nil {
		return nil, err
	}
	return typed.Apply(spec, x, y), nil
}

// narrow computes a result of up to 38 digits, whose type has room for any operands.
func (d *decimalOperation) narrow(c *typed.Call) {
	out, x, y := operands[batch.Int128](c)
	switch d.op {
	case "+":
		for row := range out {
			out[row], _ = decimal.Add(x[row], y[row])
		}
	case "-":
		for row := range out {
			out[row], _ = decimal.Sub(x[row], y[row])
		}
	case "*":
		for row := range out {
			out[row] = multiply(x[row], y[row])
		}
	default:
		power, isQuotient := decimal.Pow10(d.shift), d.op == "/"
		for row := range out {
			switch {
			case y[row] == batch.Int128{}:
				c.Fail(row, errDivisionByZero)
			case isQuotient:
				out[row], _ = decimal.Div(multiply(x[row], power), y[row], schema.HalfAwayFromZero)
			default:
				_, out[row] = decimal.QuoRem(x[row], y[row])
			}
		}
	}
}

// multiply returns a product that is known to fit.
func multiply(x, y batch.Int128) batch.Int128 {
	hi, lo := bits.Mul64(x.Lo, y.Lo)
	return batch.Int128{Lo: lo, Hi: int64(hi) + x.Hi*int64(y.Lo) + int64(x.Lo)*y.Hi}
}

// multiplyWide computes the product of two decimals of up to 38 digits, which always fits 76.
func multiplyWide(c *typed.Call) {
	out, x, y := batch.Values[batch.Int256](c.Out), typed.Arg[batch.Int128](c, 0), typed.Arg[batch.Int128](c, 1)
	for row := range out {
		a, aIsSmall := decimal.Int64(x[row])
		if b, bIsSmall := decimal.Int64(y[row]); aIsSmall && bIsSmall {
			out[row] = decimal.Widen(decimal.MulInt64(a, b))
		} else {
			out[row] = decimal.MulWide(x[row], y[row])
		}
	}
}

// wide computes a result of up to 76 digits, which may overflow.
func (d *decimalOperation) wide(c *typed.Call) {
	_, x, y := operands[batch.Int256](c)
	divides := d.op == "/" || d.op == "%"
	typed.Each(c, func(row int) batch.Int256 {
		if divides && y[row] == (batch.Int256{}) {
			c.Fail(row, errDivisionByZero)
			return batch.Int256{}
		}
		result, fits := d.wideValue(x[row], y[row])
		if !d.roomy && (!fits || !decimal.Fits256(result, d.result.Length)) {
			c.Failf(row, "overflow: %s %s %s does not fit %s", Show(c.Args[0], row, Decimal(schema.MaxPrecision, d.xScale)),
				d.op, Show(c.Args[1], row, Decimal(schema.MaxPrecision, d.yScale)), d.result.TypeName())
		}
		return result
	})
}

func (d *decimalOperation) wideValue(x, y batch.Int256) (result batch.Int256, fits bool) {
	var outcome decimal.Outcome
	switch d.op {
	case "+":
		return decimal.Add256(x, y)
	case "-":
		return decimal.Sub256(x, y)
	case "%":
		_, result = decimal.QuoRem256(x, y)
		return result, true
	case "*":
		if result, fits = decimal.Mul256(x, y); fits {
			result, outcome = decimal.Rescale256(result, 0, d.shift, schema.HalfAwayFromZero)
		}
	default:
		if result, outcome = decimal.Rescale256(x, 0, d.shift, ""); outcome == decimal.Exact {
			result, outcome = decimal.Div256(result, y, schema.HalfAwayFromZero)
			fits = true
		}
	}
	if !fits {
		return d.unbounded(x, y)
	}
	return result, outcome != decimal.Overflow
}

// unbounded computes a product or quotient whose working takes over 256 bits.
func (d *decimalOperation) unbounded(x, y batch.Int256) (batch.Int256, bool) {
	numerator, denominator := decimal.Big256(new(big.Int), x), decimal.Big256(new(big.Int), y)
	if d.op == "*" {
		numerator.Mul(numerator, denominator)
		denominator.SetInt64(1)
	}
	shifted := numerator
	if d.shift < 0 {
		shifted = denominator
	}
	shifted.Mul(shifted, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(d.shift, -d.shift))), nil))
	rounded, _ := new(big.Int).SetString(new(big.Rat).SetFrac(numerator, denominator).FloatString(0), 10)
	return decimal.FromBig256(rounded)
}
