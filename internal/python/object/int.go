package object

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Int is an int that fits 64 bits.
type Int int64

func (i Int) String() string { return strconv.FormatInt(int64(i), 10) }

// Type is part of starlark.Value.
func (Int) Type() string { return "int" }

// Freeze is part of starlark.Value.
func (Int) Freeze() {}

// Truth reports whether i is not zero.
func (i Int) Truth() Bool { return i != 0 }

// Hash is part of starlark.Value.
func (Int) Hash() (uint32, error) { return 0, nil }

// BigInt is an int that does not fit 64 bits. N is never changed.
type BigInt struct {
	Base
	N *big.Int
}

const (
	maxIntBits   = 1 << 22
	maxIntDigits = 4300 // CPython's bound on conversion to and from decimal text
)

// FromBig returns n as an Int if it fits, else as a BigInt that takes it over.
func FromBig(n *big.Int) Value {
	if n.IsInt64() {
		return Int(n.Int64())
	}
	checkBits(n.BitLen())
	return BigInt{N: n}
}

func checkBits(bits int) {
	if bits > maxIntBits {
		panic(LimitReached("the script builds an integer of more than %d bits", maxIntBits))
	}
}

// AsBig returns the value of an int or bool, which the caller must not change, or else nil.
func AsBig(v Value) *big.Int {
	if b, ok := v.(BigInt); ok {
		return b.N
	}
	if i, ok := smallInt(v); ok {
		return big.NewInt(int64(i))
	}
	return nil
}

