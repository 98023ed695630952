package operator

import (
	"errors"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// errDivisionByZero is why a row with a zero divisor fails.
var errDivisionByZero = errors.New("division by zero")

// Arithmetic returns x op y for one of + - * / %.
//
// Integers compute as BIGINT, but for their quotient, which is a decimal.
// Decimals compute exactly in as many digits as the result can need. A float
// makes the result a DOUBLE.
func Arithmetic(op string, x, y *typed.Node) (*typed.Node, error) {
	if (op == "+" || op == "-") && isText(x) && x.Constant() != nil && !readsAsNumber(x) {
		if moment, err := ToMoment(x); err == nil {
			x = moment
		}
	}
	if x.Kind().IsTemporal() || y.Kind().IsTemporal() {
		return momentArithmetic(op, x, y)
	}
	args := []*typed.Node{x, y}
	if x.Kind().IsFloat() || y.Kind().IsFloat() {
		args, err := all(args, ToDouble)
		if err != nil {
			return nil, err
		}
		return typed.Apply(typed.Spec{Type: Type(schema.Double), Kernel: floatKernel(op)}, args...), nil
	}
	args, err := all(args, ToNumber)
	if err != nil {
		return nil, err
	}
	x, y = args[0], args[1]
	if op == "/" || !isBigInt(x.Kind()) || !isBigInt(y.Kind()) {
		return decimalArithmetic(op, x, y)
	}
	safe := op != "%" && signedWidth(x.Kind()) <= 4 && signedWidth(y.Kind()) <= 4
	if args, err = allTo(args, Type(schema.BigInt)); err != nil {
		return nil, err
	}
	spec := typed.Spec{Type: Type(schema.BigInt), Safe: safe, Kernel: integerKernel(op)}
	if step, ok := ConstantInt(args[1]); ok && (op == "+" || op == "-") && -smallInteger < step && step < smallInteger {
		spec.Kernel, args = stepKernel(op, step), args[:1]
	}
	return typed.Apply(spec, args...), nil
}

// Negate returns -x.
func Negate(x *typed.Node) (*typed.Node, error) {
	x, err := ToNumber(x)
	if err != nil {
		return nil, err
	}
	if value, ok := ConstantInt(x); ok && value != math.MinInt64 {
		return Int(-value), nil
	}
	spec := typed.Spec{Type: x.Type, Loose: x.Loose, Safe: true}
	switch x.Kind() {
	case schema.KindFloat32:
		spec.Kernel = typed.Map(func(v float32) float32 { return 0 - v })
	case schema.KindFloat64:
		spec.Kernel = typed.Map(func(v float64) float64 { return 0 - v })
	case schema.KindDecimal128:
		spec.Kernel = typed.Map(decimal.Neg)
	case schema.KindDecimal256:
		spec.Kernel = typed.Map(decimal.Neg256)
	default:
		return Arithmetic("-", Int(0), x)
	}
	return typed.Apply(spec, x), nil
}

func operands[T batch.Fixed](c *typed.Call) (out, x, y []T) {
	out = batch.Values[T](c.Out)
	return out, typed.Arg[T](c, 0)[:len(out)], typed.Arg[T](c, 1)[:len(out)]
}

func integerKernel(op string) typed.Kernel {
	return func(c *typed.Call) {
		out, x, y := operands[int64](c)
		overflow := func(row int) { failOverflow(c, row, x[row], op, y[row]) }
		switch op {
		case "+":
			for row := range out {
				if out[row] = x[row] + y[row]; (x[row]^out[row])&(y[row]^out[row]) < 0 {
					overflow(row)
				}
			}
		case "-":
			for row := range out {
				if out[row] = x[row] - y[row]; (x[row]^y[row])&(x[row]^out[row]) < 0 {
					overflow(row)
				}
			}
		case "*":
			for row := range out {
				var fits bool
				if out[row], fits = decimal.Int64(decimal.MulInt64(x[row], y[row])); !fits {
					overflow(row)
				}
			}
		default:
			for row := range out {
				if y[row] == 0 {
					c.Fail(row, errDivisionByZero)
				} else {
					out[row] = x[row] % y[row]
				}
			}
		}
	}
}

func failOverflow(c *typed.Call, row int, x int64, op string, y int64) {
	c.Failf(row, "overflow: %d %s %d does not fit BIGINT", x, op, y)
}

// No sum or difference of integers below smallInteger overflows.
const smallInteger = 1 << 62

// stepKernel adds or subtracts a small constant. It looks for overflow only if a result is negative or large.
func stepKernel(op string, step int64) typed.Kernel {
	added := step
	if op == "-" {
		added = -step
	}
	return func(c *typed.Call) {
		out, x := batch.Values[int64](c.Out), typed.Arg[int64](c, 0)
		if uint64(addToEach(out, x, added)) < smallInteger {
			return
		}
		for row, sum := range out {
			if (x[row]^sum)&(added^sum) < 0 {
				failOverflow(c, row, x[row], op, step)
			}
		}
	}
}

// addToEach returns the OR of the sums.
func addToEach(out, x []int64, added int64) int64 {
	done, seen := addToBlocks(out, x, added)
	for i, value := range x[done:] {
		out[done+i] = value + added
		seen |= value + added
	}
	return seen
}

func isFinite(v float64) bool { return v-v == 0 }

func floatKernel(op string) typed.Kernel {
	return func(c *typed.Call) {
		out, x, y := operands[float64](c)
		switch op {
		case "+":
			for row := range out {
				out[row] = x[row] + y[row]
			}
		case "-":
			for row := range out {
				out[row] = x[row] - y[row]
			}
		case "*":
			for row := range out {
				out[row] = x[row] * y[row]
			}
		case "/":
			for row := range out {
				out[row] = x[row] / y[row]
			}
		default:
			for row := range out {
				out[row] = math.Mod(x[row], y[row])
			}
		}
		for row, result := range out {
			switch {
			case isFinite(result):
			case y[row] == 0 && (op == "/" || op == "%"):
				c.Fail(row, errDivisionByZero)
			case isFinite(x[row]) && isFinite(y[row]):
				c.Failf(row, "overflow: %g %s %g does not fit DOUBLE", x[row], op, y[row])
			}
		}
	}
}
