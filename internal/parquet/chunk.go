package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
)

const (
	maxPageValues = 1 << 26
	// readBytes is the least that is read of a chunk at once.
	readBytes = 512 << 10
)

// spares is the buffers of one column, which are about the right size for it.
type spares struct {
	pages  pool[page]
	stored pool[[]byte]
	// unpacked is shared by all columns.
	unpacked *pool[[]byte]
}

// chunkReader reads the pages of one leaf in one row group.
type chunkReader struct {
	file   *file
	leaf   *node
	nested bool
	spares *spares
	codec  format.CompressionCodec

	offset, end int64 // of the bytes that are not yet in the buffer
	buffer      *[]byte
	buffered    []byte
	valuesLeft  int64
	dictionary  *batch.Column // ends with a blank entry, for NULLs
	longest     int           // of its strings
}

func newChunkReader(f *file, group *format.RowGroup, leaf *node, spares *spares) (*chunkReader, error) {
	chunk := &group.Columns[leaf.leaf]
	meta := &chunk.MetaData
	start := meta.DataPageOffset
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < start || start == 0) {
		start = meta.DictionaryPageOffset
	}
	switch {
	case chunk.CryptoMetadata.Value != nil:
		return nil, errEncrypted
	case chunk.FilePath != "":
		return nil, errors.New("its values are in another file, so this one is only a summary")
	case start < int64(len(magic)) || meta.TotalCompressedSize < 0 || meta.TotalCompressedSize > f.Size()-start:
		return nil, damaged("a chunk lies outside the file")
	case meta.Type != leaf.Type.V:
		return nil, damaged("a chunk holds %s, want %s", meta.Type, leaf.Type.V)
	case meta.NumValues < group.NumRows || leaf.repetition == 0 && meta.NumValues != group.NumRows:
		return nil, damaged("a chunk has %d values for %d rows", meta.NumValues, group.NumRows)
	}
	// Old Java writers left the header of the dictionary page out of the size.
	const uncounted = 100
	end := min(start+meta.TotalCompressedSize+uncounted, f.Size())
	return &chunkReader{file: f, leaf: leaf, spares: spares, codec: meta.Codec, offset: start, end: end, valuesLeft: meta.NumValues}, nil
}

// fill buffers n bytes, or as many as the chunk has left.
func (r *chunkReader) fill(n int) error {
	if len(r.buffered) >= n || r.offset == r.end {
		return nil
	}
	if r.buffer == nil {
		r.buffer = r.spares.stored.get()
	}
	more := int(min(int64(max(n-len(r.buffered), readBytes)), r.end-r.offset))
	kept := len(r.buffered)
	if cap(r.buffered) < kept+more+slack {
		*r.buffer = resize(*r.buffer, kept+more)
		r.buffered = (*r.buffer)[:copy(*r.buffer, r.buffered)]
	}
	r.buffered, r.offset = r.buffered[:kept+more], r.offset+int64(more)
	return readAt(r.file, r.buffered[kept:], r.offset-int64(more))
}

// nextStored returns a page as it is stored, until the next call.
func (r *chunkReader) nextStored() (header format.PageHeader, body []byte, err error) {
	for want := 256; ; want = 4 * len(r.buffered) {
		if err := r.fill(want); err != nil {
			return header, nil, err
		}
		header = format.PageHeader{}
		used, err := decodeThrift(r.buffered, &header)
		if err == nil {
			r.buffered = r.buffered[used:]
			break
		}
		if r.offset == r.end || want > 16<<20 {
			return header, nil, damaged("a page header: %w", err)
		}
	}
	size := int(header.CompressedPageSize)
	if err := r.fill(size); err != nil {
		return header, nil, err
	}
	if size < 0 || size > len(r.buffered) || header.UncompressedPageSize < 0 {
		return header, nil, damaged("a page runs past its chunk")
	}
	body, r.buffered = r.buffered[:size], r.buffered[size:]
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
		return header, nil, damaged("a page does not match its checksum")
	}
	return header, body, nil
}

