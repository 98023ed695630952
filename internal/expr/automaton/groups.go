package automaton

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// mostPlaces bounds the pairs of an instruction and an offset in one match, and with them the depth of calls.
const mostPlaces = 1 << 16

// backtracker finds the groups of a known match, by trying the program's paths in their order of preference.
type backtracker struct {
	program    *syntax.Prog
	text       []byte
	start, end int
	// tried has a bit for each offset and instruction, and is set at the forks, so that no path is tried twice.
	tried  []uint64
	bounds []int
}

// Groups appends the bounds of each match that [Automaton.Find] gave and then those
// of its groups, as package regexp does. The result counts only if it is sure.
func (a *Automaton) Groups(bounds []int, text []byte, matches []int) (_ []int, sure bool) {
	if a.anchors != nil {
		for ; len(matches) > 0; matches = matches[2:] {
			for _, at := range a.anchors {
				bounds = append(bounds, matches[at.edge]+at.distance)
			}
		}
		return bounds, true
	}
	b := &a.groups
	for b.text = text; len(matches) > 0; matches = matches[2:] {
		b.start, b.end = matches[0], matches[1]
		places := (b.end - b.start + 1) * len(b.program.Inst)
		if places > mostPlaces {
			return bounds, false
		}
		b.tried = slices.Grow(b.tried[:0], places/64+1)[:places/64+1]
		clear(b.tried)
		for i := range b.bounds {
			b.bounds[i] = -1
		}
		if !b.try(uint32(b.program.Start), b.start) {
			return bounds, false
		}
		b.bounds[0], b.bounds[1] = b.start, b.end
		bounds = append(bounds, b.bounds...)
	}
	return bounds, true
}

func (b *backtracker) firstTime(fork uint32, at int) bool {
	place := uint((at-b.start)*len(b.program.Inst)) + uint(fork)
	word, bit := &b.tried[place/64], uint64(1)<<(place%64)
	first := *word&bit == 0
	*word |= bit
	return first
}

// try reports whether a path leads from an instruction and an offset to the match's end.
func (b *backtracker) try(next uint32, at int) bool {
	for {
		here, inst := next, &b.program.Inst[next]
		switch next = inst.Out; inst.Op {
		case syntax.InstFail:
			return false
		case syntax.InstMatch:
			return at == b.end
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			if !b.firstTime(here, at) {
				return false
			}
			if b.try(next, at) {
				return true
			}
			next = inst.Arg
		case syntax.InstCapture:
			old := b.bounds[inst.Arg]
			if b.bounds[inst.Arg] = at; b.try(next, at) {
				return true
			}
			b.bounds[inst.Arg] = old
			return false
		case syntax.InstEmptyWidth:
			if edge := syntax.EmptyOp(inst.Arg); edge&syntax.EmptyBeginText != 0 && at > 0 || edge&syntax.EmptyEndText != 0 && at < len(b.text) {
				return false
			}
		default:
			r, size := utf8.DecodeRune(b.text[at:b.end])
			if size == 0 || !inst.MatchRune(r) {
				return false
			}
			at += size
		}
	}
}
