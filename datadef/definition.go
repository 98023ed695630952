// Package datadef keeps lists of fields for reuse: what DataStage calls data
// definitions, or table definitions.
//
// A [Definition] is a schema with a name. Importing copies its fields into a
// link's schema, and exporting copies a schema's fields into a new one, so later
// edits on one side never reach the other. A [Library] is a folder of
// definitions, one versioned file each, that several flows share.
package datadef

import (
	"cmp"

	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/schema"
)

// Definition is a named list of fields. Edit it as you would a schema.
type Definition struct {
	Name        string
	Description string
	schema.Schema
}

// New returns a definition with no fields.
func New(name string) *Definition { return &Definition{Name: name} }

// Export returns a new definition with copies of the named fields of a schema,
// or of all if none is named. Sources and derivations, which belong to one
// link, are left out. A nil schema, as of a link that has none, has no fields.
func Export(s *schema.Schema, name string, fields ...string) *Definition {
	d := &Definition{Name: name, Schema: *selection(cmp.Or(s, schema.New()), fields)}
	for _, f := range d.Fields {
		f.Source, f.Derivation, f.Computed, f.Secret = "", "", false, false
	}
	return d
}

// ImportInto appends to a schema copies of the named fields, or of all if none
// is named, in the definition's order. An unknown name, or one that the schema
// has already, is a mistake that the schema's validation reports.
func (d *Definition) ImportInto(s *schema.Schema, fields ...string) *schema.Schema {
	imported, at := selection(&d.Schema, fields), mistake.Caller()
	for _, f := range imported.Fields {
		f.At = at
	}
	return s.Append(imported)
}

func selection(s *schema.Schema, fields []string) *schema.Schema {
	if len(fields) == 0 {
		return s.Clone()
	}
	return s.SelectFields(fields...)
}

// Duplicate returns a copy under another name.
func (d *Definition) Duplicate(name string) *Definition {
	return &Definition{Name: name, Description: d.Description, Schema: *d.Clone()}
}

// file is a definition as it is written.
type file struct {
	Name        string          `option:"name"`
	Description string          `option:"description"`
	Fields      []*schema.Field `option:"fields"`
}

// Load reads the definition in a file. One without a name takes the file's.
// The file may also be DataStage's: an OSH schema (.schema, .sch or .osh), or the
// JSON of a data definition (.json).
func Load(path string) (*Definition, error) {
	if schemafile.IsFileName(path) {
		return loadDataStage(path)
	}
	body, err := document.ReadKind(path, document.Definition)
	if err != nil {
		return nil, err
	}
	written := file{Name: document.Stem(path)}
	if err := (option.Decoder{Noun: "key"}).Decode(body, &written); err != nil {
		return nil, err
	}
	d := &Definition{Name: written.Name, Description: written.Description, Schema: *schema.New(written.Fields...)}
	if err := d.Validate(); err != nil {
		return nil, err
	}
	return d, nil
}

// Marshal returns the definition as the text of a file. It fails if the
// definition has mistakes.
func (d *Definition) Marshal() ([]byte, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	return document.Format(document.Definition, option.EncodeOptions(file{d.Name, d.Description, d.Fields}, ""))
}

// Save writes the definition to a file, whole or not at all, in the format that
// its name asks for; see [Load].
func (d *Definition) Save(path string) error {
	content, err := d.marshalFor(path)
	if err != nil {
		return err
	}
	return document.Save(path, content)
}
