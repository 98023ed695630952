package text

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/schema"
)

// Put adds to line i the value in row from+i of a column of fixed width, and
// the separator. Each line needs room for [Formatter.Widest] bytes, the
// separator and [Slack]. What is added for a NULL is unspecified.
func (w *Formatter) Put(s *Slots, c *batch.Column, from int) {
	if w.spelling.Thousands != 0 && w.kind.IsNumber() || w.spelling.Layout != nil && w.kind.IsTemporal() {
		w.putEach(s, c, from)
		return
	}
	switch w.kind {
	case schema.KindInt8:
		putIntegers(s, batch.Values[int8](c)[from:])
	case schema.KindInt16:
		putIntegers(s, batch.Values[int16](c)[from:])
	case schema.KindInt32:
		putIntegers(s, batch.Values[int32](c)[from:])
	case schema.KindInt64:
		putIntegers(s, batch.Values[int64](c)[from:])
	case schema.KindBool, schema.KindUint8:
		putIntegers(s, batch.Values[uint8](c)[from:])
	case schema.KindUint16:
		putIntegers(s, batch.Values[uint16](c)[from:])
	case schema.KindUint32:
		putIntegers(s, batch.Values[uint32](c)[from:])
	case schema.KindUint64:
		putIntegers(s, batch.Values[uint64](c)[from:])
	case schema.KindFloat32:
		putFloats[float32](w, s, c, from)
	case schema.KindFloat64:
		putFloats[float64](w, s, c, from)
	case schema.KindDecimal128:
		w.putDecimals(s, c, from)
	case schema.KindDate:
		w.putDates(s, c, from)
	case schema.KindTimestamp:
		w.putTimestamps(s, c, from)
	default:
		w.putEach(s, c, from)
	}
}

func (w *Formatter) putEach(s *Slots, c *batch.Column, from int) {
	for i := range s.Ends {
		w.putOne(s, i, c, from+i)
	}
}

