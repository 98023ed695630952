package function

import (
	"bytes"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// dataStageFunctions are those that imported jobs need to keep their meaning.
func dataStageFunctions() []Function {
	return []Function{
		{
			"squeeze(s text, [set text])",
			"`s` without the characters of `set`, or blanks and tabs, at its ends, and with each inner run of them cut to its first.",
			"squeeze('  a   b ')", "a b", withDefaults(infallible(textType, squeeze), 1, " \t"),
		},
		{
			"concat_strict(values text...)", "The values joined, or NULL if any is.",
			"concat_strict('a', NULL)", "NULL", infallible(textType, concatStrict),
		},
		{
			"mid(s text, start integer, length integer)", "Like `substr`, but empty past the end, and a `start` below 1 is 1.",
			"mid('abc', 2, 5)", "bc", infallible(textType, mid),
		},
		{
			"field(s text, delimiter text, n integer, [count integer])",
			"`count` fields of `s` from the `n`th on, between the first character of `delimiter`. Empty if there is none.",
			"field('a,b,c,d', ',', 2, 2)", "b,c", withDefaults(infallible(textType, field), 3, 1),
		},
		{
			"index_nth(s text, find text, n integer)", "The position of the `n`th `find` in `s`, or 0.",
			"index_nth('banana', 'a', 2)", "4", infallible(integerType, indexNth),
		},
		{
			"count_substr(s text, find text)", "How often `find` is in `s`, counting those that overlap.",
			"count_substr('banana', 'ana')", "2", infallible(integerType, countSubstr),
		},
		{
			"zero_padded(x number)", "A decimal as DataStage writes it: a blank or a minus, every digit of its type, and a point.",
			"'|' || zero_padded(cast(24.5, 'decimal(5,2)'))", "| 024.50", bindDecimalText(appendPadded),
		},
		{
			"zero_suppressed(x number)", "A decimal without the zeros at the end of its fraction.",
			"zero_suppressed(24.50)", "24.5", bindDecimalText(appendSuppressed),
		},
		{
			"fits(s text, type text)", "Whether `s` spells a value of a type, which is given as for `cast`.",
			"fits('300', 'tinyint')", "0", bindFits,
		},
		{
			"shift_months(d moment, n integer)", "Like `add_months`, but the last day of a month is a day like any other.",
			"shift_months('2023.02.28', 1)", "2023.03.28", bindMoveDay(shiftMonths),
		},
		{"bit_and(x integer, y integer)", "The bits that both have.", "bit_and(6, 3)", "2", bindBits(func(x, y int64) int64 { return x & y })},
		{"bit_or(x integer, y integer)", "The bits that either has.", "bit_or(6, 3)", "7", bindBits(func(x, y int64) int64 { return x | y })},
		{"bit_xor(x integer, y integer)", "The bits that only one has.", "bit_xor(6, 3)", "5", bindBits(func(x, y int64) int64 { return x ^ y })},
	}
}

func squeeze(c *typed.Call) {
	c.EachText(func(out []byte, row int) []byte {
		set := borrow(c.Text(1, row))
		for s := bytes.Trim(c.Text(0, row), set); ; {
			at := bytes.IndexAny(s, set)
			if at < 0 {
				return append(out, s...)
			}
			_, size := utf8.DecodeRune(s[at:])
			out, s = append(out, s[:at+size]...), bytes.TrimLeft(s[at:], set)
		}
	})
}

func concatStrict(c *typed.Call) {
	c.EachText(func(out []byte, row int) []byte {
		for arg := range c.Args {
			out = append(out, c.Text(arg, row)...)
		}
		return out
	})
}

func mid(c *typed.Call) {
	measure, starts, lengths := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 1), typed.Arg[int64](c, 2)
	c.EachText(func(out []byte, row int) []byte {
		s := c.Text(0, row)
		s = s[measure.size(s, max(starts[row], 1)-1):]
		return append(out, s[:measure.size(s, lengths[row])]...)
	})
}

