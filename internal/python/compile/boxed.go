package compile

import (
	"context"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/internal/python/stdlib/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// operation is a piece of the interpreter whose result depends on its arguments alone.
type operation func(in *py.Interp, args []py.Value) py.Value

func method(name string, keywords []string) operation {
	return func(in *py.Interp, args []py.Value) py.Value {
		return in.CallNamed(py.GetAttr(args[0], name), args[1:], keywords)
	}
}

func calling(fn py.Value, keywords []string) operation {
	return func(in *py.Interp, args []py.Value) py.Value { return in.CallNamed(fn, args, keywords) }
}

func identity(_ *py.Interp, args []py.Value) py.Value { return args[0] }

func allConstant(args []variant) bool {
	return !slices.ContainsFunc(args, func(x variant) bool { return !x.isConstant() })
}

// fold runs an operation on constants now.
func (c *compiler) fold(op operation, args ...variant) value {
	var objects []py.Value
	for _, x := range args {
		objects = append(objects, x.objectOf(c.in))
	}
	var result py.Value
	if c.in.Run(func() { result = op(c.in, objects) }) != nil {
		return c.giveUp(c.on)
	}
	return c.constant(result)
}

// boxed runs an operation for each row. It gives up on those for which that raises, or has a result of another kind.
func (c *compiler) boxed(result kind, op operation, args ...variant) value {
	if allConstant(args) {
		return c.fold(op, args...)
	}
	var nodes []*typed.Node
	for _, x := range args {
		if !x.boxable() {
			c.refuse("this use of a %s", x.kind)
		}
		if !x.isConstant() {
			nodes = append(nodes, x.node)
		}
	}
	t, ok := map[kind]schema.Type{kindStr: schema.VarChar, kindFloat: schema.Double, kindBool: schema.Bit}[result]
	if !ok {
		t = schema.BigInt
	}
	node := c.compute(typed.Apply(typed.Spec{
		Type:      schema.Field{Type: t},
		NewKernel: func() typed.Kernel { return newBoxer(op, args).kernel(result) },
	}, nodes...), nil)
	if result == kindBool {
		return c.boolean(c.where(node))
	}
	return c.of(result, node)
}

// boxer runs one operation on one worker. Its kernels are given the arguments that are not constant.
type boxer struct {
	in                 *py.Interp
	decimals           *decimal.State
	op                 operation
	args               []variant
	constants, objects []py.Value
}

func newBoxer(op operation, args []variant) *boxer {
	b := &boxer{in: py.NewInterp(context.Background()), op: op, args: args, objects: make([]py.Value, len(args))}
	b.decimals = decimal.StateOf(b.in)
	for _, x := range args {
		b.constants = append(b.constants, x.objectOf(b.in))
	}
	return b
}

// at returns the result for a row, or nil if there is none.
func (b *boxer) at(call *typed.Call, row int) (result py.Value) {
	next := 0
	for i, constant := range b.constants {
		if b.objects[i] = constant; constant == nil {
			b.objects[i] = b.args[i].box(b.decimals, call.Args[next], row)
			next++
		}
	}
	if b.in.Run(func() { result = b.op(b.in, b.objects) }) != nil {
		return nil
	}
	return result
}

func (b *boxer) appendText(out []byte, call *typed.Call, row int) []byte {
	s, ok := b.at(call, row).(py.Str)
	check(call, row, ok && len(out)+len(s) <= mostTextBytes)
	if call.Out.IsNull(row) {
		return out
	}
	return append(out, s...)
}

func (b *boxer) kernel(result kind) typed.Kernel {
	return func(call *typed.Call) {
		switch result {
		case kindStr:
			call.EachText(func(out []byte, row int) []byte { return b.appendText(out, call, row) })
		case kindBool:
			typed.Each(call, func(row int) bool {
				holds, ok := b.at(call, row).(py.Bool)
				check(call, row, ok)
				return bool(holds)
			})
		case kindFloat:
			typed.Each(call, func(row int) float64 {
				f, ok := b.at(call, row).(py.Float)
				check(call, row, ok && finite(float64(f)))
				return float64(f)
			})
		default:
			typed.Each(call, func(row int) int64 {
				f, n, ok := wholeOf(b.at(call, row))
				check(call, row, ok && f.kind == result)
				return n
			})
		}
	}
}

// check gives up on a row unless ok.
func check(call *typed.Call, row int, ok bool) {
	if !ok {
		call.Fail(row, errUnsure)
	}
}

// shortcut is boxed for an operation that makes a str of x alone, with a quick way for the usual values.
// That appends the result, or reports false.
func (c *compiler) shortcut(op operation, x variant, quick func(out []byte, column *batch.Column, row int) ([]byte, bool)) value {
	if x.isConstant() || !x.boxable() {
		return c.boxed(kindStr, op, x)
	}
	return c.of(kindStr, c.compute(typed.Apply(typed.Spec{Type: schema.Field{Type: schema.VarChar}, NewKernel: func() typed.Kernel {
		slow := newBoxer(op, []variant{x})
		return func(call *typed.Call) {
			call.EachText(func(out []byte, row int) []byte {
				if longer, ok := quick(out, call.Args[0], row); ok {
					return longer
				}
				return slow.appendText(out, call, row)
			})
		}
	}}, x.node), nil))
}
