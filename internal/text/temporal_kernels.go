package text

import (
	"cmp"
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/schema"
)

// fixedLayout is a date of ten characters, with the year first or last, and
// perhaps HH24:MI:SS after a space.
type fixedLayout struct {
	yearFirst, dayFirst, clock bool
	separator                  byte
}

func fixLayout(elements []element) *fixedLayout {
	var shape []byte
	for _, e := range elements {
		switch {
		case e.code != literal:
			shape = append(shape, "?Y?M??DH?IS???"[e.code])
		case len(e.text) == 1 && e.text[0] < 'A':
			shape = append(shape, e.text[0])
		default:
			return nil
		}
	}
	if len(shape) < 5 || shape[1] != shape[3] || shape[1] >= '0' || len(shape) > 5 && string(shape[5:]) != " H:I:S" {
		return nil
	}
	switch order := string([]byte{shape[0], shape[2], shape[4]}); order {
	case "YMD", "DMY", "MDY":
		return &fixedLayout{order == "YMD", order == "DMY", len(shape) > 5, shape[1]}
	}
	return nil
}

// The tables cover 1901 to 2099, in which every fourth year is a leap year.
const (
	firstTabledYear = 1901
	tabledYears     = 199
	firstTabledDay  = -25202
	tabledDays      = 72684
	daysPerCycle    = 4*365 + 1
)

// monthTable has, at 16*year+month, the day before the month's first shifted
// left by 5, and its length.
type monthTable [tabledYears * 16]int32

var tabledMonths = sync.OnceValue(func() *monthTable {
	var table monthTable
	for year := range tabledYears {
		for month := 1; month <= 12; month++ {
			before := calendar.Days(firstTabledYear+year, month, 1) - 1
			table[16*year+month] = before<<5 | int32(calendar.DaysInMonth(firstTabledYear+year, month))
		}
	}
	return &table
})

// The digits and the separators of "00:00:00" and "00-00-00".
const (
	pairDigits = 0xffff00ffff00ffff
	pairGaps   = 0x0000010000010000
	clockZeros = zeros&pairDigits | ':'*pairGaps
	dateZeros  = zeros&pairDigits | '-'*pairGaps
)

// threePairs reads a word such as "23:59:58", given what it is with zeros for digits.
// The numbers are in bytes 0, 3 and 6.
func threePairs(word, blank uint64) (pairs uint64, bad uint64) {
	word ^= blank
	return word*10 + word>>8, ((word + (0x76*eachByte + 9*pairGaps)) | word) & highBits
}

// secondsOf reads HH:MM:SS.
func secondsOf(word uint64) (seconds int64, ok bool) {
	const overflow = 128 - 24 | (128-60)<<24 | (128-60)<<48
	pairs, bad := threePairs(word, clockZeros)
	pairs &= 0x00ff0000ff0000ff
	return int64(pairs&0xff*3600 + pairs>>24&0xff*60 + pairs>>48), bad|(pairs+overflow)&highBits == 0
}

// microsAt reads what may follow the seconds: a point and some digits, and then Z.
func microsAt(at unsafe.Pointer, n, mostDigits int) (micros int64, ok bool) {
	if n -= bit.Of(*(*byte)(unsafe.Add(at, n-1)) == 'Z'); n == 0 {
		return 0, true
	}
	if *(*byte)(at) != '.' || n < 2 || n-1 > mostDigits {
		return 0, false
	}
	word := digitsAt(unsafe.Add(at, 1), n-1)
	return int64(joinDigits(word) * powersOfTen[7-n]), nonDigits(word) == 0
}

// day reads a date such as 2024-03-04.
func (l *fixedLayout) day(at unsafe.Pointer, months *monthTable) (_ int32, ok bool) {
	pairs, bad := threePairs(load(unsafe.Add(at, 2)), zeros&pairDigits|uint64(l.separator)*pairGaps)
	century := (load(at) ^ zeros) & 0xffff
	day, ok := l.lookUp(months, century, pairs&0xff, pairs>>24&0xff, pairs>>48&0xff)
	return day, ok && bad|nonDigits(century) == 0
}

// plainDate returns the numbers of a date that has all its ten characters and no clock. The layout may be nil.
func (l *fixedLayout) plainDate(s []byte) (year, month, day int, ok bool) {
	if l == nil || l.clock || len(s) != 10 {
		return 0, 0, 0, false
	}
	word, century := binary.LittleEndian.Uint64(s[2:]), uint64(binary.LittleEndian.Uint16(s))
	if !l.yearFirst {
		word, century = binary.LittleEndian.Uint64(s)<<16>>16|word>>48<<48, word>>32&0xffff
	}
	pairs, bad := threePairs(word, zeros&pairDigits|uint64(l.separator)*pairGaps)
	year, month, day = int(pairs&0xff), int(pairs>>24&0xff), int(pairs>>48&0xff)
	if !l.yearFirst {
		if year, month, day = day, year, month; l.dayFirst {
			month, day = day, month
		}
	}
	century ^= zeros & 0xffff
	return year + int(century&0xff*1000+century>>8*100), month, day, bad|nonDigits(century) == 0
}

// lookUp takes the two digits of a century, and a date's other three numbers as they are written.
func (l *fixedLayout) lookUp(months *monthTable, century, year, month, day uint64) (_ int32, ok bool) {
	if !l.yearFirst {
		year, month, day = day, year, month
		if l.dayFirst {
			month, day = day, month
		}
	}
	year += century&0xff*1000 + century>>8*100 - firstTabledYear
	if year >= tabledYears || month >= 16 {
		return 0, false
	}
	entry := months[16*year+month]
	return entry>>5 + int32(day), day-1 < uint64(entry&31)
}

