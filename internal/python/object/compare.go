package object

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Order is an ordering comparison.
type Order int

// The ordering comparisons. Each is its neighbour's mirror image.
const (
	Less Order = iota
	Greater
	LessEqual
	GreaterEqual
)

var (
	orderSymbols = []string{"<", ">", "<=", ">="}
	orderMethods = []string{"__lt__", "__gt__", "__le__", "__ge__"}
)

// OrderOf returns the comparison with the given symbol.
func OrderOf(symbol string) Order { return Order(slices.Index(orderSymbols, symbol)) }

// Method returns the name of the comparison's special method.
func (o Order) Method() string { return orderMethods[o] }

// Holds reports whether the comparison is true of operands whose difference has the given sign.
func (o Order) Holds(sign int) bool {
	if o == Greater || o == GreaterEqual {
		sign = -sign
	}
	return sign < 0 || sign == 0 && o >= LessEqual
}

// Ordered is a library value with a total order, which spares it five special methods and their cost.
type Ordered interface {
	// Cmp returns the sign of the difference from other, and whether the two can be compared.
	Cmp(other Value) (sign int, ok bool)
}

// unordered is the sign of a comparison with NaN.
const unordered = 2

// compareScalars compares numbers, text and Ordered values.
func compareScalars(a, b Value) (sign int, ok bool) {
	switch x := a.(type) {
	case Str:
		y, ok := b.(Str)
		return strings.Compare(string(x), string(y)), ok
	case Int:
		if y, ok := b.(Int); ok {
			return cmp.Compare(x, y), true
		}
	case Bytes, *byteArray:
		left, _ := bytesLike(a)
		right, ok := bytesLike(b)
		return strings.Compare(left, right), ok
	case Ordered:
		return x.Cmp(b)
	}
	if isReal(a) && isReal(b) {
		return compareReals(a, b), true
	}
	if y, isOrdered := b.(Ordered); isOrdered {
		sign, ok = y.Cmp(a)
	}
	return -sign, ok
}

func isReal(v Value) bool {
	_, isFloat := v.(Float)
	return isFloat || IsInt(v)
}

// compareReals is exact, also for ints that no float can hold.
func compareReals(a, b Value) int {
	exact := func(v Value) (float64, bool) {
		if f, ok := v.(Float); ok {
			return float64(f), true
		}
		i, ok := smallInt(v)
		return float64(i), ok && magnitude(i) <= 1<<53
	}
	x, xExact := exact(a)
	y, yExact := exact(b)
	if math.IsNaN(x) || math.IsNaN(y) {
		return unordered
	}
	if xExact && yExact {
		return cmp.Compare(x, y)
	}
	wide := func(v Value, f float64) *big.Float {
		if n := AsBig(v); n != nil {
			return new(big.Float).SetInt(n)
		}
		return big.NewFloat(f)
	}
	return wide(a, x).Cmp(wide(b, y))
}

// Equal is a == b.
func Equal(a, b Value) bool {
	if x, ok := a.(Str); ok {
		if y, ok := b.(Str); ok {
			return x == y
		}
	}
	return equal(a, b, 0)
}

// NotEqual is a != b.
func NotEqual(a, b Value) bool {
	if _, custom := a.(*Instance); custom {
		if result := Special(a, "__ne__", b); implemented(result) {
			return bool(result.Truth())
		}
	}
	return !Equal(a, b)
}

// Same is how containers compare their items.
func Same(a, b Value) bool { return same(a, b, 0) }

func same(a, b Value, depth int) bool { return Is(a, b) || equal(a, b, depth) }

func deeper(depth int) int {
	if depth >= maxDepth {
		panic(RecursionError.Errorf("maximum recursion depth exceeded in comparison"))
	}
	return depth + 1
}

// sameKindItems returns the items of two lists or of two tuples.
func sameKindItems(a, b Value) (x, y []Value, ok bool) {
	if left, ok := a.(*List); ok {
		if right, ok := b.(*List); ok {
			return left.Items, right.Items, true
		}
	}
	if x, ok = asTuple(a); ok {
		y, ok = asTuple(b)
	}
	return x, y, ok
}

