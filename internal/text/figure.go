package text

import (
	"math/bits"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
)

// figure is a float or a long decimal on its way to text. Figures are made,
// spelled and copied to their lines some at a time, each step in a loop of its own.
type figure struct {
	// top is the first 8 of 40 digits, as text. The parts have 8 more each: as a
	// number at first, and as text once they are spelled.
	top   uint64
	parts [4]uint64
	// leading and trailing count the zeros at each end of the spelled parts.
	leading, trailing uint8
	decimals, minus   uint8
	// general says that the value is left to the general form.
	general bool
}

const figuresAtOnce, figureDigits = 64, 40

// figures has one to spare, which whole blocks may be read from.
type figures [figuresAtOnce + 1]figure

// setParts takes two numbers of 16 digits.
func (f *figure) setParts(high, low uint64) {
	f.parts[0], f.parts[1], f.parts[2], f.parts[3] = high/1e8, high%1e8, low/1e8, low%1e8
}

func spellFiguresPortably(figures []figure) {
	table := tabledDigits()
	for i := range figures {
		f := &figures[i]
		leading, trailing := 32, 32
		for j, part := range f.parts {
			word := table.split(part)
			store(unsafe.Pointer(&f.parts[j]), word+zeros)
			if word != 0 {
				leading, trailing = min(leading, 8*j+bits.TrailingZeros64(word)>>3), 24-8*j+bits.LeadingZeros64(word)>>3
			}
		}
		f.leading, f.trailing = uint8(leading), uint8(trailing)
	}
}

// putFigures adds the values from a row on to the lines from first on.
func (w *Formatter) putFigures(s *Slots, first int, figures []figure, c *batch.Column, row int) {
	if useVectors {
		spellFigures(figures)
	} else {
		spellFiguresPortably(figures)
	}
	for i := 0; i < len(figures); i++ {
		if i += w.copyFigures(s, first+i, figures[i:]); i < len(figures) {
			w.putOne(s, first+i, c, row+i)
		}
	}
}

//go:noinline
func (w *Formatter) copyFigures(s *Slots, first int, figures []figure) int {
	buffer, ends, separator := s.parts()
	ends, trims, mark := ends[first:][:len(figures)], -bit.Of(w.kind.IsFloat()), w.spelling.Decimal
	for i := range figures {
		f := &figures[i]
		if f.general {
			return i
		}
		start, point := 8+int(f.leading), figureDigits-int(f.decimals)
		if f.top != zeros {
			start = bits.TrailingZeros64(load(unsafe.Pointer(&f.top))^zeros) >> 3
		}
		start = min(start, point-1)
		end := int(ends[i])
		putByte(buffer, end, '-')
		end += int(f.minus)
		f.copyDigits(unsafe.Add(buffer, end), start, point)
		end += point - start
		if last := figureDigits - int(f.trailing)&trims; last > point {
			putByte(buffer, end, mark)
			f.copyDigits(unsafe.Add(buffer, end+1), point, last)
			end += 1 + last - point
		}
		putByte(buffer, end, separator)
		ends[i] = int32(end + 1)
	}
	return len(figures)
}

// copyDigits may write up to [Slack] bytes too many.
func (f *figure) copyDigits(to unsafe.Pointer, start, end int) {
	from := unsafe.Add(unsafe.Pointer(f), start)
	*(*[16]byte)(to) = *(*[16]byte)(from)
	*(*[16]byte)(unsafe.Add(to, 16)) = *(*[16]byte)(unsafe.Add(from, 16))
	if end-start > 32 {
		store(unsafe.Add(to, 32), load(unsafe.Add(from, 32)))
	}
}

func (w *Formatter) putDecimals(s *Slots, c *batch.Column, from int) {
	table, values := tabledDigits(), batch.Values[batch.Int128](c)[from:][:len(s.Ends)]
	for line := 0; line < len(values); {
		if uint(w.scale-1) < 7 && values[line].Lo+1e8 < 2e8 {
			if line += w.putSmallDecimals(s, line, values, table); line == len(values) {
				break
			}
		}
		some := w.spare()[:min(figuresAtOnce, len(values)-line)]
		for i, value := range values[line:][:len(some)] {
			some[i].setDecimal(value, w.scale, table)
		}
		w.putFigures(s, line, some, c, from+line)
		line += len(some)
	}
}

func (f *figure) setDecimal(value batch.Int128, scale int, table *digitTable) {
	size := decimal.Abs(value)
	hi, top := uint64(size.Hi), uint64(0)
	f.top, f.decimals, f.minus, f.general = zeros, uint8(scale), uint8(bit.Of(value.Hi < 0)), false
	high, low := bits.Div64(hi%1e16, size.Lo, 1e16)
	if hi >= 1e16 || high >= 1e16 {
		top, high = bits.Div64(hi/1e16, high, 1e16)
		store(unsafe.Pointer(&f.top), table.split(top)+zeros)
	}
	f.setParts(high, low)
}

func (w *Formatter) spare() *figures {
	if w.figures == nil {
		w.figures = new(figures)
	}
	return w.figures
}
