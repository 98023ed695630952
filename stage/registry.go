package stage

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/node"
)

type registration struct {
	name string
	t    Type
}

var registry struct {
	sync.RWMutex
	types map[string]registration
}

// registryKey makes names match whatever their letter case, spaces and separators.
func registryKey(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" _-/", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Register makes a type known to AddStage and to flow files under the name in
// its [Info]. It replaces an earlier type of that name.
func Register(t Type) { RegisterAs(t.Info().Name, t) }

// RegisterAs is like [Register] with a name of your choice. A stage that exists
// only in Go, such as one made from a function or a slice, needs it to be saved.
func RegisterAs(name string, t Type) {
	registry.Lock()
	defer registry.Unlock()
	if registry.types == nil {
		registry.types = map[string]registration{}
	}
	registry.types[registryKey(name)] = registration{name, t}
}

// optionalTypes are in packages that a program imports by choice.
var optionalTypes = map[string]string{"database": "database", "excelfile": "excel", "parquetfile": "parquet"}

// Lookup returns the registered type of that name, and the name as it was
// registered. Letter case, spaces and separators do not matter.
func Lookup(name string) (t Type, registered string, err error) {
	registry.RLock()
	found, ok := registry.types[registryKey(name)]
	registry.RUnlock()
	if ok {
		return found.t, found.name, nil
	}
	if pkg, ok := optionalTypes[registryKey(name)]; ok {
		return nil, "", fmt.Errorf(`stage type %q needs import _ "github.com/penstock-etl/penstock/stages/%s"`, name, pkg)
	}
	if fitting := describedBy(name); len(fitting) > 0 && mistake.Nearest(name, Names()) == "" {
		return nil, "", fmt.Errorf("unknown stage type %q; did you mean %s?", name, strings.Join(fitting, " or "))
	}
	return nil, "", errors.New(mistake.Unknown("stage type", name, Names()))
}

// describedBy returns the quoted names of the types that have a word, such as CSV, in their name or summary.
func describedBy(word string) (names []string) {
	registry.RLock()
	defer registry.RUnlock()
	for _, r := range registry.types {
		words := strings.FieldsFunc(r.name+" "+r.t.Info().Summary, func(c rune) bool { return !unicode.IsLetter(c) })
		if slices.ContainsFunc(words, func(each string) bool { return strings.EqualFold(each, word) }) {
			names = append(names, strconv.Quote(r.name))
		}
	}
	slices.Sort(names)
	return names
}

// Names returns the names of all registered types in alphabetical order.
func Names() []string {
	registry.RLock()
	defer registry.RUnlock()
	var names []string
	for _, r := range registry.types {
		names = append(names, r.name)
	}
	slices.Sort(names)
	return names
}

// registeredName returns the name under which a flow file finds t again, or "".
func registeredName(t Type) string {
	if found, name, err := Lookup(t.Info().Name); err == nil && node.Rebuilds(found, t) {
		return name
	}
	if reflect.ValueOf(t).Kind() != reflect.Pointer {
		return ""
	}
	for _, name := range Names() {
		if found, _, _ := Lookup(name); found == t {
			return name
		}
	}
	return ""
}
