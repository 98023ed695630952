package function

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

func rowFunctions() []Function {
	return []Function{
		{
			"gen_row_num()", "1, 2, 3 and so on, for the rows that reach this call.",
			"gen_row_num()", "1", bindGroups(numberInGroup),
		},
		{
			"gen_row_num_by_group(keys any...)", "Like `gen_row_num`, starting again whenever a key differs from the row before. It does not sort.",
			"gen_row_num_by_group('a', 1)", "1", bindGroups(numberInGroup),
		},
		{
			"is_group_changed(keys any...)", "1 for the first row and whenever a key differs from the row before, and else 0.",
			"is_group_changed('a')", "1", bindGroups(func(n int64) int64 { return int64(bit.Of(n == 1)) }),
		},
		{
			"previous_row_value(x any)", "What `x` was for the last row that reached this call, and NULL for the first.",
			"previous_row_value(5)", "NULL", bindPrevious,
		},
		{
			"gen_uuid()", "A random UUID (version 4), as 36 characters.", "length(gen_uuid())", "36",
			Of(typed.Spec{Type: textType, Safe: true, Effect: typed.Volatile, NewKernel: newUUIDs}),
		},
	}
}

func numberInGroup(n int64) int64 { return n }

// bindGroups binds a function of a row's number in its run of equal keys. NULL equals NULL here.
func bindGroups(result func(number int64) int64) Binder {
	return Of(typed.Spec{Type: bigIntType, SeesNulls: true, Safe: true, Effect: typed.Stateful, NewKernel: func() typed.Kernel {
		var last batch.Batch // the keys of the last row of the batch before
		var number int64
		return func(c *typed.Call) {
			typed.Each(c, func(row int) int64 {
				if row > 0 && !sameKeys(c.Args, row-1, c.Args, row) || row == 0 && number > 0 && !sameKeys(last.Columns, 0, c.Args, 0) {
					number = 0
				}
				number++
				return result(number)
			})
			last.Clear()
			last.AppendRange(&batch.Batch{Len: c.Len, Columns: c.Args}, c.Len-1, c.Len)
		}
	}})
}

func sameKeys(x []*batch.Column, xRow int, y []*batch.Column, yRow int) bool {
	for i := range x {
		null := x[i].IsNull(xRow)
		if null != y[i].IsNull(yRow) || !null && !bytes.Equal(operator.Key(x[i], xRow), operator.Key(y[i], yRow)) {
			return false
		}
	}
	return true
}

func bindPrevious(args []*typed.Node) (*typed.Node, error) {
	x := args[0]
	return typed.Apply(typed.Spec{Type: nullable(x.Type), Loose: x.Loose, SeesNulls: true, Safe: true, Effect: typed.Stateful, NewKernel: func() typed.Kernel {
		var last batch.Column
		last.Take(typed.Null(x.Type).Constant(), []int32{0})
		return func(c *typed.Call) {
			c.Out.Reset(last.Kind, 0)
			c.Out.AppendRange(&last, 0, 1)
			c.Out.AppendRange(c.Args[0], 0, c.Len-1)
			last.Reset(last.Kind, 0)
			last.AppendRange(c.Args[0], c.Len-1, c.Len)
		}
	}}, x), nil
}

func newUUIDs() typed.Kernel {
	const size = 16
	var random []byte
	return func(c *typed.Call) {
		random = slices.Grow(random[:0], size*c.Len)[:size*c.Len]
		rand.Read(random)
		c.EachText(func(out []byte, row int) []byte {
			id := random[size*row:][:size]
			id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
			for _, n := range [...]int{4, 2, 2, 2} {
				out, id = append(hex.AppendEncode(out, id[:n]), '-'), id[n:]
			}
			return hex.AppendEncode(out, id)
		})
	}
}
