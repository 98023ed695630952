package text

import (
	"slices"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/ascii"
)

// InvalidRows returns the rows of a column whose bytes are not UTF-8. One look at them
// all is enough if none starts within a character.
func InvalidRows(c *batch.Column) (rows []int) {
	startsWithin := func(at int32) bool { return int(at) < len(c.Data) && !utf8.RuneStart(c.Data[at]) }
	if ascii.Only(c.Data) || Valid(c.Data) && !slices.ContainsFunc(c.Offsets, startsWithin) {
		return nil
	}
	for row := range c.Len {
		if !utf8.Valid(c.Bytes(row)) {
			rows = append(rows, row)
		}
	}
	return rows
}
