package schema

import (
	"slices"
	"strings"
)

// Type is an ODBC type. Its name may be written in any letter case.
type Type string

// The 23 ODBC types.
const (
	BigInt        Type = "BIGINT"
	Binary        Type = "BINARY"
	Bit           Type = "BIT"
	Char          Type = "CHAR"
	Date          Type = "DATE"
	Decimal       Type = "DECIMAL"
	Double        Type = "DOUBLE"
	Float         Type = "FLOAT"
	Integer       Type = "INTEGER"
	LongNVarChar  Type = "LONGNVARCHAR"
	LongVarBinary Type = "LONGVARBINARY"
	LongVarChar   Type = "LONGVARCHAR"
	NChar         Type = "NCHAR"
	Numeric       Type = "NUMERIC"
	NVarChar      Type = "NVARCHAR"
	Real          Type = "REAL"
	SmallInt      Type = "SMALLINT"
	Time          Type = "TIME"
	Timestamp     Type = "TIMESTAMP"
	TinyInt       Type = "TINYINT"
	Unknown       Type = "UNKNOWN"
	VarBinary     Type = "VARBINARY"
	VarChar       Type = "VARCHAR"
)

// Limits and defaults of lengths.
const (
	// DefaultPrecision is the number of digits of a decimal with no length.
	DefaultPrecision = 38
	// MaxPrecision is the most digits a decimal can have.
	MaxPrecision = 76
	// DefaultFixedLength is the length of a CHAR, NCHAR or BINARY that gives none.
	DefaultFixedLength = 100
	// MaxFixedLength is the longest CHAR, NCHAR or BINARY, whose every value is padded to it.
	MaxFixedLength = 1 << 20
)

// Types returns all types in alphabetical order.
func Types() []Type {
	return []Type{
		BigInt, Binary, Bit, Char, Date, Decimal, Double, Float, Integer, LongNVarChar, LongVarBinary, LongVarChar,
		NChar, Numeric, NVarChar, Real, SmallInt, Time, Timestamp, TinyInt, Unknown, VarBinary, VarChar,
	}
}

func (t Type) canonical() Type { return Type(strings.ToUpper(strings.TrimSpace(string(t)))) }

func (t Type) isFixedLength() bool {
	return slices.Contains([]Type{Char, NChar, Binary}, t.canonical())
}

// Kind is how the values of a field are held in memory. Types that differ only
// in name or in their limits share a kind.
type Kind uint8

// The kinds, with the Go type of one value.
const (
	KindInvalid    Kind = iota
	KindBool            // bool
	KindInt8            // int8
	KindInt16           // int16
	KindInt32           // int32
	KindInt64           // int64
	KindUint8           // uint8
	KindUint16          // uint16
	KindUint32          // uint32
	KindUint64          // uint64
	KindFloat32         // float32
	KindFloat64         // float64
	KindDecimal128      // batch.Int128, the digits without their point; up to 38 of them
	KindDecimal256      // batch.Int256, likewise; 39 to 76 digits
	KindDate            // int32, days since 1970-01-01
	KindTime            // int64, microseconds since midnight
	KindTimestamp       // int64, microseconds since 1970-01-01, in UTC if the field has a zone
	KindText            // valid UTF-8
	KindBytes           // any bytes
)

var kindWidths = [...]int{
	KindBool: 1, KindInt8: 1, KindInt16: 2, KindInt32: 4, KindInt64: 8,
	KindUint8: 1, KindUint16: 2, KindUint32: 4, KindUint64: 8, KindFloat32: 4, KindFloat64: 8,
	KindDecimal128: 16, KindDecimal256: 32, KindDate: 4, KindTime: 8, KindTimestamp: 8, KindText: 0, KindBytes: 0,
}

// Width returns the bytes that one value takes, or 0 for text and bytes.
func (k Kind) Width() int { return kindWidths[k] }

// IsInteger reports whether the kind is a signed or unsigned integer.
func (k Kind) IsInteger() bool { return KindInt8 <= k && k <= KindUint64 }

// IsUnsigned reports whether the kind is an unsigned integer.
func (k Kind) IsUnsigned() bool { return KindUint8 <= k && k <= KindUint64 }

// IsFloat reports whether the kind is a binary floating-point number.
func (k Kind) IsFloat() bool { return k == KindFloat32 || k == KindFloat64 }

// IsDecimal reports whether the kind is a decimal.
func (k Kind) IsDecimal() bool { return k == KindDecimal128 || k == KindDecimal256 }

// IsNumber reports whether the kind is an integer, a float or a decimal.
func (k Kind) IsNumber() bool { return KindInt8 <= k && k <= KindDecimal256 }

// IsTemporal reports whether the kind is a date, a time or a timestamp.
func (k Kind) IsTemporal() bool { return KindDate <= k && k <= KindTimestamp }

// IsVariable reports whether values differ in size, as text and bytes do.
func (k Kind) IsVariable() bool { return k >= KindText }

var kinds = map[Type]Kind{
	Bit: KindBool, TinyInt: KindInt8, SmallInt: KindInt16, Integer: KindInt32, BigInt: KindInt64,
	Real: KindFloat32, Float: KindFloat64, Double: KindFloat64, Decimal: KindDecimal128, Numeric: KindDecimal128,
	Date: KindDate, Time: KindTime, Timestamp: KindTimestamp,
	Char: KindText, NChar: KindText, VarChar: KindText, NVarChar: KindText,
	LongVarChar: KindText, LongNVarChar: KindText, Unknown: KindText,
	Binary: KindBytes, VarBinary: KindBytes, LongVarBinary: KindBytes,
}
