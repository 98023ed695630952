package drivers

import (
	"encoding/binary"
	"math"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/decimal"
	"github.com/penstock-etl/penstock/schema"
)

// PostgreSQL counts from 2000-01-01.
const (
	epochDays   = 10_957
	epochMicros = epochDays * batch.MicrosPerDay
)

// outsideYears words a date or timestamp that no field holds.
func outsideYears(late, infinite bool) string {
	switch {
	case infinite && late:
		return "infinity"
	case infinite:
		return "-infinity"
	case late:
		return "a year after 9999"
	}
	return "a year before 1"
}

func decodeDate(cell []byte) (int32, string) {
	days := int32(binary.BigEndian.Uint32(cell))
	if days < batch.MinDate-epochDays || days > batch.MaxDate-epochDays {
		return 0, outsideYears(days > 0, days == math.MaxInt32 || days == math.MinInt32)
	}
	return days + epochDays, ""
}

func decodeTimestamp(cell []byte) (int64, string) {
	micros := int64(binary.BigEndian.Uint64(cell))
	if micros < batch.MinTimestamp-epochMicros || micros > batch.MaxTimestamp-epochMicros {
		return 0, outsideYears(micros > 0, micros == math.MaxInt64 || micros == math.MinInt64)
	}
	return micros + epochMicros, ""
}

func decodeTime(cell []byte) (int64, string) {
	micros := int64(binary.BigEndian.Uint64(cell))
	if micros >= batch.MicrosPerDay {
		return 0, "24:00:00"
	}
	return micros, ""
}

// A binary NUMERIC is four 16-bit words (the number of groups, the power of the
// first, the sign, the scale) and then its digits in groups of four.
const (
	groupDigits     = 4
	numericNegative = 0x4000
)

func isShortDecimal(f *schema.Field) bool {
	return f.Kind() == schema.KindDecimal128 && f.Size() <= decimal.MaxDigits64
}

// decodeNumeric reads a value of at most 18 digits, at its column's scale.
func decodeNumeric(cell []byte, scale int) (batch.Int128, string) {
	word := func(i int) uint16 { return binary.BigEndian.Uint16(cell[2*i:]) }
	if word(2)&^numericNegative != 0 {
		return batch.Int128{}, "NaN"
	}
	var digits int64
	power := groupDigits*int(int16(word(1))) + scale
	for i := range int(word(0)) {
		if group := int64(word(4 + i)); power >= 0 {
			digits += group * decimal.Pow10Int64(min(power, decimal.MaxDigits64))
		} else if power > -groupDigits {
			digits += group / decimal.Pow10Int64(-power)
		}
		power -= groupDigits
	}
	if word(2) == numericNegative {
		digits = -digits
	}
	return decimal.FromInt64(digits), ""
}

// appendNumeric adds a cell for the number with these decimal digits at a scale.
// The server strips the groups of zeros at either end.
func appendNumeric(out, digits []byte, negative bool, scale int) []byte {
	fraction := (scale + groupDigits - 1) / groupDigits
	padded := len(digits) + fraction*groupDigits - scale
	groups := (padded + groupDigits - 1) / groupDigits
	sign := 0
	if negative {
		sign = numericNegative
	}
	out = binary.BigEndian.AppendUint32(out, uint32(8+2*groups))
	for _, word := range [...]int{groups, groups - fraction - 1, sign, scale} {
		out = binary.BigEndian.AppendUint16(out, uint16(word))
	}
	for start := padded - groups*groupDigits; start < padded; start += groupDigits {
		var group uint16
		for at := start; at < start+groupDigits; at++ {
			if group *= 10; 0 <= at && at < len(digits) {
				group += uint16(digits[at] - '0')
			}
		}
		out = binary.BigEndian.AppendUint16(out, group)
	}
	return out
}
