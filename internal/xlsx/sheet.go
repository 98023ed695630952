package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/text"
)

// content says what a cell stores.
type content uint8

const (
	holdsNothing content = iota
	holdsNumber
	holdsText
	holdsTruth
	// holdsMoment is a date or a time as ISO text.
	holdsMoment
	// holdsError is such as #N/A.
	holdsError
	// holdsFormula is a formula whose value was never worked out.
	holdsFormula
	// holdsZero is a formula that stores 0, in a workbook where that may stand for no value.
	holdsZero
)

type cell struct {
	column     int // from 0
	start, end int // in the block's data
	content    content
	look       look
}

type row struct {
	number   int64
	from, to int // in the block's cells
}

// block is some rows, with the cells of them that store something.
type block struct {
	rows   []row
	cells  []cell
	data   []byte
	strays []strayRow
}

// strayRow is one that does not look like data.
type strayRow struct {
	number int64
	why    error
}

func (b *block) cellsOf(r row) []cell { return b.cells[r.from:r.to] }
func (b *block) bytes(c cell) []byte  { return b.data[c.start:c.end] }

// sheet reads the rows of one sheet.
type sheet struct {
	*scanner
	book *workbook
	// number is that of the last row, or for rows that state none, the count.
	number int64
	// lastRow, if not 0, is where the sheet is taken to end.
	lastRow int64
	ended   bool
	// computed says that some formula has had a value other than 0.
	computed bool
}

// fill replaces a block's rows with the next ones that store something.
func (s *sheet) fill(b *block) error {
	const mostRows, mostCells, mostBytes = 2048, 32 << 10, 1 << 20
	*b = block{rows: b.rows[:0], cells: b.cells[:0], data: b.data[:0]}
	defer s.settleZeros(b)
	for !s.ended && len(b.rows) < mostRows && len(b.cells) < mostCells && len(b.data) < mostBytes {
		err := s.next(nil)
		if err == nil && s.opens("row") {
			err = s.readRow(b)
		}
		if n := len(b.rows) - 1; s.lastRow > 0 && n >= 0 && b.rows[n].number > s.lastRow {
			b.rows = b.rows[:n] // the rest is still read, for its checksum
		}
		if s.ended = err != nil || s.ends("sheetData") || s.ends("worksheet"); s.ended {
			return s.finish(err)
		}
	}
	return nil
}

// settleZeros believes the zeros of formulas once another has had a value.
func (s *sheet) settleZeros(b *block) {
	for i := 0; s.book.uncomputed && i < len(b.cells); i++ {
		if c := &b.cells[i]; c.content == holdsZero && s.computed {
			c.content = holdsNumber
		} else if c.content == holdsZero {
			c.content = holdsFormula
		}
	}
}

// wholeNumber returns the value of some digits, or -1.
func wholeNumber(digits []byte) int {
	n, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 10, 31)
	if err != nil {
		return -1
	}
	return int(n)
}

func (s *sheet) readRow(b *block) error {
	const mostRowBytes = 1 << 29
	r := row{number: s.number + 1, from: len(b.cells)}
	for name, value := s.attribute(); name != nil; name, value = s.attribute() {
		if string(name) == "r" {
			r.number = int64(wholeNumber(value))
			break
		}
	}
	if r.number <= s.number {
		return fmt.Errorf("the row after row %d is out of order", s.number)
	}
	s.number = r.number
	filled := false
	for column := -1; !s.ends("row"); {
		if err := s.next(nil); err != nil {
			return err
		}
		if !s.opens("c") {
			continue
		}
		c, fills, err := s.readCell(b, column+1)
		if err != nil {
			return fmt.Errorf("row %d: %w", r.number, err)
		}
		if column, filled = c.column, filled || fills; c.content != holdsNothing {
			b.cells = append(b.cells, c)
		}
		if len(b.data) > mostRowBytes {
			return fmt.Errorf("row %d has more text than a row can hold", r.number)
		}
	}
	if r.to = len(b.cells); filled {
		b.rows = append(b.rows, r)
	} else {
		b.cells = b.cells[:r.from]
	}
	return nil
}

