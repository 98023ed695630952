package spelling

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// enough is the evidence after which a column is no longer watched. More than
// one value counts, so that a slip in the first row does not decide.
const enough = 8

// Settler settles the spellings of one file's columns. Show it the first rows
// with [Settler.Observe] and call [Settler.EndSample]. For a column that is still
// [Settler.Open], show it the later rows, and after the last call [Settler.End].
type Settler struct {
	given   Given
	numbers []text.Spelling
	columns []column
	sampled bool
	buffer  [40]byte
}

type column struct {
	field    *schema.Field
	number   bool
	open     bool
	forms    []text.Spelling // of dates
	spelling text.Spelling

	// votes is by form for dates; for numbers it is for the point and the comma.
	votes     [16]int32
	leader    int
	grouping  text.Spelling // the first thousands separator that a value proved
	pointSeen bool          // a value such as 1.234 where the point is taken for granted
	doubt     *Doubt
}

// Doubt is a value that two spellings read differently. As an error it says
// that nothing tells which is meant.
type Doubt struct {
	Line  int64
	Field *schema.Field
	Value string
	Forms [2]text.Spelling
}

func (d *Doubt) Error() string {
	if d.Field.Kind().IsNumber() {
		return fmt.Sprintf("column %s: no value tells whether %q has a decimal mark or a thousands separator; set %s",
			d.Field.Name, d.Value, numberOptions)
	}
	return fmt.Sprintf("column %s: no value tells whether %q is %s or %s; set %s",
		d.Field.Name, d.Value, d.Forms[0].Layout, d.Forms[1].Layout, dateOption(d.Field))
}

// NewSettler returns a settler with a column for each field.
func NewSettler(fields []*schema.Field, given Given) *Settler {
	s := &Settler{given: given, numbers: given.Numbers(), columns: make([]column, len(fields))}
	for i, f := range fields {
		c := &s.columns[i]
		c.field = f
		switch kind := f.Kind(); {
		case kind.IsNumber():
			c.number, c.open, c.spelling = true, len(s.numbers) > 1, s.numbers[0]
		case (kind == schema.KindDate || kind == schema.KindTimestamp) && f.Format == "":
			c.forms = given.Dates(kind)
			if c.open = len(c.forms) > 1; !c.open {
				c.spelling = c.forms[0]
			}
		}
	}
	return s
}

// Open reports whether a column is not settled yet.
func (s *Settler) Open(i int) bool { return s.columns[i].open }

// Spelling returns a column's spelling. While the column is open, it is right
// for cells of which [Settler.Matters] is false.
func (s *Settler) Spelling(i int) text.Spelling {
	spelling := s.columns[i].spelling
	if spelling.Layout == usualDates()[0].Layout {
		spelling.Layout = nil // which is the same, and reads better in a message
	}
	return spelling
}

// Watching reports whether more cells could change a column's spelling.
func (s *Settler) Watching(i int) bool {
	c := &s.columns[i]
	return c.open && (c.number || c.votes[c.leader] < enough)
}

// Observe takes the next cells of a column, and the line of each.
func (s *Settler) Observe(i int, cells text.Cells, line func(row int) int64) {
	c := &s.columns[i]
	for row := 0; row < cells.Len && s.Watching(i); row++ {
		if c.number {
			if row = cells.SkipPlain(row, c.votes[c.leader] >= enough); row == cells.Len {
				break
			}
		}
		cell := text.TrimSpace(cells.At(row))
		if len(cell) == 0 || cells.IsNull(row) {
			continue
		}
		var rivals [2]text.Spelling
		var doubtful bool
		if c.number {
			doubtful = s.observeNumber(c, cell)
		} else {
			rivals, doubtful = c.observeDate(cell)
		}
		if doubtful && c.doubt == nil {
			c.doubt = &Doubt{Line: line(row), Field: c.field, Value: string(cell), Forms: rivals}
		}
		if s.sampled && (c.votes[c.leader] > 0 || c.pointSeen) {
			s.decide(c)
		}
	}
}

func (c *column) vote(form int) {
	if c.votes[form]++; c.votes[form] > c.votes[c.leader] {
		c.leader = form
	}
}

func (c *column) observeDate(cell []byte) (rivals [2]text.Spelling, doubtful bool) {
	found := -1
	for i, form := range c.forms {
		if !readsDate(form, cell) {
			continue
		}
		if found >= 0 {
			return [2]text.Spelling{c.forms[found], form}, true
		}
		if found = i; i == 0 { // ISO, or what the user gave, has no rival
			break
		}
	}
	if found >= 0 {
		c.vote(found)
	}
	return rivals, false
}

// readsDate reports whether a cell is a date in a candidate form. Digits alone
// are one only if there are eight.
func readsDate(form text.Spelling, cell []byte) bool {
	_, ok := form.ScanMoment(cell)
	return ok && (len(cell) >= 8 || form.Layout.String() != "YYYYMMDD")
}

func markIndex(mark byte) int {
	if mark == ',' {
		return 1
	}
	return 0
}

