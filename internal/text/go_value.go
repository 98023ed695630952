package text

import (
	"time"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
)

// OfGoValue returns a Go value as text for a field to read, or false for nil, also
// as a pointer. To a field with no zone, a time gives what its own clock shows.
func OfGoValue(f *schema.Field, value any) (string, bool) {
	if t, ok := value.(time.Time); ok && f.Kind().IsTemporal() && !f.Timezone {
		value = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)
	}
	return option.Text(value), option.Encode(value, "").Kind != tree.Null
}
