package operator

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// relation is the set of orders in which a comparison holds.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
)

var relations = map[string]relation{
	"=": equal, "<>": less | greater, "<": less, "<=": less | equal, ">": greater, ">=": greater | equal,
}

// holds takes an order of -1, 0 or 1.
func (r relation) holds(order int) bool { return r>>uint(order+1)&1 != 0 }

// Compare returns x op y for one of = <> < <= > >=. It is false if either is NULL.
func Compare(op string, x, y *typed.Node) (*typed.Node, error) {
	args, err := Comparable(x, y)
	if err != nil {
		return nil, err
	}
	r := relations[op]
	if value := args[1].Constant(); value != nil && isText(args[1]) && (op == "=" || op == "<>") {
		return Condition(equalsText(string(TrimBlanks(value.Bytes(0))), op == "="), true, args...), nil
	}
	return Condition(comparer(args[0].Kind(), r), true, args...), nil
}

// Condition returns the node of a kernel that tests its arguments. It is false
// where one of them is NULL.
func Condition(test typed.Kernel, safe bool, args ...*typed.Node) *typed.Node {
	return typed.Apply(conditionSpec(func() typed.Kernel { return test }, safe), args...)
}

func conditionSpec(newTest func() typed.Kernel, safe bool) typed.Spec {
	return typed.Spec{Type: Type(schema.Bit), SeesNulls: true, Safe: safe, NewKernel: func() typed.Kernel {
		test := newTest()
		return func(c *typed.Call) {
			for _, arg := range c.Args {
				c.Out.AddNulls(arg)
			}
			test(c)
			fillNulls(c.Out.Data, c.Out, 0)
			c.Out.Valid = c.Out.Valid[:0]
		}
	}}
}

// fillNulls sets the entries of the rows that are NULL in a column.
func fillNulls(out []byte, c *batch.Column, value byte) {
	for i, valid := range c.Valid {
		for nulls := ^valid; nulls != 0; nulls &= nulls - 1 {
			if row := 8*i + bits.TrailingZeros8(nulls); row < len(out) {
				out[row] = value
			}
		}
	}
}

func comparer(kind schema.Kind, r relation) typed.Kernel {
	switch kind {
	case schema.KindInt8:
		return compareOrdered[int8](r)
	case schema.KindInt16:
		return compareOrdered[int16](r)
	case schema.KindInt32, schema.KindDate:
		return compareOrdered[int32](r)
	case schema.KindInt64, schema.KindTime, schema.KindTimestamp:
		return compareOrdered[int64](r)
	case schema.KindBool, schema.KindUint8:
		return compareOrdered[uint8](r)
	case schema.KindUint16:
		return compareOrdered[uint16](r)
	case schema.KindUint32:
		return compareOrdered[uint32](r)
	case schema.KindUint64:
		return compareOrdered[uint64](r)
	case schema.KindFloat32:
		return compareOrdered[float32](r)
	case schema.KindFloat64:
		return compareOrdered[float64](r)
	case schema.KindDecimal128:
		return compareDecimals(r)
	case schema.KindDecimal256:
		return compareWideDecimals(r)
	}
	return func(c *typed.Call) {
		out := batch.Values[bool](c.Out)
		for row := range out {
			x, y := c.Text(0, row), c.Text(1, row)
			if kind == schema.KindText {
				x, y = TrimBlanks(x), TrimBlanks(y)
			}
			out[row] = r.holds(bytes.Compare(x, y))
		}
	}
}

func compareOrdered[T interface {
	batch.Fixed
	cmp.Ordered
}](r relation) typed.Kernel {
	return func(c *typed.Call) {
		out := batch.Values[bool](c.Out)
		x, y := typed.Arg[T](c, 0)[:len(out)], typed.Arg[T](c, 1)[:len(out)]
		if r&(less|greater) == greater {
			x, y = y, x
		}
		switch r {
		case equal, less | greater:
			wanted := r == equal
			for row := range out {
				out[row] = (x[row] == y[row]) == wanted
			}
		case less, greater:
			for row := range out {
				out[row] = x[row] < y[row]
			}
		default:
			for row := range out {
				out[row] = x[row] <= y[row]
			}
		}
	}
}

func compareDecimals(r relation) typed.Kernel {
	return func(c *typed.Call) {
		out := batch.Values[bool](c.Out)
		x, y := typed.Arg[batch.Int128](c, 0)[:len(out)], typed.Arg[batch.Int128](c, 1)[:len(out)]
		for row := range out {
			// With the sign bits flipped, the borrow of an unsigned subtraction gives the order.
			lo, borrow := bits.Sub64(x[row].Lo, y[row].Lo, 0)
			hi, below := bits.Sub64(uint64(x[row].Hi)^1<<63, uint64(y[row].Hi)^1<<63, borrow)
			out[row] = r.holds(int(min(lo|hi, 1) - 2*below))
		}
	}
}

