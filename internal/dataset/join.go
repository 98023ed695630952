package dataset

import (
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/penstock-etl/penstock/internal/files"
)

// Join adds the batches of a file of the same schema, as they are stored, to a
// writer that is given no rows. It is a [files.Joiner].
func (w *Writer) Join(section files.Random) error {
	blocks, err := readLayout(section)
	if err != nil {
		return err
	}
	for _, b := range blocks {
		from, end := b.offset, b.end()
		if w.joined == nil {
			from = 0 // the schema comes along
		}
		if _, err := io.CopyN(w.out, io.NewSectionReader(section, from, end-from), end-from); err != nil {
			return err
		}
		b.offset += w.out.offset - end
		w.joined, w.sums, w.out.sum = append(w.joined, b), appendSum(w.sums, w.out.sum), 0
	}
	return nil
}

// blockVector builds a footer's list of batches.
func blockVector(b *flatbuffers.Builder, blocks []block) flatbuffers.UOffsetT {
	b.StartVector(blockBytes, len(blocks), 8)
	for _, each := range slices.Backward(blocks) {
		b.PrependInt64(each.body)
		b.PrependInt64(each.header) // 32 bits and their padding
		b.PrependInt64(each.offset)
	}
	return b.EndVector(len(blocks))
}
