package compile

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	py "github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
)

const (
	// mostTextBytes bounds a register of text that has grown. The rows past it are left to the interpreter and its limits.
	mostTextBytes = 32 << 20
	// longestConstant bounds a str that kernels repeat for each row.
	longestConstant = 4 << 10
)

// chars is s[from:to].
func chars(s []byte, from, to int64) []byte {
	if end := min(to, int64(len(s))); 0 <= from && from <= end && ascii.Only(s[:end]) {
		return s[from:end]
	}
	length := int64(utf8.RuneCount(s))
	offset := func(index int64) int {
		if index < 0 {
			index += length
		}
		if index = min(max(index, 0), length); length == int64(len(s)) {
			return int(index)
		}
		return py.ByteOffset(string(s), int(index))
	}
	start := offset(from)
	return s[start:max(offset(to), start)]
}

func charAt(s []byte, index int64) ([]byte, bool) {
	to := index + 1
	if to == 0 {
		to = math.MaxInt64
	}
	char := chars(s, index, to)
	return char, len(char) > 0
}

func (c *compiler) measure(x variant, of func(s []byte) int) value {
	return c.of(kindInt, c.apply(schema.BigInt, func(call *typed.Call) {
		typed.Each(call, func(row int) int64 { return int64(of(call.Text(0, row))) })
	}, x.node))
}

// rewrite makes a str of each row of some operands.
func (c *compiler) rewrite(write func(out []byte, call *typed.Call, row int) []byte, args ...*typed.Node) value {
	return c.of(kindStr, c.apply(schema.VarChar, func(call *typed.Call) {
		call.EachText(func(out []byte, row int) []byte { return write(out, call, row) })
	}, args...))
}

// pick returns the part of a text that an index selects, and gives up where there is none.
func (c *compiler) pick(x, index variant, at func(s []byte, index int64) ([]byte, bool)) value {
	return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
		part, ok := at(call.Text(0, row), typed.Arg[int64](call, 1)[row])
		check(call, row, ok)
		return typed.Append(out, part)
	}, x.node, index.node)
}

// slice is x[low:high:step], given those four.
func (c *compiler) slice(operands []variant) value {
	x, bounds := operands[0], []*typed.Node{integer(0), integer(math.MaxInt64)}
	if x.kind != kindStr {
		c.refuse("a slice of a %s", x.kind)
	}
	for i, bound := range operands[1:3] {
		if bound.kind == kindInt {
			bounds[i] = bound.node
		} else if bound.kind != kindNone {
			c.refuse("a slice by a %s", bound.kind)
		}
	}
	if operands[3].kind != kindNone {
		return c.boxed(kindStr, func(_ *py.Interp, args []py.Value) py.Value {
			return py.GetSlice(args[0], py.Slice{Start: args[1], Stop: args[2], Step: args[3]})
		}, operands...)
	}
	return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
		return typed.Append(out, chars(call.Text(0, row), typed.Arg[int64](call, 1)[row], typed.Arg[int64](call, 2)[row]))
	}, x.node, bounds[0], bounds[1])
}

// concat joins values that are str.
func (c *compiler) concat(pieces ...value) value {
	return c.each(func(pieces []variant) value {
		var nodes []*typed.Node
		for _, x := range pieces {
			if x.kind != kindStr {
				c.refuse("joining a %s", x.kind)
			}
			if constant := x.node.Constant(); constant == nil || len(constant.Data) > 0 {
				nodes = append(nodes, x.node)
			}
		}
		if len(nodes) == 1 {
			return c.of(kindStr, nodes[0])
		}
		return c.rewrite(func(out []byte, call *typed.Call, row int) []byte {
			start := len(out)
			for _, piece := range call.Args {
				if out = typed.Append(out, piece.Bytes(row)); len(out) > mostTextBytes {
					call.Fail(row, errUnsure)
					return out[:start]
				}
			}
			return out
		}, nodes...)
	}, pieces...)
}

