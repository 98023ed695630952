// Package schemafile reads a file that holds one table: an OSH schema, or the
// JSON of a data definition.
package schemafile

import (
	"errors"
	"io"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
	"github.com/penstock-etl/penstock/internal/document"
)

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
