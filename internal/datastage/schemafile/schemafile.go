// Package schemafile reads and writes a file that holds one table: an OSH schema, or the
// JSON of a data definition.
package schemafile

import (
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
	"github.com/penstock-etl/penstock/internal/document"
)

// IsFileName reports whether a path ends as a schema file does.
func IsFileName(path string) bool {
	return slices.Contains([]string{".schema", ".osh", ".sch", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// Load reads the file at path.
func Load(path string) (*design.Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

// Layout returns the layout that a schema file gives delimited text. Any other
// file gives none, nor does one that cannot be read, which the link that takes its fields reports.
func Layout(path string) (design.Layout, error) {
	if !IsFileName(path) {
		return design.Layout{}, nil
	}
	table, err := Load(path)
	if err != nil {
		return design.Layout{}, nil //nolint:nilerr // see above
	}
	layout, errs := design.LayoutOf(table.Format, table.Columns)
	return layout, errors.Join(errs...)
}

// Format writes a table in the format that a file's name asks for.
func Format(path string, table *design.Table) ([]byte, error) {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return pipeline.WriteTable(table)
	}
	text, err := osh.Format(table)
	return []byte(text), err
}

// Read tells the format by the content.
func Read(r io.Reader) (*design.Table, error) {
	content, err := io.ReadAll(io.LimitReader(document.Decode(r), osh.MaxSize+1))
	if err != nil {
		return nil, err
	}
	if !pipeline.Is(content) || len(content) > osh.MaxSize {
		return osh.Parse(string(content))
	}
	asset, err := pipeline.Read(content)
	if err != nil {
		return nil, err
	}
	if asset.Table == nil {
		return nil, errors.New("the JSON is no data definition: it has no data_asset")
	}
	return asset.Table, nil
}
