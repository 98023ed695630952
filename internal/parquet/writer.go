package parquet

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Options say how a file is written.
type Options struct {
	// Compression is snappy, zstd, gzip, lz4 or none.
	Compression string
	// GroupRows is the most rows in a row group.
	GroupRows int
	// Plain leaves out the delta encodings.
	Plain bool
}

// A row group also ends at a size, which is less where memory is short.
const (
	maxGroupBytes = 64 << 20
	minGroupBytes = 256 << 10
)

// The first group of a wide table grows in long strides, as one block.
const manyColumns, stride = 32, 8

// Writer writes one file.
type Writer struct {
	schema *schema.Schema
	target *Target
	out    io.Writer

	groupBytes int
	filling    *group
	growAt     int         // the size at which the first group next gets more room
	part       batch.Batch // of a batch that two groups share
	// slots bounds the groups being encoded, and last ends when all are written.
	slots chan struct{}
	last  chan struct{}
	err   atomic.Pointer[error]

	// Only the group whose turn it is touches these.
	meta   format.FileMetaData
	offset int64
}

// Target writes files of one schema, which share their spare buffers.
type Target struct {
	Options
	groups   pool[group]
	encoders pool[encoder]
}

// NewWriter starts a file.
func (t *Target) NewWriter(env stage.Env, out io.Writer, s *schema.Schema) (*Writer, error) {
	kept, err := keepTypes(s)
	if err != nil {
		return nil, err
	}
	budget := env.Memory().Limit() / 8
	encoding := int(min(max(budget/maxGroupBytes-1, 1), int64(env.Workers())))
	w := &Writer{
		schema: s, target: t, out: out, growAt: 1 << 20,
		groupBytes: int(min(max(budget/int64(encoding+1), minGroupBytes), maxGroupBytes)),
		slots:      make(chan struct{}, encoding), last: make(chan struct{}),
		meta: format.FileMetaData{
			Version: 2, CreatedBy: "penstock", KeyValueMetadata: []format.KeyValue{kept}, RowGroups: []format.RowGroup{},
			Schema: []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(s.Fields)))}},
		},
	}
	if t.Plain {
		w.meta.Version = 1
	}
	for _, f := range s.Fields {
		w.meta.Schema = append(w.meta.Schema, elementOf(f))
		w.meta.ColumnOrders = append(w.meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	w.filling = w.target.groups.get().reset(w.meta.Schema[1:], nil)
	close(w.last)
	return w, w.write([]byte(magic))
}

func (w *Writer) write(data []byte) error {
	w.offset += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

// NewProcessor returns a processor that adds each batch to the row group in its
// turn, while it is still in cache.
func (w *Writer) NewProcessor() (stage.Processor, error) {
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		return w.add(in)
	}), nil
}

func (w *Writer) add(in *batch.Batch) error {
	for from := 0; from < in.Len; {
		g, piece := w.filling, in
		if n := min(in.Len-from, w.target.GroupRows-g.rows); n < in.Len {
			piece, w.part.Len = &w.part, 0
			piece.AppendRange(in, from, from+n)
		}
		if err := g.add(piece, w.meta.Schema[1:]); err != nil {
			return err
		}
		if from += piece.Len; g.rows == w.target.GroupRows || g.bytes >= w.groupBytes {
			w.flush(true)
		} else if len(w.meta.Schema) > manyColumns && g.bytes >= w.growAt {
			times := min(float64(w.target.GroupRows)/float64(g.rows), float64(w.groupBytes)/float64(g.bytes), stride)
			g.reserve(g, times)
			w.growAt = stride * g.bytes
		}
	}
	return w.failure()
}

func (w *Writer) failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

// flush encodes the group beside the next ones, and writes it in its turn.
func (w *Writer) flush(more bool) {
	g, turn, done := w.filling, w.last, make(chan struct{})
	w.slots <- struct{}{}
	if w.filling, w.last = nil, done; more {
		w.filling = w.target.groups.get().reset(w.meta.Schema[1:], g)
	}
	go func() {
		defer close(done)
		e := w.target.encoders.get()
		var meta format.RowGroup
		err := guard.Call(func() (err error) {
			meta, err = e.encodeGroup(g, w.schema, w.meta.Schema[1:], w.target.Options)
			return err
		})
		w.target.groups.put(g)
		<-turn
		if err == nil && w.failure() == nil {
			err = w.writeGroup(meta, e.out)
		}
		if err != nil {
			w.err.CompareAndSwap(nil, &err)
		}
		w.target.encoders.put(e)
		<-w.slots
	}()
}

func (w *Writer) writeGroup(meta format.RowGroup, data []byte) error {
	meta.FileOffset, meta.TotalCompressedSize = w.offset, int64(len(data))
	meta.Ordinal = int16(min(len(w.meta.RowGroups), math.MaxInt16))
	for i := range meta.Columns {
		chunk := &meta.Columns[i].MetaData
		if chunk.DictionaryPageOffset += w.offset; chunk.DictionaryPageOffset == chunk.DataPageOffset+w.offset {
			chunk.DictionaryPageOffset = 0
		}
		chunk.DataPageOffset += w.offset
	}
	w.meta.RowGroups, w.meta.NumRows = append(w.meta.RowGroups, meta), w.meta.NumRows+meta.NumRows
	return w.write(data)
}

// Finish writes the last row group and the footer.
func (w *Writer) Finish() error {
	if w.filling.rows > 0 {
		w.flush(false)
	} else {
		w.target.groups.put(w.filling)
	}
	<-w.last
	if err := w.failure(); err != nil {
		return err
	}
	footer, err := encodeThrift(&w.meta)
	if err != nil {
		return err
	}
	if len(footer) > maxFooterBytes {
		return fmt.Errorf("the footer would pass %d bytes; raise row_group_rows", maxFooterBytes)
	}
	return w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}

// Close waits for the groups that are still being encoded.
func (w *Writer) Close() error {
	<-w.last
	return nil
}
