package cpython

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
)

// inputTable is INPUT_TABLE: an Arrow file that is written as the rows arrive, and that the process maps.
// A column that the script returns unchanged is read from it again, instead of being sent back.
type inputTable struct {
	sharedFile
	fields *arrow.Schema
	buffer bufferedFile
	writer *ipc.FileWriter
	// starts has the first row of each record, and then the number of rows.
	starts []int

	reader   *ipc.FileReader
	recycler arrowin.Recycler
}

// bufferedFile lets a file's writer learn its position.
type bufferedFile struct {
	*bufio.Writer
	file *os.File
}

func (f bufferedFile) Seek(offset int64, whence int) (int64, error) {
	if err := f.Flush(); err != nil {
		return 0, err
	}
	return f.file.Seek(offset, whence)
}

func newInputTable(fields *arrow.Schema) (t *inputTable, err error) {
	t = &inputTable{fields: fields, starts: []int{0}}
	if t.sharedFile, err = newSharedFile(); err != nil {
		return nil, tableError(err)
	}
	t.buffer = bufferedFile{bufio.NewWriterSize(t.File, 256<<10), t.File}
	if t.writer, err = ipc.NewFileWriter(t.buffer, ipc.WithSchema(fields), ipc.WithAllocator(&t.recycler)); err != nil {
		return nil, errors.Join(tableError(err), t.Close())
	}
	return t, nil
}

func tableError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("engine cpython: holding INPUT_TABLE: %w", err)
}

func (t *inputTable) add(rows *batch.Batch) error {
	record := rows.Record(t.fields)
	defer record.Release()
	t.starts = append(t.starts, t.starts[len(t.starts)-1]+rows.Len)
	return tableError(t.writer.Write(record))
}

func (t *inputTable) finish() error {
	err := errors.Join(t.writer.Close(), t.buffer.Flush())
	if err == nil {
		t.reader, err = ipc.NewFileReader(t.File, ipc.WithAllocator(&t.recycler))
	}
	return tableError(err)
}

// complete returns the rows from first on of a table that came without the columns it shares with this one.
// Sources has the position here of each of its columns, or -1 for those that came. The caller releases the result.
func (t *inputTable) complete(came arrow.Record, first int, sources []int) (arrow.Record, error) {
	index, _ := slices.BinarySearch(t.starts, first)
	own, err := t.reader.RecordAt(index)
	if err != nil {
		return nil, tableError(err)
	}
	defer own.Release()
	if came.NumRows() != own.NumRows() {
		return nil, fmt.Errorf("engine cpython: got %d rows of the table from row %d on, want %d", came.NumRows(), first+1, own.NumRows())
	}
	fields, columns, next := make([]arrow.Field, len(sources)), make([]arrow.Array, len(sources)), 0
	for i, source := range sources {
		from := own
		if source < 0 {
			from, source, next = came, next, next+1
		}
		fields[i], columns[i] = from.Schema().Field(source), from.Column(source)
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, own.NumRows()), nil
}
