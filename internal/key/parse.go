package key

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// The words that may follow a column's name.
var (
	matchWords = map[string]func(*Part){"caseless": func(p *Part) { p.Caseless = true }}
	orderWords = map[string]func(*Part){
		"caseless":    matchWords["caseless"],
		"asc":         func(p *Part) { p.Descending = false },
		"desc":        func(p *Part) { p.Descending = true },
		"nulls first": func(p *Part) { p.NullsLast = false },
		"nulls last":  func(p *Part) { p.NullsLast = true },
	}
)

// cutWord removes one of the words from the end of a spec, and applies it.
func cutWord(spec string, words map[string]func(*Part), p *Part) (rest string, found bool) {
	for word, apply := range words {
		if at := len(spec) - len(word) - 1; at > 0 && strings.EqualFold(spec[at:], " "+word) {
			apply(p)
			return strings.TrimSpace(spec[:at]), true
		}
	}
	return spec, false
}

// Bare returns a key without the words that follow its column's name.
func Bare(spec string) string {
	for more := true; more; {
		spec, more = cutWord(spec, orderWords, &Part{})
	}
	return spec
}

// ParseOrder reads keys such as "sku desc nulls last". Each starts as a copy of defaults.
func ParseOrder(s *schema.Schema, specs []string, defaults Part) ([]Part, error) {
	return parse(s, "keys", specs, defaults, orderWords)
}

// Parse reads an option's keys that have no order, such as "name caseless".
func Parse(s *schema.Schema, option string, specs []string) ([]Part, error) {
	return parse(s, option, specs, Part{}, matchWords)
}

func parse(s *schema.Schema, option string, specs []string, defaults Part, words map[string]func(*Part)) ([]Part, error) {
	var parts []Part
	var mistakes []error
	for _, spec := range specs {
		part := defaults
		// A name may be any text, so words count only while the rest is no column.
		for more := true; more && s.Index(spec) < 0; {
			spec, more = cutWord(spec, words, &part)
		}
		err := part.find(s, spec)
		if err == nil && slices.ContainsFunc(parts, func(p Part) bool { return p.Column == part.Column && !p.Caseless }) {
			err = fmt.Errorf("column %q is listed twice", spec)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("option %s: %w", option, err))
			continue
		}
		parts = append(parts, part)
	}
	return parts, errors.Join(mistakes...)
}

func (p *Part) find(s *schema.Schema, name string) (err error) {
	if p.Column, err = s.Find(name); err == nil {
		p.Field = s.Fields[p.Column]
	}
	return err
}

// ParseMatch reads keys that two inputs share, such as "id" or "id = customer_id caseless".
// The parts are not yet passed to [Match].
func ParseMatch(left, right stage.Port, specs []string) (lefts, rights []Part, err error) {
	var mistakes []error
	for _, spec := range specs {
		var l Part
		leftName, rightName := spec, spec
		if left.Schema.Index(spec) < 0 {
			spec, _ = cutWord(spec, matchWords, &l)
			leftName, rightName = spec, spec
		}
		if before, after, differ := strings.Cut(spec, "="); differ && left.Schema.Index(spec) < 0 {
			leftName, rightName = strings.TrimSpace(before), strings.TrimSpace(after)
		}
		r := l
		if err := l.find(left.Schema, leftName); err != nil {
			mistakes = append(mistakes, fmt.Errorf("option keys: link %s: %w", left.Link, err))
		}
		if err := r.find(right.Schema, rightName); err != nil {
			mistakes = append(mistakes, fmt.Errorf("option keys: link %s: %w", right.Link, err))
		}
		lefts, rights = append(lefts, l), append(rights, r)
	}
	return lefts, rights, errors.Join(mistakes...)
}

// MatchEach calls [Match] for each pair of parts.
func MatchEach(lefts, rights []Part) error {
	var mistakes []error
	for i := range lefts {
		if err := Match(&lefts[i], &rights[i]); err != nil {
			mistakes = append(mistakes, fmt.Errorf("option keys: %w", err))
		}
	}
	return errors.Join(mistakes...)
}

// Need returns what a stage requires that must see equal keys together.
func Need(parts []Part, holds bool) stage.Need {
	need := stage.Need{Holds: holds}
	for _, p := range parts {
		need.Keys = append(need.Keys, stage.Key{Column: p.Field.Name, Descending: p.Descending, NullsLast: p.NullsLast, Caseless: p.Caseless})
	}
	need.AllRows = len(need.Keys) == 0
	return need
}

// Needed returns the parts of a need's keys, which are columns of the schema.
func Needed(s *schema.Schema, keys []stage.Key) []Part {
	parts := make([]Part, len(keys))
	for i, k := range keys {
		column := s.Index(k.Column)
		parts[i] = Part{Column: column, Field: s.Fields[column], Descending: k.Descending, NullsLast: k.NullsLast, Caseless: k.Caseless}
	}
	return parts
}

// Columns returns the column of each part.
func Columns(parts []Part) []int {
	columns := make([]int, len(parts))
	for i, p := range parts {
		columns[i] = p.Column
	}
	return columns
}
