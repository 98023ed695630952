package datadef

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
)

// The file name endings of DataStage's two formats.
var (
	oshEndings  = []string{".schema", ".osh", ".sch"}
	jsonEndings = []string{".json"}
)

func endsIn(path string, endings []string) bool {
	return slices.Contains(endings, strings.ToLower(filepath.Ext(path)))
}

// IsDataStageFile reports whether [Load] and [Definition.Save] take a path for
// a file in one of DataStage's formats: an OSH schema (.schema, .sch or .osh),
// or the JSON of a data definition (.json).
func IsDataStageFile(path string) bool { return endsIn(path, oshEndings) || endsIn(path, jsonEndings) }

// ReadDataStage reads an OSH schema or the JSON of a data definition. One
// without a name takes the given one. The types keep DataStage's meaning, so
// its FLOAT becomes REAL.
func ReadDataStage(r io.Reader, name string) (*Definition, error) {
	table, err := schemafile.Read(r)
	if err != nil {
		return nil, err
	}
	fields, errs := table.Schema()
	d := &Definition{Name: cmp.Or(table.Name, name), Description: table.Description, Schema: *fields}
	if err := errors.Join(append(errs, d.Validate())...); err != nil {
		return nil, err
	}
	return d, nil
}

func loadDataStage(path string) (*Definition, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d, err := ReadDataStage(file, stem(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (d *Definition) table() *design.Table {
	table := &design.Table{Name: d.Name, Description: d.Description}
	for _, f := range d.Fields {
		table.Columns = append(table.Columns, design.ColumnOf(f))
	}
	return table
}

// MarshalOSH returns the definition as an OSH schema, which has no place for
// descriptions, keys, defaults and rounding. BIT is written as uint16, as DataStage holds it.
func (d *Definition) MarshalOSH() ([]byte, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	text, err := osh.Format(d.table())
	if err != nil {
		return nil, err
	}
	return []byte(text), nil
}

// MarshalDataStageJSON returns the definition as DataStage stores its own,
// which have no place for defaults and rounding.
func (d *Definition) MarshalDataStageJSON() ([]byte, error) {
	if err := d.Validate(); err != nil {
		return nil, err
	}
	return pipeline.WriteTable(d.table())
}
