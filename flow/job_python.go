package flow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func (x *jobExpansion) resolvePython(s *Step, r *job.Step) {
	// Mappings that were pasted in whole are the step's own inputs and outputs.
	if pasted := s.options.Options.Get("mappings"); pasted != nil && pasted.Kind == tree.Map {
		hoisted := s.options.Options.Without("mappings")
		hoisted.Items = append(hoisted.Items, pasted.Items...)
		s = &Step{text: s.text, options: option.Bag{Options: hoisted}}
	}
	r.Code = s.text
	r.Python = func(variables stage.Variables) (PythonOptions, error) {
		var options pythonOptions
		err := x.decodeStep(s, variables, &options)
		if err == nil && options.Mappings != "" {
			err = addMappings(&options.PythonOptions)
		}
		if names := slices.Collect(maps.Keys(x.job.Datastores)); len(names) == 1 && s.options.Options.Get("datastore") == nil {
			options.Datastore = names[0]
		}
		return options.PythonOptions, err
	}
	options, err := r.Python(nil)
	if x.fault(r, err); err != nil {
		return
	}
	r.Assigns = x.named(slices.Collect(maps.Keys(options.SetVariables)))
	if err = x.checkSetVariables(options); err == nil {
		err = r.Script(options, x.variables).Check()
	}
	x.fault(r, err)
	if len(options.Inputs)+len(options.Outputs) > 0 {
		x.fault(r, x.checkMappings(s, options))
	}
	if r.Loads = len(options.Outputs) > 0; r.Loads {
		mentioned := s.text
		s.options.Options.Walk(func(n *tree.Node) { mentioned += " " + n.Text })
		r.Takes = x.named(strings.FieldsFunc(mentioned, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }))
		x.noteWritten(options.Datastore, x.job.Datastores)
	}
}

// addMappings adds the inputs and outputs of a JSON file.
func addMappings(options *PythonOptions) error {
	content, err := os.ReadFile(options.Mappings)
	if err != nil {
		return err
	}
	var found struct{ Inputs, Outputs []FileMapping }
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&found); err != nil {
		return fmt.Errorf("%s: %w", options.Mappings, err)
	}
	options.Inputs, options.Outputs = append(options.Inputs, found.Inputs...), append(options.Outputs, found.Outputs...)
	return nil
}

func (x *jobExpansion) checkSetVariables(options PythonOptions) error {
	fields := schema.New(options.Schema...)
	if err := fields.Validate(); err != nil {
		return err
	}
	if len(options.SetVariables) > 0 && len(options.Schema) == 0 {
		return errors.New("set_variables needs a schema for the rows that the script returns")
	}
	var mistakes mistake.List
	for _, name := range slices.Sorted(maps.Keys(options.SetVariables)) {
		v, unknown := x.variables.Find(name)
		column, err := fields.Find(options.SetVariables[name])
		if err = errors.Join(unknown, err); err == nil {
			_, err = cast.New(fields.Fields[column], v.Field)
		}
		mistakes.Absorb("", "set_variables: "+name+": ", err)
	}
	return mistakes.Err()
}

func (x *jobExpansion) checkMappings(s *Step, options PythonOptions) error {
	var mistakes mistake.List
	names := slices.Sorted(maps.Keys(x.job.Datastores))
	if _, _, err := stage.Lookup("Database"); err != nil {
		mistakes.Addf("", "file mappings: %s", err)
	}
	if written := s.options.Options.Get("datastore"); written == nil && options.Datastore == "" {
		mistakes.Addf("", "file mappings need a datastore%s", mistake.Hint("", names))
	} else if options.Datastore != "" && !slices.Contains(names, options.Datastore) {
		mistakes.Addf("", "%s", mistake.Unknown("datastore", options.Datastore, names))
	}
	// A value that is not known yet reads as empty.
	open := false
	s.options.Options.Walk(func(n *tree.Node) { open = open || strings.Contains(n.Text, "${") })
	filled := map[string]bool{}
	for i, m := range slices.Concat(options.Inputs, options.Outputs) {
		isInput := i < len(options.Inputs)
		_, unknown := sqldb.ParseQuery(m.Query, x.variables)
		switch {
		case (m.Filename != "" || !open) && (!filepath.IsLocal(m.Filename) || strings.ContainsAny(m.Filename, `/\`) || m.Filename == "."):
			mistakes.Addf(m.At, "got filename %q, want a name with no folder", m.Filename)
		case isInput && (m.Table != "" && m.Query != "" || m.Table == "" && m.Query == "" && !open):
			mistakes.Addf(m.At, "input %s: want either a table or a query", m.Filename)
		case isInput && (m.Mode != "" || m.Keys != nil):
			mistakes.Addf(m.At, "input %s: mode and keys are for outputs", m.Filename)
		case isInput && filled[m.Filename] && m.Filename != "":
			mistakes.Addf(m.At, "input %s: another input has that filename", m.Filename)
		case isInput && unknown != nil && !errors.As(unknown, new(sqldb.UnsetError)):
			mistakes.Addf(m.At, "input %s: %s", m.Filename, unknown)
		case !isInput && (m.Table == "" && !open || m.Query != ""):
			mistakes.Addf(m.At, "output %s: want a table, and no query", m.Filename)
		case !isInput && m.Keys != nil && m.Mode != "merge":
			mistakes.Addf(m.At, "output %s: keys are for mode merge", m.Filename)
		}
		filled[m.Filename] = true
	}
	return mistakes.Err()
}