// next returns the next data page that has values. There must be one.
func (r *chunkReader) next() (p *page, err error) {
	defer catchDamage(&err)
	unpacked := r.spares.unpacked.get()
	defer r.spares.unpacked.put(unpacked)
	for p == nil || p.len == 0 {
		header, body, err := r.nextStored()
		if err != nil {
			return nil, err
		}
		switch header.Type {
		case format.DictionaryPage:
			err = r.readDictionary(&header, body, unpacked)
		case format.DataPage, format.DataPageV2:
			p = newPage(&r.spares.pages)
			err = r.readPage(p, &header, body, unpacked)
		}
		if err != nil {
			return nil, err
		}
	}
	if r.valuesLeft -= int64(p.len); r.valuesLeft == 0 {
		r.spares.stored.put(r.buffer)
		r.buffer, r.buffered, r.offset = nil, nil, r.end
	}
	p.unread.Store(int64(p.len))
	return p, nil
}

func (r *chunkReader) unpack(body []byte, size int, unpacked *[]byte) ([]byte, error) {
	if r.codec == format.Uncompressed {
		return body, nil
	}
	if size < 0 {
		return nil, errFewValues
	}
	if most, known := mostGrowth[r.codec]; known && size/most > len(body) {
		return nil, damaged("a %s page: %w", r.codec, errSize)
	}
	*unpacked = resize(*unpacked, size)
	return *unpacked, decompress(r.codec, *unpacked, body)
}

func (r *chunkReader) readDictionary(header *format.PageHeader, body []byte, unpacked *[]byte) error {
	data, err := r.unpack(body, int(header.UncompressedPageSize), unpacked)
	if err != nil {
		return err
	}
	n := int(header.DictionaryPageHeader.V.NumValues)
	if n < 0 || n > 8*len(data) {
		return errFewValues
	}
	r.dictionary = &batch.Column{}
	if err := decodeValues(r.dictionary, r.leaf.SchemaElement, format.Plain, data, n); err != nil {
		return err
	}
	r.longest = 0
	for i := 1; i < len(r.dictionary.Offsets); i++ {
		r.longest = max(r.longest, int(r.dictionary.Offsets[i]-r.dictionary.Offsets[i-1]))
	}
	r.dictionary.AppendNull()
	r.dictionary.Valid, r.dictionary.Data = nil, extend(r.dictionary.Data, len(r.dictionary.Data))
	return nil
}

// pageParts is a data page of either version, unpacked.
type pageParts struct {
	len                              int
	encoding                         format.Encoding
	repetitions, definitions, values []byte
}

func (r *chunkReader) checkCount(values int32) error {
	if values < 0 || int64(values) > r.valuesLeft {
		return damaged("a page does not fit its chunk")
	}
	if values > maxPageValues {
		return fmt.Errorf("a page has %d values, over the limit of %d", values, maxPageValues)
	}
	return nil
}

func (r *chunkReader) split(header *format.PageHeader, body []byte, unpacked *[]byte) (parts pageParts, err error) {
	if h, ok := header.DataPageHeaderV2.Get(); ok && header.Type == format.DataPageV2 {
		if err := r.checkCount(h.NumValues); err != nil {
			return parts, err
		}
		repetitions, levels := int(h.RepetitionLevelsByteLength), int(h.RepetitionLevelsByteLength)+int(h.DefinitionLevelsByteLength)
		if repetitions < 0 || levels < repetitions || levels > len(body) {
			return parts, errFewValues
		}
		parts = pageParts{int(h.NumValues), h.Encoding, body[:repetitions], body[repetitions:levels], body[levels:]}
		if compressed, stated := h.IsCompressed.Get(); compressed || !stated {
			parts.values, err = r.unpack(parts.values, int(header.UncompressedPageSize)-levels, unpacked)
		}
		return parts, err
	}
	h, ok := header.DataPageHeader.Get()
	if !ok {
		return parts, damaged("a page lacks its header")
	}
	if err := r.checkCount(h.NumValues); err != nil {
		return parts, err
	}
	parts = pageParts{len: int(h.NumValues), encoding: h.Encoding}
	if parts.values, err = r.unpack(body, int(header.UncompressedPageSize), unpacked); err == nil {
		parts.repetitions, parts.values, err = cutLevels(parts.values, h.RepetitionLevelEncoding, r.leaf.repetition, parts.len)
	}
	if err == nil {
		parts.definitions, parts.values, err = cutLevels(parts.values, h.DefinitionLevelEncoding, r.leaf.definition, parts.len)
	}
	return parts, err
}

