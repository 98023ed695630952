package codegen

import (
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// names is the identifiers that a scope has given out.
type names map[string]bool

// reserved are the program's own variables, and the packages that it may import.
var reserved = strings.Fields("f j s p main init context fmt log os time flow runtime schema stage stages database parquet excel python")

// take returns a free identifier in lower camel case for a name, which may be any text.
func (n names) take(name string) string {
	var id string
	for i, word := range words(name) {
		if id += word; i == 0 {
			id = lowerFirst(word)
		}
	}
	if !token.IsIdentifier(id) && !token.IsKeyword(id) {
		id = "stage" + id
	}
	if token.IsKeyword(id) || types.Universe.Lookup(id) != nil || slices.Contains(reserved, id) {
		id += "Stage"
	}
	free := id
	for i := 2; n[free]; i++ {
		free = id + strconv.Itoa(i)
	}
	n[free] = true
	return free
}

// words splits a name, and starts each word with a capital.
func words(name string) []string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, part := range parts {
		if part == strings.ToUpper(part) {
			part = strings.ToLower(part)
		}
		letters := []rune(part)
		parts[i] = string(unicode.ToUpper(letters[0])) + string(letters[1:])
	}
	return parts
}

func lowerFirst(word string) string {
	letters := []rune(word)
	return string(unicode.ToLower(letters[0])) + string(letters[1:])
}

// constructor names the function that builds something.
func constructor(name, noun string) string { return "new" + strings.Join(words(name), "") + noun }
