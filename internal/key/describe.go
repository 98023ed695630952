package key

import (
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
)

// Describe words a row's key for a message, as in id = 7, city = "Oslo".
func Describe(parts []Part, b *batch.Batch, row int) string {
	words := make([]string, len(parts))
	for i, p := range parts {
		value, c := "NULL", b.Columns[p.Column]
		if !c.IsNull(row) {
			bytes := text.AppendValue(nil, p.Field, c, row)
			if value = string(bytes); c.Kind.IsVariable() {
				value = text.Quote(bytes)
			}
		}
		words[i] = p.Field.Name + " = " + value
	}
	return strings.Join(words, ", ")
}
