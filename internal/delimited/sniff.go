package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
)

// How far into a file its form is looked for.
const (
	maxTitleLines  = 1000
	sampledRecords = 100
)

var usualDelimiters = []string{",", ";", "\t", "|"}

var errEmpty = errors.New("the file is empty, with no header")

// form is what the start of a file tells.
type form struct {
	Dialect
	// names is the header, or nil.
	names []string
	// width is the cells in a record, counting a spareCell.
	width     int
	spareCell bool
	// headerAt and dataAt are places in the head.
	headerAt, dataAt int
	// unnamed lists the columns that have values and no name.
	unnamed []string
}

// sniffer finds the form of a file in its head.
type sniffer struct {
	head     []byte
	dialects []Dialect
	index    index
}

// sample is a record as it was found.
type sample struct {
	at, end int
	cells   [][]byte
}

// begin steps over Excel's sep= line, and returns where the records start.
func (s *sniffer) begin(head []byte, o *Options) (at int) {
	s.head, s.dialects = head, s.dialects[:0]
	delimiters := usualDelimiters
	line := bytes.Trim(head[:lineSize(head)], "\r\n\"")
	if o.Header && len(line) == 5 && bytes.EqualFold(line[:4], []byte("sep=")) {
		at, delimiters = lineSize(head), []string{string(line[4:])}
	}
	if o.Delimiter != "" {
		delimiters = []string{o.Delimiter}
	}
	for _, delimiter := range delimiters {
		d := o.Dialect
		d.Delimiter = delimiter
		s.dialects = append(s.dialects, d)
	}
	return at
}

// record returns the record at a place, if it ends within the head.
func (s *sniffer) record(d *Dialect, at int) (r sample, ok bool) {
	data := s.head[at:]
	for size := lineSize(data) + 1; ; size *= 4 {
		if s.index.scan(d, data[:min(size, len(data))], 0); s.index.records > 0 {
			break
		}
		if size >= len(data) {
			return r, false
		}
	}
	start := 0
	for _, bound := range s.index.bounds[1:] {
		if r.cells = append(r.cells, data[start:bound]); isLineEnd(data[bound]) {
			r.cells[len(r.cells)-1] = bytes.TrimSuffix(data[start:bound], []byte("\r"))
			r.at, r.end = at, at+int(bound)+1
			break
		}
		start = int(bound) + len(d.Delimiter)
	}
	return r, true
}

// records returns the first records from a place that have anything in them.
func (s *sniffer) records(d *Dialect, at, most int) (found []sample) {
	for tries := 0; len(found) < most && tries < maxTitleLines; tries++ {
		r, ok := s.record(d, at)
		if !ok {
			break
		}
		if at = r.end; r.filled() > 0 {
			found = append(found, r)
		}
	}
	return found
}

func isBlank(cell []byte) bool { return len(text.TrimSpace(cell)) == 0 }

func (r sample) filled() (n int) {
	for _, cell := range r.cells {
		n += bit.Of(!isBlank(cell))
	}
	return n
}

// spaces reports whether any cell follows a space, and whether any unquoted one does not.
func (r sample) spaces(quote byte) (with, without bool) {
	for _, cell := range r.cells[1:] {
		with = with || len(cell) > 0 && cell[0] == ' '
		without = without || len(cell) > 0 && cell[0] != ' ' && cell[0] != quote
	}
	return with, without
}

// headerAt reads a record as a header. If a space follows each delimiter, the form is spaced.
func (s *sniffer) headerAt(d Dialect, at int) (f form, ok bool) {
	r, ok := s.record(&d, at)
	if !ok {
		return f, false
	}
	if with, _ := r.spaces(d.Quote); with {
		d.spaced = true
		if again, ok := s.record(&d, at); ok && !hasBareCell(again, d.Quote) {
			r = again
		} else {
			d.spaced = false
		}
	}
	f = form{Dialect: d, width: len(r.cells), headerAt: at, dataAt: r.end, names: make([]string, len(r.cells))}
	for i, cell := range r.cells {
		if d.spaced && i > 0 {
			cell = bytes.TrimPrefix(cell, []byte(" "))
		}
		if d.Escape != 0 || len(cell) > 0 && cell[0] == d.Quote && d.Quote != 0 {
			cell, _ = d.unquote(nil, cell)
		}
		f.names[i] = string(cell)
	}
	return f, true
}

func hasBareCell(r sample, quote byte) bool {
	_, without := r.spaces(quote)
	return without
}

// byNames takes for the header the first line that names the fields or, failing
// that, the one that names the most.
func (s *sniffer) byNames(at int, matcher *header.Matcher, fields int) (best form, err error) {
	bestScore := -1
	for lines := 0; lines < maxTitleLines && at < len(s.head); lines++ {
		before := bestScore
		for _, d := range s.dialects {
			f, ok := s.headerAt(d, at)
			if !ok || f.width == 1 && strings.TrimSpace(f.names[0]) == "" {
				continue
			}
			score := matcher.Score(f.names)
			if score > bestScore || score == 0 && bestScore == 0 && best.headerAt == at && f.width > best.width {
				best, bestScore = f, score
			}
			if score == fields {
				return best, nil
			}
		}
		if bestScore > max(before, 1) {
			if _, _, err := matcher.Match(best.names); err == nil {
				break
			}
		}
		at += lineSize(s.head[at:])
	}
	switch bestScore {
	case -1:
		return best, s.noRecord()
	case 0:
		return best, fmt.Errorf("no line names any of the schema's columns; the first has %s. "+
			"Set header to false if the file has none, or delimiter if it is unusual", header.List(best.names))
	}
	return best, nil
}

