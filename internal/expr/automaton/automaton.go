// Package automaton finds the matches of a regular expression with one table
// look-up for each character, several times faster than package regexp.
//
// It builds the states of a deterministic automaton as the text calls for them.
// A state is the threads of regexp's own program in their order of preference,
// so the matches are the same. Groups are found afterwards, within each match.
// Where it would be slow or large it says so, and the caller asks package regexp.
package automaton

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/ascii"
)

const (
	mostStates = 512
	// mostVisits is how often, on average, Find may look at each byte before it gives up.
	mostVisits = 16
)

type state struct {
	threads []uint32
	// matches is whether a match ends here, and matchesAtEnd whether one does if the text ends.
	matches, matchesAtEnd bool
	ascii                 [utf8.RuneSelf]*state
	others                map[rune]*state
}

// Automaton serves one goroutine.
type Automaton struct {
	program *syntax.Prog
	states  map[string]*state
	// A match starts in first at the start of the text, and elsewhere in later. Dead has no threads.
	first, later, dead *state
	others             int
	// starts has the bytes at which a match may start, other than at the start of the text.
	starts ascii.Set
	// prefix starts every match, and it may be empty.
	prefix []byte
	// anchors, unless it is nil, places the groups without a search.
	anchors []anchor
	groups  backtracker

	// texts are those to search, end to end, and marks has the starts among them, unless the prefix serves.
	texts []byte
	marks ascii.Marks
}

// New returns the automaton of a pattern, or nil if it looks for the edges of words or lines.
func New(pattern *regexp.Regexp) *Automaton {
	tree, err := syntax.Parse(pattern.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || slices.ContainsFunc(program.Inst, func(inst syntax.Inst) bool {
		return inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}) {
		return nil
	}
	a, start := &Automaton{program: program, states: map[string]*state{}}, []uint32{uint32(program.Start)}
	a.dead, a.first, a.later = a.stateAt(nil, 0), a.stateAt(start, syntax.EmptyBeginText), a.stateAt(start, 0)
	a.starts = ascii.SetOf(func(b byte) bool {
		return b >= utf8.RuneSelf || a.later.matches ||
			slices.ContainsFunc(a.later.threads, func(at uint32) bool { return program.Inst[at].MatchRune(rune(b)) })
	})
	prefix, _ := program.Prefix()
	a.anchors = anchorsOf(tree)
	a.prefix, a.groups = []byte(prefix), backtracker{program: program, bounds: make([]int, 2*(1+pattern.NumSubexp()))}
	return a
}

// follow returns the instructions that read a character, reachable from some
// without reading one. It stops at a match, which outranks all threads after it.
func (a *Automaton) follow(from []uint32, context syntax.EmptyOp) (threads []uint32, matches bool) {
	seen := make([]bool, len(a.program.Inst))
	var visit func(at uint32)
	visit = func(at uint32) {
		if matches || seen[at] {
			return
		}
		seen[at] = true
		switch inst := &a.program.Inst[at]; inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			matches = true
		case syntax.InstAlt, syntax.InstAltMatch:
			visit(inst.Out)
			visit(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			visit(inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				visit(inst.Out)
			}
		default:
			threads = append(threads, at)
		}
	}
	for _, at := range from {
		visit(at)
	}
	return threads, matches
}

// stateAt returns the state of some instructions, or nil if there is no room for another.
func (a *Automaton) stateAt(from []uint32, context syntax.EmptyOp) *state {
	threads, matches := a.follow(from, context)
	_, matchesAtEnd := a.follow(from, context|syntax.EmptyEndText)
	key := fmt.Sprint(threads, matches, matchesAtEnd)
	if a.states[key] == nil && len(a.states) < mostStates {
		a.states[key] = &state{threads: threads, matches: matches, matchesAtEnd: matchesAtEnd, others: map[rune]*state{}}
	}
	return a.states[key]
}

// step returns the state after the first character of text, and the bytes that it takes.
func (a *Automaton) step(s *state, text []byte) (*state, int) {
	const mostOthers = 1 << 16
	r, size := utf8.DecodeRune(text)
	if next := s.others[r]; next != nil {
		return next, size
	}
	var from []uint32
	for _, at := range s.threads {
		if inst := &a.program.Inst[at]; inst.MatchRune(r) {
			from = append(from, inst.Out)
		}
	}
	next := a.stateAt(from, 0)
	if r < utf8.RuneSelf {
		s.ascii[r] = next
	} else if a.others++; a.others < mostOthers {
		s.others[r] = next
	}
	return next, size
}

// Load readies the automaton to search some texts that lie end to end.
func (a *Automaton) Load(texts []byte) {
	if a.texts = texts; len(a.prefix) <= 1 && a.later != a.dead {
		a.marks.Find(&a.starts, texts)
	}
}

// Find appends the start and end of the first limit matches, or of all if limit is negative,
// within the loaded text between two offsets. The result counts only if it is sure.
func (a *Automaton) Find(bounds []int, from, to, limit int) (_ []int, sure bool) {
	if len(a.states) == mostStates {
		return bounds, false
	}
	text := a.texts[from:to]
	budget, lastEnd := mostVisits*(len(text)+1), -1
	for start, s := 0, a.first; start <= len(text) && limit != 0 && s != a.dead; s = a.later {
		if s == a.later {
			if start = a.nextStart(from+start, to) - from; start == len(text) && !s.matchesAtEnd {
				break
			}
		}
		end, reached := a.run(s, text, start)
		if budget -= reached - start; budget < 0 || reached < 0 {
			return bounds, false
		}
		// As in package regexp, an empty match right after another does not count.
		if end > start || end == start && start != lastEnd {
			bounds, lastEnd, limit = append(bounds, start, end), end, limit-1
		}
		if end > start {
			start = end
		} else {
			_, size := utf8.DecodeRune(text[start:])
			start += max(size, 1)
		}
	}
	return bounds, true
}

// nextStart returns the first of some offsets at which a match may start, or their end.
func (a *Automaton) nextStart(from, to int) int {
	if len(a.prefix) <= 1 {
		return a.marks.Next(from, to)
	}
	if at := bytes.Index(a.texts[from:to], a.prefix); at >= 0 {
		return from + at
	}
	return to
}

// run returns the end of the match that starts at an offset, or -1, and how far
// it read, which is -1 if it ran out of states.
func (a *Automaton) run(s *state, text []byte, at int) (end, reached int) {
	for end = -1; at < len(text) && s != a.dead; {
		if s.matches {
			end = at
		}
		if b := text[at]; b < utf8.RuneSelf && s.ascii[b] != nil {
			s, at = s.ascii[b], at+1
			continue
		}
		next, size := a.step(s, text[at:])
		if s, at = next, at+size; s == nil {
			return -1, -1
		}
	}
	if s.matchesAtEnd {
		end = at
	}
	return end, at
}
