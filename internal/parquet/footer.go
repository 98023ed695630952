// Package parquet reads and writes Parquet files a page at a time, on the
// metadata structures, encodings and bit packing of parquet-go.
//
// Values pass through a physical form: a [batch.Column] without NULLs that holds
// what a page stores, as bytes, 4- or 8-byte words, or byte strings.
//
// Reading decodes the pages of the next row groups ahead of the workers, who
// each gather some thousand rows from them. Writing collects the rows of a row
// group, and encodes it while the next one fills.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/internal/files"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	maxFooterBytes = 512 << 20
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("the file is damaged: "+format, args...)
}

// catchDamage turns the panic of a decoder that was fed nonsense into an error.
func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%v", cause)
	}
}

func readAt(r io.ReaderAt, into []byte, offset int64) error {
	n, err := r.ReadAt(into, offset)
	if n == len(into) {
		return nil
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the file is cut short")
	}
	return err
}

func readFooter(r files.Random) ([]byte, error) {
	var head [len(magic)]byte
	var tail [4 + len(magic)]byte
	size := r.Size()
	if size == 0 {
		return nil, errors.New("the file is empty, want a Parquet file")
	}
	if err := readAt(r, head[:min(size, 4)], 0); err != nil {
		return nil, err
	}
	if size >= int64(len(head)+len(tail)) {
		if err := readAt(r, tail[:], size-int64(len(tail))); err != nil {
			return nil, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(head[:]) == encryptedMagic:
		return nil, errEncrypted
	case string(head[:]) != magic:
		return nil, fmt.Errorf("it is not a Parquet file: it starts with %q, want %q", head[:min(size, 4)], magic)
	case string(tail[4:]) != magic:
		return nil, errors.New("the file is cut short: it has no footer")
	case length > size-int64(len(head)+len(tail)):
		return nil, damaged("its footer is longer than itself")
	case length > maxFooterBytes:
		return nil, fmt.Errorf("its footer has %d bytes, over the limit of %d", length, maxFooterBytes)
	}
	footer := make([]byte, length)
	return footer, readAt(r, footer, size-int64(len(tail))-length)
}

func decodeFooter(footer []byte) (*format.FileMetaData, error) {
	var meta format.FileMetaData
	if _, err := decodeThrift(footer, &meta); err != nil {
		return nil, damaged("its footer: %w", err)
	}
	var rows int64
	for _, group := range meta.RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || rows < 0 {
			return nil, damaged("a row group has %d rows", group.NumRows)
		}
		if group.NumRows == 0 && len(group.Columns) > 0 && group.Columns[0].MetaData.NumValues > 0 {
			return nil, damaged("a row group has values but no rows")
		}
	}
	if rows != meta.NumRows && meta.NumRows != 0 { // some writers leave the total at 0
		return nil, damaged("its row groups have %d rows, want %d", rows, meta.NumRows)
	}
	return &meta, nil
}

var errEncrypted = errors.New("it is encrypted, which is not supported")

// decodeThrift returns the bytes that it used. The value may refer to them.
func decodeThrift(data []byte, into any) (used int, err error) {
	defer catchDamage(&err)
	r := boundedLists{(&thrift.CompactProtocol{}).NewReaderFromBytes(data), len(data)}
	err = thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// boundedLists keeps a damaged count from being allocated.
type boundedLists struct {
	thrift.BytesReader
	size int
}

func (r boundedLists) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && int(list.Size) > r.size-r.BytesRead() {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

func encodeThrift(value any) ([]byte, error) { return thrift.Marshal(&thrift.CompactProtocol{}, value) }
