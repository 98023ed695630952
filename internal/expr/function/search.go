package function

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

func searchFunctions() []Function {
	return []Function{
		{
			"index(s text, find text, [start integer])",
			"The position of `find` in `s`, at or after `start`. NULL, not 0, if it is not there.",
			"index('banana', 'an', 3)", "4", withDefaults(infallible(nullableIntegerType, index), 2, 1),
		},
		{"contains(s text, find text)", "Whether `find` is in `s`.", "contains('banana', 'nan')", "1", bindTest(bytes.Contains)},
		{"starts_with(s text, find text)", "Whether `s` starts with `find`.", "starts_with('banana', 'ba')", "1", bindTest(bytes.HasPrefix)},
		{
			"ends_with(s text, find text)", "Whether `s` ends with `find`, with or without its trailing blanks.",
			"ends_with('banana ', 'na')", "1", bindTest(func(s, find []byte) bool {
				return bytes.HasSuffix(s, find) || bytes.HasSuffix(operator.TrimBlanks(s), find)
			}),
		},
		{
			"word(s text, n integer)",
			"The `n`th word between white space, counted from the end if negative. NULL if there is none.",
			"word('to be  or', 3)", "or", bindWord,
		},
		{
			"word_ext(s text, n integer, separators text)", "Like `word`, between any run of the `separators`.",
			"word_ext('www.cs.wisc.edu', -2, '.')", "wisc", bindWord,
		},
		{
			"split_part(s text, delimiter text, n integer)",
			"The `n`th field between delimiters, counted from the end if negative. Fields may be empty. NULL if there is none.",
			"split_part('a,,c', ',', 3)", "c", bindSplitPart,
		},
		{
			"replace_substr(s text, find text, replacement text)",
			"`s` with every `find` replaced. A NULL `find` changes nothing, and a NULL `replacement` deletes.",
			"replace_substr('a-b-c', '-', '+')", "a+b+c", bindReplace,
		},
		{
			"replace_substr_ext(s text, find text, replacement text, [first integer], [count integer])",
			"Like `replace_substr` for `count` occurrences from number `first` on. A `count` of 0 or NULL means all.",
			"replace_substr_ext('a-b-c-d', '-', '+', 2, 1)", "a-b+c-d", bindReplace,
		},
		{
			"translate(s text, from text, to text)",
			"`s` with each character of `from` changed to the one at its place in `to`, or deleted if there is none.",
			"translate('(555) 12', ' ()', '-')", "555-12", Of(typed.Spec{Type: textType, Safe: true, NewKernel: newTranslate}),
		},
	}
}

func bindTest(test func(s, find []byte) bool) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		return operator.Condition(func(c *typed.Call) {
			typed.Each(c, func(row int) bool { return test(c.Text(0, row), c.Text(1, row)) })
		}, true, args...), nil
	}
}

func index(c *typed.Call) {
	measure, starts := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 2)
	typed.Each(c, func(row int) int32 {
		s := c.Text(0, row)
		from := measure.size(s, max(starts[row], 1)-1)
		at := bytes.Index(s[from:], c.Text(1, row))
		if at < 0 || from == len(s) {
			c.Out.SetNull(row)
			return 0
		}
		return int32(measure.count(s[:from+at]) + 1)
	})
}

func bindSplitPart(args []*typed.Node) (*typed.Node, error) {
	delimiter := args[1].Constant()
	if delimiter == nil || len(delimiter.Data) != 1 {
		return infallible(nullableTextType, splitPart)(args)
	}
	set := ascii.SetOf(func(b byte) bool { return b == delimiter.Data[0] })
	return Of(typed.Spec{Type: nullableTextType, Safe: true, NewKernel: func() typed.Kernel {
		var delimiters ascii.Marks
		return func(c *typed.Call) {
			delimiters.Find(&set, c.Args[0].Data)
			splitPartAt(c, &delimiters)
		}
	}, NewSplitter: func() typed.Splitter {
		var delimiters ascii.Marks
		return func(texts, parts *batch.Column, ends []int) {
			delimiters.Find(&set, texts.Data)
			splitAt(&delimiters, true, texts, parts, ends)
		}
	}})(args)
}

