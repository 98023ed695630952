// Package option moves values between tagged structs and [tree.Node].
//
// An option is declared once, as a struct field with tags. Decoding, encoding,
// validation, help and the reference pages all read that declaration. Package
// stage documents the tags for users.
package option

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Option is one declared field of a struct.
type Option struct {
	Name    string
	Help    string
	Default string
	Choices []string
	Type    reflect.Type

	Required       bool
	Inverted       bool // a bool field that holds the opposite of the option
	Verbatim       bool // never substituted into
	NullText       bool // the word null is text, not a missing value
	Path           bool // relative to the file that holds it
	Files          bool // the path that package files reads or writes for the stage
	Program        bool // likewise, unless it is a bare name to find on the PATH
	Source, Target bool // only for a stage that reads, or for one that writes
	Mapping        bool // a slice of two-field structs, written as a mapping

	index []int
}

// declaration is what a struct's tags say.
type declaration struct {
	options []Option
	place   []int // the field that receives the struct's place
	rest    []int // the *tree.Node field that receives undeclared keys
}

var declarations sync.Map // reflect.Type to *declaration

// Describe lists the options of a struct, or of a pointer to one, in order.
func Describe(t reflect.Type) []Option {
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	return declared(t).options
}

func declared(t reflect.Type) *declaration {
	if known, ok := declarations.Load(t); ok {
		return known.(*declaration)
	}
	d := &declaration{}
	for _, field := range reflect.VisibleFields(t) {
		tag, tagged := field.Tag.Lookup("option")
		if !tagged || !field.IsExported() {
			continue
		}
		name, flagList, _ := strings.Cut(tag, ",")
		flags := strings.Split(flagList, ",")
		switch {
		case slices.Contains(flags, "place"):
			d.place = field.Index
		case slices.Contains(flags, "rest"):
			d.rest = field.Index
		default:
			d.options = append(d.options, Option{
				Name:     name,
				Help:     field.Tag.Get("help"),
				Default:  field.Tag.Get("default"),
				Choices:  strings.FieldsFunc(field.Tag.Get("choices"), func(r rune) bool { return r == ',' }),
				Type:     field.Type,
				Required: slices.Contains(flags, "required"),
				Inverted: slices.Contains(flags, "inverted"),
				Verbatim: slices.Contains(flags, "verbatim"),
				NullText: slices.Contains(flags, "nulltext"),
				Path:     slices.Contains(flags, "path"),
				Files:    slices.Contains(flags, "files"),
				Program:  slices.Contains(flags, "program"),
				Mapping:  slices.Contains(flags, "mapping"),
				Source:   slices.Contains(flags, "source"),
				Target:   slices.Contains(flags, "target"),
				index:    field.Index,
			})
		}
	}
	declarations.Store(t, d)
	return d
}

// Names returns the names of the options.
func Names(options []Option) []string {
	names := make([]string, len(options))
	for i, o := range options {
		names[i] = o.Name
	}
	return names
}

// Used returns the names of the options that are not zero in the struct v.
func Used(v any) []string {
	value := reflect.Indirect(reflect.ValueOf(v))
	var names []string
	for _, o := range declared(value.Type()).options {
		if !isUnset(value.FieldByIndex(o.index)) {
			names = append(names, o.Name)
		}
	}
	return names
}

// Files returns the option of a stage that is marked as its files, or "".
func Files(v any) string {
	for _, o := range Describe(reflect.TypeOf(v)) {
		if o.Files {
			return reflect.Indirect(reflect.ValueOf(v)).FieldByIndex(o.index).String()
		}
	}
	return ""
}

func isUnset(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}