// readCell also reports whether the cell keeps its row from being empty. An inline
// text does even without a value, as in a row of NULLs; a formula that gives "" does not.
func (s *sheet) readCell(b *block, least int) (c cell, fills bool, err error) {
	c = cell{column: least, start: len(b.data), content: holdsNumber}
	var shared, inline bool
	for name, value := s.attribute(); name != nil; name, value = s.attribute() {
		switch string(name) {
		case "r":
			c.column = columnOf(value)
		case "s":
			if style := wholeNumber(value); 0 <= style && style < len(s.book.looks) {
				c.look = s.book.looks[style]
			}
		case "t":
			shared, inline = string(value) == "s", string(value) == "inlineStr"
			if c.content = contentOf(value); c.content == holdsNothing {
				return c, false, fmt.Errorf("a cell has the unknown type %s", text.Quote(value))
			}
		}
	}
	if c.column < least || c.column >= maxColumns {
		return c, false, fmt.Errorf("a cell is out of order, or past the last of %d columns", maxColumns)
	}
	stored, formula, err := s.readValue(b)
	switch value := b.data[c.start:]; {
	case err != nil:
	case !stored || len(value) == 0 && (shared || c.content != holdsText):
		if c.content = holdsNothing; formula {
			c.content = holdsFormula
		}
	case formula && s.book.uncomputed && c.content == holdsNumber && string(value) == "0":
		c.content = holdsZero
	case shared:
		b.data, err = s.book.strings.append(b.data[:c.start], wholeNumber(value))
	}
	s.computed = s.computed || formula && c.content != holdsZero && c.content != holdsFormula
	if c.end = len(b.data); err == nil && !utf8.Valid(b.bytes(c)) {
		err = errors.New("a cell's text is not UTF-8")
	}
	return c, inline || c.content != holdsNothing && (!formula || c.content != holdsText || c.end > c.start), err
}

// usualValues are the tags around nearly every value, to the end of its cell.
var usualValues = [...][2]string{{"<v>", "</v></c>"}, {"<is><t>", "</t></is></c>"}}

// readValue appends what the cell in hand stores to the block's data.
func (s *sheet) readValue(b *block) (stored, formula bool, err error) {
	start := len(b.data)
	for i := 0; i < len(usualValues) && !s.empty; i++ {
		if raw, ok := s.textBetween(usualValues[i][0], usualValues[i][1]); ok {
			b.data, err = appendText(b.data, raw)
			return true, false, err
		}
	}
	for err == nil && !s.ends("c") {
		switch err = s.next(nil); {
		case err != nil:
		case s.opens("f"):
			formula = true
		case s.opens("is"):
			b.data, stored = b.data[:start], true
			err = s.richText(&b.data, "is")
		case s.opens("v") && !stored:
			if stored = true; !s.empty {
				err = s.next(&b.data)
			}
		}
	}
	return stored, formula, err
}

func contentOf(cellType []byte) content {
	switch string(cellType) {
	case "n", "":
		return holdsNumber
	case "s", "str", "inlineStr":
		return holdsText
	case "b":
		return holdsTruth
	case "d":
		return holdsMoment
	case "e":
		return holdsError
	}
	return holdsNothing
}

// columnOf returns the column, from 0, of a reference such as AB12.
func columnOf(reference []byte) int {
	column := 0
	for _, c := range reference {
		if c|0x20-'a' > 25 || column > maxColumns {
			break
		}
		column = 26*column + int(c|0x20-'a') + 1
	}
	return column - 1
}

// columnName is the reverse of columnOf.
func columnName(column int) string {
	if column < 26 {
		return string(rune('A' + column))
	}
	return columnName(column/26-1) + columnName(column%26)
}