// shortPair reads a number of one or two digits, and the character after it.
func shortPair(word uint64) (value uint64, after byte, size int, ok bool) {
	digits := word ^ zeros
	two := bit.Of(byte(digits>>8) <= 9)
	return digits&0xff + uint64(two)*(digits&0xff*9+digits>>8&0xff), byte(word >> (8 + 8*two&8)), 2 + two, byte(digits) <= 9
}

// shortDay reads a date such as 3/4/2024, and returns its size.
func (l *fixedLayout) shortDay(at unsafe.Pointer, months *monthTable) (_ int32, size int, ok bool) {
	word := load(at)
	first, firstGap, size, firstOK := shortPair(word)
	second, secondGap, more, secondOK := shortPair(word >> (8 * size & 24))
	year := (load(unsafe.Add(at, size+more)) ^ zeros) & 0xffffffff
	day, ok := l.lookUp(months, year&0xffff, first, second, year>>16&0xff*10+year>>24)
	return day, size + more + 4, ok && firstOK && secondOK && firstGap == l.separator && secondGap == l.separator && nonDigits(year) == 0
}

func (l *fixedLayout) cutDay(at unsafe.Pointer, months *monthTable) (_ int32, size int, ok bool) {
	if !l.yearFirst {
		return l.shortDay(at, months)
	}
	day, ok := l.day(at, months)
	return day, 10, ok
}

// fixedLayout returns the layout of a date or timestamp if the kernels can read it.
func (p *Parser) fixedLayout() *fixedLayout {
	fixed := cmp.Or(p.spelling.Layout, isoDate()).fixed
	if p.kind == schema.KindTime || fixed != nil && fixed.clock && p.kind == schema.KindDate {
		return nil
	}
	return fixed
}

func (p *Parser) parseTemporals(dst *batch.Column, cells cursor, rows []int32) []int32 {
	switch fixed := p.fixedLayout(); {
	case p.kind == schema.KindTime && p.spelling.Layout == nil:
		return parseClocks(batch.Values[int64](dst), cells, p.fractionDigits(), rows)
	case fixed == nil && p.kind == schema.KindDate && p.spelling.Layout.placed != nil:
		return p.spelling.Layout.placed.parse(batch.Values[int32](dst), cells, rows)
	case fixed == nil:
		return rows
	case p.kind == schema.KindDate:
		return parseDates(batch.Values[int32](dst), cells, fixed, rows)
	default:
		return parseTimestamps(batch.Values[int64](dst), cells, fixed, p.fractionDigits(), p.field.Timezone, rows)
	}
}

func parseDates(out []int32, cells cursor, layout *fixedLayout, rows []int32) []int32 {
	left, months := 0, tabledMonths()
	for _, row := range rows {
		at, n := cells.cell(int(row))
		day, size, ok := layout.cutDay(at, months)
		if out[row] = day; !ok || size != n {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}

func parseTimestamps(out []int64, cells cursor, layout *fixedLayout, mostDigits int, zoned bool, rows []int32) []int32 {
	left, months := 0, tabledMonths()
	for _, row := range rows {
		at, n := cells.cell(int(row))
		day, size, ok := layout.cutDay(at, months)
		var offset int64
		if zoned && n > size+6 {
			n, offset = cutOffset(at, n)
		}
		gap, rest := *(*byte)(unsafe.Add(at, size)), n-size-1
		if ok && rest > 0 && (gap == ' ' && rest == 8 || !layout.clock && (gap == ' ' || gap == 'T')) {
			micros, ok := clockAt(unsafe.Add(at, size+1), rest, mostDigits)
			if out[row] = int64(day)*batch.MicrosPerDay + micros - offset; ok && (!layout.clock || *(*byte)(unsafe.Add(at, size+3)) == ':') {
				continue
			}
		}
		rows[left], left = row, left+1
	}
	return rows[:left]
}

// cutOffset takes an end such as +02 or -05:30 off six characters or more, unless a Z comes before it. It returns how many are left.
func cutOffset(at unsafe.Pointer, n int) (size int, micros int64) {
	size, clock := n-6, load(unsafe.Add(at, n-5))<<24>>24|clockZeros>>40<<40
	if byte(clock>>16) != ':' {
		size, clock = n-3, clock>>24&0xffff|clockZeros>>16<<16
	}
	sign := *(*byte)(unsafe.Add(at, size))
	seconds, ok := secondsOf(clock)
	if !ok || sign != '+' && sign != '-' || *(*byte)(unsafe.Add(at, size-1)) == 'Z' {
		return n, 0
	}
	return size, seconds * microsPerSecond * (',' - int64(sign))
}

// clockAt reads n characters as H:MM, with optional seconds and fraction.
func clockAt(at unsafe.Pointer, n, mostDigits int) (micros int64, ok bool) {
	word := load(at)
	short := bit.Of(byte(word>>8) == ':')
	word, at, n = word<<(8*short&8)|uint64('0'*short), unsafe.Add(at, 8-short), n+short
	if n == 5 {
		word, n = word<<24>>24|clockZeros>>40<<40, 8
	}
	seconds, ok := secondsOf(word)
	if ok && n > 8 {
		micros, ok = microsAt(at, n-8, mostDigits)
	}
	return seconds*microsPerSecond + micros, ok && n >= 8
}

func parseClocks(out []int64, cells cursor, mostDigits int, rows []int32) []int32 {
	left := 0
	for _, row := range rows {
		at, n := cells.cell(int(row))
		var ok bool
		if out[row], ok = clockAt(at, n, mostDigits); !ok {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}
