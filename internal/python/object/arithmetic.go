package object

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
)

// Op is a binary operator.
type Op int

// The binary operators.
const (
	Add Op = iota
	Sub
	Mul
	Div
	FloorDiv
	Mod
	Pow
	ShiftLeft
	ShiftRight
	And
	Or
	Xor
	MatMul
)

var (
	opSymbols = []string{"+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "|", "^", "@"}
	opMethods = func() (methods [MatMul + 1]struct{ plain, reflected, inPlace string }) {
		for op, name := range strings.Fields("add sub mul truediv floordiv mod pow lshift rshift and or xor matmul") {
			methods[op].plain, methods[op].reflected, methods[op].inPlace = "__"+name+"__", "__r"+name+"__", "__i"+name+"__"
		}
		return methods
	}()
)

// OpOf returns the operator with the given symbol.
func OpOf(symbol string) Op { return Op(slices.Index(opSymbols, symbol)) }

// Operand is a library value with operators, which spares it the cost of special methods.
type Operand interface {
	// Operate returns the value op other, or other op the value if reflected is set. It returns nil
	// if there is no such operation.
	Operate(op Op, other Value, reflected bool) Value
}

// Binary is a op b.
func Binary(op Op, a, b Value) Value {
	if x, ok := a.(Int); ok {
		if y, ok := b.(Int); ok {
			if result, ok := smallBinary(op, x, y); ok {
				return result
			}
		}
	}
	return general(op, a, b, "")
}

// InPlace is the value that "a op= b" assigns.
func (in *Interp) InPlace(op Op, a, b Value) Value {
	switch x := a.(type) {
	case Int:
		if y, ok := b.(Int); ok {
			return Binary(op, x, y)
		}
	case Str:
		if y, ok := b.(Str); ok && op == Add && len(x) >= longText {
			return in.growing.add(x, y)
		}
	case Float, Operand:
	default:
		if result := Special(a, opMethods[op].inPlace, b); implemented(result) {
			return result
		}
	}
	return general(op, a, b, "=")
}

func implemented(result Value) bool { return result != nil && result != NotImplemented }

func general(op Op, a, b Value, suffix string) Value {
	if result := numberBinary(op, a, b); result != nil {
		return result
	}
	if result := sequenceBinary(op, a, b); result != nil {
		return result
	}
	if x, ok := a.(Operand); ok {
		if result := x.Operate(op, b, false); result != nil {
			return result
		}
	}
	if y, ok := b.(Operand); ok {
		if result := y.Operate(op, a, true); result != nil {
			return result
		}
	}
	if result := Special(a, opMethods[op].plain, b); implemented(result) {
		return result
	}
	if result := Special(b, opMethods[op].reflected, a); implemented(result) {
		return result
	}
	panic(operandError(op, a, b, suffix))
}

func operandError(op Op, a, b Value, suffix string) error {
	isSequence := func(v Value) bool {
		return slices.Contains([]*Type{StrType, ListType, tupleType, bytesType}, TypeOf(v))
	}
	symbol := opSymbols[op] + suffix
	switch left := TypeOf(a); {
	case op == Add && left == bytesType:
		return TypeError.Errorf("can't concat %s to bytes", TypeName(b))
	case op == Add && isSequence(a):
		return TypeError.Errorf(`can only concatenate %s (not "%s") to %[1]s`, left.Name, TypeName(b))
	case op == Mul && isSequence(a):
		return TypeError.Errorf("can't multiply sequence by non-int of type '%s'", TypeName(b))
	case op == Mul && isSequence(b):
		return TypeError.Errorf("can't multiply sequence by non-int of type '%s'", TypeName(a))
	case symbol == "**":
		symbol = "** or pow()"
	}
	return TypeError.Errorf("unsupported operand type(s) for %s: '%s' and '%s'", symbol, TypeName(a), TypeName(b))
}

// smallBinary handles the cases in which neither the work nor the result needs a big integer.
func smallBinary(op Op, x, y Int) (Value, bool) {
	const exactInFloat = 1 << 53
	switch op {
	case Add:
		return x + y, (x+y > x) == (y > 0)
	case Sub:
		return x - y, (x-y < x) == (y > 0)
	case Mul:
		high, low := bits.Mul64(magnitude(x), magnitude(y))
		return x * y, high == 0 && low <= math.MaxInt64
	case Div:
		return Float(x) / Float(y), y != 0 && magnitude(x) <= exactInFloat && magnitude(y) <= exactInFloat
	case FloorDiv, Mod:
		if y == 0 || y == -1 {
			return nil, false
		}
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == Mod {
			return remainder, true
		}
		return quotient, true
	case And:
		return x & y, true
	case Or:
		return x | y, true
	case Xor:
		return x ^ y, true
	default:
		return nil, false
	}
}

func magnitude(x Int) uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

func numberBinary(op Op, a, b Value) Value {
	if IsInt(a) && IsInt(b) {
		result := bigBinary(op, AsBig(a), AsBig(b))
		if TypeOf(a) == boolType && TypeOf(b) == boolType && (op == And || op == Or || op == Xor) {
			return result.Truth()
		}
		return result
	}
	_, leftFloat := a.(Float)
	_, rightFloat := b.(Float)
	if leftFloat && (rightFloat || IsInt(b)) || rightFloat && IsInt(a) {
		return floatBinary(op, AsFloat(a), AsFloat(b))
	}
	return nil
}

func bigBinary(op Op, x, y *big.Int) Value {
	z := new(big.Int)
	switch op {
	case Add:
		z.Add(x, y)
	case Sub:
		z.Sub(x, y)
	case Mul:
		z.Mul(x, y)
	case Div, FloorDiv, Mod:
		return bigDivide(op, x, y)
	case Pow:
		if y.Sign() < 0 {
			return floatBinary(Pow, AsFloat(BigInt{N: x}), AsFloat(BigInt{N: y}))
		}
		checkBits(product(max(x.BitLen()-1, 0), AsIndex(FromBig(y))))
		z.Exp(x, y, nil)
	case ShiftLeft, ShiftRight:
		count := AsIndex(FromBig(y))
		if count < 0 {
			panic(ValueError.Errorf("negative shift count"))
		}
		if op == ShiftRight || x.Sign() == 0 {
			return FromBig(z.Rsh(x, uint(count)))
		}
		checkBits(count)
		z.Lsh(x, uint(count))
	case And:
		z.And(x, y)
	case Or:
		z.Or(x, y)
	case Xor:
		z.Xor(x, y)
	case MatMul:
		return nil
	}
	return FromBig(z)
}

func bigDivide(op Op, x, y *big.Int) Value {
	if y.Sign() == 0 {
		panic(ZeroDivisionError.With(map[Op]Str{
			Div: "division by zero", FloorDiv: "integer division or modulo by zero", Mod: "integer modulo by zero",
		}[op]))
	}
	if op == Div {
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if math.IsInf(f, 0) {
			panic(OverflowError.Errorf("integer division result too large for a float"))
		}
		return Float(f)
	}
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if remainder.Sign()*y.Sign() < 0 {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if op == Mod {
		return FromBig(remainder)
	}
	return FromBig(quotient)
}

func floatBinary(op Op, x, y float64) Value {
	if y == 0 && (op == Div || op == FloorDiv || op == Mod) {
		panic(ZeroDivisionError.With(map[Op]Str{
			Div: "float division by zero", FloorDiv: "float floor division by zero", Mod: "float modulo",
		}[op]))
	}
	switch op {
	case Add:
		return Float(x + y)
	case Sub:
		return Float(x - y)
	case Mul:
		return Float(x * y)
	case Div:
		return Float(x / y)
	case FloorDiv:
		quotient, _ := floatDivMod(x, y)
		return Float(quotient)
	case Mod:
		_, remainder := floatDivMod(x, y)
		return Float(remainder)
	case Pow:
		return Float(floatPower(x, y))
	default:
		return nil
	}
}

// product multiplies two sizes, giving the largest int on overflow.
func product(a, b int) int {
	if a != 0 && b > math.MaxInt/a {
		return math.MaxInt
	}
	return a * b
}

func sequenceBinary(op Op, a, b Value) Value {
	switch {
	case op == Add:
		return concatenate(a, b)
	case op == Mul && IsInt(b):
		return repeat(a, max(AsIndex(b), 0))
	case op == Mul && IsInt(a):
		return repeat(b, max(AsIndex(a), 0))
	case op == Or:
		return unite(a, b)
	case op == Mod:
		switch format := a.(type) {
		case Str:
			return percentFormat(string(format), b)
		case Bytes:
			panic(Unsupported("%% on bytes"))
		}
	}
	return nil
}

func concatenate(a, b Value) Value {
	switch x := a.(type) {
	case Str:
		if y, ok := b.(Str); ok {
			if len(y) == 0 {
				return a
			}
			CheckBytes(len(x) + len(y))
			joined, text := newStr(len(x) + len(y))
			copy(text[copy(text, x):], y)
			return joined
		}
	case Bytes:
		if y, ok := bytesLike(b); ok {
			CheckBytes(len(x) + len(y))
			return x + Bytes(y)
		}
	case *List:
		if y, ok := b.(*List); ok {
			CheckItems(len(x.Items) + len(y.Items))
			return NewList(slices.Concat(x.Items, y.Items))
		}
	case Tuple, *Record:
		left, _ := asTuple(a)
		if right, ok := asTuple(b); ok {
			CheckItems(len(left) + len(right))
			return slices.Concat(left, right)
		}
	}
	return nil
}

func repeatText(s string, count int) string {
	count = max(count, 0)
	CheckBytes(product(len(s), count))
	return strings.Repeat(s, count)
}

func repeat(v Value, count int) Value {
	switch x := v.(type) {
	case Str:
		return Str(repeatText(string(x), count))
	case Bytes:
		return Bytes(repeatText(string(x), count))
	case *List:
		CheckItems(product(len(x.Items), count))
		return NewList(slices.Repeat(x.Items, count))
	}
	if items, ok := asTuple(v); ok {
		CheckItems(product(len(items), count))
		return slices.Repeat(items, count)
	}
	return nil
}

// Negate is -v.
func Negate(v Value) Value {
	if f, ok := v.(Float); ok {
		return -f
	}
	if IsInt(v) {
		return Binary(Sub, Int(0), v)
	}
	return unarySpecial(v, "__neg__", "unary -")
}

// Positive is +v.
func Positive(v Value) Value {
	if _, ok := v.(Float); ok {
		return v
	}
	if IsInt(v) {
		return ToInt(v)
	}
	return unarySpecial(v, "__pos__", "unary +")
}

// Invert is ~v.
func Invert(v Value) Value {
	if IsInt(v) {
		return Binary(Sub, Int(-1), v)
	}
	return unarySpecial(v, "__invert__", "unary ~")
}

// Abs is abs(v).
func Abs(v Value) Value {
	switch f, isFloat := v.(Float); {
	case isFloat:
		return Float(math.Abs(float64(f)))
	case !IsInt(v):
		return unarySpecial(v, "__abs__", "abs()")
	case AsIndex(v) < 0:
		return Negate(v)
	}
	return ToInt(v)
}

func unarySpecial(v Value, method, operation string) Value {
	result := Special(v, method)
	if result == nil {
		panic(TypeError.Errorf("bad operand type for %s: '%s'", operation, TypeName(v)))
	}
	return result
}
