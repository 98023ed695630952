package stages

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
)

// WithSchemaLayout returns the stage with the layout that its schema file
// declares, in the options that it leaves at their defaults.
func (s SequentialFile) WithSchemaLayout() (SequentialFile, error) {
	if !datadef.IsDataStageFile(s.SchemaFile) {
		return s, nil
	}
	file, err := os.Open(s.SchemaFile)
	if err != nil {
		return s, nil //nolint:nilerr // the link reports it, having tried first
	}
	defer file.Close()
	table, err := schemafile.Read(file)
	if err != nil {
		return s, nil //nolint:nilerr // likewise
	}
	layout, errs := design.LayoutOf(table.Format, table.Columns)
	if len(errs) > 0 {
		return s, fmt.Errorf("option schema_file: %w", errors.Join(errs...))
	}
	if s.Quote == `"` || s.Quote == "" {
		s.Quote = cmp.Or(layout.Quote, s.Quote)
	}
	if layout.Delimiter != "none" {
		s.Delimiter = cmp.Or(s.Delimiter, layout.Delimiter)
	}
	s.NullValue, s.Encoding = cmp.Or(s.NullValue, layout.Null), cmp.Or(s.Encoding, layout.Encoding)
	s.DecimalSeparator = cmp.Or(s.DecimalSeparator, layout.DecimalSeparator)
	return s, nil
}