func compareWideDecimals(r relation) typed.Kernel {
	return func(c *typed.Call) {
		out, x, y := batch.Values[bool](c.Out), typed.Arg[batch.Int256](c, 0), typed.Arg[batch.Int256](c, 1)
		for row := range out {
			out[row] = r.holds(decimal.Compare256(x[row], y[row]))
		}
	}
}

// TrimBlanks returns text without the trailing blanks that comparisons ignore.
func TrimBlanks(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// equalsText compares a value's first bytes as two words, so that it rarely takes a branch that depends on the data.
func equalsText(constant string, wanted bool) typed.Kernel {
	const headSize = 16
	var padded, masked [headSize]byte
	for i := range copy(padded[:], constant) {
		masked[i] = 0xff
	}
	low, high := binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	lowMask, highMask := binary.LittleEndian.Uint64(masked[:]), binary.LittleEndian.Uint64(masked[8:])
	// The head settles a value of up to this length, so the usual match costs no branch.
	settled := len(constant)
	if settled > headSize {
		settled = -1
	}
	return func(c *typed.Call) {
		out, data, offsets := batch.Values[bool](c.Out), c.Args[0].Data, c.Args[0].Offsets
		for row := range out {
			from, to := int(offsets[row]), int(offsets[row+1])
			if from+headSize <= len(data) {
				head := (*[headSize]byte)(data[from:])
				differs := (binary.LittleEndian.Uint64(head[:])&lowMask ^ low) | (binary.LittleEndian.Uint64(head[8:])&highMask ^ high)
				if isShort := uint64(to-from-settled-1) >> 63; differs|isShort != 0 {
					out[row] = (differs|uint64(to-from^settled) == 0) == wanted
					continue
				}
			}
			out[row] = (string(TrimBlanks(data[from:to])) == constant) == wanted
		}
	}
}

// Key returns bytes that are equal just when two values of one type compare equal.
func Key(c *batch.Column, row int) []byte {
	switch width := c.Kind.Width(); {
	case c.Kind == schema.KindText:
		return TrimBlanks(c.Bytes(row))
	case width == 0:
		return c.Bytes(row)
	case c.Kind == schema.KindFloat32 && batch.Values[float32](c)[row] == 0,
		c.Kind == schema.KindFloat64 && batch.Values[float64](c)[row] == 0:
		return nil // zero has two signs
	default:
		return c.Data[row*width:][:width]
	}
}

// In returns x IN (list), or NOT IN. Both are false if x is NULL, and a NULL in the list equals nothing.
func In(x *typed.Node, list []*typed.Node, not bool) (*typed.Node, error) {
	args, err := Comparable(append([]*typed.Node{x}, list...)...)
	if err != nil {
		return nil, err
	}
	const mostCompared = 6 // past this a hash table is faster
	constants := map[string]bool{}
	x, found := typed.Column(&args[0].Type, 0), Bool(false)
	operands := slices.Clip(args[:1])
	for _, n := range args[1:] {
		switch value := n.Constant(); {
		case value == nil:
			n, operands = typed.Column(&n.Type, len(operands)), append(operands, n)
		case value.IsNull(0):
			continue
		case len(list) > mostCompared:
			constants[string(Key(value, 0))] = true
			continue
		}
		equals, err := Compare("=", x, n)
		if err != nil {
			return nil, err
		}
		found = typed.Or(found, equals)
	}
	if len(constants) > 0 {
		found = typed.Or(found, Condition(func(c *typed.Call) {
			typed.Each(c, func(row int) bool { return constants[string(Key(c.Args[0], row))] })
		}, true, x))
	}
	if not {
		if found, err = Not(typed.Or(found, IsNull(x, false))); err != nil {
			return nil, err
		}
	}
	return typed.Apply(typed.Spec{Type: Type(schema.Bit), SeesNulls: true, Safe: true, NewKernel: typed.KernelOf(found)}, operands...), nil
}

// Between returns x BETWEEN low AND high, or NOT BETWEEN. It evaluates x once.
func Between(x, low, high *typed.Node, not bool) (*typed.Node, error) {
	args, err := Comparable(x, low, high)
	if err != nil {
		return nil, err
	}
	atMost := comparer(args[0].Kind(), less|equal)
	return typed.Apply(conditionSpec(func() typed.Kernel {
		var aboveLow []bool
		var pair [2]*batch.Column
		return func(c *typed.Call) {
			args, out := c.Args, batch.Values[bool](c.Out)
			pair[0], pair[1], c.Args = args[1], args[0], pair[:]
			atMost(c)
			aboveLow = append(aboveLow[:0], out...)
			pair[0], pair[1] = args[0], args[2]
			atMost(c)
			for row := range out {
				out[row] = (out[row] && aboveLow[row]) != not
			}
		}
	}, true), args...), nil
}
