// Package decimal is Python's decimal module, on the numbers of apd.
package decimal

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var (
	decimalType        = py.NewType("decimal.Decimal", py.ObjectType)
	decimalException   = py.NewType("decimal.DecimalException", py.ArithmeticError)
	invalidOperation   = py.NewType("decimal.InvalidOperation", decimalException)
	conversionSyntax   = py.NewType("decimal.ConversionSyntax", invalidOperation)
	divisionUndefined  = py.NewType("decimal.DivisionUndefined", invalidOperation)
	divisionImpossible = py.NewType("decimal.DivisionImpossible", invalidOperation)
	divisionByZero     = py.NewType("decimal.DivisionByZero", decimalException).AlsoA(py.ZeroDivisionError)
	partsType          = py.NewRecordType("DecimalTuple", []string{"sign", "digits", "exponent"}, nil)
)

// Decimal is decimal.Decimal. N does not change once a script can see it.
type Decimal struct {
	py.Base
	N     apd.Decimal
	state *State
}

// Class returns decimal.Decimal.
func (*Decimal) Class() *py.Type { return decimalType }

// Truth reports whether d is not zero.
func (d *Decimal) Truth() py.Bool { return py.Bool(!d.N.IsZero()) }

func (d *Decimal) context() *context { return d.state.context() }

func (d *Decimal) copy() *Decimal {
	c := &Decimal{state: d.state}
	c.N.Set(&d.N)
	return c
}

// New returns unscaled divided by ten to the scale.
func (s *State) New(unscaled int64, scale int) *Decimal {
	d := &Decimal{state: s}
	d.N.SetFinite(unscaled, int32(-scale))
	return d
}

// Digits is the inverse of [State.New]. It reports false for a d that New cannot make.
func (d *Decimal) Digits() (unscaled int64, scale int, ok bool) {
	if unscaled = d.N.Coeff.Int64(); d.N.Negative {
		unscaled = -unscaled
	}
	return unscaled, int(-d.N.Exponent), d.N.Form == apd.Finite && d.N.Coeff.IsInt64() && d.N.Negative == (unscaled < 0)
}

// Parse is Decimal(text).
func (s *State) Parse(text string) *Decimal {
	d := &Decimal{state: s}
	text = py.NumberText(strings.ReplaceAll(text, "_", ""), "")
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	_, _, err := d.N.SetString(text)
	switch {
	case d.N.Form == apd.NaNSignaling && err == nil:
		panic(py.Unsupported("signalling NaN"))
	case max(d.N.Exponent, -d.N.Exponent) > maxExponent || err != nil && strings.Contains(err.Error(), "out of range"):
		panic(py.Unsupported("decimal exponents beyond %d", maxExponent))
	case err != nil || strings.LastIndexAny(mantissa, "+-") > 0:
		panic(signal(invalidOperation, conversionSyntax))
	}
	return d
}

// fromNumber converts an int or Decimal exactly, and a float too if asked; otherwise it gives nil.
func (s *State) fromNumber(v py.Value, floats bool) *Decimal {
	switch x := v.(type) {
	case *Decimal:
		return x
	case py.Int, py.Bool:
		return s.New(int64(py.AsIndex(v)), 0)
	case py.BigInt:
		return s.Parse(x.N.String())
	case py.Float:
		if !floats {
			return nil
		}
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			return s.Parse(py.Repr(x))
		}
		decimals := new(big.Rat).SetFloat64(float64(x)).Denom().BitLen() - 1
		return s.Parse(strconv.FormatFloat(float64(x), 'f', decimals, 64))
	}
	return nil
}

func construct(a py.Args) py.Value {
	state, v := StateOf(a.In), a.Or(0, py.Int(0))
	if text, ok := v.(py.Str); ok {
		return state.Parse(string(text))
	}
	if d := state.fromNumber(v, true); d != nil {
		return d
	}
	if _, ok := py.AsSequence(v); ok {
		panic(py.Unsupported("Decimal from a tuple"))
	}
	panic(py.TypeError.Errorf("conversion from %s to Decimal is not supported", py.TypeName(v)))
}

// Cmp orders d and another number, unless one is NaN.
func (d *Decimal) Cmp(other py.Value) (sign int, ok bool) {
	y := d.state.fromNumber(other, true)
	if y == nil || d.N.Form == apd.NaN || y.N.Form == apd.NaN {
		return 0, false
	}
	return d.N.Cmp(&y.N), true
}

// Operate is d op other, or other op d if reflected is set.
func (d *Decimal) Operate(op py.Op, other py.Value, reflected bool) py.Value {
	x, y := d, d.state.fromNumber(other, false)
	if y == nil || op > py.Pow {
		return nil
	}
	if reflected {
		x, y = y, x
	}
	return d.result(func(z *apd.Decimal) { d.context().binary(op, z, &x.N, &y.N) })
}

// Text is str(d).
func (d *Decimal) Text() string {
	if d.N.Form != apd.Finite {
		return d.N.String()
	}
	if d.N.Exponent > 0 || d.adjusted() < -6 {
		return d.N.Text('E')
	}
	return d.N.Text('f')
}

