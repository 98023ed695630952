// Package tabular is the shared half of the formats that hold rows of textual
// values: JSON, workbooks and fixed-width records.
//
// A [Format] cuts a file into blocks, and decodes each into a [Table] of cells.
// This package does the rest: it hands the blocks to the workers in order,
// infers a schema, settles how text spells dates and numbers, converts the
// cells a column at a time, and rejects rows with their place.
package tabular

import (
	"fmt"
	"io"
	"sync"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Format reads one kind of file. It is safe for concurrent use.
type Format interface {
	// Open returns a file that is ready for [Decoder.Claim]. A file may be opened many times.
	Open(file files.File, r *Request) (io.Closer, error)
	// NewDecoder returns one worker's decoder, which fills t.
	NewDecoder(t *Table, r *Request) Decoder
}

// Reviewer is a [Format] that has something to say once every file has been read through.
type Reviewer interface {
	// Review may fail the run, which has yet to commit.
	Review(r *Request) error
}

// Decoder turns blocks into tables, on one worker.
type Decoder interface {
	// Claim takes the next block of what [Format.Open] returned, or reports that
	// none is left. Claims happen one at a time, and the file may be closed
	// before the block is decoded.
	Claim(file io.Closer) (bool, error)
	// Next adds the block's next rows to the table, which is empty; after the
	// last it adds none. An error comes after the rows that it has added.
	Next() error
	// Record returns a row of the table as it was found.
	Record(row int) string
}

// Request is what one reading of the files asks of a format.
type Request struct {
	Env stage.Env
	// Fields are the columns of the table. They are nil while a schema is being
	// inferred, when the format adds every column that it finds.
	Fields []*schema.Field
	// Inferred says that the fields have the files' own names.
	Inferred bool
	// Several says that there is more than one file.
	Several bool
	// Quiet marks a look ahead, which neither logs nor counts.
	Quiet bool

	said sync.Map
	// claims is the number of the next block.
	claims  int
	backlog *backlog // of a stream that is read as it comes
}

// Block is some whole records of a file.
type Block struct {
	Data []byte
	// Line is the number of the first.
	Line int64
	// Closes says that it ends with the mark that closes the records, as a JSON array's bracket does.
	Closes bool
}

// NextBlock returns what read puts in the buffer, or has put in another for a second reader of the
// same stream. At the end it has no data. A [Source.Sequential] format claims its blocks this way.
func (r *Request) NextBlock(buffer []byte, read func(buffer []byte) (Block, error)) (Block, error) {
	if r.backlog == nil {
		return read(buffer)
	}
	return r.backlog.next(r, buffer, read)
}

// Note logs a fact about a file, unless an earlier file was alike.
func (r *Request) Note(file, message string) {
	if r.isNews(message) {
		r.Env.Log().Info(file + ": " + message)
	}
}

// Warn is like [Request.Note], for what the user may not have meant.
func (r *Request) Warn(file, message string) {
	if r.isNews(message) {
		r.Env.Log().Warn(file + ": " + message)
	}
}

func (r *Request) isNews(message string) bool {
	_, said := r.said.LoadOrStore(message, true)
	return !said && !r.Quiet
}

// Count adds to a figure in the stage's report.
func (r *Request) Count(name string, n int64) {
	if n > 0 && !r.Quiet {
		r.Env.Count(name, n)
	}
}

// At gives an error its place.
func At(file string, line int64, err error) error { return fmt.Errorf("%s:%d: %w", file, line, err) }