func smallInt(v Value) (Int, bool) {
	switch v := v.(type) {
	case Int:
		return v, true
	case Bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// IsInt reports whether v is an int or a bool.
func IsInt(v Value) bool {
	switch v.(type) {
	case Int, Bool, BigInt:
		return true
	}
	return false
}

// AsIndex returns v, which must be an int. One too large becomes the nearest that fits.
func AsIndex(v Value) int {
	if i, ok := smallInt(v); ok {
		return int(i)
	}
	if b, ok := v.(BigInt); ok {
		return b.N.Sign() * math.MaxInt
	}
	panic(TypeError.Errorf("'%s' object cannot be interpreted as an integer", TypeName(v)))
}

func bigText(n *big.Int) string {
	if n.BitLen() <= 4*maxIntDigits {
		if text := n.String(); len(strings.TrimPrefix(text, "-")) <= maxIntDigits {
			return text
		}
	}
	panic(tooManyDigits())
}

func tooManyDigits() *Exception {
	return ValueError.Errorf("Exceeds the limit (%d digits) for integer string conversion", maxIntDigits)
}

// FloatToInt is int(f).
func FloatToInt(f float64) Value {
	switch {
	case math.IsNaN(f):
		panic(ValueError.Errorf("cannot convert float NaN to integer"))
	case math.IsInf(f, 0):
		panic(OverflowError.Errorf("cannot convert float infinity to integer"))
	case math.Abs(f) < 1<<63:
		return Int(f)
	}
	n, _ := big.NewFloat(f).Int(nil)
	return FromBig(n)
}

// ToInt is int(v).
func ToInt(v Value) Value {
	switch x := v.(type) {
	case Int, BigInt:
		return v
	case Bool:
		return Int(AsIndex(v))
	case Float:
		return FloatToInt(float64(x))
	case Str, Bytes:
		return parseInt(v, 10)
	}
	if n := Special(v, "__int__"); n != nil {
		return n
	}
	panic(TypeError.Errorf("int() argument must be a string, a bytes-like object or a real number, not '%s'", TypeName(v)))
}

// NumberText prepares text for reading as a number: blanks trimmed, the digits of other scripts
// made ASCII, and underscores between digits removed. Misplaced underscores stay, to fail later.
func NumberText(s string, digits string) string {
	s = strings.TrimFunc(s, IsSpace)
	if !isASCII(s) {
		s = strings.Map(asciiDigit, s)
	}
	if !strings.Contains(s, "_") {
		return s
	}
	for i := range len(s) {
		if s[i] == '_' && (i == 0 || i == len(s)-1 || !strings.Contains(digits, s[i-1:i]) || !strings.Contains(digits, s[i+1:i+2])) {
			return "_"
		}
	}
	return strings.ReplaceAll(s, "_", "")
}

func asciiDigit(r rune) rune {
	if !unicode.IsDigit(r) {
		return r
	}
	zero := r // Unicode encodes each set of digits as a run from zero to nine
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

func numberSource(v Value) string {
	if b, ok := v.(Bytes); ok {
		return string(b)
	}
	return AsStr(v)
}

func parseInt(v Value, base int) Value {
	source := numberSource(v)
	if base == 10 {
		if n, err := strconv.ParseInt(source, 10, 64); err == nil {
			return Int(n)
		}
	}
	text, sign := NumberText(strings.ToLower(source), "0123456789abcdefghijklmnopqrstuvwxyz"), ""
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	radix := base
	for prefix, meant := range map[string]int{"0x": 16, "0o": 8, "0b": 2} {
		if rest, ok := strings.CutPrefix(text, prefix); ok && (radix == 0 || radix == meant) {
			text, radix = rest, meant
			break
		}
	}
	if radix == 0 && (!strings.HasPrefix(text, "0") || strings.Trim(text, "0") == "") {
		radix = 10
	}
	if len(text) > maxIntDigits && radix == 10 {
		panic(tooManyDigits())
	}
	if radix != 0 && !strings.ContainsAny(text, "+-_") {
		if n, ok := new(big.Int).SetString(sign+text, radix); ok {
			return FromBig(n)
		}
	}
	panic(ValueError.Errorf("invalid literal for int() with base %d: %s", base, Repr(v)))
}

// roundInt rounds to a negative number of decimals, half to even.
func roundInt(n *big.Int, decimals int) Value {
	if -decimals > n.BitLen() {
		return Int(0)
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-decimals)), nil)
	quotient, remainder := new(big.Int).DivMod(n, unit, new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(unit); half > 0 || half == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return FromBig(quotient.Mul(quotient, unit))
}

func inByteOrder(b []byte, order string) []byte {
	switch order {
	case "little":
		slices.Reverse(b)
	case "big":
	default:
		panic(ValueError.Errorf("byteorder must be either 'little' or 'big'"))
	}
	return b
}

func intToBytes(v Value, a Args) Value {
	n, size, signed := AsBig(v), a.IntOr(0, 1), a.Flag(2)
	CheckBytes(size)
	bits := n.BitLen()
	if n.Sign() < 0 {
		if !signed {
			panic(OverflowError.Errorf("can't convert negative int to unsigned"))
		}
		bits = new(big.Int).Not(n).BitLen()
		n = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	}
	if bits > 8*size || signed && bits == 8*size && bits > 0 {
		panic(OverflowError.Errorf("int too big to convert"))
	}
	return Bytes(inByteOrder(n.FillBytes(make([]byte, size)), a.StrOr(1, "big")))
}

func init() {
	IntType.Lacks = "as_integer_ratio bit_count conjugate denominator imag numerator real"
	IntType.Constructor("(x=, base=)", func(a Args) Value {
		if a.V[1] == nil {
			return ToInt(a.Or(0, Int(0)))
		}
		base := a.Int(1)
		if base != 0 && (base < 2 || base > 36) {
			panic(ValueError.Errorf("int() base must be >= 2 and <= 36, or 0"))
		}
		return parseInt(a.V[0], base)
	})
	boolType.Constructor("(x=)", func(a Args) Value { return Bool(a.Flag(0)) })
	method := Methods[Value](IntType)
	method("bit_length()", func(v Value, _ Args) Value { return Int(AsBig(v).BitLen()) })
	method("to_bytes(length=, byteorder=, *, signed=)", intToBytes)
	IntType.Static("from_bytes(bytes, byteorder=, *, signed=)", func(a Args) Value {
		b := inByteOrder([]byte(toBytes(a.V[0])), a.StrOr(1, "big"))
		n := new(big.Int).SetBytes(b)
		if a.Flag(2) && len(b) > 0 && b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		return FromBig(n)
	})
}