func (d *Decimal) adjusted() int { return int(d.N.Exponent) + int(d.N.NumDigits()) - 1 }

func (d *Decimal) format(text string) py.Value {
	spec, r, suffix := py.ParseSpec(text, d), d.copy(), ""
	r.N.Negative = false
	rounded := func(exponent int) {
		r.N.Negative = d.N.Negative
		rescale(&r.N, int32(exponent), d.context().rounding)
		r.N.Negative = false
	}
	switch {
	case strings.IndexByte("\x00eEfFgGn%", spec.Type) < 0 || strings.ContainsAny(text[min(1, len(text)):], "#_") || strings.HasPrefix(text, "#"):
		panic(py.ValueError.Errorf("invalid format string"))
	case d.N.Form != apd.Finite && spec.Type != '%', spec.Type == 0 && spec.Precision < 0:
		return py.Str(spec.Number(d.N.Negative, r.Text()))
	case spec.Type == '%':
		r.N.Exponent, suffix = r.N.Exponent+2, "%"
	case spec.Type|0x20 == 'e' && spec.Precision >= 0 && !d.N.IsZero():
		rounded(r.adjusted() - spec.Precision)
		roundTo(&r.N, spec.Precision+1, d.context().rounding)
		return py.Str(spec.Number(d.N.Negative, r.N.Text(spec.Type)))
	case spec.Type|0x20 != 'f':
		panic(py.Unsupported("the format %q for a Decimal", text))
	}
	if spec.Precision >= 0 {
		rounded(-spec.Precision)
	} else if r.N.Exponent > 0 {
		rounded(0)
	}
	return py.Str(spec.Number(d.N.Negative, r.N.Text('f')+suffix))
}

// Float is float(d).
func (d *Decimal) Float() float64 {
	f, _ := strconv.ParseFloat(d.N.String(), 64) // out of range is infinity, as in Python
	return f
}

func (d *Decimal) hash() py.Value {
	if d.N.Form != apd.Finite {
		return py.Int(py.Hash(py.Float(d.Float())))
	}
	modulus := big.NewInt(py.HashModulus)
	h := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d.N.Exponent)), modulus)
	h.Mul(h, d.unscaled(int(-d.N.Exponent), ""))
	return py.Int(py.Hash(py.FromBig(h)))
}

// operand converts the argument of a method.
func (d *Decimal) operand(v py.Value) *Decimal {
	y := d.state.fromNumber(v, false)
	if y == nil {
		panic(py.TypeError.Errorf("conversion from %s to Decimal is not supported", py.TypeName(v)))
	}
	return y
}

func (d *Decimal) rounding(v py.Value) apd.Rounder {
	if py.IsNone(v) {
		return d.context().rounding
	}
	return rounderOf(v)
}

func (d *Decimal) parts() py.Value {
	if d.N.Form != apd.Finite {
		panic(py.Unsupported("as_tuple of a NaN or infinity"))
	}
	var digits py.Tuple
	for _, digit := range d.N.Coeff.String() {
		digits = append(digits, py.Int(digit-'0'))
	}
	return &py.Record{Of: partsType, Items: py.Tuple{py.ToInt(py.Bool(d.N.Negative)), digits, py.Int(d.N.Exponent)}}
}

func divmod(x, y py.Value) py.Value {
	finite := func(v py.Value) bool {
		d, isDecimal := v.(*Decimal)
		return py.IsInt(v) || isDecimal && d.N.Form == apd.Finite
	}
	if finite(x) && finite(y) && bool(x.Truth()) && !bool(y.Truth()) {
		panic(invalidOperation.With(py.NewList([]py.Value{invalidOperation, divisionByZero}))) // the remainder's signal comes first
	}
	return py.Tuple{py.Binary(py.FloorDiv, x, y), py.Binary(py.Mod, x, y)}
}

