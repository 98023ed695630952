package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var shorthand = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?is)^\s*("(?:[^"]|"")*"|[^"\s].*?)\s+(\w+)\s*(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?` +
		`((?:\s+(?:UNSIGNED|WITH\s+TIME\s*ZONE|NOT\s+NULL|NULL|PRIMARY\s+KEY|KEY))*)\s*$`)
})

// ParseField reads a field in its short form: a name, a type, and any of
// UNSIGNED, WITH TIME ZONE, NULL, NOT NULL and KEY, such as
// "price DECIMAL(12,2) NULL". The name may be in double quotes.
func ParseField(text string) (*Field, error) {
	f := NewField("", "")
	if err := f.UnmarshalText([]byte(text)); err != nil {
		return nil, err
	}
	return f, f.Validate()
}

// UnmarshalText reads the short form that [ParseField] describes. It leaves
// the judging of the type to validation.
func (f *Field) UnmarshalText(text []byte) error {
	parts := shorthand().FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf(`got %q, want a name and a type, such as "price DECIMAL(12,2) NULL"%s`, text, commaHint(string(text)))
	}
	*f = Field{Name: parts[1], Type: Type(parts[2]).canonical(), At: f.At}
	if strings.HasPrefix(f.Name, `"`) {
		f.Name = strings.ReplaceAll(f.Name[1:len(f.Name)-1], `""`, `"`)
	} else if f.Kind() == KindInvalid && slices.ContainsFunc(strings.Split(f.Name, " ")[1:], isTypeName) {
		return fmt.Errorf("got %q; after the type may stand only UNSIGNED, WITH TIME ZONE, NULL, NOT NULL and KEY, and the long form has the other options", text)
	}
	f.Length, _ = strconv.Atoi(parts[3]) // the pattern lets only digits through
	f.Scale, _ = strconv.Atoi(parts[4])
	if f.Kind().IsTemporal() && parts[4] == "" {
		f.Length, f.Scale = 0, f.Length
	}
	flags := strings.ToUpper(parts[5])
	f.Unsigned = strings.Contains(flags, "UNSIGNED")
	f.Timezone = strings.Contains(flags, "ZONE")
	f.Nullable = strings.Contains(flags, "NULL") && !strings.Contains(flags, "NOT")
	f.Key = strings.Contains(flags, "KEY")
	return nil
}

// isTypeName reports whether a word is a type in capitals, perhaps with its length.
func isTypeName(word string) bool {
	name, _, _ := strings.Cut(word, "(")
	return kinds[Type(name)] != KindInvalid || usualTypes[Type(name)] != ""
}

// commaHint explains the halves that YAML makes of [price DECIMAL(12,2)].
func commaHint(text string) string {
	if strings.Count(text, "(") == strings.Count(text, ")") {
		return ""
	}
	return "; inside [ ], put a field that has a comma in quotes"
}

var errNoShorthand = errors.New("the field has options that its short form cannot hold")

// MarshalText writes the short form, and fails if that would lose anything.
func (f Field) MarshalText() ([]byte, error) {
	text := []byte(f.String())
	back := Field{Computed: f.Computed, Secret: f.Secret}
	if back.UnmarshalText(text) != nil || !back.Equal(&f) {
		return nil, errNoShorthand
	}
	return text, nil
}

// String returns the field's short form.
func (f Field) String() string {
	text := f.Name
	if text == "" || strings.ContainsAny(text, "\" \t\r\n\f") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	text += " " + f.TypeName()
	if f.Nullable {
		text += " NULL"
	}
	if f.Key {
		text += " KEY"
	}
	return text
}
