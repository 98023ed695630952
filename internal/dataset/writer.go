// Package dataset reads and writes Data Sets: Arrow IPC files whose metadata
// keeps the ODBC types. A batch is stored as it lies in memory, and each stored
// batch is one morsel.
package dataset

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

const (
	versionKey = "penstock.dataset"
	version    = "1"
)

// Writer writes one file.
type Writer struct {
	schema   *arrow.Schema
	buffered *bufio.Writer
	out      *position
	file     *ipc.FileWriter
	sums     []byte
	joined   []block
}

// position answers the one seek that Arrow's writer makes: to learn where it is.
type position struct {
	io.Writer
	offset int64
	sum    uint32 // of the bytes since the last batch
}

func (p *position) Write(data []byte) (int, error) {
	p.offset, p.sum = p.offset+int64(len(data)), crc32.Update(p.sum, crc32.IEEETable, data)
	return p.Writer.Write(data)
}

func (p *position) Seek(int64, int) (int64, error) { return p.offset, nil }

// NewWriter starts a file.
func NewWriter(out io.Writer, s *schema.Schema) (*Writer, error) {
	metadata := arrow.NewMetadata([]string{versionKey}, []string{version})
	w := &Writer{schema: arrow.NewSchema(s.Arrow().Fields(), &metadata), buffered: bufio.NewWriterSize(out, 256<<10)}
	w.out = &position{Writer: w.buffered}
	var err error
	w.file, err = ipc.NewFileWriter(w.out, ipc.WithSchema(w.schema))
	return w, err
}

// NewProcessor returns a processor that writes each batch in its turn.
func (w *Writer) NewProcessor() (stage.Processor, error) {
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		record := in.Record(w.schema)
		defer record.Release()
		if err := t.AwaitTurn(); err != nil {
			return err
		}
		err := w.file.Write(record)
		w.sums, w.out.sum = appendSum(w.sums, w.out.sum), 0
		return err
	}), nil
}

// Finish writes the footer.
func (w *Writer) Finish() error {
	var tail bytes.Buffer
	w.out.Writer = &tail
	if err := w.file.Close(); err != nil {
		return err
	}
	data := tail.Bytes()
	if w.joined != nil { // Arrow's writer has only now written the schema
		data = data[w.joined[0].offset:]
	}
	end := len(data) - len(magic) - 4
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	footer := withChecksums(data[start:end], w.sums, w.joined)
	data = binary.LittleEndian.AppendUint32(append(data[:start], footer...), uint32(len(footer)))
	if _, err := w.buffered.Write(append(data, magic...)); err != nil {
		return err
	}
	return w.buffered.Flush()
}
