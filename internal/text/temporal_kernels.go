package text

import (
	"sync"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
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
		if e.code != literal {
			shape = append(shape, "?Y?M??DH?IS???"[e.code])
		} else if len(e.text) == 1 && e.text[0] < 'A' {
			shape = append(shape, e.text[0])
		} else {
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

// secondsAt reads HH:MM:SS.
func secondsAt(at unsafe.Pointer) (seconds int64, ok bool) {
	const overflow = 128 - 24 | (128-60)<<24 | (128-60)<<48
	pairs, bad := threePairs(load(at), clockZeros)
	pairs &= 0x00ff0000ff0000ff
	return int64(pairs&0xff*3600 + pairs>>24&0xff*60 + pairs>>48), bad|(pairs+overflow)&highBits == 0
}

// microsAt reads what may follow the seconds: a point and some digits, and then Z.
func microsAt(at unsafe.Pointer, n, mostDigits int) (micros int64, ok bool) {
	if n -= oneIf(*(*byte)(unsafe.Add(at, n-1)) == 'Z'); n == 0 {
		return 0, true
	}
	if *(*byte)(at) != '.' || n < 2 || n-1 > mostDigits {
		return 0, false
	}
	word := digitsAt(unsafe.Add(at, 1), n-1)
	return int64(joinDigits(word) * powersOfTen[7-n]), nonDigits(word) == 0
}

// parseDays is the kernel for the dates that cells start with. It gives notADay for any other.
func parseDays[T int32 | int64](out []T, cells cursor, layout *fixedLayout, least, most int) {
	months := tabledMonths()
	blank := zeros&pairDigits | uint64(layout.separator)*pairGaps
	for row := range out {
		at, n := cells.cell(row)
		// Both forms become a century and a word such as "24-03-31".
		word, century := load(unsafe.Add(at, 2)), load(at)
		if !layout.yearFirst {
			word, century = century<<16>>16|word>>48<<48, century>>48
		}
		pairs, bad := threePairs(word, blank)
		year, month, day := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
		if !layout.yearFirst {
			year, month, day = day, year, month
			if layout.dayFirst {
				month, day = day, month
			}
		}
		century = century&0xffff ^ '0'*0x101
		year += century&0xff*1000 + century>>8*100 - firstTabledYear
		out[row] = notADay
		if bad|nonDigits(century) == 0 && year < tabledYears && month < 16 && uint(n-least) <= uint(most-least) {
			if entry := months[16*year+month]; day-1 < uint64(entry&31) {
				out[row] = T(entry>>5) + T(day)
			}
		}
	}
}

const notADay = batch.MinDate - 1

func (p *Parser) parseTemporals(dst *batch.Column, cells cursor, misses []int32) []int32 {
	layout := p.spelling.Layout
	if layout == nil && p.kind == schema.KindTime {
		return parseClocks(batch.Values[int64](dst), cells, p.fractionDigits(), misses)
	}
	if layout == nil {
		layout = isoDate()
	}
	switch fixed := layout.fixed; {
	case fixed != nil && p.kind == schema.KindDate && !fixed.clock:
		out := batch.Values[int32](dst)
		parseDays(out, cells, fixed, 10, 10)
		for row, day := range out {
			if day == notADay {
				misses = append(misses, int32(row))
			}
		}
		return misses
	case fixed != nil && p.kind == schema.KindTimestamp:
		return parseTimestamps(batch.Values[int64](dst), cells, fixed, p.fractionDigits(), misses)
	}
	return batch.Sequence(misses, 0, dst.Len)
}

func parseTimestamps(out []int64, cells cursor, layout *fixedLayout, mostDigits int, misses []int32) []int32 {
	most, otherGap := 27, byte('T')
	if layout.clock {
		most, otherGap = 19, ' '
	}
	parseDays(out, cells, layout, 19, most)
	for row, day := range out {
		at, n := cells.cell(row)
		seconds, ok := secondsAt(unsafe.Add(at, 11))
		if gap := *(*byte)(unsafe.Add(at, 10)); ok && day != notADay && (gap == ' ' || gap == otherGap) {
			var micros int64
			if n > 19 {
				micros, ok = microsAt(unsafe.Add(at, 19), n-19, mostDigits)
			}
			if out[row] = (day*86400+seconds)*microsPerSecond + micros; ok {
				continue
			}
		}
		misses = append(misses, int32(row))
	}
	return misses
}

func parseClocks(out []int64, cells cursor, mostDigits int, misses []int32) []int32 {
	for row := range out {
		at, n := cells.cell(row)
		seconds, ok := secondsAt(at)
		var micros int64
		if ok && n > 8 {
			micros, ok = microsAt(unsafe.Add(at, 8), n-8, mostDigits)
		}
		if out[row] = seconds*microsPerSecond + micros; !ok || n < 8 {
			misses = append(misses, int32(row))
		}
	}
	return misses
}