func field(c *typed.Call) {
	numbers, counts := typed.Arg[int64](c, 2), typed.Arg[int64](c, 3)
	c.EachText(func(out []byte, row int) []byte {
		s, delimiter := c.Text(0, row), c.Text(1, row)
		_, size := utf8.DecodeRune(delimiter)
		if delimiter = delimiter[:size]; numbers[row] > 1 {
			at, _ := nthOccurrence(s, delimiter, numbers[row]-1)
			if at < 0 {
				return out
			}
			s = s[at+size:]
		}
		if end, _ := nthOccurrence(s, delimiter, max(counts[row], 1)); end >= 0 {
			s = s[:end]
		}
		return append(out, s...)
	})
}

// nthOccurrence returns a byte offset or, if there is no such occurrence, -1 and the number that there are.
func nthOccurrence(s, find []byte, n int64) (offset int, count int64) {
	for len(find) > 0 {
		at := bytes.Index(s[offset:], find)
		if at < 0 {
			break
		}
		if count++; count == n {
			return offset + at, count
		}
		offset += at + 1
	}
	return -1, count
}

func indexNth(c *typed.Call) {
	measure, numbers := charactersOf(c.Args[0].Data), typed.Arg[int64](c, 2)
	typed.Each(c, func(row int) int32 {
		s := c.Text(0, row)
		if at, _ := nthOccurrence(s, c.Text(1, row), numbers[row]); at >= 0 {
			return int32(measure.count(s[:at]) + 1)
		}
		return 0
	})
}

func countSubstr(c *typed.Call) {
	typed.Each(c, func(row int) int32 {
		_, count := nthOccurrence(c.Text(0, row), c.Text(1, row), 0)
		return int32(count)
	})
}

// bindDecimalText rewrites a number's own text, given how many whole digits its type has.
func bindDecimalText(rewrite func(out, number []byte, whole int) []byte) Binder {
	return func(args []*typed.Node) (*typed.Node, error) {
		whole := operator.WholeDigits(args[0])
		plain, err := operator.Convert(args[0], textType)
		if err != nil {
			return nil, err
		}
		return rewriting(func(out, s []byte) []byte { return rewrite(out, s, whole) })([]*typed.Node{plain})
	}
}

func appendPadded(out, number []byte, whole int) []byte {
	sign := byte(' ')
	if number[0] == '-' {
		sign, number = '-', number[1:]
	}
	digits, fraction, _ := bytes.Cut(number, []byte{'.'})
	digits, out = bytes.TrimLeft(digits, "0"), append(out, sign)
	for range whole - len(digits) {
		out = append(out, '0')
	}
	return append(append(append(out, digits...), '.'), fraction...)
}

func appendSuppressed(out, number []byte, _ int) []byte {
	if bytes.IndexByte(number, '.') >= 0 && bytes.IndexByte(number, 'e') < 0 {
		number = bytes.TrimRight(bytes.TrimRight(number, "0"), ".")
	}
	return append(out, number...)
}

func bindFits(args []*typed.Node) (*typed.Node, error) {
	name, err := constantText(args, 1)
	if err != nil {
		return nil, err
	}
	t, err := ParseType(name)
	if err != nil {
		return nil, &typed.ArgumentError{Index: 1, Err: err}
	}
	if t.Kind().IsDecimal() {
		t.Rounding = schema.HalfAwayFromZero
	}
	return typed.Apply(typed.Spec{Type: integerType, Safe: true, NewKernel: func() typed.Kernel {
		parser, _ := text.NewParser(&t, text.Spelling{}) // the field has no format or default to be wrong
		return func(c *typed.Call) {
			typed.Each(c, func(row int) int32 { return int32(bit.Of(parser.Accepts(c.Text(0, row)))) })
		}
	}}, args[0]), nil
}

func shiftMonths(c *typed.Call, row int, days int32) int32 {
	months := typed.Arg[int64](c, 1)[row]
	moved, ok := calendar.AddMonths(days, months)
	if !ok {
		c.Failf(row, "overflow: adding %d months to a date in %d leaves the years 1 to 9999", months, year(days))
	}
	return moved
}

func bindBits(combine func(x, y int64) int64) Binder {
	return infallible(bigIntType, func(c *typed.Call) {
		x, y := typed.Arg[int64](c, 0), typed.Arg[int64](c, 1)
		typed.Each(c, func(row int) int64 { return combine(x[row], y[row]) })
	})
}
