package compile

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// splitter is the arguments of str.split or str.rsplit. It finds the parts that a script asks for without making the list.
type splitter struct {
	separator []byte // empty for runs of spaces
	most      int    // splits
	fromRight bool
}

func (c *compiler) split(x variant, args []variant, fromRight bool) value {
	s := splitter{most: math.MaxInt - 1, fromRight: fromRight}
	if len(args) > 0 && args[0].kind != kindNone {
		if s.separator = []byte(c.text(args[0], "a separator")); len(s.separator) == 0 {
			return c.giveUp(c.on)
		}
	}
	if len(args) > 1 {
		if most := c.number(args[1], "a limit"); most >= 0 {
			s.most = min(most, s.most)
		}
	}
	return c.one(variant{form: form{kind: kindSplit}, node: x.node, splitter: s})
}

// each calls visit with the parts of a text until it returns false, starting at the end where the splits do.
func (s splitter) each(text []byte, visit func(part []byte) bool) {
	if s.fromRight {
		s.eachFromRight(text, visit)
		return
	}
	for splits := 0; ; splits++ {
		var end int
		if len(s.separator) > 0 {
			end = bytes.Index(text, s.separator)
		} else if text = bytes.TrimLeftFunc(text, py.IsSpace); len(text) > 0 {
			end = bytes.IndexFunc(text, py.IsSpace)
		} else {
			return
		}
		if end < 0 || splits == s.most {
			visit(text)
			return
		}
		if !visit(text[:end]) {
			return
		}
		text = text[end+len(s.separator):]
	}
}

func (s splitter) eachFromRight(text []byte, visit func(part []byte) bool) {
	for splits := 0; ; splits++ {
		at, size := 0, len(s.separator)
		if size > 0 {
			at = bytes.LastIndex(text, s.separator)
		} else if text = bytes.TrimRightFunc(text, py.IsSpace); len(text) > 0 {
			at = bytes.LastIndexFunc(text, py.IsSpace)
			_, size = utf8.DecodeRune(text[max(at, 0):])
		} else {
			return
		}
		if at < 0 || splits == s.most {
			visit(text)
			return
		}
		if !visit(text[at+size:]) {
			return
		}
		text = text[:at]
	}
}

func (s splitter) count(text []byte) (count int) {
	if len(s.separator) > 0 {
		return min(bytes.Count(text, s.separator), s.most) + 1
	}
	s.each(text, func([]byte) bool { count++; return true })
	return count
}

func (s splitter) at(text []byte, index int64) (found []byte, ok bool) {
	if s.fromRight {
		index = -1 - index
	}
	if index < 0 {
		index += int64(s.count(text))
	}
	s.each(text, func(part []byte) bool {
		found, ok, index = part, index == 0, index-1
		return index >= 0
	})
	return found, ok
}

func (s splitter) has(text, wanted []byte) (found bool) {
	s.each(text, func(part []byte) bool {
		found = bytes.Equal(part, wanted)
		return !found
	})
	return found
}

func (c *compiler) joinSplit(separator, list variant) value {
	if list.splitter.fromRight {
		c.refuse("joining the parts of str.rsplit")
	}
	return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
		start, between := len(out), []byte(nil)
		list.splitter.each(call.Text(0, row), func(part []byte) bool {
			out, between = typed.Append(typed.Append(out, between), part), call.Text(1, row)
			return len(out) <= mostTextBytes
		})
		if len(out) > mostTextBytes {
			call.Fail(row, errUnsure)
			return out[:start]
		}
		return out
	}, list.node, separator.node)
}
