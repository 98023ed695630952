package flow

import (
	"errors"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/schema"
)

// The types that a parameter may have beside the ODBC ones. Both hold text.
const (
	// Path is a file or folder. A relative one starts from the folder of the
	// file that gives the value or, if a run gives it, the working directory.
	Path schema.Type = "PATH"
	// Secret is a value that no log, error, report or saved flow shows. A file
	// gives it by reference, as ${env.NAME}.
	Secret schema.Type = "SECRET"
)

// Parameter is a typed value that a run can set. It is ${name} in an option,
// $name in an expression and ${LocalVariable.name} in Python. It is NULL if
// nothing sets it and it has no default.
type Parameter struct {
	schema.Field
	// Choices, if any, are the only values allowed.
	Choices []string `option:"choices" help:"For a parameter, the only values allowed."`
	// Required keeps a run from starting while the parameter is NULL.
	Required bool `option:"required" help:"For a parameter, whether a run needs a value for it."`
}

// MarshalText writes the short form of a field, and fails if that would lose anything.
func (p Parameter) MarshalText() ([]byte, error) {
	if len(p.Choices) > 0 || p.Required {
		return nil, errors.New("a parameter that has choices or is required has no short form")
	}
	return p.Field.MarshalText()
}

func (p *Parameter) is(t schema.Type) bool { return strings.EqualFold(string(p.Type), string(t)) }

// valueField returns the field that holds the parameter's value.
func (p *Parameter) valueField() *schema.Field {
	f := p.Clone()
	f.Nullable, f.Default = true, nil
	if p.is(Path) || p.is(Secret) {
		f.Type = schema.VarChar
	}
	return f
}

// ValueSet gives values to some parameters under one name, such as "test" or
// "production". A run picks it by that name.
type ValueSet struct {
	Name   string
	Values Values
}

// Values maps the names of parameters to their values as text.
type Values map[string]string

// Set gives a parameter a value: text, a Go number or a time.
func (v *ValueSet) Set(parameter string, value any) *ValueSet {
	if v.Values == nil {
		v.Values = Values{}
	}
	v.Values[parameter] = option.Text(value)
	return v
}

// ParameterSet is parameters with their value sets. Every flow has one of its
// own, and may use others that are saved in files.
type ParameterSet struct {
	Parameters []*Parameter
	ValueSets  []*ValueSet
}

// AddParameter declares a parameter. Give it a default with [schema.Default].
func (s *ParameterSet) AddParameter(t schema.Type, name string, options ...schema.Option) *Parameter {
	p := &Parameter{Field: *schema.NewField(t, name, options...)}
	s.Parameters = append(s.Parameters, p)
	return p
}

// AddValueSet returns the value set of that name, which it adds if it is new.
func (s *ParameterSet) AddValueSet(name string) *ValueSet {
	if i := slices.IndexFunc(s.ValueSets, func(v *ValueSet) bool { return v.Name == name }); i >= 0 {
		return s.ValueSets[i]
	}
	v := &ValueSet{Name: name}
	s.ValueSets = append(s.ValueSets, v)
	return v
}

// parameterSetFile is a parameter set as it is written.
type parameterSetFile struct {
	Parameters []*Parameter `option:"parameters"`
	ValueSets  []ValueSet   `option:"value_sets,mapping"`
}

func (w parameterSetFile) set() ParameterSet {
	s := ParameterSet{Parameters: w.Parameters}
	for i := range w.ValueSets {
		s.ValueSets = append(s.ValueSets, &w.ValueSets[i])
	}
	return s
}

// written returns the set's file form, and refuses to put a secret in it.
func (s *ParameterSet) written(mistakes *mistake.List) parameterSetFile {
	w := parameterSetFile{Parameters: s.Parameters}
	for _, v := range s.ValueSets {
		w.ValueSets = append(w.ValueSets, *v)
	}
	for _, p := range s.Parameters {
		if p.is(Secret) && slices.ContainsFunc(s.valuesOf(p), func(v string) bool { return v != "" && !isReference(v) }) {
			mistakes.Addf(p.At, "cannot save the value of secret %s; refer to it as ${env.NAME}", p.Name)
		}
	}
	return w
}

// valuesOf returns every value that the set has for a parameter.
func (s *ParameterSet) valuesOf(p *Parameter) []string {
	values := slices.Clone(p.Choices)
	if p.Default != nil {
		values = append(values, *p.Default)
	}
	for _, v := range s.ValueSets {
		if value, ok := lookupName(v.Values, p.Name); ok {
			values = append(values, value)
		}
	}
	return values
}

// LoadParameterSet reads a file of the kind "parameter set".
func LoadParameterSet(path string) (*ParameterSet, error) {
	body, err := document.ReadKind(path, document.ParameterSet)
	if err != nil {
		return nil, err
	}
	var written parameterSetFile
	if err := keys.Decode(body.Without("name", "description"), &written); err != nil {
		return nil, err
	}
	return new(written.set()), nil
}

// MarshalParameters returns the parameters and value sets as the text of a file that flows can share.
func (s *ParameterSet) MarshalParameters() ([]byte, error) {
	var mistakes mistake.List
	body := option.EncodeOptions(s.written(&mistakes), "")
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return document.Format(document.ParameterSet, body)
}

// SaveParameters writes what [ParameterSet.MarshalParameters] returns to a file.
func (s *ParameterSet) SaveParameters(path string) error {
	content, err := s.MarshalParameters()
	if err != nil {
		return err
	}
	return document.Save(path, content)
}

// reference is a path with the place where it was given.
type reference struct{ path, at string }

// UseParameterSet adds the parameters and value sets of a shared file, which is
// read each time the flow is validated.
func (f *Flow) UseParameterSet(path string) *Flow {
	f.sharedSets = append(f.sharedSets, reference{path, mistake.Caller()})
	return f
}
