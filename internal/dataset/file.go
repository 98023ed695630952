package dataset

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/schema"
)

// file is an open Data Set.
type file struct {
	files.Random
	name    string
	blocks  []block
	checked *verifier
	records *ipc.FileReader
	joining sync.Mutex
	columns []columnar.Column
	bound   []int
	users   int // guarded by the scanner's mutex
}

func open(source files.File) (*file, error) {
	r, err := source.OpenAt()
	if err != nil {
		return nil, err
	}
	f := &file{Random: r, name: source.Name, users: 1}
	if err := f.readSchema(); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func (f *file) readSchema() (err error) {
	defer catchDamage(&err)
	if f.blocks, err = readLayout(f); err != nil {
		return err
	}
	f.checked = &verifier{Random: f.Random, buffers: &arrowin.Recycler{}, held: map[int64][]byte{}}
	if f.records, err = ipc.NewFileReader(io.NewSectionReader(f.checked, 0, f.Size()), ipc.WithAllocator(f.checked.buffers)); err != nil {
		return fmt.Errorf("the file is damaged: %w", err)
	}
	if found, stated := f.records.Schema().Metadata().GetValue(versionKey); stated && found != version {
		return fmt.Errorf("it is a Data Set of version %s, want %s", found, version)
	}
	for _, field := range f.records.Schema().Fields() {
		column, name := columnar.Column{Field: &schema.Field{}}, field.Name
		field.Name = "_"
		if own, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{field}, nil)); err == nil {
			column.Field = own.Fields[0]
		} else {
			column.Refusal = fmt.Errorf("the Arrow type %s has no ODBC counterpart", field.Type)
		}
		column.Name = name
		f.columns = append(f.columns, column)
	}
	return nil
}

// Describe returns the columns of a file.
func Describe(source files.File) ([]columnar.Column, error) {
	f, err := open(source)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.columns, nil
}

// record returns a stored batch, whose buffers are as long as its arrays need.
func (f *file) record(i int) (record arrow.Record, err error) {
	defer catchDamage(&err)
	if f.records.NumDictionaries() > 0 { // Arrow joins a dictionary's parts on first use, without a lock
		f.joining.Lock()
		defer f.joining.Unlock()
	}
	if err := f.checked.hold(f.blocks[i]); err != nil {
		return nil, err
	}
	defer f.checked.release(f.blocks[i])
	if record, err = f.records.RecordAt(i); err != nil {
		return nil, err
	}
	for _, values := range record.Columns() {
		if int64(values.Len()) != record.NumRows() {
			return nil, fmt.Errorf("the file is damaged: a batch of %d rows has a column of %d", record.NumRows(), values.Len())
		}
	}
	for _, column := range f.bound {
		if column >= 0 {
			checkBuffers(record.Column(column))
		}
	}
	return record, nil
}

// checkBuffers panics where reading the array would, or would go astray.
func checkBuffers(values arrow.Array) {
	n, buffers := values.Len(), values.Data().Buffers()
	if n == 0 {
		return
	}
	if bitmap := values.NullBitmapBytes(); len(bitmap) > 0 {
		_ = bitmap[(n-1)/8]
	}
	switch values := values.(type) {
	case *array.Dictionary:
		checkBuffers(values.Dictionary())
	case interface{ ValueOffsets() []int32 }:
		checkOffsets(values.ValueOffsets(), buffers[2])
	case interface{ ValueOffsets() []int64 }:
		checkOffsets(values.ValueOffsets(), buffers[2])
	case array.ViewLike:
		for row := range n {
			if view := values.ValueHeader(row); values.IsValid(row) && !view.IsInline() {
				_ = buffers[2+view.BufferIndex()].Bytes()[view.BufferOffset():][view.Len()-1]
			}
		}
	}
	if fixed, ok := values.DataType().(arrow.FixedWidthDataType); ok && fixed.BitWidth() > 0 {
		_ = buffers[1].Bytes()[(n*fixed.BitWidth()-1)/8]
	}
}

func checkOffsets[T int32 | int64](offsets []T, data *memory.Buffer) {
	size := 0
	if data != nil {
		size = data.Len()
	}
	if offsets[0] < 0 || !slices.IsSorted(offsets) || int64(offsets[len(offsets)-1]) > int64(size) {
		panic("the offsets of a column are out of order")
	}
}
