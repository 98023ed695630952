package parquet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/penstock-etl/penstock/schema"
)

var (
	millis = format.TimeUnit{Value: &format.MilliSeconds{}}
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
)

// convertedTypes pairs the annotations that older readers and writers know with today's.
var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8: &format.StringType{}, deprecated.Enum: &format.EnumType{}, deprecated.Json: &format.JsonType{},
	deprecated.Date: &format.DateType{}, deprecated.List: &format.ListType{}, deprecated.Map: &format.MapType{},
	deprecated.TimeMillis:      &format.TimeType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimeMicros:      &format.TimeType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
}

func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	converted, annotated := e.ConvertedType.Get()
	switch {
	case e.LogicalType.Value != nil || !annotated:
		return e.LogicalType.Value
	case converted == deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	}
	return convertedTypes[converted]
}

// elementOf returns how a field is stored.
func elementOf(f *schema.Field) format.SchemaElement {
	e := format.SchemaElement{Name: f.Name, RepetitionType: thrift.New(format.Required)}
	if f.Nullable {
		e.RepetitionType.Set(format.Optional)
	}
	var logical format.LogicalTypeValue
	physical := format.Int32
	if f.Kind().Width() == 8 {
		physical = format.Int64
	}
	switch kind := f.Kind(); {
	case kind == schema.KindBool:
		physical = format.Boolean
	case kind.IsInteger():
		logical = &format.IntType{BitWidth: int8(8 * kind.Width()), IsSigned: !f.Unsigned}
	case kind == schema.KindFloat32:
		physical = format.Float
	case kind == schema.KindFloat64:
		physical = format.Double
	case kind.IsDecimal():
		logical = &format.DecimalType{Precision: int32(f.Size()), Scale: int32(f.Scale)}
		e.ConvertedType.Set(deprecated.Decimal)
		e.Precision.Set(int32(f.Size()))
		e.Scale.Set(int32(f.Scale))
		if f.Size() > 18 {
			physical = format.FixedLenByteArray
			e.TypeLength.Set(int32(math.Ceil((float64(f.Size())*math.Log2(10) + 1) / 8)))
		} else if f.Size() > 9 {
			physical = format.Int64
		}
	case kind == schema.KindDate:
		logical = &format.DateType{}
	case kind == schema.KindTime:
		logical = &format.TimeType{IsAdjustedToUTC: f.Timezone, Unit: micros}
	case kind == schema.KindTimestamp:
		logical = &format.TimestampType{IsAdjustedToUTC: f.Timezone, Unit: micros}
	case kind == schema.KindText:
		physical, logical = format.ByteArray, &format.StringType{}
	case f.Padded():
		physical = format.FixedLenByteArray
		e.TypeLength.Set(int32(f.Size()))
	default:
		physical = format.ByteArray
	}
	e.Type, e.LogicalType.Value = thrift.New(physical), logical
	for converted, same := range convertedTypes {
		if reflect.DeepEqual(same, logical) {
			e.ConvertedType.Set(converted)
		}
	}
	return e
}

var arrowUnits = map[time.Duration]arrow.TimeUnit{
	time.Millisecond: arrow.Millisecond, time.Microsecond: arrow.Microsecond, time.Nanosecond: arrow.Nanosecond,
}