func (s *Settler) observeNumber(c *column, cell []byte) (doubtful bool) {
	_, decimals, mark, plain := Plain(cell)
	if plain && (mark == 0 || c.votes[c.leader] >= enough) {
		return false
	}
	if plain && decimals != 3 {
		c.vote(markIndex(mark))
		return false
	}
	var readings [2]*text.Spelling // the plainest for each mark
	for i := range s.numbers {
		form := &s.numbers[i]
		if reading := &readings[markIndex(form.Decimal)]; *reading == nil {
			if _, ok := form.ScanNumber(s.buffer[:], cell); ok {
				*reading = form
			}
		}
	}
	point, comma := readings[0], readings[1]
	switch {
	case point == nil && comma == nil:
	case point == nil || comma == nil:
		only := point
		if only == nil {
			only = comma
		}
		c.vote(markIndex(only.Decimal))
		if c.grouping.Thousands == 0 && !plain {
			c.grouping = *only
		}
	case point.Thousands == comma.Thousands: // it has no mark
		if c.grouping.Thousands == 0 {
			c.grouping.Thousands = point.Thousands
		}
	case point.Thousands == 0 && !s.given.CommaLikely:
		c.pointSeen = true
	default:
		return true
	}
	return false
}

// decide closes a column on its own evidence.
func (s *Settler) decide(c *column) {
	c.open = false
	if !c.number {
		c.spelling = c.forms[c.leader]
	} else if i := slices.IndexFunc(s.numbers, func(form text.Spelling) bool { return markIndex(form.Decimal) == c.leader }); i >= 0 {
		c.spelling = s.numbers[i]
	}
	c.group(c.grouping)
}

// group adopts a thousands separator that goes with the column's decimal mark.
func (c *column) group(proven text.Spelling) {
	if c.number && c.spelling.Thousands == 0 && (proven.Decimal == 0 || proven.Decimal == c.spelling.Decimal) {
		c.spelling.Thousands = proven.Thousands
	}
}

// agreed returns the spelling, if there is just one, that settled columns have
// proved and that would settle c.
func (c *column) agreed(others []*column) (spelling text.Spelling, ok bool) {
	for _, other := range others {
		if other.number != c.number || !c.number && !slices.Contains(c.doubt.Forms[:], other.spelling) {
			continue
		}
		if ok && (other.spelling.Decimal != spelling.Decimal || other.spelling.Layout != spelling.Layout) {
			return spelling, false
		}
		if !ok || spelling.Thousands == 0 {
			spelling, ok = other.spelling, true
		}
	}
	return spelling, ok
}

// witnesses returns one column for each spelling that evidence has settled.
func witnesses(settlers ...*Settler) (found []*column) {
	for _, s := range settlers {
		for i := range s.columns {
			c := &s.columns[i]
			if !c.open && c.votes[c.leader] > 0 && !slices.ContainsFunc(found, func(w *column) bool { return w.spelling == c.spelling }) {
				found = append(found, c)
			}
		}
	}
	return found
}

// EndSample settles what the rows so far can.
func (s *Settler) EndSample() {
	s.sampled = true
	for i := range s.columns {
		if c := &s.columns[i]; c.open && c.votes[c.leader] > 0 {
			s.decide(c)
		}
	}
	others := witnesses(s)
	oneMark := s.numbers[0].Decimal == s.numbers[len(s.numbers)-1].Decimal
	for i := range s.columns {
		c := &s.columns[i]
		if !c.number {
			continue
		}
		if spelling, ok := c.agreed(others); ok && c.open {
			c.spelling, c.open = spelling, false
		} else if c.open && (oneMark || c.pointSeen || c.field.Kind().IsInteger() && !s.given.CommaLikely) {
			s.decide(c)
		}
		c.group(c.grouping)
		for _, other := range others {
			c.group(other.spelling)
		}
	}
}

// End settles a column that is open after the file's last row: by the other
// columns or, if they cannot, by the other files, which peers returns once they
// have been read. It returns the doubt that is left, if any.
func (s *Settler) End(i int, peers func() []*Settler) *Doubt {
	c := &s.columns[i]
	if !c.open || c.doubt == nil {
		c.open = false
		c.group(c.grouping)
		return nil
	}
	spelling, ok := c.agreed(witnesses(s))
	if !ok {
		spelling, ok = c.agreed(witnesses(peers()...))
	}
	if !ok && !c.number && Customary(c.doubt.Forms[0]) {
		spelling, ok = c.doubt.Forms[0], true
	}
	if !ok {
		return c.doubt
	}
	c.spelling, c.open = spelling, false
	return nil
}

// Matters reports whether the reading of any of an open column's cells depends
// on how the column is settled. It is safe beside the other methods.
func (s *Settler) Matters(i int, cells text.Cells) bool {
	c := &s.columns[i]
	var buffer [40]byte
	for row := range cells.Len {
		cell := text.TrimSpace(cells.At(row))
		if len(cell) == 0 || cells.IsNull(row) {
			continue
		}
		if !c.number {
			return true // even if it is no date, since the reason names the spelling
		}
		if _, _, mark, plain := Plain(cell); !plain || mark != 0 {
			for _, form := range s.numbers {
				if _, ok := form.ScanNumber(buffer[:], cell); ok {
					return true
				}
			}
		}
	}
	return false
}

// Describe words a spelling for the log, or returns "" for the canonical one.
func Describe(spelling text.Spelling) string {
	switch {
	case spelling.Layout != nil && spelling.Layout != usualDates()[0].Layout:
		return "dates are " + spelling.Layout.String()
	case spelling.Thousands != 0:
		return fmt.Sprintf("numbers are written like 1%c234%c5", spelling.Thousands, spelling.Decimal)
	case spelling.Decimal == ',':
		return "numbers have a decimal comma"
	}
	return ""
}
