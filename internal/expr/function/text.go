package function

import (
	"math"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

// longestMade is the most characters that padding makes, and bytes that repeating does.
const longestMade = 1 << 20

func textFunctions() []Function {
	padLeft := withDefaults(Of(typed.Spec{Type: textType, Kernel: pad(true)}), 2, " ")
	padRight := withDefaults(Of(typed.Spec{Type: textType, Kernel: pad(false)}), 2, " ")
	return []Function{
		{
			"length(s text)", "The number of characters, trailing blanks included.",
			"length('naïve')", "5", Of(typed.Spec{Type: integerType, Safe: true, NewKernel: newLength}),
		},
		{
			"substr(s text, start integer, [length integer])",
			"The part of `s` from `start`, which counts from the end if negative. NULL if `start` is past the end.",
			"substr('94025-3373', 7, 4)", "3373", withDefaults(infallible(nullableTextType, substr), 2, math.MaxInt32),
		},
		{"left(s text, n integer)", "The first `n` characters.", "left('Penstock', 3)", "Pen", infallible(textType, left)},
		{"right(s text, n integer)", "The last `n` characters.", "right('Penstock', 5)", "stock", infallible(textType, right)},
		{
			"concat(values any...)", "The values end to end, as `||` joins them.", "concat('A', NULL, 1)", "A1",
			func(args []*typed.Node) (*typed.Node, error) { return operator.Concat(args...) },
		},
		{
			"literal(s text)", "`s`, with no `[expr]` or `{expr}` read into it.", "literal('[a] {b}')", "[a] {b}",
			func(args []*typed.Node) (*typed.Node, error) { return args[0], nil },
		},
		{
			"lpad(s text, n integer, [pad text])",
			"`s` filled on the left to `n` characters with `pad`, or blanks. A longer `s` is cut on the right.",
			"lpad('42', 5, '0')", "00042", padLeft,
		},
		{"rpad(s text, n integer, [pad text])", "Like `lpad`, filling on the right.", "rpad('ab', 5, 'xy')", "abxyx", padRight},
		{"lpad_ext(s text, n integer, [pad text])", "The same as `lpad`.", "lpad_ext('7', 3, '0')", "007", padLeft},
		{"rpad_ext(s text, n integer, [pad text])", "The same as `rpad`.", "rpad_ext('7', 3, '0')", "700", padRight},
		{
			"repeat(s text, n integer)", "`s`, `n` times over.", "repeat('ab', 3)", "ababab",
			Of(typed.Spec{Type: textType, Kernel: repeat}),
		},
		{"reverse(s text)", "The characters from last to first.", "reverse('née')", "eén", rewriting(reverse)},
		{
			"ascii(s text)", "The code of the first character, -1 if it is not ASCII, and NULL for empty text.",
			"ascii('A')", "65", infallible(nullableIntegerType, firstCode),
		},
		{
			"chr(code integer)", "The character with a code from 0 to 255, and otherwise NULL.",
			"chr(65)", "A", infallible(nullableTextType, chr),
		},
	}
}

// rewriting binds a function that appends a new form of its one text argument.
func rewriting(appendValue func(out, s []byte) []byte) Binder {
	return infallible(textType, func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte { return appendValue(out, c.Text(0, row)) })
	})
}

func newLength() typed.Kernel {
	starts := ascii.SetOf(utf8.RuneStart)
	var marks ascii.Marks
	return func(c *typed.Call) {
		in, out := c.Args[0], batch.Values[int32](c.Out)
		marks.Find(&starts, in.Data)
		for row := range out {
			out[row] = int32(marks.Count(int(in.Offsets[row]), int(in.Offsets[row+1])))
		}
	}
}

func substr(c *typed.Call) {
	measure, starts, lengths := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 1), typed.Arg[int64](c, 2)
	c.EachText(func(out []byte, row int) []byte {
		s, skipped := c.Text(0, row), max(starts[row], 1)-1
		if starts[row] < 0 {
			skipped = measure.count(s) + starts[row]
		}
		if s = s[measure.size(s, skipped):]; len(s) == 0 && skipped > 0 {
			c.Out.SetNull(row)
		}
		return typed.Append(out, s[:measure.size(s, lengths[row])])
	})
}

func left(c *typed.Call) {
	measure, counts := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 1)
	c.EachText(func(out []byte, row int) []byte {
		s := c.Text(0, row)
		return typed.Append(out, s[:measure.size(s, counts[row])])
	})
}

func right(c *typed.Call) {
	measure, counts := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 1)
	c.EachText(func(out []byte, row int) []byte {
		s := c.Text(0, row)
		return typed.Append(out, s[measure.size(s, measure.count(s)-max(counts[row], 0)):])
	})
}

func pad(onLeft bool) typed.Kernel {
	return func(c *typed.Call) {
		measure := characters{ascii.Only(c.Args[0].Data) && ascii.Only(c.Args[2].Data)}
		widths := typed.Arg[int64](c, 1)
		c.EachText(func(out []byte, row int) []byte {
			s, width, filler := c.Text(0, row), max(widths[row], 0), c.Text(2, row)
			missing := width - measure.count(s)
			switch {
			case missing <= 0 || len(filler) == 0:
				return typed.Append(out, s[:measure.size(s, width)])
			case width > longestMade:
				c.Failf(row, "cannot pad to %d characters; the limit is %d", width, longestMade)
				return out
			case onLeft:
				return typed.Append(appendFiller(out, filler, missing, measure), s)
			}
			return appendFiller(typed.Append(out, s), filler, missing, measure)
		})
	}
}

func appendFiller(out, filler []byte, n int64, measure characters) []byte {
	if len(filler) == 1 {
		for range n {
			out = append(out, filler[0])
		}
		return out
	}
	for each := measure.count(filler); n >= each; n -= each {
		out = append(out, filler...)
	}
	return append(out, filler[:measure.size(filler, n)]...)
}

func repeat(c *typed.Call) {
	counts := typed.Arg[int64](c, 1)
	c.EachText(func(out []byte, row int) []byte {
		s := c.Text(0, row)
		if len(s) == 0 {
			return out
		}
		if counts[row] > int64(longestMade/len(s)) {
			c.Failf(row, "cannot repeat text %d times; the limit is %d bytes", counts[row], longestMade)
			return out
		}
		for range counts[row] {
			out = append(out, s...)
		}
		return out
	})
}

func reverse(out, s []byte) []byte {
	for len(s) > 0 {
		r, size := utf8.DecodeLastRune(s)
		out, s = utf8.AppendRune(out, r), s[:len(s)-size]
	}
	return out
}

func firstCode(c *typed.Call) {
	typed.Each(c, func(row int) int32 {
		switch s := c.Text(0, row); {
		case len(s) == 0:
			c.Out.SetNull(row)
		case s[0] < utf8.RuneSelf:
			return int32(s[0])
		}
		return -1
	})
}

func chr(c *typed.Call) {
	codes := typed.Arg[int64](c, 0)
	c.EachText(func(out []byte, row int) []byte {
		if uint64(codes[row]) > math.MaxUint8 {
			c.Out.SetNull(row)
			return out
		}
		return utf8.AppendRune(out, rune(codes[row]))
	})
}
