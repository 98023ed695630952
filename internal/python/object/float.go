package object

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/python/precise"
)

// realNumber returns an int, bool or float as a float.
func realNumber(v Value) (float64, bool) {
	switch x := v.(type) {
	case Float:
		return float64(x), true
	case BigInt:
		f, _ := new(big.Float).SetInt(x.N).Float64()
		if math.IsInf(f, 0) {
			panic(OverflowError.Errorf("int too large to convert to float"))
		}
		return f, true
	}
	i, ok := smallInt(v)
	return float64(i), ok
}

// AsFloat returns v, which must be a number.
func AsFloat(v Value) float64 {
	if f, ok := realNumber(v); ok {
		return f
	}
	if f, ok := Special(v, "__float__").(Float); ok {
		return float64(f)
	}
	panic(TypeError.Errorf("must be real number, not %s", TypeName(v)))
}

func toFloat(v Value) Value {
	switch v.(type) {
	case Float:
		return v
	case Str, Bytes:
		text := NumberText(numberSource(v), "0123456789")
		if len(text) == 4 && strings.EqualFold(text[1:], "nan") && strings.ContainsAny(text[:1], "+-") {
			text = "nan"
		}
		f, err := strconv.ParseFloat(text, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) || strings.ContainsAny(text, "xX") {
			panic(ValueError.Errorf("could not convert string to float: %s", Repr(v)))
		}
		return Float(f)
	}
	if !IsInt(v) && TypeOf(v).Lookup("__float__") == nil {
		panic(TypeError.Errorf("float() argument must be a string or a real number, not '%s'", TypeName(v)))
	}
	return Float(AsFloat(v))
}

// AppendFloat appends repr(f).
func AppendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, "nan"...)
	case math.IsInf(f, 1):
		return append(b, "inf"...)
	case math.IsInf(f, -1):
		return append(b, "-inf"...)
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	}
	start := len(b)
	if b = strconv.AppendFloat(b, f, 'f', -1, 64); bytes.IndexByte(b[start:], '.') < 0 {
		b = append(b, ".0"...)
	}
	return b
}

// roundFloat rounds the exact value of f, half to even, as CPython does.
func roundFloat(f float64, decimals int) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) || decimals > 323 {
		return f
	}
	if decimals >= 0 {
		var digits [32]byte
		rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], f, 'f', decimals, 64)), 64)
		return rounded
	}
	// A digit for "and a bit" keeps a fraction from being taken for a tie.
	whole, fraction := math.Modf(math.Abs(f))
	n := new(big.Int).Mul(AsBig(FloatToInt(whole)), big.NewInt(10))
	if fraction != 0 {
		n.Add(n, big.NewInt(1))
	}
	return math.Copysign(AsFloat(Binary(FloorDiv, roundInt(n, decimals-1), Int(10))), f)
}

// floatDivMod is divmod for floats; y is not zero.
func floatDivMod(x, y float64) (quotient, remainder float64) {
	remainder = math.Mod(x, y)
	exact := (x - remainder) / y
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if (y < 0) != (remainder < 0) {
		remainder += y
		exact--
	}
	if exact == 0 {
		return math.Copysign(0, x/y), remainder
	}
	if quotient = math.Floor(exact); exact-quotient > 0.5 {
		quotient++
	}
	return quotient, remainder
}

func floatPower(x, y float64) float64 {
	finite := !math.IsInf(x, 0) && !math.IsInf(y, 0)
	switch {
	case x == 0 && y < 0 && finite:
		panic(ZeroDivisionError.Errorf("0.0 cannot be raised to a negative power"))
	case x < 0 && finite && y != math.Trunc(y) && !math.IsNaN(y):
		panic(Unsupported("complex numbers"))
	}
	result := precise.Pow(x, y)
	if finite && math.IsInf(result, 0) {
		panic(OverflowError.With(Int(34), Str("Numerical result out of range")))
	}
	return result
}

func init() {
	FloatType.Lacks = "as_integer_ratio conjugate fromhex hex imag real"
	FloatType.Constructor("(x=)", func(a Args) Value { return toFloat(a.Or(0, Float(0))) })
	Methods[Float](FloatType)("is_integer()", func(f Float, _ Args) Value {
		return Bool(float64(f) == math.Trunc(float64(f)) && !math.IsInf(float64(f), 0))
	})
}
