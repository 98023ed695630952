package fixedwidth

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/tabular"
)

// Format reads files of one layout. It is a [tabular.Format].
type Format struct {
	*Layout
	// Header lets the first line be the fields' names.
	Header bool
	// Skip and Footer are the records to leave out at the start and at the end of each file.
	Skip, Footer int
	MaxRecord    int
}

// input is an open file.
type input struct {
	io.Closer
	*Format
	name    string
	charset *charset
	blocks  tabular.Blocks
	lineEnd byte
	line    int64
	// marked says that the file starts with a byte-order mark.
	marked bool
}

// Open finds how a file's lines end.
func (f *Format) Open(file files.File, r *tabular.Request) (io.Closer, error) {
	stored, err := file.Open()
	if err != nil {
		return nil, err
	}
	in := &input{Closer: stored, Format: f, name: file.Name, charset: f.charset, line: 1}
	in.blocks = tabular.Blocks{From: stored, MaxRecord: cmp.Or(f.MaxRecord, tabular.DefaultMaxRecord)}
	if f.RecordLength == 0 {
		err = in.beginLines()
	}
	if err == nil {
		err = in.blocks.Peek()
	}
	if err == nil && f.RecordLength > 1 {
		err = in.refuseLines()
	}
	if err != nil {
		stored.Close()
		return nil, err
	}
	if in.lineEnd = in.charset.lineEndIn(in.blocks.Rest); len(in.blocks.Rest) == 0 {
		r.Warn(in.name, "the file is empty")
	}
	return in, nil
}

func (in *input) beginLines() (err error) {
	if in.blocks.From, in.marked, err = tabular.Unmark(in.blocks.From); in.marked {
		in.charset = newCharset(nil)
	} else if in.charset.wide {
		in.blocks.From = tabular.Decode(in.blocks.From, in.Encoding)
	}
	return err
}

// refuseLines fails if a line end follows each record, which would shift every field of the later ones.
func (in *input) refuseLines() error {
	head := in.blocks.Rest
	lineEnd := in.charset.lineEndIn(head)
	for _, end := range [][]byte{{lineEnd}, {in.charset.carriageReturn, lineEnd}} {
		size, rest := in.RecordLength+len(end), head
		for len(rest) >= size && bytes.HasSuffix(rest[:size], end) {
			rest = rest[size:]
		}
		// A binary field may look like a line end once or twice.
		if lines := len(head) / size; len(rest) < size && (lines > 2 || lines > 0 && len(rest)%in.RecordLength == 0) {
			return fmt.Errorf("%s has a line end after each record of %d bytes; leave out record_length, or set it to %d", in.name, in.RecordLength, size)
		}
	}
	return nil
}

// LineEnd implements [tabular.Divisible].
func (in *input) LineEnd() (byte, bool) {
	return in.lineEnd, in.RecordLength == 0 && in.Footer == 0 && !in.marked && !in.charset.wide
}

// Narrow implements [tabular.Divisible].
func (in *input) Narrow(lines files.Random, line int64) {
	in.Close()
	in.Closer, in.line = lines, line
	in.blocks = tabular.Blocks{From: io.NewSectionReader(lines, 0, lines.Size()), MaxRecord: in.blocks.MaxRecord}
}

func (in *input) next(buffer []byte) (block tabular.Block, err error) {
	cut := in.cutLines
	if in.RecordLength > 0 {
		cut = in.cutRecords
	}
	if block.Data, err = in.blocks.Next(buffer, cut); errors.Is(err, tabular.ErrTooLong) {
		err = tabular.At(in.name, in.line, err)
	}
	block.Line = in.line
	if in.RecordLength == 0 {
		in.line += int64(bytes.Count(block.Data, []byte{in.lineEnd}))
		return block, err
	}
	in.line += int64(len(block.Data) / in.RecordLength)
	if left := len(in.blocks.Rest) % in.RecordLength; len(block.Data) == 0 && err == nil && left > 0 {
		err = tabular.At(in.name, block.Line, fmt.Errorf("the last record has %d of %d bytes: the file is cut short, or record_length is wrong", left, in.RecordLength))
	}
	return block, err
}

func (in *input) cutRecords(data []byte, _ bool) int {
	return max(len(data)/in.RecordLength-in.Footer, 0) * in.RecordLength
}

// cutLines holds back the lines that may be the footer, and blank ones after them.
func (in *input) cutLines(data []byte, ended bool) int {
	if !ended {
		data = data[:bytes.LastIndexByte(data, in.lineEnd)+1]
	}
	for held := 0; held < in.Footer && len(data) > 0; {
		start := bytes.LastIndexByte(data[:len(data)-1], in.lineEnd) + 1
		if held > 0 || data[start] != in.lineEnd && data[start] != in.charset.carriageReturn {
			held++
		}
		data = data[:start]
	}
	return len(data)
}
