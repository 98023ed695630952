package compile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// textTest returns the current rows for which a test of two texts holds.
func (c *compiler) textTest(test func(s, other []byte) bool, x, y *typed.Node) rowSet {
	return c.where(c.apply(schema.Bit, func(call *typed.Call) {
		out, x, y := batch.Values[bool](call.Out), call.Args[0], call.Args[1]
		for row := range out {
			out[row] = !call.Out.IsNull(row) && test(x.Bytes(row), y.Bytes(row))
		}
	}, x, y))
}

func notEmpty(call *typed.Call) {
	out, offsets := batch.Values[bool](call.Out), call.Args[0].Offsets
	for row := range out {
		out[row] = offsets[row] != offsets[row+1]
	}
}

// equalTexts counts trailing blanks, which the expression language does not.
func equalTexts(call *typed.Call) {
	out, x, y := batch.Values[bool](call.Out), call.Args[0], call.Args[1]
	for row := range out {
		out[row] = string(x.Bytes(row)) == string(y.Bytes(row))
	}
}

// scan returns the current rows that hold a match. It goes through a column's texts as one, which is
// quick when matches are few. next returns the place of the first in data, or -1.
func (c *compiler) scan(x *typed.Node, next func(data []byte) (at, size int)) rowSet {
	return c.where(c.apply(schema.Bit, func(call *typed.Call) {
		out, column := batch.Values[bool](call.Out), call.Args[0]
		clear(out)
		for row := 0; row < len(out); row++ {
			start := int(column.Offsets[row])
			at, size := next(column.Data[start:])
			if at < 0 {
				return
			}
			for int(column.Offsets[row+1]) <= start+at {
				row++
			}
			out[row] = start+at+size <= int(column.Offsets[row+1])
		}
	}, x))
}

// search returns the current rows for which part is in x.
func (c *compiler) search(x, part *typed.Node) rowSet {
	wanted := part.Constant()
	if wanted == nil || len(wanted.Data) == 0 {
		return c.textTest(bytes.Contains, x, part)
	}
	return c.scan(x, func(data []byte) (int, int) { return bytes.Index(data, wanted.Data), len(wanted.Data) })
}

// rowsWith returns the current rows in which x has a wanted character beyond ASCII.
func (c *compiler) rowsWith(x *typed.Node, wanted func(rune) bool) rowSet {
	const highBits = 0x8080808080808080
	return c.scan(x, func(data []byte) (at, size int) {
		for at < len(data) {
			switch {
			case at+8 <= len(data) && binary.LittleEndian.Uint64(data[at:])&highBits == 0:
				at += 8
			case data[at] < utf8.RuneSelf:
				at++
			default:
				r, size := utf8.DecodeRune(data[at:])
				if wanted(r) {
					return at, 1
				}
				at += size
			}
		}
		return -1, 0
	})
}