// noRecord says why the head has no whole record with anything in it.
func (s *sniffer) noRecord() error {
	switch scanned := s.index.scan(&s.dialects[0], s.head, 0); {
	case scanned.tailCells > MaxColumns:
		return errTooWide
	case scanned.inQuote:
		return errUnclosed
	case s.index.end() < len(s.head):
		return errors.New("the first line is longer than 1MiB, the most for a header")
	}
	return errEmpty
}

// usualWidth returns the commonest number of cells, and how many records have it.
func usualWidth(records []sample) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		if counts[n]++; counts[n] > count || counts[n] == count && width == 1 {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// byLooks finds the header of a file with no schema, by the delimiter that gives
// the most records as wide as it.
func (s *sniffer) byLooks(at int) (best form, err error) {
	bestSupport := -1
	for _, d := range s.dialects {
		records := s.records(&d, at, sampledRecords)
		if len(records) == 0 {
			continue
		}
		records = records[countTitles(records, d.Quote):]
		f, _ := s.headerAt(d, records[0].at)
		support := 0
		for _, r := range records {
			n := len(r.cells)
			support += bit.Of(f.width > 1 && (n == f.width || n == f.width+1 && isBlank(r.cells[n-1])))
		}
		if support > bestSupport || support == bestSupport && f.width > best.width {
			best, bestSupport = f, support
		}
	}
	if bestSupport < 0 {
		return best, s.noRecord()
	}
	return best, nil
}

// countTitles counts the sparse lines at the start, if a line of names follows them.
func countTitles(records []sample, quote byte) int {
	width, _ := usualWidth(records)
	titles := slices.IndexFunc(records, func(r sample) bool {
		filled := r.filled()
		return width == 1 || 2*filled >= width+bit.Of(len(r.cells) < width) && (filled > 1 || isBlank(r.cells[0]))
	})
	if titles <= 0 || len(records[titles].cells) != width {
		return 0
	}
	names := records[titles]
	if with, without := names.spaces(quote); with && !without && width == 2 {
		return 0 // one column of texts like Doe, Jane
	}
	for i, cell := range names.cells {
		cell = bytes.Trim(cell, "\" ")
		_, _, _, number := spelling.Plain(cell)
		if year := len(cell) == 4 && i > 0 && records[titles-1].filled() == 1; number && !year || len(cell) == 0 && i > 0 && i < width-1 {
			return 0
		}
	}
	return titles
}

// headless finds the form of a file without a header. With no schema, fields is 0.
func (s *sniffer) headless(fields, required int) (best form) {
	best = form{Dialect: s.dialects[0], width: max(fields, 1)}
	bestSupport := 0
	for _, d := range s.dialects {
		records := s.records(&d, 0, sampledRecords)
		f := form{Dialect: d}
		var support int
		switch f.width, support = usualWidth(records); {
		case f.width == 1 && (fields == 0 || required <= 1) && bestSupport == 0 && d.Delimiter == best.Delimiter:
			best.width = 1
			continue
		case f.width <= 1:
			continue
		case fields == 0 || required <= f.width && f.width <= fields:
		case f.width == fields+1 && allEndBlank(records, f.width):
			f.spareCell = true
		default:
			f.width, support = fields, 1 // the rows will be refused, for the right reason
		}
		if support > bestSupport || support == bestSupport && f.width > best.width {
			best, bestSupport = f, support
		}
	}
	return best
}

func allEndBlank(records []sample, width int) bool {
	return len(records) > 1 &&
		!slices.ContainsFunc(records, func(r sample) bool { return len(r.cells) != width || len(r.cells[width-1]) > 0 })
}

// compareRows settles what the header alone cannot: whether rows are spaced as
// it is, and whether they or it end with a delimiter.
func (s *sniffer) compareRows(f *form) {
	unnamed := slices.Contains(f.names, "")
	records := s.records(&f.Dialect, f.dataAt, 1)
	if len(records) == 0 || len(records[0].cells) == f.width && !f.spaced && !unnamed {
		return
	}
	records = s.records(&f.Dialect, f.dataAt, sampledRecords)
	f.spaced = f.spaced && !slices.ContainsFunc(records, func(r sample) bool { return hasBareCell(r, f.Quote) })
	if width, count := usualWidth(records); allEndBlank(records, f.width+1) {
		f.width, f.spareCell = f.width+1, true
	} else if count == len(records) && width == f.width-1 && f.names[width] == "" {
		f.width, f.names = width, f.names[:width]
	}
	for i, name := range f.names {
		if name == "" && slices.ContainsFunc(records, func(r sample) bool { return i < len(r.cells) && !isBlank(r.cells[i]) }) {
			f.unnamed = append(f.unnamed, fmt.Sprintf("column_%d", i+1))
		}
	}
}

// misencoded explains a header that cannot be read as it is, or returns nil.
func misencoded(line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("PK\x03\x04")), bytes.HasPrefix(line, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("the file is a workbook or an archive, not delimited text")
	case bytes.HasPrefix(line, []byte("PAR1\x15")):
		return errors.New("the file is Parquet, not delimited text")
	case len(line) > 3 && 3*bytes.Count(line, []byte{0}) > len(line):
		return errors.New("the text looks like UTF-16 without a byte-order mark; set encoding to utf-16le or utf-16be")
	case !utf8.Valid(line):
		return errNotUTF8
	}
	return nil
}
