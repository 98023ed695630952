package function

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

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
	r, size := utf8.DecodeRune(s)
	return uint16(oneIf(hasRune(set.members, r))), size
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

// word is like nthWord for an n from 1. In a short text it marks all members at once, and so has no branch to mispredict.
func (set *characterSet) word(s []byte, n int64) []byte {
	members, ok := set.mark(s)
	if !ok {
		word, _ := set.nthWord(s, n)
		return word
	}
	starts := ^members & (members<<1 | 1)
	for range min(n-1, 64) {
		starts &= starts - 1
	}
	if starts == 0 {
		return nil
	}
	start := bits.TrailingZeros64(starts)
	return s[start : start+bits.TrailingZeros64(members>>start)]
}

// mark returns a bit for each byte that is a member or past the end, if s is short and first bytes tell.
func (set *characterSet) mark(s []byte) (members uint64, ok bool) {
	padded := (len(s) + 7) &^ 7
	if len(s) >= 64 || padded > cap(s) {
		return 0, false
	}
	var seen uint16
	for t, at := &set.firsts, 0; at < padded; at += 8 {
		b := (*[8]byte)(s[at : at+8])
		marks := t[b[0]] + 2*t[b[1]] + 4*(t[b[2]]+2*t[b[3]]) + 16*(t[b[4]]+2*t[b[5]]+4*(t[b[6]]+2*t[b[7]]))
		members, seen = members|uint64(byte(marks))<<(at&63), seen|marks
	}
	return members | ^uint64(0)<<len(s), seen < undecided
}

func newWord() typed.Kernel {
	const noWord = -1
	var separators characterSet
	separators.use([]byte(whiteSpace))
	return func(c *typed.Call) {
		numbers := typed.Arg[int64](c, 1)
		c.EachText(func(out []byte, row int) []byte {
			if len(c.Args) > 2 {
				separators.use(c.Text(2, row))
			}
			s, n := c.Text(0, row), numbers[row]
			if n < 0 {
				_, count := separators.nthWord(s, noWord)
				n += count + 1
			}
			var found []byte
			if n > 0 {
				found = separators.word(s, n)
			}
			if found == nil {
				c.Out.SetNull(row)
			}
			return typed.Append(out, found)
		})
	}
}
