package stages

import (
	"cmp"
	"fmt"

	"github.com/penstock-etl/penstock/internal/datastage/schemafile"
)

// withSchemaLayout returns the stage with the layout that its schema file
// declares, in the options that it leaves at their defaults.
func (s SequentialFile) withSchemaLayout() (SequentialFile, error) {
	layout, err := schemafile.Layout(s.SchemaFile)
	if err != nil {
		return s, fmt.Errorf("option schema_file: %w", err)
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
