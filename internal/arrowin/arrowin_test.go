package arrowin_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/decimal128"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/arrowin"
	"github.com/penstock-etl/penstock/internal/generate"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// describe gives each row's value, or its first fault.
func describe(f *schema.Field, c *batch.Column, faults []batch.Fault) []string {
	rows := slices.Repeat([]string{"NULL"}, c.Len)
	for row := range rows {
		if !c.IsNull(row) {
			rows[row] = string(text.AppendValue(nil, f, c, row))
		}
	}
	for _, fault := range slices.Backward(faults) {
		rows[fault.Row] = fault.Reason
	}
	return rows
}

// check imports every tail of an array, so that each offset is tried.
func check(t *testing.T, values arrow.Array, declared string, want ...string) {
	t.Helper()
	f := schema.Of("x " + declared).Fields[0]
	importer := arrowin.NewColumn(f)
	for from := range values.Len() + 1 {
		tail := array.NewSlice(values, int64(from), int64(values.Len()))
		column, faults, err := importer.Import(tail, nil)
		tail.Release()
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(f, column, faults); !slices.Equal(got, want[from:]) {
			t.Errorf("%s from row %d: got %q, want %q", values.DataType(), from, got, want[from:])
		}
	}
}

func TestArrowTypes(t *testing.T) {
	fixed, binary := arrow.FixedWidthTypes, arrow.BinaryTypes
	for _, c := range []struct {
		arrow                arrow.DataType
		json, declared, want string
	}{
		{fixed.Boolean, `[true,null,false]`, "BIT NULL", "1|NULL|0"},
		{arrow.Null, `[null,null]`, "INTEGER NULL", "NULL|NULL"},
		{arrow.PrimitiveTypes.Int16, `[-1,null,300]`, "TINYINT", "-1|got NULL, want TINYINT|got 300, want TINYINT"},
		{fixed.Float16, `[1.5,2]`, "REAL", "1.5|2"},
		{&arrow.Decimal256Type{Precision: 5, Scale: 2}, `["-1.25",null]`, "DECIMAL(5,2) NULL", "-1.25|NULL"},
		{fixed.Date32, `[0,2932897]`, "DATE", "1970-01-01|got 2932897 days, want DATE in years 1 to 9999"},
		{fixed.Date64, `[-86400000,1]`, "DATE", "1969-12-31|got 1 milliseconds, want DATE in whole days"},
		{fixed.Time32s, `[61,86400]`, "TIME", "00:01:01|got 86400 seconds, want TIME within one day"},
		{fixed.Time64ns, `[1000,1001]`, "TIME", "00:00:00.000001|got 1001 nanoseconds, want TIME in whole microseconds"},
		{fixed.Timestamp_s, `[-1,253402300800]`, "TIMESTAMP", "1969-12-31 23:59:59|got 253402300800 seconds, want TIMESTAMP in years 1 to 9999"},
		{binary.String, `["ä",null,"","long"]`, "CHAR(2) NULL", `ä |NULL|  |got "long", want CHAR(2)`},
		{binary.LargeString, `["a",null,"bc"]`, "VARCHAR NULL", "a|NULL|bc"},
		{binary.StringView, `["a",null,"longer than a view"]`, "VARCHAR NULL", "a|NULL|longer than a view"},
		{binary.Binary, `["AQI=",null]`, "VARBINARY NULL", "0102|NULL"},
		{binary.LargeBinary, `[null,"AQI="]`, "VARBINARY NULL", "NULL|0102"},
		{binary.BinaryView, `[null,"AQI="]`, "VARBINARY NULL", "NULL|0102"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: binary.String}, `["a","b",null,"a"]`, "VARCHAR NULL", "a|b|NULL|a"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: fixed.Date32}, `[2932897,0]`, "DATE", "got 2932897 days, want DATE in years 1 to 9999|1970-01-01"},
	} {
		values, _, err := array.FromJSON(memory.DefaultAllocator, c.arrow, strings.NewReader(c.json))
		if err != nil {
			t.Fatal(err)
		}
		check(t, values, c.declared, strings.Split(c.want, "|")...)
	}
}

func TestValuesThatBreakTheirOwnType(t *testing.T) {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	texts.AppendValues([]string{"a", "\xc3", "\xa4"}, nil) // valid end to end
	check(t, texts.NewArray(), "VARCHAR", "a", `got "\xc3", want valid UTF-8`, `got "\xa4", want valid UTF-8`)

	numbers := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 3, Scale: 1})
	numbers.AppendValues([]decimal128.Num{decimal128.FromI64(-1000), decimal128.FromI64(1000)}, []bool{true, false})
	check(t, numbers.NewArray(), "DECIMAL(3,1) NULL", "got -100.0, want DECIMAL(3,1)", "NULL")

	numbers = array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 39})
	numbers.Append(decimal128.FromI64(-1))
	check(t, numbers.NewArray(), "DECIMAL(39,0)", "-1")
}

func TestEveryTypeComesBackFromARecord(t *testing.T) {
	s := schema.Of("wide DECIMAL(60,5)", "count BIGINT UNSIGNED", "instant TIMESTAMP WITH TIME ZONE")
	for _, each := range schema.Types() {
		s.AddField(each, string(each), schema.Nullable(), schema.PercentNull(20), schema.Random(1))
	}
	rows, _ := generate.New(s.Fields)
	b := batch.New(s)
	b.Len = 100
	rows.Fill(b.Columns, 0, b.Len)
	back, faults, err := arrowin.New(s).Import(b.Record(s.Arrow()).NewSlice(13, 100))
	if err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	for i, f := range s.Fields {
		if !slices.Equal(describe(f, back.Columns[i], nil), describe(f, b.Columns[i], nil)[13:]) {
			t.Errorf("%s changed", f)
		}
	}
	if _, _, err := arrowin.New(schema.Of("one DATE")).Import(b.Record(s.Arrow())); err == nil {
		t.Error("a record of other columns was accepted")
	}
}
