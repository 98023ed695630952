package datadef

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
	"github.com/penstock-etl/penstock/internal/document"
)

// ReadDataStage reads an OSH schema or the JSON of a data definition. One
// without a name takes the given one. The types keep DataStage's meaning, so
// its FLOAT becomes REAL.
func ReadDataStage(r io.Reader, name string) (*Definition, error) {
	table, err := schemafile.Read(r)
	if err != nil {
		return nil, err
	}
	return fromTable(table, name)
}

func loadDataStage(path string) (*Definition, error) {
	table, err := schemafile.Load(path)
	if err != nil {
		return nil, err
	}
	d, err := fromTable(table, document.Stem(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func fromTable(table *design.Table, name string) (*Definition, error) {
	fields, errs := table.Schema()
	d := &Definition{Name: cmp.Or(table.Name, name), Description: table.Description, Schema: *fields}
	if err := errors.Join(append(errs, d.Validate())...); err != nil {
		return nil, err
	}
	return d, nil
}

// MarshalOSH returns the definition as an OSH schema, which has no place for
// descriptions, keys, defaults and rounding. BIT is written as uint16, as DataStage holds it.
func (d *Definition) MarshalOSH() ([]byte, error) { return d.marshalFor(".osh") }

// MarshalDataStageJSON returns the definition as DataStage stores its own,
// which have no place for defaults and rounding.
func (d *Definition) MarshalDataStageJSON() ([]byte, error) { return d.marshalFor(".json") }

// marshalFor returns the definition in the format that a file's name asks for.
func (d *Definition) marshalFor(path string) ([]byte, error) {
	if !schemafile.IsFileName(path) {
		return d.Marshal()
	}
	if err := d.Validate(); err != nil {
		return nil, err
	}
	table := design.TableOf(d.Name, d.Fields)
	table.Description = d.Description
	return schemafile.Format(path, table)
}
