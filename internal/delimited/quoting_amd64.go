package delimited

import (
	"slices"
	"sync"
)

// rewrite is what becomes of eight bytes that have quotes in some places.
type rewrite struct {
	// order has the place that each byte of the result comes from.
	order [16]byte
	// growth is how many more bytes the result has, or fewer.
	growth int
	next   *rewrites
}

// rewrites is a state of a machine that takes eight bytes at a step. Its index has a bit for each quote.
type rewrites [256]rewrite

// rewriteQuotes runs the machine over some text that is not empty. It reads 7 bytes too many, and writes 16.
//
//go:noescape
func rewriteQuotes(dst *byte, text []byte, quote byte, start *rewrites) (size int, end *rewrites)

func (start *rewrites) apply(dst, text []byte, quote byte, room int) (_ []byte, end *rewrites) {
	if len(text) == 0 {
		return dst, start
	}
	dst = slices.Grow(dst, room+16)
	size, end := rewriteQuotes(&dst[:len(dst)+1][len(dst)], slices.Grow(text, 7), quote, start)
	return dst[:len(dst)+size], end
}

func doubleQuotes(dst, text []byte, quote byte) []byte {
	dst, _ = doubling().apply(dst, text, quote, 2*len(text))
	return dst
}

// halveQuotes reports false if a quote stands alone.
func halveQuotes(dst, text []byte, quote byte) (_ []byte, ok bool) {
	start := halving()
	dst, end := start.apply(dst, text, quote, len(text))
	return dst, end == start
}

var doubling = sync.OnceValue(func() *rewrites {
	state := new(rewrites)
	for quotes := range state {
		order := state[quotes].order[:0]
		for at := range byte(8) {
			if order = append(order, at); quotes>>at&1 != 0 {
				order = append(order, at)
			}
		}
		state[quotes].growth, state[quotes].next = len(order)-8, state
	}
	return state
})

var halving = sync.OnceValue(func() *rewrites {
	const paired, afterFirst, alone = 0, 1, 2
	states := new([3]rewrites)
	for from := range states {
		for quotes := range states[from] {
			r := &states[from][quotes]
			order, state := r.order[:0], from
			for at := range byte(8) {
				switch isQuote := quotes>>at&1 != 0; {
				case state == paired:
					if order = append(order, at); isQuote {
						state = afterFirst
					}
				case state == afterFirst && isQuote:
					state = paired
				default:
					order, state = append(order, at), alone
				}
			}
			r.growth, r.next = len(order)-8, &states[state]
		}
	}
	return &states[paired]
})
