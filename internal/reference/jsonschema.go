package reference

import (
	"encoding"
	"maps"
	"reflect"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/stage"
)

// Object is one JSON Schema.
type Object = map[string]any

// scalar is any single value: a file keeps its text, and it may be a ${reference}.
var scalar = Object{"type": []string{"string", "number", "boolean", "null"}}

// Schema returns the JSON Schema of a tagged struct. The properties in override
// take the place of its options of those names, or add to them.
func Schema(declared any, override Object) Object {
	properties := optionSchemas(reflect.TypeOf(declared))
	maps.Copy(properties, override)
	s := Object{"type": "object", "properties": properties, "additionalProperties": false}
	var required []string
	for _, o := range option.Describe(reflect.TypeOf(declared)) {
		if o.Required {
			required = append(required, o.Name)
		}
	}
	if required != nil {
		s["required"] = required
	}
	return s
}

func optionSchemas(t reflect.Type) Object {
	properties := Object{}
	for _, o := range option.Describe(t) {
		s := maps.Clone(typeSchema(o.Type, o.Mapping))
		if o.Help != "" {
			s["description"] = o.Help
		}
		if o.Default != "" {
			s["default"] = o.Default
		}
		if len(o.Choices) > 0 {
			s["examples"] = o.Choices
		}
		properties[o.Name] = s
	}
	return properties
}

func typeSchema(t reflect.Type, mapping bool) Object {
	switch {
	case t == fieldType:
		return Ref("field")
	case mapping:
		return MapOf(typeSchema(element(t).Field(1).Type, false))
	case t.Kind() == reflect.Pointer:
		return typeSchema(t.Elem(), false)
	case t.Kind() == reflect.Slice:
		return ListOf(typeSchema(t.Elem(), false))
	case t.Kind() == reflect.Map:
		return MapOf(typeSchema(t.Elem(), false))
	case t.Kind() != reflect.Struct:
		return scalar
	case len(option.Describe(t)) == 0:
		return Object{}
	}
	s := Schema(reflect.Zero(t).Interface(), nil)
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		s["type"] = []string{"object", "string"}
	}
	return s
}

// Ref refers to a schema among the definitions of the document.
func Ref(name string) Object { return Object{"$ref": "#/$defs/" + name} }

// MapOf is a mapping whose values all have one schema.
func MapOf(value Object) Object { return Object{"type": "object", "additionalProperties": value} }

// ListOf is a list, for which one item may stand.
func ListOf(item Object) Object {
	return Object{"if": Object{"type": "array"}, "then": Object{"items": item}, "else": item}
}

// When applies a schema to a mapping whose key has that value.
func When(key, value string, then Object) Object {
	return Object{"if": Object{"properties": Object{key: Object{"const": value}}, "required": []string{key}}, "then": then}
}

// Definitions returns the schemas of a field and of a stage of any registered
// type, and the options that stages declare for their links.
func Definitions() (definitions, linkOptions Object) {
	field := Schema(reflect.Zero(fieldType).Interface(), nil)
	field["type"] = []string{"object", "string"}
	linkOptions = Object{}
	var types []Object
	for _, name := range stage.Names() {
		t, _, _ := stage.Lookup(name) // the name is a registered one
		types = append(types, When("type", name, Schema(t, Object{"type": Object{"description": t.Info().Summary}})))
		for _, declared := range []any{t.Info().InputOptions, t.Info().OutputOptions} {
			maps.Copy(linkOptions, optionSchemas(reflect.TypeOf(declared)))
		}
	}
	anyStage := Object{
		"type": "object", "required": []string{"type"}, "allOf": types,
		"properties": Object{"type": Object{"type": "string", "examples": stage.Names()}},
	}
	return Object{"field": field, "stage": anyStage}, linkOptions
}
