package parquet

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// pageBytes is about the most that a page holds before compression.
const pageBytes = 512 << 10

// encoder turns a row group into pages, a column at a time, in buffers that it reuses.
type encoder struct {
	out []byte // the group's chunks

	element *format.SchemaElement
	chunk   *format.ColumnMetaData
	snappy  func(dst, src []byte) []byte // the encoder that suits this chunk
	*groupColumn
	lengths                   []int32
	dictionary                dictionary
	page, encoded, compressed []byte
}

// encodeGroup gives offsets from the start of e.out. A chunk without a
// dictionary has its two offsets equal.
func (e *encoder) encodeGroup(g *group, s *schema.Schema, elements []format.SchemaElement, options Options) (format.RowGroup, error) {
	e.out = resize(e.out, g.bytes/3)[:0]
	meta := format.RowGroup{NumRows: int64(g.rows), Columns: make([]format.ColumnChunk, len(elements))}
	for i, f := range s.Fields {
		e.element, e.chunk = &elements[i], &meta.Columns[i].MetaData
		*e.chunk = format.ColumnMetaData{
			Type: e.element.Type.V, PathInSchema: []string{f.Name}, Codec: codecs[options.Compression], NumValues: int64(g.rows),
			DictionaryPageOffset: int64(len(e.out)),
		}
		e.groupColumn = &g.columns[i]
		if err := e.encodeChunk(f, g.rows, options.Plain); err != nil {
			return meta, fmt.Errorf("column %s: %w", f.Name, err)
		}
		e.chunk.TotalCompressedSize = int64(len(e.out)) - e.chunk.DictionaryPageOffset
		meta.TotalByteSize += e.chunk.TotalUncompressedSize
	}
	return meta, nil
}

func (e *encoder) encodeChunk(f *schema.Field, rows int, plain bool) error {
	_, width := physicalForm(e.element)
	if err := e.dropNulls(width); err != nil {
		return err
	}
	distinct, encoding := &e.values, e.choose(plain)
	if encoding == format.RLEDictionary {
		distinct = &e.dictionary.entries
		e.page = e.appendPlain(e.page[:0], distinct, 0, distinct.Len)
		header := format.DictionaryPageHeader{NumValues: int32(distinct.Len), Encoding: format.Plain}
		if err := e.addPage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}); err != nil {
			return err
		}
	}
	e.chunk.DataPageOffset = int64(len(e.out))
	e.chunk.Encoding = []format.Encoding{format.RLE, encoding}
	if encoding == format.RLEDictionary {
		e.chunk.Encoding = append(e.chunk.Encoding, format.Plain)
	}
	e.chunk.Statistics = statistics(distinct, f)
	e.chunk.Statistics.NullCount = int64(rows - e.values.Len)

	size := e.values.Size()
	if encoding == format.RLEDictionary {
		size = e.values.Len
	}
	pageRows := min(rows/(size/pageBytes+1)+8, maxPageValues) &^ 7 // whole bytes of the bitmap
	for row, value := 0, 0; row < rows; row += pageRows {
		n := min(pageRows, rows-row)
		present := e.startPage(f.Nullable, row, n)
		if err := e.appendValues(encoding, value, value+present); err != nil {
			return err
		}
		value += present
		if err := e.addPage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
			NumValues: int32(n), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			Statistics: format.Statistics{NullCount: int64(n - present)},
		})}); err != nil {
			return err
		}
	}
	return nil
}

// startPage writes the levels of n rows, and returns how many are not NULL.
func (e *encoder) startPage(nullable bool, row, n int) (present int) {
	if e.page = e.page[:0]; !nullable {
		return n
	}
	bitmap := e.valid[row/8 : (row+n+7)/8]
	present = bitutil.CountSetBits(bitmap, 0, n)
	// A validity bitmap is, as it stands, one bit-packed run of levels.
	e.page = append(e.page, 0, 0, 0, 0)
	if present == 0 || present == n {
		e.page = append(binary.AppendUvarint(e.page, uint64(n)<<1), byte(present/n))
	} else {
		e.page = append(binary.AppendUvarint(e.page, uint64(len(bitmap))<<1|1), bitmap...)
	}
	binary.LittleEndian.PutUint32(e.page, uint32(len(e.page)-4))
	return present
}

func (e *encoder) appendValues(encoding format.Encoding, from, to int) (err error) {
	switch values := &e.values; {
	case encoding == format.Plain:
		e.page = e.appendPlain(e.page, values, from, to)
	case encoding == format.RLEDictionary:
		width := max(bits.Len(uint(e.dictionary.entries.Len-1)), 1)
		e.encoded, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(e.encoded, e.dictionary.indexes[from:to])
		e.page = append(append(e.page, byte(width)), e.encoded...)
	case encoding == format.DeltaLengthByteArray:
		e.lengths = resize(e.lengths, to-from)
		offsets := values.Offsets[from : to+1]
		for i := range e.lengths {
			e.lengths[i] = offsets[i+1] - offsets[i]
		}
		e.page = append(appendDeltas(e.page, e.lengths), values.Data[offsets[0]:offsets[to-from]]...)
	case encoding == format.DeltaByteArray:
		e.encoded, err = new(delta.ByteArrayEncoding).EncodeByteArray(e.encoded, values.Data, unsafecast.Slice[uint32](values.Offsets[from:to+1]))
		e.page = append(e.page, e.encoded...)
	case values.Kind == schema.KindInt32:
		e.page = appendDeltas(e.page, batch.Values[int32](values)[from:to])
	default:
		e.page = appendDeltas(e.page, batch.Values[int64](values)[from:to])
	}
	return err
}

func (e *encoder) appendPlain(page []byte, values *batch.Column, from, to int) []byte {
	switch e.element.Type.V {
	case format.Boolean:
		return appendBits(page, values.Data[from:to])
	case format.ByteArray:
		for i := from; i < to; i++ {
			value := values.Bytes(i)
			page = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...)
		}
		return page
	case format.FixedLenByteArray:
		return append(page, values.Data[values.Offsets[from]:values.Offsets[to]]...)
	}
	width := values.Kind.Width()
	return append(page, values.Data[from*width:to*width]...)
}

func (e *encoder) addPage(header format.PageHeader) (err error) {
	if len(e.page) > math.MaxInt32/2 {
		return fmt.Errorf("a page would hold %d bytes, over the limit of 1 GiB; run with fewer rows in a batch", len(e.page))
	}
	if e.compressed, err = compress(e.chunk.Codec, e.snappy, e.compressed, e.page); err != nil {
		return err
	}
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(e.page)), int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	text, err := encodeThrift(&header)
	e.out = append(append(double(e.out, len(text)+len(e.compressed)), text...), e.compressed...)
	e.chunk.TotalUncompressedSize += int64(len(text) + len(e.page))
	return err
}

// appendBits packs a byte for each value into a bit for each.
func appendBits(dst, values []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	for i, bit := range values {
		dst[start+i>>3] |= min(bit, 1) << (i & 7)
	}
	return dst
}
