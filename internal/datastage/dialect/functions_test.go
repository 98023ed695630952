package dialect

import (
	"maps"
	"slices"
	"testing"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
)

func TestEveryTemplateParses(t *testing.T) {
	for _, template := range slices.Concat(slices.Collect(maps.Values(functions)), slices.Collect(maps.Values(systemVariables))) {
		if _, err := syntax.Parse(template); err != nil {
			t.Error(err)
		}
	}
}
