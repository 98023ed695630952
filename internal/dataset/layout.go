package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/penstock-etl/penstock/internal/files"
)

// Arrow's reader allocates whatever sizes a file states, which a damaged one can
// make fatal. So the footer is checked here first. It also tells where each
// batch is, and its header how many rows it has.

const (
	magic = "ARROW1"
	// messageMark comes before the length of each message, since Arrow 0.15.
	messageMark = "\xff\xff\xff\xff"
	maxPadding  = 64
	blockBytes  = 24
)

// The places of fields in the tables of Arrow's File.fbs, Schema.fbs and Message.fbs.
const (
	footerVersion, footerSchema, footerDictionaries = 0, 1, 2
	footerBatches, footerMetadata                   = 3, 4
	pairKey, pairValue                              = 0, 1
	schemaFields, schemaMetadata                    = 1, 2
	fieldChildren, fieldMetadata                    = 5, 6
	messageHeader, batchLength                      = 2, 0
)

type block struct {
	offset, header, body int64
	// sum, if not nil, is the checksum of the bytes from sumFrom to the end.
	sum     []byte
	sumFrom int64
}

func (b block) end() int64 { return b.offset + b.header + b.body }

type table struct{ flatbuffers.Table }

func rootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

// at returns where a field is, relative to the table, or 0 if it is absent.
func (t table) at(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*field)))
}

func (t table) follow(position flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

// vector panics, as every read out of bounds does, if the elements are not all there.
func (t table) vector(field, elementBytes int) (start flatbuffers.UOffsetT, n int) {
	if at := t.at(field); at != 0 {
		start, n = t.Vector(at), t.VectorLen(at)
		_ = t.Bytes[start:][: n*elementBytes : len(t.Bytes)-int(start)]
	}
	return start, n
}

func (t table) checkFields(children, metadata, depth int) {
	if depth > 64 {
		panic("its schema is nested too deep")
	}
	t.vector(metadata, 4)
	start, n := t.vector(children, 4)
	for i := range n {
		t.follow(start+flatbuffers.UOffsetT(4*i)).checkFields(fieldChildren, fieldMetadata, depth+1)
	}
}

func catchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the file is damaged: %v", cause)
	}
}

func readPart(r io.ReaderAt, offset, size int64) ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(r, offset, size))
}

// readLayout returns the blocks of a file's record batches.
func readLayout(r files.Random) (batches []block, err error) {
	defer catchDamage(&err)
	const tailBytes = int64(4 + len(magic))
	head, err := readPart(r, 0, int64(len(magic)))
	if err != nil {
		return nil, err
	}
	if string(head) != magic {
		return nil, fmt.Errorf("it is not an Arrow IPC file: it starts with %q, want %q", head, magic)
	}
	tail, err := readPart(r, max(r.Size()-tailBytes, 0), tailBytes)
	if err != nil {
		return nil, err
	}
	if string(tail[4:]) != magic {
		return nil, errors.New("the file is cut short: it has no footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	end := r.Size() - tailBytes - size
	if end < 0 {
		return nil, errors.New("the file is damaged: its footer is longer than itself")
	}
	data, err := readPart(r, end, size)
	if err != nil {
		return nil, err
	}
	footer := rootTable(data)
	footer.follow(footer.Pos+footer.at(footerSchema)).checkFields(schemaFields, schemaMetadata, 0)
	covered, err := schemaEnd(r)
	if err != nil {
		return nil, err
	}
	for _, field := range []int{footerDictionaries, footerBatches} {
		start, n := footer.vector(field, blockBytes)
		batches = make([]block, n)
		for i := range batches {
			at := start + flatbuffers.UOffsetT(i*blockBytes)
			b := block{offset: footer.GetInt64(at), header: int64(footer.GetInt32(at + 8)), body: footer.GetInt64(at + 16)}
			if min(b.offset, b.header, b.body) < 0 || max(b.offset, b.body) > end || b.end() > end {
				return nil, errors.New("the file is damaged: a batch lies outside it")
			}
			batches[i], covered = b, max(covered, b.end())
		}
	}
	// Only an end mark and padding may follow the last batch.
	if end-covered > 8+maxPadding && covered > 0 {
		return nil, errors.New("the file is damaged: its footer leaves out a batch")
	}
	return batches, noteChecksums(footer, batches)
}

// schemaEnd returns where the first message ends, or 0 if the file does not frame it.
func schemaEnd(r io.ReaderAt) (int64, error) {
	head, err := readPart(r, 0, maxPadding+8)
	if at := bytes.Index(head, []byte(messageMark)); at >= 0 && at+8 <= len(head) {
		return int64(at) + 8 + int64(binary.LittleEndian.Uint32(head[at+4:])), err
	}
	return 0, err
}

func (b block) countRows(r io.ReaderAt) (rows int64, err error) {
	defer catchDamage(&err)
	data, err := readPart(r, b.offset, b.header)
	if err != nil {
		return 0, err
	}
	message := rootTable(bytes.TrimPrefix(data, []byte(messageMark))[4:])
	header := message.follow(message.Pos + message.at(messageHeader))
	if at := header.at(batchLength); at != 0 {
		rows = header.GetInt64(header.Pos + at)
	}
	return rows, nil
}
