package decimal

import (
	"math/big"

	"github.com/cockroachdb/apd/v3"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// exact computes without rounding. We round ourselves, since Python also fixes the number of
// trailing zeros in a result, and apd does not.
var exact = apd.BaseContext

// maxExponent bounds exponents, and so the digits that lining up two operands can take.
const maxExponent = 50_000

func signal(class *py.Type, cause *py.Type) *py.Exception {
	return class.With(py.NewList([]py.Value{cause}))
}

func invalid() *py.Exception { return signal(invalidOperation, invalidOperation) }

func tenToThe(n int64) *apd.BigInt {
	if n > 3*maxExponent {
		panic(py.Unsupported("decimal exponents beyond %d", maxExponent))
	}
	if n > 18 {
		return new(apd.BigInt).Exp(apd.NewBigInt(10), apd.NewBigInt(n), nil)
	}
	power := int64(1)
	for range n {
		power *= 10
	}
	return apd.NewBigInt(power)
}

// rescale gives a finite d the exponent, rounding as asked.
func rescale(d *apd.Decimal, exponent int32, rounding apd.Rounder) {
	shift := int64(exponent) - int64(d.Exponent)
	if d.Exponent = exponent; shift <= 0 {
		d.Coeff.Mul(&d.Coeff, tenToThe(-shift))
		return
	}
	unit := tenToThe(shift)
	var dropped apd.BigInt
	if d.Coeff.QuoRem(&d.Coeff, unit, &dropped); dropped.Sign() != 0 &&
		rounding.ShouldAddOne(&d.Coeff, d.Negative, dropped.Add(&dropped, &dropped).Cmp(unit)) {
		d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
	}
}

// roundTo leaves a finite d at most the given number of digits.
func roundTo(d *apd.Decimal, digits int, rounding apd.Rounder) {
	for extra := d.NumDigits() - int64(digits); extra > 0; extra = d.NumDigits() - int64(digits) {
		rescale(d, d.Exponent+int32(extra), rounding)
	}
}

// trimZeros drops trailing zeros until the exponent reaches limit.
func trimZeros(d *apd.Decimal, limit int32) {
	var shorter, digit apd.BigInt
	for ten := apd.NewBigInt(10); d.Exponent < limit; d.Exponent++ {
		if shorter.QuoRem(&d.Coeff, ten, &digit); digit.Sign() != 0 {
			return
		}
		d.Coeff.Set(&shorter)
	}
}

// result returns what compute leaves in a new Decimal, rounded to the context.
func (d *Decimal) result(compute func(z *apd.Decimal)) *Decimal {
	r := &Decimal{state: d.state}
	if compute(&r.N); r.N.Form == apd.Finite {
		roundTo(&r.N, d.context().precision, d.context().rounding)
	}
	return r
}

func check(condition apd.Condition, err error) {
	if condition.InvalidOperation() {
		panic(invalid())
	}
	if err != nil {
		panic(py.Unsupported("this decimal operation (%v)", err))
	}
}

func (c *context) binary(op py.Op, z, x, y *apd.Decimal) {
	switch {
	case op == py.Add:
		check(exact.Add(z, x, y))
	case op == py.Sub:
		check(exact.Sub(z, x, y))
	case op == py.Mul:
		check(exact.Mul(z, x, y))
	case x.Form != apd.Finite || y.Form != apd.Finite:
		panic(py.Unsupported("dividing or raising a decimal NaN or infinity"))
	case op == py.Pow:
		c.power(z, x, y)
	case y.IsZero() && x.IsZero():
		panic(signal(invalidOperation, divisionUndefined))
	case y.IsZero() && op == py.Mod:
		panic(invalid())
	case y.IsZero():
		panic(signal(divisionByZero, divisionByZero))
	case op == py.Div:
		c.divide(z, x, y)
	default:
		c.divideWhole(op, z, x, y)
	}
}

// markInexact appends a digit that makes later rounding see that something was left over.
func markInexact(z *apd.Decimal) {
	z.Coeff.Mul(&z.Coeff, apd.NewBigInt(10))
	z.Coeff.Add(&z.Coeff, apd.NewBigInt(1))
	z.Exponent--
}

func (c *context) divide(z, x, y *apd.Decimal) {
	shift := max(y.NumDigits()-x.NumDigits()+int64(c.precision)+1, 0)
	var remainder apd.BigInt
	z.Coeff.Mul(&x.Coeff, tenToThe(shift))
	z.Coeff.QuoRem(&z.Coeff, &y.Coeff, &remainder)
	z.Negative, z.Exponent = x.Negative != y.Negative, x.Exponent-y.Exponent-int32(shift)
	if remainder.Sign() != 0 {
		markInexact(z)
	} else {
		trimZeros(z, x.Exponent-y.Exponent)
	}
}

// divideWhole truncates, unlike // and % on ints.
func (c *context) divideWhole(op py.Op, z, x, y *apd.Decimal) {
	var dividend, divisor, quotient apd.Decimal
	exponent := min(x.Exponent, y.Exponent)
	rescale(dividend.Set(x), exponent, "")
	rescale(divisor.Set(y), exponent, "")
	quotient.Coeff.QuoRem(&dividend.Coeff, &divisor.Coeff, &z.Coeff)
	if quotient.NumDigits() > int64(c.precision) {
		panic(signal(invalidOperation, divisionImpossible))
	}
	if z.Negative, z.Exponent = x.Negative, exponent; op == py.FloorDiv {
		z.Set(&quotient).Negative = x.Negative != y.Negative
	}
}

func (c *context) power(z, x, y *apd.Decimal) {
	n, err := y.Int64()
	switch {
	case x.IsZero() && y.IsZero(), x.Sign() < 0 && err != nil:
		panic(invalid())
	case x.IsZero() && y.Sign() > 0:
		z.SetInt64(0).Negative = x.Negative && n&1 == 1
	case x.IsZero() || err == nil && max(n, -n) > maxExponent/(x.NumDigits()+int64(max(x.Exponent, -x.Exponent))):
		panic(py.Unsupported("this decimal power"))
	case err != nil:
		c.approximate(z, func(wide *apd.Context) (apd.Condition, error) { return wide.Pow(z, x, y) })
	default:
		times := max(n, -n)
		z.Coeff.Exp(&x.Coeff, apd.NewBigInt(times), nil)
		z.Negative, z.Exponent = x.Negative && n&1 == 1, x.Exponent*int32(times)
		if n < 0 {
			c.divide(z, apd.New(1, 0), new(apd.Decimal).Set(z))
		}
	}
}

// approximate computes an inexact function with digits to spare, and gives the result all of the context's.
func (c *context) approximate(z *apd.Decimal, compute func(*apd.Context) (apd.Condition, error)) {
	check(compute(exact.WithPrecision(uint32(c.precision + 12))))
	if roundTo(z, c.precision, apd.RoundHalfEven); z.Form == apd.Finite && !z.IsZero() {
		rescale(z, z.Exponent+int32(z.NumDigits())-int32(c.precision), "")
	}
}

func (c *context) squareRoot(z, x *apd.Decimal) {
	if x.Sign() < 0 {
		panic(invalid())
	}
	ideal := x.Exponent >> 1
	z.Negative, z.Exponent = x.Negative, ideal-int32(c.precision)-1
	var square apd.Decimal
	rescale(square.Set(x), 2*z.Exponent, "")
	z.Coeff.Sqrt(&square.Coeff)
	if new(apd.BigInt).Mul(&z.Coeff, &z.Coeff).Cmp(&square.Coeff) != 0 {
		markInexact(z)
	} else {
		trimZeros(z, ideal)
	}
	roundTo(z, c.precision, apd.RoundHalfEven)
}

func (d *Decimal) quantize(exponent int32, rounding apd.Rounder) *Decimal {
	r := d.copy()
	if d.N.Form == apd.NaN {
		return r
	}
	if rescale(&r.N, exponent, rounding); d.N.Form != apd.Finite || r.N.NumDigits() > int64(d.context().precision) {
		panic(invalid())
	}
	return r
}

// unscaled returns d times ten to the scale, rounded to a whole number. It must be finite.
func (d *Decimal) unscaled(scale int, rounding apd.Rounder) *big.Int {
	r := d.copy()
	rescale(&r.N, int32(-scale), rounding)
	n := r.N.Coeff.MathBigInt()
	if r.N.Negative {
		n.Neg(n)
	}
	return n
}

func (d *Decimal) toInt(rounding apd.Rounder) py.Value {
	switch d.N.Form {
	case apd.Finite:
		return py.FromBig(d.unscaled(0, rounding))
	case apd.Infinite:
		panic(py.OverflowError.Errorf("cannot convert Infinity to integer"))
	default:
		panic(py.ValueError.Errorf("cannot convert NaN to integer"))
	}
}