// arrowType returns the Arrow type in which a column's values are handed over.
// Small integers stay as wide as they are stored, so that the cast checks them.
func arrowType(e *format.SchemaElement) (arrow.DataType, error) {
	physical := e.Type.V
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	if physical == format.FixedLenByteArray && e.TypeLength.V <= 0 {
		return nil, damaged("values of %d bytes", e.TypeLength.V)
	}
	var t arrow.DataType
	var suits bool
	switch logical := logicalType(e).(type) {
	case *format.NullType:
		return arrow.Null, nil
	case *format.StringType, *format.EnumType, *format.JsonType:
		t, suits = arrow.BinaryTypes.String, isBytes
	case *format.UUIDType:
		t, suits = arrow.BinaryTypes.String, physical == format.FixedLenByteArray && e.TypeLength.V == 16
	case *format.Float16Type:
		t, suits = arrow.FixedWidthTypes.Float16, physical == format.FixedLenByteArray && e.TypeLength.V == 2
	case *format.DateType:
		t, suits = arrow.FixedWidthTypes.Date32, physical == format.Int32
	case *format.DecimalType:
		if logical.Precision < 1 || logical.Precision > schema.MaxPrecision || logical.Scale < 0 || logical.Scale > logical.Precision {
			return nil, fmt.Errorf("got %s, want a decimal of 1 to %d digits", logical, schema.MaxPrecision)
		}
		t = (&schema.Field{Type: schema.Decimal, Length: int(logical.Precision), Scale: int(logical.Scale)}).ArrowType()
		suits = isBytes || physical == format.Int32 || physical == format.Int64
	case *format.TimeType:
		if logical.Unit.Value != nil {
			unit := arrowUnits[logical.Unit.Value.Duration()]
			if t, suits = (&arrow.Time64Type{Unit: unit}), physical == format.Int64; unit == arrow.Millisecond {
				t, suits = arrow.FixedWidthTypes.Time32ms, physical == format.Int32
			}
		}
	case *format.TimestampType:
		if logical.Unit.Value != nil {
			stamp := &arrow.TimestampType{Unit: arrowUnits[logical.Unit.Value.Duration()]}
			if t, suits = stamp, physical == format.Int64; logical.IsAdjustedToUTC {
				stamp.TimeZone = "UTC"
			}
		}
	case *format.IntType:
		t, suits = plainTypes[physical], physical == format.Int32 || physical == format.Int64
		if !logical.IsSigned {
			if t = arrow.PrimitiveTypes.Uint32; physical == format.Int64 {
				t = arrow.PrimitiveTypes.Uint64
			}
		}
	default:
		if t, suits = plainTypes[physical]; physical == format.FixedLenByteArray {
			t, suits = arrow.BinaryTypes.Binary, true
		}
	}
	if !suits {
		return nil, damaged("%s cannot hold %v", physical, logicalType(e))
	}
	return t, nil
}

var plainTypes = map[format.Type]arrow.DataType{
	format.Boolean: arrow.FixedWidthTypes.Boolean, format.ByteArray: arrow.BinaryTypes.Binary,
	format.Int32: arrow.PrimitiveTypes.Int32, format.Int64: arrow.PrimitiveTypes.Int64,
	format.Float: arrow.PrimitiveTypes.Float32, format.Double: arrow.PrimitiveTypes.Float64,
	format.Int96: &arrow.TimestampType{Unit: arrow.Microsecond},
}

// fieldOf returns the field that holds a column of that Arrow type.
func fieldOf(e *format.SchemaElement, t arrow.DataType) (*schema.Field, error) {
	s, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{{Name: "_", Type: t, Nullable: e.RepetitionType.V != format.Required}}, nil))
	if err != nil {
		return nil, err
	}
	f := s.Fields[0]
	f.Name = e.Name
	switch logical := logicalType(e).(type) {
	case *format.IntType:
		f.Type = cmp.Or(map[int8]schema.Type{8: schema.TinyInt, 16: schema.SmallInt}[logical.BitWidth], f.Type)
	case *format.TimeType:
		f.Timezone = logical.IsAdjustedToUTC && e.LogicalType.Value != nil
	case *format.UUIDType:
		f.Length = uuidLength
	}
	if t.ID() == arrow.BINARY && e.Type.V == format.FixedLenByteArray && e.TypeLength.V <= schema.MaxFixedLength {
		f.Type, f.Length = schema.Binary, int(e.TypeLength.V)
	}
	return f, nil
}

// typesKey names the metadata that keeps what Parquet's types cannot say, such
// as CHAR(3) against VARCHAR.
const (
	typesKey     = "penstock.schema"
	typesVersion = 1
)

type keptTypes struct {
	Version int      `json:"version"`
	Fields  []string `json:"fields"`
}

func keepTypes(s *schema.Schema) (format.KeyValue, error) {
	kept := keptTypes{Version: typesVersion}
	for _, f := range s.Fields {
		kept.Fields = append(kept.Fields, f.String())
	}
	text, err := json.Marshal(kept)
	return format.KeyValue{Key: typesKey, Value: string(text)}, err
}

// keptFields returns the fields in a file's metadata by name. Other programs
// copy metadata to files whose columns they have changed, so check each.
func keptFields(pairs []format.KeyValue) map[string]*schema.Field {
	fields := map[string]*schema.Field{}
	for _, pair := range pairs {
		var kept keptTypes
		if json.Unmarshal([]byte(pair.Value), &kept) != nil || kept.Version != typesVersion {
			continue
		}
		for _, text := range kept.Fields {
			if f := new(schema.Field); errors.Join(f.UnmarshalText([]byte(text)), f.Validate()) == nil {
				fields[f.Name] = f
			}
		}
	}
	return fields
}
