package schema

import (
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/penstock-etl/penstock/internal/mistake"
)

// arrowTypeKey names the Arrow metadata that keeps what Arrow's types cannot
// say, such as CHAR against VARCHAR. It holds the short form with the name "_".
const arrowTypeKey = "penstock.type"

// ArrowType returns the Arrow type of the field's values.
func (f *Field) ArrowType() arrow.DataType {
	switch kind := f.Kind(); {
	case kind == KindDecimal128:
		return &arrow.Decimal128Type{Precision: int32(f.Size()), Scale: int32(f.Scale)}
	case kind == KindDecimal256:
		return &arrow.Decimal256Type{Precision: int32(f.Size()), Scale: int32(f.Scale)}
	case kind == KindTimestamp && f.Timezone:
		return &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}
	case kind == KindTimestamp:
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	case kind == KindBytes && f.Padded():
		return &arrow.FixedSizeBinaryType{ByteWidth: f.Size()}
	default:
		return arrowTypes[kind]
	}
}

var arrowTypes = map[Kind]arrow.DataType{
	KindBool: arrow.FixedWidthTypes.Boolean,
	KindInt8: arrow.PrimitiveTypes.Int8, KindInt16: arrow.PrimitiveTypes.Int16,
	KindInt32: arrow.PrimitiveTypes.Int32, KindInt64: arrow.PrimitiveTypes.Int64,
	KindUint8: arrow.PrimitiveTypes.Uint8, KindUint16: arrow.PrimitiveTypes.Uint16,
	KindUint32: arrow.PrimitiveTypes.Uint32, KindUint64: arrow.PrimitiveTypes.Uint64,
	KindFloat32: arrow.PrimitiveTypes.Float32, KindFloat64: arrow.PrimitiveTypes.Float64,
	KindDate: arrow.FixedWidthTypes.Date32, KindTime: arrow.FixedWidthTypes.Time64us,
	KindText: arrow.BinaryTypes.String, KindBytes: arrow.BinaryTypes.Binary,
}

// Arrow returns the schema in Arrow's terms. Metadata keeps the ODBC types, so
// [FromArrow] gives them back.
func (s *Schema) Arrow() *arrow.Schema {
	fields := make([]arrow.Field, len(s.Fields))
	for i, f := range s.Fields {
		unnamed := *f
		unnamed.Name = "_"
		keys, values := []string{arrowTypeKey}, []string{unnamed.String()}
		if f.Description != "" {
			keys, values = append(keys, "description"), append(values, f.Description)
		}
		fields[i] = arrow.Field{Name: f.Name, Type: f.ArrowType(), Nullable: f.Nullable, Metadata: arrow.NewMetadata(keys, values)}
	}
	return arrow.NewSchema(fields, nil)
}

// FromArrow returns the schema that holds the values of an Arrow schema.
// Nested types are refused by name.
func FromArrow(source *arrow.Schema) (*Schema, error) {
	s := New()
	var mistakes mistake.List
	for _, field := range source.Fields() {
		f, err := fieldFromArrow(field.Type)
		if err != nil {
			mistakes.Addf("", "column %s: %s", field.Name, err)
			continue
		}
		var kept Field
		if text, ok := field.Metadata.GetValue(arrowTypeKey); ok && kept.UnmarshalText([]byte(text)) == nil &&
			kept.Validate() == nil && arrow.TypeEqual(kept.ArrowType(), f.ArrowType()) {
			f = &kept
		}
		f.Name, f.Nullable = field.Name, field.Nullable || field.Type.ID() == arrow.NULL
		f.Description, _ = field.Metadata.GetValue("description")
		s.Fields = append(s.Fields, f)
	}
	mistakes.Absorb("", "", s.Validate())
	return s, mistakes.Err()
}

var fieldsByArrowType = map[arrow.Type]Field{
	arrow.BOOL: {Type: Bit}, arrow.NULL: {Type: Unknown},
	arrow.INT8: {Type: TinyInt}, arrow.INT16: {Type: SmallInt}, arrow.INT32: {Type: Integer}, arrow.INT64: {Type: BigInt},
	arrow.UINT8: {Type: TinyInt, Unsigned: true}, arrow.UINT16: {Type: SmallInt, Unsigned: true},
	arrow.UINT32: {Type: Integer, Unsigned: true}, arrow.UINT64: {Type: BigInt, Unsigned: true},
	arrow.FLOAT16: {Type: Real}, arrow.FLOAT32: {Type: Real}, arrow.FLOAT64: {Type: Double},
	arrow.DATE32: {Type: Date}, arrow.DATE64: {Type: Date}, arrow.TIME32: {Type: Time}, arrow.TIME64: {Type: Time},
	arrow.STRING: {Type: VarChar}, arrow.LARGE_STRING: {Type: VarChar}, arrow.STRING_VIEW: {Type: VarChar},
	arrow.BINARY: {Type: VarBinary}, arrow.LARGE_BINARY: {Type: VarBinary}, arrow.BINARY_VIEW: {Type: VarBinary},
}

func fieldFromArrow(t arrow.DataType) (*Field, error) {
	switch t := t.(type) {
	case arrow.DecimalType:
		return &Field{Type: Decimal, Length: int(t.GetPrecision()), Scale: int(t.GetScale())}, nil
	case *arrow.TimestampType:
		return &Field{Type: Timestamp, Timezone: t.TimeZone != ""}, nil
	case *arrow.FixedSizeBinaryType:
		return &Field{Type: Binary, Length: t.ByteWidth}, nil
	case *arrow.DictionaryType:
		return fieldFromArrow(t.ValueType)
	}
	if f, ok := fieldsByArrowType[t.ID()]; ok {
		return &f, nil
	}
	return nil, fmt.Errorf("the Arrow type %s has no ODBC counterpart", t)
}
