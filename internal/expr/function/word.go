package function

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/typed"
)

// whiteSpace is what unicode.IsSpace accepts.
const whiteSpace = "\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"

// characterSet tells most characters by their first byte alone.
type characterSet struct {
	members []byte
	// firsts has 1 for a member, 0 for a byte that starts none, and undecided for one that starts a longer member.
	firsts [256]uint16
}

const undecided = 1 << 8

// use makes the set that of some characters, as it usually is already.
func (set *characterSet) use(members []byte) {
	if bytes.Equal(members, set.members) {
		return
	}
	set.members, set.firsts = append(set.members[:0], members...), [256]uint16{}
	for _, b := range members {
		if b < utf8.RuneSelf {
			set.firsts[b] = 1
		} else if utf8.RuneStart(b) {
			set.firsts[b] = undecided
		}
	}
}

// decide returns 1 if the first character of s is a member and else 0, and its size.
func (set *characterSet) decide(s []byte) (member uint16, size int) {
	_, size = utf8.DecodeRune(s)
	return uint16(bit.Of(bytes.Contains(set.members, s[:size]))), size
}

// span returns the bytes of s before its first member.
func (set *characterSet) span(s []byte) int {
	for at, b := range s {
		member := set.firsts[b]
		if member == undecided {
			member, _ = set.decide(s[at:])
		}
		if member == 1 {
			return at
		}
	}
	return len(s)
}

// nthWord returns a word between members or, if there is no such word, nil and the number of words.
func (set *characterSet) nthWord(s []byte, n int64) (word []byte, count int64) {
	before := uint16(1)
	for at := 0; at < len(s); at++ {
		member, start := set.firsts[s[at]], at
		if member == undecided {
			var size int
			member, size = set.decide(s[at:])
			at += size - 1
		}
		if count, before = count+int64(before&^member), member; count == n {
			return s[start : start+set.span(s[start:])], count
		}
	}
	return nil, count
}

// words finds the words of a column's values.
type words struct {
	characterSet
	// members has the bytes that are separators, and doubts those that may start one.
	members, doubts ascii.Marks
}

// mark notes the separators of all values, which must have the same.
func (w *words) mark(data []byte) {
	var members, doubts ascii.Set
	for _, b := range w.characterSet.members {
		if b < utf8.RuneSelf {
			members.Add(b)
		} else if utf8.RuneStart(b) {
			doubts.Add(b)
		}
	}
	w.members.Find(&members, data)
	w.doubts.Find(&doubts, data)
}

// marked returns the bounds of a word in a short value without a branch to mispredict. They are equal if there is none.
func (w *words) marked(from, to int, n int64) (start, end int) {
	members := w.members.From(from) | ^uint64(0)<<((to-from)&63)
	starts := ^members & (members<<1 | 1)
	if n < 0 {
		n += int64(bits.OnesCount64(starts)) + 1
	}
	if n <= 0 {
		return from, from
	}
	for range min(n-1, 64) {
		starts &= starts - 1
	}
	at := bits.TrailingZeros64(starts | 1<<((to-from)&63))
	return from + at, from + at + bits.TrailingZeros64(members>>(at&63))
}

func (w *words) searched(s []byte, n int64) (word []byte) {
	const noWord = -1
	if n < 0 {
		_, count := w.nthWord(s, noWord)
		n += count + 1
	}
	if n > 0 {
		word, _ = w.nthWord(s, n)
	}
	return word
}

func bindWord(args []*typed.Node) (*typed.Node, error) {
	separators := []byte(whiteSpace)
	if len(args) > 2 {
		if separators = nil; args[2].Constant() != nil {
			separators = args[2].Constant().Data
		}
	}
	spec := typed.Spec{Type: nullableTextType, Safe: true, NewKernel: func() typed.Kernel { return newWord(separators) }}
	if len(separators) > 0 {
		spec.NewSplitter = func() typed.Splitter {
			var w words
			w.use(separators)
			return w.split
		}
	}
	return typed.Apply(spec, args...), nil
}

func (w *words) split(texts, parts *batch.Column, ends []int) {
	data := texts.Data
	w.mark(data)
	for at := w.doubts.Next(0, len(data)); at < len(data); at = w.doubts.Next(at+1, len(data)) {
		if member, size := w.decide(data[at:]); member == 1 {
			for i := range size {
				w.members.Add(at + i)
			}
		}
	}
	splitAt(&w.members, false, texts, parts, ends)
}

// splitAt is a [typed.Splitter] for parts between marked bytes.
func splitAt(marks *ascii.Marks, keepsEmpty bool, texts, parts *batch.Column, ends []int) {
	parts.Reset(texts.Kind, 0)
	source, data, offsets := texts.Data, parts.Data, parts.Offsets
	for row := range ends {
		from, to := int(texts.Offsets[row]), int(texts.Offsets[row+1])
		for window := from; window <= to && !texts.IsNull(row); window += ascii.Window {
			cuts := marks.Within(window, min(window+ascii.Window, to))
			if to-window < ascii.Window {
				cuts |= 1 << ((to - window) & 63)
			}
			for ; cuts != 0; cuts &= cuts - 1 {
				end := window + bits.TrailingZeros64(cuts)
				if end > from || keepsEmpty {
					data = typed.Append(data, source[from:end])
					offsets = append(offsets, int32(len(data)))
				}
				from = end + 1
			}
		}
		ends[row] = len(offsets) - 1
	}
	parts.Len, parts.Data, parts.Offsets = len(offsets)-1, data, offsets
}

// newWord takes the separators if they are the same for all rows.
func newWord(separators []byte) typed.Kernel {
	var w words
	w.use(separators)
	return func(c *typed.Call) {
		in, numbers := c.Args[0], typed.Arg[int64](c, 1)
		if separators != nil {
			w.mark(in.Data)
		}
		c.EachText(func(out []byte, row int) []byte {
			var found []byte
			switch from, to := int(in.Offsets[row]), int(in.Offsets[row+1]); {
			case separators == nil:
				w.use(c.Text(2, row))
				fallthrough
			case to-from > ascii.Window || w.doubts.Within(from, to) != 0:
				found = w.searched(in.Data[from:to], numbers[row])
			default:
				from, to = w.marked(from, to, numbers[row])
				found = in.Data[from:to]
			}
			if len(found) == 0 {
				c.Out.SetNull(row)
			}
			return typed.Append(out, found)
		})
	}
}