func defineConversions(method func(string, func(*Decimal, py.Args) py.Value)) {
	method("__str__()", func(d *Decimal, _ py.Args) py.Value { return py.Str(d.Text()) })
	method("__repr__()", func(d *Decimal, _ py.Args) py.Value { return py.Str(fmt.Sprintf("Decimal('%s')", d.Text())) })
	method("__format__(spec)", func(d *Decimal, a py.Args) py.Value { return d.format(a.Str(0)) })
	method("__hash__()", func(d *Decimal, _ py.Args) py.Value { return d.hash() })
	method("__float__()", func(d *Decimal, _ py.Args) py.Value { return py.Float(d.Float()) })
	method("as_tuple()", func(d *Decimal, _ py.Args) py.Value { return d.parts() })
	method("adjusted()", func(d *Decimal, _ py.Args) py.Value { return py.Int(d.adjusted()) })
	for name, rounding := range map[string]apd.Rounder{"int": apd.RoundDown, "trunc": apd.RoundDown, "floor": apd.RoundFloor, "ceil": apd.RoundCeiling} {
		method("__"+name+"__()", func(d *Decimal, _ py.Args) py.Value { return d.toInt(rounding) })
	}
	method("__divmod__(other)", func(d *Decimal, a py.Args) py.Value { return divmod(d, a.V[0]) })
	method("__rdivmod__(other)", func(d *Decimal, a py.Args) py.Value { return divmod(a.V[0], d) })
	method("__round__(ndigits=)", func(d *Decimal, a py.Args) py.Value {
		if a.V[0] == nil {
			return d.toInt(apd.RoundHalfEven)
		}
		return d.quantize(int32(-min(max(a.Int(0), -math.MaxInt32), math.MaxInt32)), d.context().rounding)
	})
	method("quantize(exp, rounding=)", func(d *Decimal, a py.Args) py.Value {
		return d.quantize(d.operand(a.V[0]).N.Exponent, d.rounding(a.V[1]))
	})
	for _, name := range []string{"to_integral", "to_integral_value"} {
		method(name+"(rounding=)", func(d *Decimal, a py.Args) py.Value {
			r := d.copy()
			rescale(&r.N, max(d.N.Exponent, 0), d.rounding(a.V[0]))
			return r
		})
	}
	for name, test := range map[string]func(*apd.Decimal) bool{
		"is_zero": (*apd.Decimal).IsZero, "is_signed": func(n *apd.Decimal) bool { return n.Negative },
		"is_nan": func(n *apd.Decimal) bool { return n.Form == apd.NaN }, "is_finite": func(n *apd.Decimal) bool { return n.Form == apd.Finite },
		"is_infinite": func(n *apd.Decimal) bool { return n.Form == apd.Infinite },
	} {
		method(name+"()", func(d *Decimal, _ py.Args) py.Value { return py.Bool(test(&d.N)) })
	}
}

func defineFunctions(method func(string, func(*Decimal, py.Args) py.Value)) {
	signed := func(z, x *apd.Decimal, negative bool) { z.Set(x).Negative = negative && !x.IsZero() }
	for name, compute := range map[string]func(c *context, z, x *apd.Decimal){
		"__neg__": func(_ *context, z, x *apd.Decimal) { signed(z, x, !x.Negative) },
		"__pos__": func(_ *context, z, x *apd.Decimal) { signed(z, x, x.Negative) },
		"__abs__": func(_ *context, z, x *apd.Decimal) { signed(z, x, false) },
		"normalize": func(c *context, z, x *apd.Decimal) {
			if roundTo(z.Set(x), c.precision, c.rounding); x.Coeff.Sign() == 0 {
				z.Exponent = 0
			} else {
				trimZeros(z, math.MaxInt32)
			}
		},
		"sqrt": (*context).squareRoot,
		"ln": func(c *context, z, x *apd.Decimal) {
			c.approximate(z, func(wide *apd.Context) (apd.Condition, error) { return wide.Ln(z, x) })
		},
		"exp": func(c *context, z, x *apd.Decimal) {
			if z.SetInt64(1); !x.IsZero() {
				c.approximate(z, func(wide *apd.Context) (apd.Condition, error) { return wide.Exp(z, x) })
			}
		},
	} {
		method(name+"()", func(d *Decimal, _ py.Args) py.Value {
			if d.N.Form != apd.Finite && slices.Contains([]string{"sqrt", "ln", "exp"}, name) {
				panic(py.Unsupported("%s of a decimal NaN or infinity", name))
			}
			return d.result(func(z *apd.Decimal) { compute(d.context(), z, &d.N) })
		})
	}
	withSign := func(d *Decimal, negative bool) py.Value {
		r := d.copy()
		r.N.Negative = negative
		return r
	}
	method("copy_abs()", func(d *Decimal, _ py.Args) py.Value { return withSign(d, false) })
	method("copy_negate()", func(d *Decimal, _ py.Args) py.Value { return withSign(d, !d.N.Negative) })
	method("copy_sign(other)", func(d *Decimal, a py.Args) py.Value { return withSign(d, d.operand(a.V[0]).N.Negative) })
	method("scaleb(other)", func(d *Decimal, a py.Args) py.Value {
		return d.Operate(py.Mul, d.state.Parse("1e"+py.ToStr(d.operand(a.V[0]))), false)
	})
}

func init() {
	decimalType.Constructor("(value=)", construct)
	decimalType.Static("from_float(f)", construct)
	decimalType.Lacks = "as_integer_ratio canonical compare compare_signal compare_total compare_total_mag conjugate fma imag " +
		"is_canonical is_normal is_qnan is_snan is_subnormal log10 logb logical_and logical_invert logical_or logical_xor max max_mag " +
		"min min_mag next_minus next_plus next_toward number_class radix real remainder_near rotate same_quantum shift " +
		"to_eng_string to_integral_exact"
	method := py.Methods[*Decimal](decimalType)
	defineConversions(method)
	defineFunctions(method)
	// Cmp answers for every number but NaN, which equals nothing and cannot be ordered.
	method("__eq__(other)", func(*Decimal, py.Args) py.Value { return py.False })
	for order := py.Less; order <= py.GreaterEqual; order++ {
		method(order.Method()+"(other)", func(d *Decimal, a py.Args) py.Value {
			if d.state.fromNumber(a.V[0], true) != nil {
				panic(invalid())
			}
			return py.NotImplemented
		})
	}
}
