// Package dataset reads and writes Data Sets: Arrow IPC files whose metadata
// keeps the ODBC types. A batch is stored as it lies in memory, and each stored
// batch is one morsel.
package dataset

import (
	"bufio"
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
	schema *arrow.Schema
	out    *position
	file   *ipc.FileWriter
}

// position answers the one seek that Arrow's writer makes: to learn where it is.
type position struct {
	*bufio.Writer
	offset int64
}

func (p *position) Write(data []byte) (int, error) {
	p.offset += int64(len(data))
	return p.Writer.Write(data)
}

func (p *position) Seek(int64, int) (int64, error) { return p.offset, nil }

// NewWriter starts a file.
func NewWriter(out io.Writer, s *schema.Schema) (*Writer, error) {
	metadata := arrow.NewMetadata([]string{versionKey}, []string{version})
	w := &Writer{schema: arrow.NewSchema(s.Arrow().Fields(), &metadata), out: &position{Writer: bufio.NewWriterSize(out, 256<<10)}}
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
		return w.file.Write(record)
	}), nil
}

// Finish writes the footer.
func (w *Writer) Finish() error {
	if err := w.file.Close(); err != nil {
		return err
	}
	return w.out.Flush()
}
