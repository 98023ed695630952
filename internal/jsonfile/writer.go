package jsonfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Target writes rows of one schema as JSON files.
type Target struct {
	Schema   *schema.Schema
	Array    bool
	Spelling spelling.Given
	// Embedded names the text columns that hold JSON, to be written as it is.
	Embedded []string

	// unended says that the file which is appended to lacks its last line end.
	unended bool
}

// Check returns what is wrong with the options.
func (t *Target) Check() error {
	for _, name := range t.Embedded {
		if i, err := t.Schema.Find(name); err != nil {
			return fmt.Errorf("json_columns: %w", err)
		} else if f := t.Schema.Fields[i]; f.Kind() != schema.KindText {
			return fmt.Errorf("json_columns: column %s is %s, want text", f.Name, f.TypeName())
		}
	}
	_, err := t.newEncoder()
	return err
}

func (t *Target) embeds(field int) bool {
	return slices.ContainsFunc(t.Embedded, func(name string) bool { return t.Schema.Index(name) == field })
}

// Continue readies the target to append to a file.
func (t *Target) Continue(old files.File) error {
	r, err := old.OpenAt()
	if err != nil {
		return err
	}
	defer r.Close()
	head, err := io.ReadAll(io.NewSectionReader(r, 0, 64<<10))
	if err != nil || r.Size() == 0 {
		return err
	}
	if head = bytes.TrimLeft(head, "\ufeff"+whitespace); len(head) > 0 && (head[0] != '{' || isSpread(head)) {
		return fmt.Errorf("cannot append to %s: it is not JSON Lines in UTF-8", old.Name)
	}
	var last [1]byte
	if n, err := r.ReadAt(last[:], r.Size()-1); n == 0 {
		return err
	}
	t.unended = last[0] != '\n'
	return nil
}

// Start begins one file. It is a [files.Format].
func (t *Target) Start(out io.Writer) (_ files.Writer, err error) {
	if t.unended {
		_, err = out.Write(newline)
	}
	return &writer{target: t, out: out}, err
}

// Section begins some of a file's rows. It is a [files.Format].
func (t *Target) Section(out io.Writer) (files.Writer, error) {
	return &writer{target: t, out: out, isSection: true}, nil
}

type writer struct {
	target           *Target
	out              io.Writer
	pieces           files.Pieces
	begun, isSection bool
}

func (w *writer) NewProcessor() (stage.Processor, error) {
	e, err := w.target.newEncoder()
	return stage.ProcessorFunc(func(task stage.Task, in *batch.Batch) error {
		piece := e.appendRecords(w.pieces.Buffer(), in)
		task.Reject(e.faults...)
		return w.pieces.Write(task, piece, w.write)
	}), err
}

// write leaves the comma before an array's first record to Separate, here or in the writer that takes the section.
func (w *writer) write(piece []byte) (int, error) {
	if w.target.Array && !w.begun && len(piece) > 0 {
		if piece = piece[1:]; w.isSection {
			w.begun = true
		} else if err := w.Separate(); err != nil {
			return 0, err
		}
	}
	return w.out.Write(piece)
}

// Separate opens an array, or goes on with it. It is a [files.Separator].
func (w *writer) Separate() (err error) {
	switch {
	case w.begun:
		_, err = io.WriteString(w.out, ",")
	case w.target.Array:
		w.begun = true
		_, err = io.WriteString(w.out, "[")
	}
	return err
}

func (w *writer) Finish() (err error) {
	switch {
	case w.isSection:
	case w.begun:
		_, err = io.WriteString(w.out, "\n]\n")
	case w.target.Array:
		_, err = io.WriteString(w.out, "[]\n")
	}
	return err
}
