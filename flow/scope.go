package flow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// scope is the parameters that one flow's options see, with their values.
type scope struct {
	graph      *plan.Graph // receives mistakes and secrets
	dir        string
	incomplete bool
	variables  stage.Variables
	paths      []string // the names of the PATH parameters
}

// placedSet is a parameter set with the folder that its paths start from.
type placedSet struct {
	*ParameterSet
	dir string
}

func (s *scope) parameterSets(sharedSets []reference, own *ParameterSet) []placedSet {
	var sets []placedSet
	for _, shared := range sharedSets {
		path := s.locate(shared.path)
		if set, err := LoadParameterSet(path); err != nil {
			s.graph.Mistakes.Absorb(shared.at, "parameter set: ", err)
		} else {
			sets = append(sets, placedSet{set, filepath.Dir(path)})
		}
	}
	return append(sets, placedSet{own, s.dir})
}

// lookupName finds a parameter's entry in a map, whatever its letter case.
func lookupName[V any](entries map[string]V, name string) (value V, ok bool) {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if strings.EqualFold(key, name) {
			return entries[key], true
		}
	}
	return value, false
}

// declare gives the parameters of the sets their values. Paths among the
// settings' values start from givenIn.
func (s *scope) declare(sets []placedSet, settings plan.Settings, givenIn, at string) {
	mistakes := &s.graph.Mistakes
	var names, valueSets []string
	for _, set := range sets {
		for _, p := range set.Parameters {
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.Name) }) {
				mistakes.Addf(p.At, "parameter %s: there is already a parameter of that name", p.Name)
				continue
			}
			names = append(names, p.Name)
			s.add(p, sets, settings, set.dir, givenIn)
		}
	}
	checkNames := func(prefix string, given []string) {
		for _, name := range given {
			if !slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, name) }) {
				mistakes.Addf(at, "%s%s", prefix, mistake.Unknown("parameter", name, names))
			}
		}
	}
	checkNames("", slices.Sorted(maps.Keys(settings.Values)))
	for _, set := range sets {
		for _, v := range set.ValueSets {
			valueSets = append(valueSets, v.Name)
			checkNames("value set "+v.Name+": ", slices.Sorted(maps.Keys(v.Values)))
		}
	}
	for _, name := range settings.ValueSets {
		if !slices.Contains(valueSets, name) {
			mistakes.Addf(at, "%s", mistake.Unknown("value set", name, valueSets))
		}
	}
}

// add declares one parameter. Every written value is checked, used or not.
func (s *scope) add(p *Parameter, sets []placedSet, settings plan.Settings, declaredIn, givenIn string) {
	field := p.valueField()
	if err := field.Validate(); err != nil {
		s.graph.Mistakes.Absorb(p.At, "parameter: ", err)
		return
	}
	value := batch.Nulls(field.Kind(), 1)
	offer := func(used bool, origin, written, dir string) {
		parsed, err := s.parse(p, written, dir)
		s.graph.Mistakes.Absorb(p.At, "parameter "+p.Name+": "+origin, err)
		if used && err == nil {
			value = parsed
		}
	}
	offerWritten := func(used bool, origin, written, dir string) {
		// An unset environment variable leaves the value open; an option that needs it says so.
		if expanded, err := s.expand(written); err == nil {
			offer(used, origin, expanded, dir)
		} else if !errors.Is(err, errNoValue) {
			s.graph.Mistakes.Absorb(p.At, "parameter "+p.Name+": "+origin, err)
		}
	}
	if p.Default != nil {
		offerWritten(true, "default: ", *p.Default, declaredIn)
	}
	if v, err := settings.Inherited.Find(p.Name); err == nil && !v.Value.IsNull(0) {
		offer(true, "", string(text.AppendValue(nil, v.Field, v.Value, 0)), givenIn)
	}
	for i, name := range append([]string{""}, settings.ValueSets...) {
		for _, set := range sets {
			for _, v := range set.ValueSets {
				if written, ok := lookupName(v.Values, p.Name); ok && (i == 0 || v.Name == name) {
					offerWritten(i > 0, "value set "+v.Name+": ", written, set.dir)
				}
			}
		}
	}
	if given, ok := lookupName(settings.Values, p.Name); ok {
		value = batch.Nulls(field.Kind(), 1)
		if written, ok := text.OfGoValue(field, given); ok {
			offer(true, "", written, givenIn)
		}
	}
	if p.Required && value.IsNull(0) && !s.incomplete {
		s.graph.Mistakes.Addf(p.At, "parameter %s is required; set it with -p %[1]s=VALUE", p.Name)
	}
	if p.is(Path) {
		s.paths = append(s.paths, p.Name)
	}
	field.Secret = p.is(Secret) || value.Kind == schema.KindText && s.graph.Secrets.ShowIn(value.Text(0))
	// It goes first so that it hides a parent flow's parameter of the same name.
	s.variables = append(stage.Variables{{Field: field, Value: value}}, s.variables...)
}

