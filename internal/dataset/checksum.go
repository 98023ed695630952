package dataset

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/files"
)

// The footer's own metadata, which Arrow readers pass over, lists checksums in
// hexadecimal. Each batch has one, of the bytes since the batch before. The last
// is of the footer, taken with zeros in its own place.
const (
	checksumKey = "penstock.crc32"
	sumDigits   = 2 * crc32.Size
)

func appendSum(text []byte, sum uint32) []byte {
	return hex.AppendEncode(text, binary.BigEndian.AppendUint32(nil, sum))
}

// footerSum takes the list as a part of the footer's bytes, and returns its last entry.
func footerSum(footer, list []byte) (stored []byte, actual []byte) {
	stored = list[len(list)-sumDigits:]
	kept := slices.Clone(stored)
	defer copy(stored, kept)
	appendSum(stored[:0], 0)
	return stored, appendSum(nil, crc32.ChecksumIEEE(footer))
}

// withChecksums returns a footer that has metadata, which Arrow's writer cannot
// add. Its root is new, and points into the old footer for all else, but for
// the batches that were joined, if any.
func withChecksums(old, list []byte, joined []block) []byte {
	b, root := flatbuffers.NewBuilder(len(old)+len(list)+256), rootTable(old)
	b.Prep(8, len(old)) // keeps the old alignment
	start := b.CreateByteVector(old) - flatbuffers.SizeUOffsetT
	key, value := b.CreateString(checksumKey), b.CreateByteString(appendSum(list, 0))
	b.StartObject(pairValue + 1)
	b.PrependUOffsetTSlot(pairKey, key, 0)
	b.PrependUOffsetTSlot(pairValue, value, 0)
	pair := b.EndObject()
	b.StartVector(flatbuffers.SizeUOffsetT, 1, flatbuffers.SizeUOffsetT)
	b.PrependUOffsetT(pair)
	metadata, batches := b.EndVector(1), blockVector(b, joined)

	b.StartObject(footerMetadata + 1)
	b.PrependUOffsetTSlot(footerMetadata, metadata, 0)
	for _, field := range []int{footerSchema, footerDictionaries, footerBatches} {
		if field == footerBatches && joined != nil {
			b.PrependUOffsetTSlot(field, batches, 0)
		} else if at := root.at(field); at != 0 {
			b.PrependUOffsetTSlot(field, start-root.Indirect(root.Pos+at), 0)
		}
	}
	b.PrependInt16Slot(footerVersion, root.GetInt16(root.Pos+root.at(footerVersion)), 0)
	b.Finish(b.EndObject())
	footer := b.FinishedBytes()
	copy(footerSum(footer, checksumList(rootTable(footer))))
	return footer
}

// checksumList returns nil for a file of another writer.
func checksumList(footer table) []byte {
	start, n := footer.vector(footerMetadata, flatbuffers.SizeUOffsetT)
	for i := range n {
		pair := footer.follow(start + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		if at := pair.at(pairKey); at != 0 && string(pair.ByteVector(pair.Pos+at)) == checksumKey {
			return pair.ByteVector(pair.Pos + pair.at(pairValue))
		}
	}
	return nil
}

// noteChecksums checks the footer, and gives each batch its checksum.
func noteChecksums(footer table, batches []block) error {
	list := checksumList(footer)
	if list == nil {
		return nil
	}
	if len(list) != (len(batches)+1)*sumDigits || !bytes.Equal(footerSum(footer.Bytes, list)) {
		return errors.New("the file is damaged: its footer does not match its checksum")
	}
	var from int64
	for i := range batches {
		b := &batches[i]
		b.sum, b.sumFrom, from = list[i*sumDigits:][:sumDigits], from, b.end()
	}
	return nil
}

// verifier serves reads from the batches that are being held, so that what was
// checked is not fetched again.
type verifier struct {
	files.Random
	buffers *arrowin.Recycler
	mu      sync.Mutex
	held    map[int64][]byte // by offset
}

// hold checks a batch, and keeps its bytes until release.
func (v *verifier) hold(b block) error {
	if b.sum == nil {
		return nil
	}
	data := v.buffers.Allocate(int(b.end() - b.sumFrom))
	if n, err := v.Random.ReadAt(data, b.sumFrom); n < len(data) {
		return err
	}
	if !bytes.Equal(appendSum(nil, crc32.ChecksumIEEE(data)), b.sum) {
		return errors.New("the file is damaged: a batch does not match its checksum")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.held[b.sumFrom] = data
	return nil
}

func (v *verifier) release(b block) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.buffers.Free(v.held[b.sumFrom])
	delete(v.held, b.sumFrom)
}

func (v *verifier) ReadAt(into []byte, offset int64) (int, error) {
	var found []byte
	v.mu.Lock()
	for from, data := range v.held {
		if offset >= from && offset-from <= int64(len(data)-len(into)) {
			found = data[offset-from:]
		}
	}
	v.mu.Unlock()
	if found == nil {
		return v.Random.ReadAt(into, offset)
	}
	return copy(into, found), nil
}
