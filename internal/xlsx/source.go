package xlsx

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/schema"
)

// Format reads one sheet of each workbook. It is a [tabular.Format].
type Format struct {
	// Sheet is a name, or a number from 1. If it is empty, the first visible sheet that fits is read.
	Sheet  string
	Header bool
	// Skip is the rows to leave out at the top, and Footer those that store something to leave out at the end.
	Skip, Footer int
	// SkipAfterHeader is the rows that store something to leave out under the header.
	SkipAfterHeader int
	// LastRow, if not 0, is where the sheet is taken to end.
	LastRow int
	// AllData takes rows that look like units or totals for data.
	AllData      bool
	ErrorsAsNull bool
	// SpelledDates says that options give the form of dates.
	SpelledDates bool
	MaxUnpacked  int64
}

// input is an open workbook.
type input struct {
	*Format
	name string
	file files.Random
	book workbook

	sheet *sheet
	// head has the first rows under the header, until they are claimed.
	head *block
	// previous is the number of the last row that was handed out, and last that of the last to hand out.
	previous, last int64
	// above is the number of the row before the data, and final that of the sheet's last, once it is known.
	above, final int64
	// names has the name of each of the sheet's columns, as far as the head shows.
	names []string
	// used lists the columns that have a name, or a value in the head.
	used []int
	// columns has the sheet's column for each field.
	columns []int
	// keepEmpty makes an empty row between others a row of NULLs.
	keepEmpty bool
}

// Open finds the sheet and its header.
func (f *Format) Open(file files.File, r *tabular.Request) (io.Closer, error) {
	stored, err := file.OpenAt()
	if err != nil {
		return nil, err
	}
	in := &input{Format: f, name: file.Name, file: stored}
	if err = in.book.open(r.Env, stored, cmp.Or(f.MaxUnpacked, defaultMaxUnpacked)); err == nil {
		err = in.chooseSheet(r)
	}
	if err != nil {
		in.Close()
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return in, nil
}

func (in *input) Close() error {
	in.closeSheet()
	in.book.strings.close()
	return in.file.Close()
}

func (in *input) closeSheet() {
	if in.sheet != nil {
		in.sheet.Close()
		in.sheet = nil
	}
}

// begin opens a sheet and reads its head.
func (in *input) begin(info sheetInfo) (err error) {
	in.columns, in.used = nil, nil
	in.head, in.previous, in.last = &block{}, int64(in.Skip), 1<<62
	if in.Footer > 0 {
		if err = in.findLast(info); err != nil {
			return err
		}
	}
	if err = in.openSheet(info); err != nil {
		return err
	}
	return in.fill(in.head)
}

func (in *input) openSheet(info sheetInfo) error {
	in.closeSheet()
	part, err := in.book.scan(info.part)
	if err == nil {
		in.sheet = in.newSheet(part)
	}
	return err
}

func (in *input) newSheet(part *scanner) *sheet {
	return &sheet{scanner: part, book: &in.book, lastRow: int64(in.LastRow)}
}

// findLast reads the sheet through, to see where its footer starts.
func (in *input) findLast(info sheetInfo) error {
	err := in.openSheet(info)
	numbers := []int64{0}
	for err == nil && !in.sheet.ended {
		err = in.sheet.fill(in.head)
		for _, r := range in.head.rows {
			numbers = append(numbers, r.number)
		}
		numbers = numbers[max(len(numbers)-in.Footer-1, 0):]
	}
	in.last = numbers[0]
	return err
}

// fill replaces a block's rows with the next that are wanted. At the end there are none.
func (in *input) fill(b *block) error {
	for b.rows = b.rows[:0]; len(b.rows) == 0 && !in.sheet.ended; {
		if err := in.sheet.fill(b); err != nil {
			return err
		}
		if n := len(b.rows); n > 0 && b.rows[n-1].number > maxRows {
			return fmt.Errorf("it has more than the %d rows that a sheet holds", maxRows)
		}
		b.rows = slices.DeleteFunc(b.rows, func(r row) bool { return r.number <= in.previous || r.number > in.last })
	}
	return nil
}

// next fills a block with the next rows, and counts the empty ones that it leaves out.
func (in *input) next(b *block) (empty int64, err error) {
	if in.head != nil {
		*b, in.head = *in.head, nil
	} else if err := in.fill(b); err != nil {
		return 0, fmt.Errorf("%s: %w", in.name, err)
	}
	if len(b.rows) == 0 {
		return 0, nil
	}
	in.findTotals(b)
	first, last := in.previous+1, b.rows[len(b.rows)-1].number
	in.previous, empty = last, last-first+1-int64(len(b.rows))
	if !in.keepEmpty || empty == 0 {
		return empty, nil
	}
	all := make([]row, last-first+1)
	for i := range all {
		all[i].number = first + int64(i)
	}
	for _, r := range b.rows {
		all[r.number-first] = r
	}
	b.rows = all
	return 0, nil
}

// bind gives each field its column.
func (in *input) bind(r *tabular.Request) (err error) {
	in.keepEmpty = !r.Inferred && r.Fields != nil && !slices.ContainsFunc(r.Fields, func(f *schema.Field) bool { return !f.Nullable })
	switch {
	case r.Fields == nil || r.Inferred:
		in.keepEmpty = len(in.used) == 1
		if in.names, err = header.Names(in.names); err != nil {
			return fmt.Errorf("%w; set header to false if the sheet has none", err)
		}
		for _, f := range r.Fields {
			in.columns = append(in.columns, in.columnNamed(f.Name))
		}
	case in.Header:
		var undeclared []string
		if in.columns, undeclared, err = header.NewMatcher(r.Fields).Match(in.names); err == nil && len(undeclared) > 0 {
			r.Warn(in.name, "the schema leaves out the column "+header.List(undeclared))
		}
	default:
		// The table starts in column A, unless the fields would then miss its last column.
		first := max(len(in.names)-len(r.Fields), 0)
		if len(in.used) > 0 && in.used[0] < first {
			first = in.used[0]
			r.Warn(in.name, fmt.Sprintf("the schema leaves out the columns from %s on", columnName(first+len(r.Fields))))
		}
		for i := range r.Fields {
			in.columns = append(in.columns, first+i)
		}
	}
	return err
}

// unnamed is what [header.Names] calls a column that has no name.
const unnamed = "column_%d"

func (in *input) columnNamed(name string) int {
	if column := slices.Index(in.names, name); column >= 0 {
		return column
	}
	var number int
	if _, err := fmt.Sscanf(name, unnamed, &number); err == nil && number > len(in.names) && name == fmt.Sprintf(unnamed, number) {
		return number - 1
	}
	return header.Missing
}
