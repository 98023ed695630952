package text

import (
	"math"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/calendar"
	"github.com/penstock-etl/penstock/schema"
)

// Slots is some lines of text that grow side by side in one buffer, so that
// they can be written a column at a time.
type Slots struct {
	Buffer []byte
	// Ends says where in Buffer each line goes on.
	Ends []int32
	// Separator follows every value.
	Separator byte
}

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
	case schema.KindFloat64:
		w.putDoubles(s, c, from)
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

func (s *Slots) parts() (buffer unsafe.Pointer, ends []int32, separator byte) {
	return unsafe.Pointer(unsafe.SliceData(s.Buffer)), s.Ends, s.Separator
}

func putByte(at unsafe.Pointer, offset int, c byte) { *(*byte)(unsafe.Add(at, offset)) = c }

// putDigits writes what [splitDigits] returned, without its leading zeros, and returns the size.
func putDigits(at unsafe.Pointer, word uint64) int {
	skip := uint(bits.TrailingZeros64(word|1<<56)) & 56
	store(at, (word+zeros)>>skip)
	return int(8 - skip>>3)
}

func putUnsigned(at unsafe.Pointer, value uint64) (n int) {
	switch {
	case value < 1e8:
		return putDigits(at, splitDigits(value))
	case value < 1e16:
		n = putDigits(at, splitDigits(value/1e8))
	default:
		n = putDigits(at, splitDigits(value/1e16)) + 8
		store(unsafe.Add(at, n-8), splitDigits(value/1e8%1e8)+zeros)
	}
	store(unsafe.Add(at, n), splitDigits(value%1e8)+zeros)
	return n + 8
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func putIntegers[T integer](s *Slots, values []T) {
	buffer, ends, separator := s.parts()
	for i, value := range values[:len(ends)] {
		at := unsafe.Add(buffer, ends[i])
		var n int
		if uint64(value) < 1e8 {
			n = putDigits(at, splitDigits(uint64(value)))
		} else {
			minus := oneIf(value < 0)
			putByte(at, 0, '-')
			n = minus + putUnsigned(unsafe.Add(at, minus), uint64(value)^-uint64(minus)+uint64(minus))
		}
		putByte(at, n, separator)
		ends[i] += int32(n + 1)
	}
}

func (w *Formatter) putDecimals(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	if w.scale > 7 {
		w.putEach(s, c, from)
		return
	}
	mark, scale := w.spelling.Decimal, w.scale
	point := uint(8-scale) * 8 & 63
	units := uint64(1) << ((point - 8) & 63)
	size := scale + oneIf(scale > 0) // of the mark and what follows it
	for i, value := range batch.Values[batch.Int128](c)[from:][:len(ends)] {
		if value.Hi != int64(value.Lo)>>63 {
			w.putOne(s, i, c, from+i)
			continue
		}
		at := unsafe.Add(buffer, ends[i])
		putByte(at, 0, '-')
		n, magnitude := int(-value.Hi), value.Lo^uint64(value.Hi)-uint64(value.Hi)
		first := units
		if magnitude >= 1e8 {
			n += putUnsigned(unsafe.Add(at, n), magnitude/1e8)
			magnitude, first = magnitude%1e8, 1
		}
		word := splitDigits(magnitude)
		skip := uint(bits.TrailingZeros64(word|first)) & 56
		store(unsafe.Add(at, n), (word+zeros)>>skip)
		n += 8 - scale - int(skip>>3)
		store(unsafe.Add(at, n), (word+zeros)>>point<<8|uint64(mark))
		putByte(at, n+size, separator)
		ends[i] += int32(n + size + 1)
	}
}

// putDoubles is quick for values below 1e9 with at most six decimals. If such
// digits give the value back they are its shortest, for there are at most 15.
func (w *Formatter) putDoubles(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	for i, value := range batch.Values[float64](c)[from:][:len(ends)] {
		size := math.Abs(value)
		millionths := int64(size*1e6 + 0.5)
		if !(size < 1e9) || float64(millionths)/1e6 != size {
			w.putOne(s, i, c, from+i)
			continue
		}
		at := unsafe.Add(buffer, ends[i])
		putByte(at, 0, '-')
		n := int(math.Float64bits(value) >> 63)
		n += putUnsigned(unsafe.Add(at, n), uint64(millionths)/1e6)
		n += putMillionths(unsafe.Add(at, n), uint64(millionths)%1e6, w.spelling.Decimal)
		putByte(at, n, separator)
		ends[i] += int32(n + 1)
	}
}

// putMillionths writes a fraction without trailing zeros, and nothing for zero.
func putMillionths(at unsafe.Pointer, millionths uint64, mark byte) int {
	word := splitDigits(millionths) >> 8
	store(at, (word+zeros)&^0xff|uint64(mark))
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
	minutes, hours := uint64(seconds/60), uint64(seconds/3600)
	return spellPairs(hours|(minutes-60*hours)<<24|(uint64(seconds)-60*minutes)<<48, clockZeros)
}

func putClock(at unsafe.Pointer, micros uint64) int {
	store(at, spellSeconds(uint32(micros/microsPerSecond)))
	return 8 + putMillionths(unsafe.Add(at, 8), micros%microsPerSecond, '.')
}

func (w *Formatter) putDates(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	table := tabledDates()
	for i, value := range batch.Values[int32](c)[from:][:len(ends)] {
		days := uint32(value - firstTabledDay)
		if days >= tabledDays {
			w.putOne(s, i, c, from+i)
			continue
		}
		at := unsafe.Add(buffer, ends[i])
		table.put(at, days)
		putByte(at, 10, separator)
		ends[i] += 11
	}
}

func (w *Formatter) putTimestamps(s *Slots, c *batch.Column, from int) {
	buffer, ends, separator := s.parts()
	table := tabledDates()
	for i, value := range batch.Values[int64](c)[from:][:len(ends)] {
		micros := uint64(value - firstTabledDay*batch.MicrosPerDay)
		if micros >= tabledDays*batch.MicrosPerDay {
			w.putOne(s, i, c, from+i)
			continue
		}
		at, n := unsafe.Add(buffer, ends[i]), 19
		seconds, days := micros/microsPerSecond, micros/batch.MicrosPerDay
		table.put(at, uint32(days))
		putByte(at, 10, ' ')
		store(unsafe.Add(at, 11), spellSeconds(uint32(seconds-86400*days)))
		if micros != seconds*microsPerSecond {
			n += putMillionths(unsafe.Add(at, n), micros-seconds*microsPerSecond, '.')
		}
		if w.timezone {
			n += copy((*[len(utcOffset)]byte)(unsafe.Add(at, n))[:], utcOffset)
		}
		putByte(at, n, separator)
		ends[i] += int32(n + 1)
	}
}