func equal(a, b Value, depth int) bool {
	if sign, ok := compareScalars(a, b); ok {
		return sign == 0
	}
	if x, y, ok := sameKindItems(a, b); ok {
		return slices.EqualFunc(x, y, func(x, y Value) bool { return same(x, y, deeper(depth)) })
	}
	for _, pair := range [][2]Value{{a, b}, {b, a}} {
		if _, isObject := pair[0].(Object); isObject {
			if result := Special(pair[0], "__eq__", pair[1]); implemented(result) {
				return bool(result.Truth())
			}
		}
	}
	if x, ok := a.(*Dict); ok {
		y, ok := b.(*Dict)
		return ok && x.equal(y, deeper(depth))
	}
	return Is(a, b)
}

// Compare is a < b and its kin.
func Compare(o Order, a, b Value) bool { return compare(o, a, b, 0) }

func compare(o Order, a, b Value, depth int) bool {
	if sign, ok := compareScalars(a, b); ok {
		return sign != unordered && o.Holds(sign)
	}
	if x, y, ok := sameKindItems(a, b); ok {
		for i := range min(len(x), len(y)) {
			if !same(x[i], y[i], deeper(depth)) {
				return compare(o, x[i], y[i], deeper(depth))
			}
		}
		return o.Holds(cmp.Compare(len(x), len(y)))
	}
	if result := Special(a, o.Method(), b); implemented(result) {
		return bool(result.Truth())
	}
	if result := Special(b, (o ^ 1).Method(), a); implemented(result) {
		return bool(result.Truth())
	}
	panic(TypeError.Errorf("'%s' not supported between instances of '%s' and '%s'", orderSymbols[o], TypeName(a), TypeName(b)))
}

// HashModulus is the prime modulo which numbers are hashed, so that equal numbers of different types agree.
const HashModulus = 1<<61 - 1

// Hash is hash(v). For numbers and tuples of them it is CPython's, on which the order of a set depends.
func Hash(v Value) int64 {
	switch x := v.(type) {
	case Str:
		return int64(xxh3.HashString(string(x)))
	case Bytes:
		return int64(xxh3.HashString(string(x)))
	case Int, Bool:
		return validHash(int64(AsIndex(v)) % HashModulus)
	case BigInt:
		return validHash(new(big.Int).Rem(x.N, big.NewInt(HashModulus)).Int64())
	case Float:
		return hashFloat(float64(x))
	case Tuple:
		return hashTuple(x)
	case *Record:
		return hashTuple(x.Items)
	}
	switch t := TypeOf(v); t.Lookup("__hash__") {
	case None:
		panic(TypeError.Errorf("unhashable type: '%s'", TypeName(v)))
	case nil:
		if t == NoneType {
			return 0xfca86420
		}
		return int64(address(v) >> 4)
	}
	return int64(AsIndex(Special(v, "__hash__")))
}

func validHash(h int64) int64 {
	if h == -1 {
		return -2
	}
	return h
}

func hashFloat(f float64) int64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return int64(math.Copysign(314159, f))
	}
	fraction, exponent := math.Frexp(math.Abs(f))
	mantissa, shift := uint64(fraction*(1<<53)), uint(((exponent-53)%61+61)%61)
	h := int64(mantissa<<shift&HashModulus | mantissa>>(61-shift))
	if f < 0 {
		h = -h
	}
	return validHash(h)
}

func hashTuple(items Tuple) int64 {
	const prime1, prime2, prime5 = 11400714785074694791, 14029467366897019727, 2870177450012600261
	var h uint64 = prime5
	for _, item := range items {
		h += uint64(Hash(item)) * prime2
		h = (h<<31 | h>>33) * prime1
	}
	return int64(h + (uint64(len(items)) ^ (prime5 ^ 3527539)))
}