// putOne is the general form.
func (w *Formatter) putOne(s *Slots, line int, c *batch.Column, row int) {
	text := s.Buffer[:s.Ends[line]]
	if !c.IsNull(row) {
		text = w.Append(text, c, row)
	}
	s.Ends[line] = int32(len(append(text, s.Separator)))
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// The kernels come in pairs. The inner one makes no calls, so that its variables
// stay in registers, and stops at the first line whose value is too much for it.

func putIntegers[T integer](s *Slots, values []T) {
	buffer, ends, separator := s.parts()
	table := tabledDigits()
	for i := 0; i < len(ends); i++ {
		if uint64(values[i]) < 1e8 {
			if i += putSmallIntegers(buffer, ends[i:], values[i:], table, separator); i == len(ends) {
				break
			}
		}
		if values[i] < 0 && int64(values[i]) > -1e8 {
			if i += putSignedIntegers(buffer, ends[i:], values[i:], table, separator); i == len(ends) {
				break
			}
		}
		at, minus := unsafe.Add(buffer, ends[i]), bit.Of(values[i] < 0)
		putByte(at, 0, '-')
		n := minus + table.putUnsigned(unsafe.Add(at, minus), uint64(values[i])^-uint64(minus)+uint64(minus))
		putByte(at, n, separator)
		ends[i] += int32(n + 1)
	}
}

//go:noinline
func putSmallIntegers[T integer](buffer unsafe.Pointer, ends []int32, values []T, table *digitTable, separator byte) int {
	values = values[:len(ends)]
	for i, end := range ends {
		if uint64(values[i]) >= 1e8 {
			return i
		}
		end := int(end)
		end += putDigits(unsafe.Add(buffer, end), table.split(uint64(values[i])))
		putByte(buffer, end, separator)
		ends[i] = int32(end + 1)
	}
	return len(ends)
}

// putSignedIntegers does not branch on the sign.
//
//go:noinline
func putSignedIntegers[T integer](buffer unsafe.Pointer, ends []int32, values []T, table *digitTable, separator byte) int {
	values = values[:len(ends)]
	for i, end := range ends {
		sign := int64(values[i]) >> 63
		size := uint64(int64(values[i]) ^ sign - sign)
		if size >= 1e8 {
			return i
		}
		putByte(buffer, int(end), '-')
		at := int(end) - int(sign)
		at += putDigits(unsafe.Add(buffer, at), table.split(size))
		putByte(buffer, at, separator)
		ends[i] = int32(at + 1)
	}
	return len(ends)
}

//go:noinline
func (w *Formatter) putSmallDecimals(s *Slots, first int, values []batch.Int128, table *digitTable) int {
	buffer, ends := unsafe.Pointer(unsafe.SliceData(s.Buffer)), s.Ends[first:]
	values = values[first:][:len(ends)]
	units := uint(7-w.scale) * 8 & 63 // the place of the last digit before the mark
	for i, end := range ends {
		sign := uint64(values[i].Hi)
		size := values[i].Lo ^ sign - sign
		if size >= 1e8 || sign+1 > 1 {
			return i
		}
		putByte(buffer, int(end), '-')
		word, at := table.split(size), int(end)-int(sign)
		skip := uint(bits.TrailingZeros64(word|1<<units|1<<63)) & 56
		store(unsafe.Add(buffer, at), (word+zeros)>>skip)
		at += 9 - int(skip>>3)
		store(unsafe.Add(buffer, at-w.scale-1), (word+zeros)>>units&^0xff|uint64(w.spelling.Decimal))
		putByte(buffer, at, s.Separator)
		ends[i] = int32(at + 1)
	}
	return len(ends)
}

// putMillionths writes a fraction without trailing zeros, and nothing for zero.
func putMillionths(at unsafe.Pointer, millionths uint64) int {
	word := splitDigits(millionths) >> 8
	store(at, (word+zeros)&^0xff|'.')
	return (bits.Len64(word) + 7) >> 3
}

// dayTable spells the dates of one cycle of four years, and the years.
type dayTable struct {
	// days has the year within the cycle, and from its third byte "-MM-DD".
	days  [daysPerCycle]uint64
	years [256]uint32
}

var tabledDates = sync.OnceValue(func() *dayTable {
	var table dayTable
	for i := range table.days {
		year, month, day := calendar.Date(int32(firstTabledDay + i))
		table.days[i] = spellPairs(uint64(month)<<24|uint64(day)<<48, dateZeros)&^0xffff | uint64(year-firstTabledYear)
	}
	for i := range table.years {
		table.years[i] = uint32((splitDigits(uint64(firstTabledYear+i)) + zeros) >> 32)
	}
	return &table
})

// put writes the date that is so many days after the table's first.
func (t *dayTable) put(at unsafe.Pointer, days uint32) {
	cycle, day := days/daysPerCycle, t.days[days%daysPerCycle]
	store(at, uint64(t.years[uint8(4*cycle)+uint8(day)]))
	store(unsafe.Add(at, 4), day>>16)
}

// spellPairs is the reverse of [threePairs].
func spellPairs(pairs, blank uint64) uint64 {
	tens := pairs * 103 >> 10 & 0x000f00000f00000f
	return pairs<<8 - tens*(10<<8-1) + blank
}

func spellSeconds(seconds uint32) uint64 {
	minutes, hours := uint64(seconds)*139811>>23, uint64(seconds)*37283>>27 // exact within a day
	return spellPairs(hours|(minutes-60*hours)<<24|(uint64(seconds)-60*minutes)<<48, clockZeros)
}

func putClock(at unsafe.Pointer, micros uint64) int {
	store(at, spellSeconds(uint32(micros/microsPerSecond)))
	return 8 + putMillionths(unsafe.Add(at, 8), micros%microsPerSecond)
}

func (w *Formatter) putDates(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	table, values := tabledDates(), batch.Values[int32](c)[from:]
	for i := 0; i < len(ends); i++ {
		if i += table.putDates(buffer, ends[i:], values[i:], separator); i < len(ends) {
			w.putOne(s, i, c, from+i)
		}
	}
}

//go:noinline
func (t *dayTable) putDates(buffer unsafe.Pointer, ends, values []int32, separator byte) int {
	values = values[:len(ends)]
	for i, end := range ends {
		days := uint32(values[i] - firstTabledDay)
		if days >= tabledDays {
			return i
		}
		t.put(unsafe.Add(buffer, end), days)
		putByte(buffer, int(end)+10, separator)
		ends[i] = end + 11
	}
	return len(ends)
}

func (w *Formatter) putTimestamps(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	table, values := tabledDates(), batch.Values[int64](c)[from:]
	for i := 0; i < len(ends); i++ {
		if i += table.putTimestamps(buffer, ends[i:], values[i:], separator, w.timezone); i < len(ends) {
			w.putOne(s, i, c, from+i)
		}
	}
}

//go:noinline
func (t *dayTable) putTimestamps(buffer unsafe.Pointer, ends []int32, values []int64, separator byte, zoned bool) int {
	values = values[:len(ends)]
	for i, end := range ends {
		micros := uint64(values[i] - firstTabledDay*batch.MicrosPerDay)
		if micros >= tabledDays*batch.MicrosPerDay {
			return i
		}
		at, n := unsafe.Add(buffer, end), 19
		seconds := micros / microsPerSecond
		days := uint32(seconds>>7) / (86400 >> 7)
		t.put(at, days)
		putByte(at, 10, ' ')
		store(unsafe.Add(at, 11), spellSeconds(uint32(seconds)-86400*days))
		if micros -= seconds * microsPerSecond; micros != 0 {
			n += putMillionths(unsafe.Add(at, n), micros)
		}
		if zoned {
			n += copy((*[len(utcOffset)]byte)(unsafe.Add(at, n))[:], utcOffset)
		}
		putByte(at, n, separator)
		ends[i] = end + int32(n+1)
	}
	return len(ends)
}