func (r *chunkReader) readPage(p *page, header *format.PageHeader, body []byte, unpacked *[]byte) error {
	// Plain numbers are used where they are unpacked, so that must be the page's own buffer.
	kind, width := physicalForm(r.leaf.SchemaElement)
	inPlace := width == kind.Width() && width > 1 && r.codec != format.Uncompressed &&
		header.Type == format.DataPage && header.DataPageHeader.V.Encoding == format.Plain
	if inPlace {
		unpacked = &p.unpacked
	}
	parts, err := r.split(header, body, unpacked)
	if err != nil {
		return err
	}
	p.len, p.dictionary = parts.len, nil
	valid, err := r.readLevels(p, parts)
	if err != nil {
		return err
	}
	present := p.len
	if len(valid) > 0 {
		present = bitutil.CountSetBits(valid, 0, p.len)
	}
	indexed := parts.encoding == format.RLEDictionary || parts.encoding == format.PlainDictionary //nolint:staticcheck // files still use it
	switch size := p.len * width; {
	case indexed && present > 0:
		err = r.readIndexes(p, parts.values, valid, present)
	case inPlace && present*width <= len(parts.values) && size+slack <= cap(parts.values):
		p.own = batch.Column{Kind: kind, Len: present, Data: parts.values}
		spread(&p.own, valid, p.len)
	default:
		if err = decodeValues(&p.own, r.leaf.SchemaElement, parts.encoding, parts.values, present); err == nil {
			spread(&p.own, valid, p.len)
		}
	}
	if p.own.Valid = valid; present == p.len {
		p.own.Valid = valid[:0]
	}
	return err
}

// readLevels returns the page's validity bitmap, which may be empty if it has no NULLs.
func (r *chunkReader) readLevels(p *page, parts pageParts) (valid []byte, err error) {
	if !r.nested && (r.leaf.definition == 0 || isOneRun(parts.definitions, 1, p.len)) {
		return p.own.Valid[:0], nil
	}
	valid = resize(p.own.Valid, (p.len+7)/8)
	if clear(valid); !r.nested {
		return valid, decodeBitmap(valid, parts.definitions, p.len)
	}
	p.repetitions, p.definitions = resize(p.repetitions, p.len), resize(p.definitions, p.len)
	err = cmp.Or(decodeLevels(p.repetitions, parts.repetitions, r.leaf.repetition), decodeLevels(p.definitions, parts.definitions, r.leaf.definition))
	for row, level := range p.definitions {
		bitutil.SetBitTo(valid, row, level == r.leaf.definition)
	}
	return valid, err
}

func (r *chunkReader) readIndexes(p *page, data, valid []byte, present int) error {
	if r.dictionary == nil || len(data) == 0 {
		return damaged("a page refers to a dictionary that is missing")
	}
	p.dictionary, p.longest, p.picks = r.dictionary, r.longest, resize(p.picks, p.len)
	if err := decodeHybrid(p.picks[:present], data[1:], int(data[0])); err != nil {
		return err
	}
	blank := r.dictionary.Len - 1
	if greatest := greatestIndex(p.picks[:present]); int64(greatest) >= int64(blank) {
		return damaged("a page refers to entry %d of a dictionary of %d", greatest, blank)
	}
	spreadValues(p.picks, valid, present, int32(blank))
	return nil
}

func greatestIndex(indexes []int32) uint32 {
	var a, b, c, d uint32 // four chains that do not wait for each other
	for ; len(indexes) >= 4; indexes = indexes[4:] {
		a, b, c, d = max(a, uint32(indexes[0])), max(b, uint32(indexes[1])), max(c, uint32(indexes[2])), max(d, uint32(indexes[3]))
	}
	for _, index := range indexes {
		a = max(a, uint32(index))
	}
	return max(a, b, c, d)
}