func (s *scope) parse(p *Parameter, written, dir string) (*batch.Column, error) {
	if p.is(Secret) {
		s.graph.Secrets.Add(written)
	}
	if len(p.Choices) > 0 && !slices.Contains(p.Choices, written) {
		return nil, errors.New(mistake.NoChoice(written, p.Choices))
	}
	if p.is(Path) && isRelative(written) {
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		written = joinPath(absolute, written)
	}
	return text.ParseValue(p.valueField(), written)
}

var errNoValue = errors.New("has no value")

func isReference(value string) bool {
	return strings.HasPrefix(value, "${") && strings.Index(value, "}") == len(value)-1
}

// expand replaces ${name} and ${env.NAME} in text. Values are never expanded again.
func (s *scope) expand(written string) (string, error) { return expandWith(written, s.value) }

// expandOption is like expand, and refuses a parameter that is written as in an
// expression, which would otherwise pass for text, as in a file named "$target".
func (s *scope) expandOption(written string) (string, error) {
	if strings.Contains(written, "$") {
		for _, found := range bareReference().FindAllStringSubmatch(written, -1) {
			if _, unknown := s.variables.Find(found[1]); unknown == nil {
				return "", fmt.Errorf("got $%s, want ${%[1]s}; only an expression refers to a parameter with no braces", found[1])
			}
		}
	}
	return s.expand(written)
}

// bareReference matches $name, but not inside a name such as v$session.
var bareReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\pL\d$])\$([\pL_][\pL\d_]*)`) })

func expandWith(written string, valueOf func(name string) (string, error)) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(written, "${")
		if !found {
			return out.String() + written, nil
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + "${")
			written = after
			continue
		}
		name, rest, closed := strings.Cut(after, "}")
		if !closed {
			return "", errors.New("${ has no closing }; write $${ for those two characters")
		}
		value, err := valueOf(strings.TrimSpace(name))
		if err != nil {
			return "", err
		}
		out.WriteString(before + value)
		written = rest
	}
}

func (s *scope) value(name string) (string, error) {
	if variable, ok := strings.CutPrefix(name, "env."); ok {
		if value, set := os.LookupEnv(variable); set {
			return value, nil
		}
		return "", fmt.Errorf("environment variable %s %w", variable, errNoValue)
	}
	v, err := s.variables.Find(name)
	switch {
	case err != nil:
		return "", err
	case !v.Value.IsNull(0):
		return string(text.AppendValue(nil, v.Field, v.Value, 0)), nil
	case s.incomplete && slices.Contains(s.paths, v.Field.Name):
		return "${" + name + "}", nil // any path will do while nothing is opened
	}
	return "", fmt.Errorf("parameter %s %w; set it with -p %[1]s=VALUE, or give it a default", v.Field.Name, errNoValue)
}

func isRelative(path string) bool {
	return path != "" && path != "-" && !filepath.IsAbs(path) && !strings.Contains(path, "://")
}

// joinPath does not clean the path: link/.. need not be the folder it started from.
func joinPath(dir, path string) string {
	if dir == "." || dir == "" {
		return path
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}

// locate returns a written path as the process opens it, and as short as messages want it.
func (s *scope) locate(path string) string {
	if isRelative(path) {
		return joinPath(s.dir, path)
	}
	if cwd, err := os.Getwd(); err == nil {
		if below, ok := strings.CutPrefix(path, cwd+string(filepath.Separator)); ok && isRelative(below) {
			return below
		}
	}
	return path
}
