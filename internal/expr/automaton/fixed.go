package automaton

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// anchor gives an edge of a group as a distance from the start of the match, or from its end.
type anchor struct{ edge, distance int }

// anchorsOf returns both edges of each group, the whole match being the first, if the pattern fixes them all.
func anchorsOf(tree *syntax.Regexp) []anchor {
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	anchors := []anchor{{0, 0}, {1, 0}}
	for i, part := range parts {
		if part.Op != syntax.OpCapture {
			continue
		}
		for _, cut := range []int{i, i + 1} {
			if before, ok := width(parts[:cut]...); ok {
				anchors = append(anchors, anchor{0, before})
			} else if after, ok := width(parts[cut:]...); ok {
				anchors = append(anchors, anchor{1, -after})
			}
		}
	}
	if len(anchors) < 2*(1+tree.MaxCap()) {
		return nil
	}
	return anchors
}

// width returns the bytes that some parts match in turn, if those are always as many.
func width(parts ...*syntax.Regexp) (bytes int, fixed bool) {
	for _, part := range parts {
		n := 0
		switch part.Op {
		case syntax.OpEmptyMatch, syntax.OpBeginText, syntax.OpEndText:
			fixed = true
		case syntax.OpLiteral:
			n, fixed = len(string(part.Rune)), part.Flags&syntax.FoldCase == 0 && !slices.Contains(part.Rune, utf8.RuneError)
		case syntax.OpCharClass:
			n, fixed = 1, len(part.Rune) > 0 && slices.Max(part.Rune) < utf8.RuneSelf
		case syntax.OpConcat, syntax.OpCapture:
			n, fixed = width(part.Sub...)
		case syntax.OpRepeat:
			n, fixed = width(part.Sub...)
			n, fixed = n*part.Min, fixed && part.Min == part.Max
		default:
			fixed = false
		}
		if !fixed {
			return 0, false
		}
		bytes += n
	}
	return bytes, true
}
