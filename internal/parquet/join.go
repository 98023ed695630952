package parquet

import (
	"io"

	"github.com/penstock-etl/penstock/internal/files"
)

// Join adds the row groups of a file that the same target wrote, as they are encoded. It is a [files.Joiner].
func (w *Writer) Join(section files.Random) error {
	footer, err := readFooter(section)
	if err != nil {
		return err
	}
	meta, err := decodeFooter(footer)
	if err != nil {
		return err
	}
	for _, group := range meta.RowGroups {
		start, size := group.FileOffset, group.TotalCompressedSize
		for i := range group.Columns { // writeGroup counts from the group's own start
			chunk := &group.Columns[i].MetaData
			if chunk.DictionaryPageOffset == 0 {
				chunk.DictionaryPageOffset = chunk.DataPageOffset
			}
			chunk.DictionaryPageOffset -= start
			chunk.DataPageOffset -= start
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(io.NewSectionReader(section, start, size), data); err != nil {
			return err
		}
		if err := w.writeGroup(group, data); err != nil {
			return err
		}
	}
	return nil
}
