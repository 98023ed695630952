package parquet

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/internal/files"
)

// file is an open file.
type file struct {
	files.Random
	*description
	name    string
	readers sync.WaitGroup
}

// description is a footer and what it says.
type description struct {
	footer []byte
	meta   *format.FileMetaData
	*layout
}

// Opener opens the files of one source. It remembers the last, since a file is described before
// it is read, and the next mostly has its layout. The zero value is ready, and calls may overlap.
type Opener struct{ last atomic.Pointer[description] }

// Describe returns the columns of a file.
func (o *Opener) Describe(source files.File) ([]columnar.Column, error) {
	f, err := o.open(source)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.columns, nil
}

func (o *Opener) open(source files.File) (*file, error) {
	r, err := source.OpenAt()
	if err != nil {
		return nil, err
	}
	f := &file{Random: r, name: source.Name}
	if f.description, err = o.describe(r); err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func (o *Opener) describe(r files.Random) (*description, error) {
	footer, err := readFooter(r)
	last := o.last.Load()
	if err != nil || last != nil && bytes.Equal(last.footer, footer) {
		return last, err
	}
	d := &description{footer: footer}
	if d.meta, err = decodeFooter(footer); err != nil {
		return nil, err
	}
	if last != nil && last.isThatOf(d.meta) {
		d.layout = last.layout
	} else if d.layout, err = newLayout(d.meta); err != nil {
		return nil, err
	}
	for _, group := range d.meta.RowGroups {
		if len(group.Columns) != d.leaves {
			return nil, damaged("a row group has %d columns, want %d", len(group.Columns), d.leaves)
		}
	}
	o.last.Store(d)
	return d, nil
}