// splitPartAt is splitPart for a delimiter of one byte, which is marked.
func splitPartAt(c *typed.Call, delimiters *ascii.Marks) {
	in, numbers := c.Args[0], typed.Arg[int64](c, 2)
	c.EachText(func(out []byte, row int) []byte {
		from, to, n := int(in.Offsets[row]), int(in.Offsets[row+1]), numbers[row]
		if n < 0 {
			n += int64(delimiters.Count(from, to)) + 2
		}
		for ; n > 1 && from <= to; n-- {
			from = delimiters.Next(from, to) + 1
		}
		if n <= 0 || from > to {
			c.Out.SetNull(row)
			return out
		}
		return typed.Append(out, in.Data[from:delimiters.Next(from, to)])
	})
}

func splitPart(c *typed.Call) {
	numbers := typed.Arg[int64](c, 2)
	c.EachText(func(out []byte, row int) []byte {
		s, delimiter, n := c.Text(0, row), c.Text(1, row), numbers[row]
		if len(delimiter) == 0 {
			delimiter = noText
		}
		if n < 0 {
			n += int64(bytes.Count(s, delimiter)) + 2
		}
		for more := true; more && n > 0; n-- {
			var field []byte
			if field, s, more = bytes.Cut(s, delimiter); n == 1 {
				return typed.Append(out, field)
			}
		}
		c.Out.SetNull(row)
		return out
	})
}

// noText is in no valid UTF-8.
var noText = []byte{0xff}

// mostGrowth is the most bytes that replacing adds to one value.
const mostGrowth = 16 << 20

var errGrowth = errors.New("replacing makes the text grow past the limit of 16 MiB")

func bindReplace(args []*typed.Node) (*typed.Node, error) {
	t := textType
	t.Nullable = args[0].Type.Nullable
	return withDefaults(Of(typed.Spec{Type: t, SeesNulls: true, Kernel: replace}), 3, 1, 0)(args)
}

func replace(c *typed.Call) {
	c.Out.CopyNulls(c.Args[0])
	firsts, counts := typed.Arg[int64](c, 3), typed.Arg[int64](c, 4)
	c.EachText(func(out []byte, row int) []byte {
		s, find, replacement := c.Text(0, row), c.TextOrEmpty(1, row), c.TextOrEmpty(2, row)
		first, count, most := firsts[row], counts[row], len(out)+len(s)+mostGrowth
		if c.Args[3].IsNull(row) {
			first = 1
		}
		if c.Args[4].IsNull(row) || count <= 0 {
			count = int64(len(s))
		}
		for n := int64(1); count > 0 && len(find) > 0; n++ {
			at := bytes.Index(s, find)
			if at < 0 {
				break
			}
			if n < first {
				out = typed.Append(out, s[:at+len(find)])
			} else {
				out, count = typed.Append(typed.Append(out, s[:at]), replacement), count-1
			}
			if s = s[at+len(find):]; len(out) > most {
				c.Fail(row, errGrowth)
				return out[:c.Out.Offsets[row]]
			}
		}
		return typed.Append(out, s)
	})
}

func newTranslate() typed.Kernel {
	var from characterSet
	return func(c *typed.Call) {
		c.EachText(func(out []byte, row int) []byte {
			from.use(c.Text(1, row))
			to := c.Text(2, row)
			for s := c.Text(0, row); ; {
				plain := from.span(s)
				if out, s = typed.Append(out, s[:plain]), s[plain:]; len(s) == 0 {
					return out
				}
				r, size := utf8.DecodeRune(s)
				at := runeIndex(from.members, r)
				out, s = typed.Append(out, to[sizeOfCharacters(to, at):sizeOfCharacters(to, at+1)]), s[size:]
			}
		})
	}
}
