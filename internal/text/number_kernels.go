package text

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"unsafe"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// skipMinus steps over a minus sign. The mask it returns is all ones if there was one.
func skipMinus(at unsafe.Pointer, n int) (_ unsafe.Pointer, _ int, mask uint64) {
	minus := bit.Of(*(*byte)(at) == '-')
	return unsafe.Add(at, minus), n - minus, -uint64(minus)
}

// bitWord is one of [bitWords]. A cell spells it if its bits under the mask are the word's.
type bitWord struct {
	word, mask uint64
	size       int
	value      uint8
}

// bitWordAt tells the words apart by their first letter, and by whether more follow.
func bitWordAt(first byte, size int) int { return int(first&31) | bit.Of(size > 1)<<5 }

var tabledBitWords = func() (table [64]bitWord) {
	for value, words := range bitWords {
		for _, word := range words {
			entry := bitWord{size: len(word), value: uint8(value)}
			for i, c := range []byte(word) {
				anyCase := 0x20 * bit.Of(!isDigit(c))
				entry.word, entry.mask = entry.word|uint64(c)<<(8*i), entry.mask|uint64(0xff^anyCase)<<(8*i)
			}
			table[bitWordAt(word[0], len(word))] = entry
		}
	}
	return table
}()

func parseBits(out []uint8, cells cursor, rows []int32) []int32 {
	left := 0
	for _, row := range rows {
		at, n := cells.cell(int(row))
		word := load(at)
		want := &tabledBitWords[bitWordAt(byte(word), n)&63]
		if out[row] = want.value; (word^want.word)&want.mask != 0 || n != want.size || n == 0 {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}

func parseIntegers[T int8 | int16 | int32 | int64](out []T, cells cursor, kind schema.Kind, rows []int32) []int32 {
	left := 0
	above, below := largestMagnitude(kind, false), largestMagnitude(kind, true)
	for _, row := range rows {
		at, n := cells.cell(int(row))
		if uint(n-1) < 8 {
			word := digitsAt(at, n)
			if value := joinDigits(word); nonDigits(word) == 0 && value <= above {
				out[row] = T(value)
				continue
			}
		}
		if at, n, minus := skipMinus(at, n); uint(n-1) < 19 {
			if value, ok := digitRun(at, n); ok && value <= above&^minus|below&minus {
				out[row] = T(value ^ minus - minus)
				continue
			}
		}
		rows[left], left = row, left+1
	}
	return rows[:left]
}

// cutMark takes the decimal mark, if any, out of what [digitsAt] returned. It
// returns the number of digits after the mark, and leaves other characters in.
func cutMark(word uint64, mark byte) (_ uint64, decimals int) {
	at := uint(bits.TrailingZeros64(nonDigits(word)|1<<63)) & 56
	if byte(word>>at) != mark^'0' {
		return word, 0
	}
	return word&(^uint64(0xff)<<at) | word&(1<<at-1)<<8, int(7 - at>>3)
}

// splitAtMark returns how many of n characters stand before and after the decimal mark.
func splitAtMark(at unsafe.Pointer, n int, mark byte) (whole, decimals int, ok bool) {
	if whole = countDigits(at, n); whole >= n {
		return whole, 0, n > 0
	}
	return whole, n - whole - 1, n > 1 && *(*byte)(unsafe.Add(at, whole)) == mark
}

func (p *Parser) parseDecimals(out []batch.Int128, cells cursor, rows []int32) []int32 {
	left := 0
	mark, scale := p.spelling.Decimal, p.field.Scale
	limit := powersOfTen[min(p.size, 18)]
	if scale > 10 {
		limit = 0 // eight digits could overflow as they are scaled
	}
	for _, row := range rows {
		at, n, minus := skipMinus(cells.cell(int(row)))
		if uint(n-1) < 8 {
			word, decimals := cutMark(digitsAt(at, n), mark)
			value := joinDigits(word) * powersOfTen[(scale-decimals)&15]
			if nonDigits(word) == 0 && decimals <= scale && value < limit && *(*byte)(at) != mark {
				signed := int64(value ^ minus - minus)
				out[row] = batch.Int128{Lo: uint64(signed), Hi: signed >> 63}
				continue
			}
		}
		var ok bool
		if out[row], ok = p.longDecimal(at, n, minus); !ok {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}

func (p *Parser) parseWideDecimals(out []batch.Int256, cells cursor, rows []int32) []int32 {
	left := 0
	for _, row := range rows {
		value, ok := p.longDecimal(skipMinus(cells.cell(int(row))))
		if out[row] = decimal.Widen(value); !ok {
			rows[left], left = row, left+1
		}
	}
	return rows[:left]
}

// longDecimal reads a plain decimal of up to 38 digits.
func (p *Parser) longDecimal(at unsafe.Pointer, n int, minus uint64) (batch.Int128, bool) {
	scale := p.field.Scale
	whole, decimals, ok := splitAtMark(at, n, p.spelling.Decimal)
	if !ok || decimals > scale || decimals > 19 || scale-decimals > 19 || whole+scale > min(p.size, 38) {
		return batch.Int128{}, false
	}
	var hi uint64
	first := min(whole, 19)
	lo, _ := digitRun(at, first)
	if whole > first {
		rest, _ := digitRun(unsafe.Add(at, first), whole-first)
		hi, lo = shiftIn(hi, lo, whole-first, rest)
	}
	if decimals > 0 {
		var fraction uint64
		fraction, ok = digitRun(unsafe.Add(at, whole+1), decimals)
		hi, lo = shiftIn(hi, lo, decimals, fraction)
	}
	hi, lo = shiftIn(hi, lo, scale-decimals, 0)
	return signed(hi, lo, minus), ok
}

// signed negates a 128-bit number if minus is all ones.
func signed(hi, lo, minus uint64) batch.Int128 {
	lo, borrowed := bits.Sub64(lo^minus, minus, 0)
	return batch.Int128{Lo: lo, Hi: int64(hi ^ minus - minus - borrowed)}
}

// shiftIn appends n digits, which spell value, to a 128-bit number.
func shiftIn(hi, lo uint64, n int, value uint64) (uint64, uint64) {
	carried, lo := bits.Mul64(lo, powersOfTen[n])
	lo, carry := bits.Add64(lo, value, 0)
	return hi*powersOfTen[n] + carried + carry, lo
}

func parseFloats[T float32 | float64](out []T, cells cursor, mark byte, rows []int32) []int32 {
	left := 0
	signs := [2]T{1, -1}
	for _, row := range rows {
		at, n, minus := skipMinus(cells.cell(int(row)))
		if uint(n-2) < 7 {
			// Both operands are exact, so the quotient is the nearest float.
			if word, decimals := cutMark(digitsAt(at, n), mark); nonDigits(word) == 0 {
				out[row] = T(int64(joinDigits(word))) / T(int64(powersOfTen[decimals&7])) * signs[minus&1]
				continue
			}
		}
		size, exponent := cutExponent(at, n)
		whole, decimals, ok := splitAtMark(at, size, mark)
		if ok && decimals <= 19 && whole+decimals <= 19+bit.Of(*(*byte)(at) == '0') {
			digits, _ := digitRun(at, whole)
			fraction, ok := digitRun(unsafe.Add(at, min(whole+1, size)), decimals)
			if digits, down := digits*powersOfTen[decimals]+fraction, decimals-exponent; ok && uint(down) <= 19 {
				out[row] = nearestQuotient[T](digits, powersOfTen[down]) * signs[minus&1]
				continue
			} else if ok && down < 0 && whole+decimals-down <= 19 {
				out[row] = nearestQuotient[T](digits*powersOfTen[-down], 1) * signs[minus&1]
				continue
			}
		}
		// The standard library takes more than we do, but not if a point follows the first digits.
		if ok && whole > 0 && decimals > 0 && mark == '.' && bytes.IndexByte(unsafe.Slice((*byte)(at), n), '_') < 0 {
			if value, err := strconv.ParseFloat(unsafe.String((*byte)(at), n), 8*int(unsafe.Sizeof(T(0)))); err == nil {
				out[row] = T(value) * signs[minus&1]
				continue
			}
		}
		rows[left], left = row, left+1
	}
	return rows[:left]
}

// cutExponent takes an end such as e-07 off n characters, and returns how many are left.
func cutExponent(at unsafe.Pointer, n int) (size, exponent int) {
	if n < 5 {
		return n, 0
	}
	end := (*[4]byte)(unsafe.Add(at, n-4))
	if end[0]|0x20 != 'e' || (end[1]-'+')&^2 != 0 || !isDigit(end[2]) || !isDigit(end[3]) { // the minus is two after the plus
		return n, 0
	}
	return n - 4, (10*int(end[2]-'0') + int(end[3]-'0')) * (',' - int(end[1]))
}

// nearestQuotient divides to 62 bits or more and keeps the remainder as a last
// bit, so that the one rounding, to T, is right.
func nearestQuotient[T float32 | float64](dividend, divisor uint64) T {
	if dividend < 1<<24 && divisor <= 1e10 || dividend < 1<<53 && unsafe.Sizeof(T(0)) == 8 { // both are exact
		return T(int64(dividend)) / T(divisor)
	}
	up, down := bits.LeadingZeros64(dividend|1), bits.LeadingZeros64(divisor)
	dividend <<= up
	quotient, remainder := bits.Div64(dividend>>2, dividend<<62, divisor<<down)
	power := math.Float64frombits(uint64(1023+down-up-62) << 52)
	return T(int64(quotient)|int64(bit.Of(remainder != 0))) * T(power)
}
