package design

import (
	"slices"
	"strings"
)

// Setting is one option. One that repeats, such as a sort key, appears once for
// each value, with its own options below it.
type Setting struct {
	Name, Value string
	Below       Settings

	read bool
}

// Settings is options in the order they were written. Names ignore letter case.
type Settings []*Setting

// Add appends a setting, under the name that flow JSON would give it.
func (s *Settings) Add(name, value string) *Setting {
	name = strings.ReplaceAll(strings.TrimRight(name, " +"), `\`, "-")
	added := &Setting{Name: name, Value: value}
	*s = append(*s, added)
	return added
}

// All returns the settings that have one of the names, and marks them as read.
func (s Settings) All(names ...string) Settings {
	var found Settings
	for _, each := range s {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, each.Name) }) {
			each.read = true
			found = append(found, each)
		}
	}
	return found
}

// Values returns the values of the named settings that are not blank.
func (s Settings) Values(names ...string) []string {
	var values []string
	for _, each := range s.All(names...) {
		if strings.TrimSpace(each.Value) != "" {
			values = append(values, each.Value)
		}
	}
	return values
}

// Text returns the first of [Settings.Values], or "".
func (s Settings) Text(names ...string) string {
	if values := s.Values(names...); len(values) > 0 {
		return values[0]
	}
	return ""
}

// Has reports whether a setting is there, even with an empty value.
func (s Settings) Has(names ...string) bool { return len(s.All(names...)) > 0 }

// On reports whether a flag is on. DataStage writes off as a space, 0 or false.
func (s Settings) On(names ...string) bool {
	return slices.ContainsFunc(s.All(names...), (*Setting).isOn)
}

func (s *Setting) isOn() bool {
	value := strings.ToLower(strings.TrimSpace(s.Value))
	return !slices.Contains([]string{"", "0", "false", "no"}, value) || slices.ContainsFunc(s.Below, (*Setting).isOn)
}

// WasRead reports whether anything has asked for the setting.
func (s *Setting) WasRead() bool { return s.read }

// Unread returns the names of the settings that are on and that nothing has
// read. One below another is named as "key/nulls".
func (s Settings) Unread() []string {
	var names []string
	for _, each := range s {
		if !each.read && each.isOn() {
			names = append(names, each.Name)
		} else if each.read {
			for _, below := range each.Below.Unread() {
				names = append(names, each.Name+"/"+below)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Either returns the first value if a condition holds, and else the second. Many
// of DataStage's settings are such a choice between two words.
func Either[T any](holds bool, yes, no T) T {
	if holds {
		return yes
	}
	return no
}

// Unreadable names the setting that a reader leaves in place of ones it could
// not make out. Its value is the reason.
const Unreadable = "(unreadable)"