// methodKinds has the results of the methods of str that are left to the interpreter's code, when there is no quicker way.
var methodKinds = map[kind][]string{
	kindStr: {
		"upper", "lower", "title", "capitalize", "swapcase", "casefold", "strip", "lstrip", "rstrip", "replace",
		"removeprefix", "removesuffix", "ljust", "rjust", "center", "zfill",
	},
	kindInt: {"find", "rfind", "index", "rindex", "count"},
	kindBool: {
		"startswith", "endswith", "isalpha", "isalnum", "isdecimal", "isdigit", "isnumeric", "isspace",
		"isupper", "islower", "istitle", "isascii",
	},
}

func (c *compiler) textMethod(x variant, name string, args []variant, keywords []string) value {
	switch {
	case keywords != nil:
	case (name == "split" || name == "rsplit") && len(args) <= 2:
		return c.split(x, args, name == "rsplit")
	case (name == "partition" || name == "rpartition") && len(args) == 1:
		return c.partition(x, args[0], name == "rpartition")
	case name == "join" && len(args) == 1:
		return c.join(x, args[0])
	case (name == "startswith" || name == "endswith") && len(args) == 1:
		return c.boolean(c.affixTest(x, args[0], map[string]func(s, affix []byte) bool{"startswith": bytes.HasPrefix, "endswith": bytes.HasSuffix}[name]))
	case name == "isdigit" && len(args) == 0:
		others := c.rowsWith(x.node, func(rune) bool { return true })
		found := c.truth(c.under(others, func() value { return c.boxed(kindBool, method(name, nil), x) }))
		return c.boolean(c.either(found, c.textTest(func(s, _ []byte) bool { return allDigits(s) }, x.node, x.node)))
	case (name == "upper" || name == "lower") && len(args) == 0 && !x.isConstant():
		special := c.rowsWith(x.node, mayHaveSpecialCase)
		return slices.Concat(
			c.under(special, func() value { return c.boxed(kindStr, method(name, nil), x) }),
			c.under(c.except(c.on, special), func() value { return c.of(kindStr, c.compute(function.Call(name, x.node))) }))
	case allConstant(args):
		var objects []py.Value
		for _, arg := range args {
			objects = append(objects, arg.objectOf(c.in))
		}
		if quick := quickMethod(name, objects); quick != nil {
			op := func(in *py.Interp, self []py.Value) py.Value {
				return in.Call(py.GetAttr(self[0], name), slices.Clone(objects)...)
			}
			return c.shortcut(op, x, func(out []byte, column *batch.Column, row int) ([]byte, bool) { return quick(out, column.Bytes(row)) })
		}
	}
	for result, names := range methodKinds {
		if slices.Contains(names, name) {
			return c.boxed(result, method(name, keywords), append([]variant{x}, args...)...)
		}
	}
	return c.refuse("str.%s", name)
}

// mayHaveSpecialCase is false for a character that changes case by itself and into one other, as the
// expression language has them all do.
func mayHaveSpecialCase(r rune) bool {
	const pastCyrillic = 0x530
	if r < pastCyrillic {
		return strings.ContainsRune("ßİŉǰΐΣΰ", r)
	}
	return unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.Other_Lowercase, unicode.Other_Uppercase)
}

func allDigits(s []byte) bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(b byte) bool { return b-'0' > 9 })
}

func (c *compiler) affixTest(x, affix variant, has func(s, affix []byte) bool) rowSet {
	choices := []value{c.one(affix)}
	if affix.kind == kindTuple {
		choices = affix.items
	}
	found := noRows
	for _, choice := range choices {
		found = c.either(found, c.truth(c.each1(choice, func(y variant) value {
			if y.kind != kindStr {
				c.refuse("a %s as a prefix or suffix", y.kind)
			}
			return c.boolean(c.textTest(has, x.node, y.node))
		})))
	}
	return found
}

func (c *compiler) join(separator, list variant) value {
	switch list.kind {
	case kindSplit:
		return c.joinSplit(separator, list)
	case kindTuple, kindList:
		var pieces []value
		for i, item := range list.items {
			if i > 0 {
				pieces = append(pieces, c.one(separator))
			}
			// Each None is given up by itself, which spares a kernel for every combination of them.
			pieces = append(pieces, c.each1(item, func(x variant) value { return c.concat(c.one(x)) }))
		}
		return c.concat(pieces...)
	}
	return c.refuse("joining a %s", list.kind)
}
