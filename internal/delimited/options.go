// Package delimited reads and writes CSV and its relatives.
//
// A file is read in blocks. Each worker scans its block for the bounds of all
// cells, on the guess that the block's first line end also ends a record. It
// then takes the unfinished record from the block before, checks the guess,
// and hands its own unfinished record on. That hand-over is the only serial
// step. The cells are then converted a column at a time by package text.
//
// Before the first block, the start of the file tells its delimiter, its header
// line and how it spells numbers and dates.
//
// Writing mirrors this: lines grow side by side, a column at a time, and are
// then joined.
package delimited

import (
	"golang.org/x/text/encoding"

	"github.com/penstock-etl/penstock/internal/spelling"
)

// Limits on what is read.
const (
	// MaxColumns is the most cells in a record.
	MaxColumns = 10_000
	// DefaultMaxRecord is the most bytes in a record, unless an option says otherwise.
	DefaultMaxRecord = 64 << 20
	// sampleSize is how much of a file's start settles its form.
	sampleSize = 1 << 20
)

// Dialect is how cells are set apart.
type Dialect struct {
	// Delimiter is found in the file if it is empty, and written as a comma.
	Delimiter string
	// Quote encloses a cell, and Escape makes the next character plain. 0 is none.
	Quote, Escape byte
	// Null, if set, is the text of a NULL.
	Null *string

	// spaced says that a space after a delimiter is not part of the cell.
	spaced bool
}

// simple reports whether single bytes alone tell where cells start and end.
func (d *Dialect) simple() bool { return len(d.Delimiter) == 1 && d.Escape == 0 && !d.spaced }

// Options is what reading and writing have in common.
type Options struct {
	Dialect
	Header bool
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	Spelling spelling.Given
}

// ReadOptions says how to read files.
type ReadOptions struct {
	Options
	// Skip and Footer are the lines to leave out at the start and at the end of each file.
	Skip, Footer int
	// SkipAfterHeader is the lines to leave out under the header.
	SkipAfterHeader int
	// AllData takes rows that look like units or totals for data.
	AllData   bool
	MaxRecord int
	// FileColumn and LineColumn name the fields that take a row's place.
	FileColumn, LineColumn string
	// BlockSize is the bytes that a worker takes at once, or 0 for the best.
	BlockSize int
	// Findings, if set, are those of [Source.Parts], and take the place of inference.
	Findings []byte
}

// WriteOptions says how to write a file.
type WriteOptions struct {
	Options
	CRLF, QuoteAll bool
	// Unquoted names the columns that QuoteAll passes over.
	Unquoted []string
}
