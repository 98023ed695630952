package byname_test

import (
	"fmt"
	"testing"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/schema"
)

func TestItAnswersAsTheSchemaDoes(t *testing.T) {
	names := []string{"id", "ID", "Id", "id", "k", "\u212a", "ς", "Σ", "σ", "straße", "STRASSE", "İ", "i", "ı", "", "\xff", "\ufffd", "id,k"}
	for start := range names {
		s := schema.New(schema.NewField(schema.Bit, names[start]))
		fields := byname.Of(s)
		for _, added := range names[start+1:] {
			for _, name := range names {
				if got, want := fmt.Sprint(fields.Find(name)), fmt.Sprint(s.Find(name)); got != want || fields.Index(name) != s.Index(name) {
					t.Errorf("%q in %q: got %s, want %s", name, s.Names(), got, want)
				}
			}
			fields.Append(schema.NewField(schema.Bit, added))
		}
	}
}
