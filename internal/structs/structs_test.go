package structs_test

import (
	"database/sql"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/structs"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

type (
	status string
	audit  struct {
		Version int16
		Valid   bool
	}
	everything struct {
		audit
		Small   uint8
		Count   *int
		Ratio   float32
		Status  status `penstock:"state,VARCHAR(5)"`
		Note    sql.NullString
		Amount  sql.Null[float64]
		Blob    []byte
		Key     [2]byte
		At      time.Time
		Day     *time.Time      `penstock:",DATE"`
		Price   apd.Decimal     `penstock:"unit price,DECIMAL(12,2)"`
		Huge    apd.NullDecimal `penstock:",DECIMAL(60,1)"`
		Skipped chan int        `penstock:"-"`
		private int
	}
)

func number(s string) apd.Decimal {
	d, _, _ := apd.NewFromString(s)
	return *d
}

func TestStructsComeBack(t *testing.T) {
	at := time.Date(1900, 2, 3, 4, 5, 6, 7000, time.UTC)
	rows := []everything{
		{
			audit{-1, true}, 255, new(-7), 0.5, "äöü", sql.NullString{Valid: true}, sql.Null[float64]{V: 1.5, Valid: true},
			[]byte{1},
			[2]byte{2, 3},
			at, new(at.Truncate(24 * time.Hour)), number("-19.99"),
			apd.NullDecimal{Decimal: number(strings.Repeat("9", 59) + ".5"), Valid: true},
			nil, 0,
		},
		{Price: number("0.00")},
		{Price: number("0.01"), Blob: []byte{}},
	}
	encoder, err := structs.NewEncoder[everything]()
	if err != nil {
		t.Fatal(err)
	}
	const want = `(Version SMALLINT, Valid BIT, Small TINYINT UNSIGNED, Count BIGINT NULL, Ratio REAL, state VARCHAR(5), Note VARCHAR NULL, ` +
		`Amount DOUBLE NULL, Blob VARBINARY NULL, Key BINARY(2), At TIMESTAMP WITH TIME ZONE, Day DATE NULL, "unit price" DECIMAL(12,2), Huge DECIMAL(60,1) NULL)`
	if got := encoder.Schema().String(); got != want {
		t.Errorf("got schema %s, want %s", got, want)
	}
	for _, row := range rows {
		encoder.Append(row)
	}
	b, faults := encoder.Batch()
	decoder, err := structs.NewDecoder[everything](encoder.Schema())
	if err != nil || len(faults) > 0 {
		t.Fatal(err, faults)
	}
	back, faults := decoder.Decode(b)
	for _, c := range b.Columns {
		clear(c.Data) // the structs must own what they point to
	}
	for i, got := range back {
		want := rows[i]
		if got.Price.String() != want.Price.String() || got.Huge.Decimal.String() != want.Huge.Decimal.String() {
			t.Errorf("row %d: got %s and %s", i, &got.Price, &got.Huge.Decimal)
		}
		got.Price, got.Huge.Decimal = want.Price, want.Huge.Decimal
		if !reflect.DeepEqual(got, want) || len(faults) > 0 {
			t.Errorf("got %+v and %v, want %+v", got, faults, want)
		}
	}
}

// encode gives the text of a value in a column declared next to it, or what is wrong.
func encode[V any](value V, declared string, options ...schema.Option) string {
	type row struct{ X V }
	link := schema.Of("x " + declared)
	for _, apply := range options {
		apply(link.Fields[0])
	}
	encoder, err := structs.NewEncoder[row](link)
	if err != nil {
		return err.Error()
	}
	encoder.Append(row{value})
	b, faults := encoder.Batch()
	if len(faults) > 0 {
		return faults[0].Reason
	}
	return string(text.AppendValue(nil, encoder.Schema().Fields[0], b.Columns[0], 0))
}

// decode gives a column's value as a V, or what is wrong.
func decode[V any](value, declared string) any {
	s := schema.Of("x " + declared)
	decoder, err := structs.NewDecoder[struct{ X V }](s)
	if err != nil {
		return err.Error()
	}
	b := batch.New(s)
	if b.Len = 1; value == "NULL" {
		b.Columns[0].AppendNull()
	} else {
		b.Columns[0], _ = text.ParseValue(s.Fields[0], value)
	}
	rows, faults := decoder.Decode(b)
	if len(faults) > 0 {
		return faults[0].Reason
	}
	return rows[0].X
}

func TestEncodingAltersNothing(t *testing.T) {
	east := time.FixedZone("", 2*3600)
	midnight := time.Date(2024, 1, 2, 0, 0, 0, 0, east)
	clock, _ := time.Parse(time.TimeOnly, "12:30:00")
	for _, c := range [][2]string{
		{encode(midnight, "DATE"), "2024-01-02"},
		{encode(midnight, "TIMESTAMP"), "2024-01-02 00:00:00"},
		{encode(midnight, "TIMESTAMP WITH TIME ZONE"), "2024-01-01 22:00:00"},
		{encode(midnight.Add(1), "DATE"), "it has a time of day"},
		{encode(midnight.Add(1), "TIMESTAMP"), "too many decimals"},
		{encode(midnight.Add(-1), "TIMESTAMP(3)", schema.Round(schema.HalfEven)), "2024-01-02 00:00:00"},
		{encode(midnight.AddDate(600_000, 0, 0), "TIMESTAMP"), "out of range"},
		{encode(midnight.Add(time.Hour), "TIME"), "it has a date"},
		{encode(clock, "TIME"), "12:30:00"},
		{encode(number("1E+2"), "DECIMAL(5,2)"), "100.00"},
		{encode(number("1E+3"), "DECIMAL(5,2)"), "got 1E+3, want DECIMAL(5,2)"},
		{encode(number("1.005"), "DECIMAL(5,2)"), "got 1.005, want DECIMAL(5,2)"},
		{encode(number("-1.005"), "DECIMAL(5,2)", schema.Round(schema.Floor)), "-1.01"},
		{encode(number("-999.99"), "DECIMAL(5,2)"), "-999.99"},
		{encode(number("1000.00"), "DECIMAL(5,2)"), "got 1000.00, want DECIMAL(5,2)"},
		{encode(number("NaN"), "DECIMAL(5,2)"), "got NaN"},
		{encode(number("1"), "VARCHAR"), "the decimal's digits are unknown"},
		{encode("\xff", "VARCHAR"), "want valid UTF-8"},
		{encode([]int{1}, "VARCHAR"), "no column holds a []int"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestHalvesOfOneCharacterAreTwoFaults(t *testing.T) {
	type row struct{ X string }
	encoder, err := structs.NewEncoder[row]()
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{"é", "\xc3", "\xa9", ""} {
		encoder.Append(row{value})
	}
	b, faults := encoder.Batch()
	if rows := batch.Without(nil, b.Len, faults); !reflect.DeepEqual(rows, []int32{0, 3}) || b.Columns[0].Text(0) != "é" {
		t.Errorf("got the sound rows %v of %q", rows, b.Columns[0].Data)
	}
}

func TestDecodingAltersNothing(t *testing.T) {
	for _, c := range [][2]any{
		{decode[int]("NULL", "INTEGER NULL"), "got NULL, want BIGINT"},
		{decode[int8]("300", "INTEGER"), "got 300, want TINYINT"},
		{decode[int]("1.50", "DECIMAL(5,2)"), "got 1.50, want BIGINT"},
		{decode[int]("12", "VARCHAR"), 12},
		{decode[string]("1.50", "DECIMAL(5,2)"), "1.50"},
		{decode[apd.Decimal]("-7", "INTEGER"), *apd.New(-7, 0)},
		{decode[time.Time]("2024-01-02", "DATE"), time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)},
		{decode[time.Time]("00:00:01", "TIME"), time.Unix(1, 0).UTC()},
		{decode[bool]("2024-01-02", "DATE"), "struct.X: cannot convert DATE to BIT"},
	} {
		if !reflect.DeepEqual(c[0], c[1]) {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}

func TestMistakes(t *testing.T) {
	input := schema.Of("customer_id BIGINT", "a_b BIT", "a-b BIT")
	mistakeOf := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		`did you mean "customer_id"`: mistakeOf(structs.NewDecoder[struct{ CustomersID int }](input)),
		`unknown column "AB"`:        mistakeOf(structs.NewDecoder[struct{ AB bool }](input)),
		"want a struct":              mistakeOf(structs.NewDecoder[*audit](input)),
		"no exported field":          mistakeOf(structs.NewEncoder[struct{ _ int }]()),
		`unknown type "INT"`: mistakeOf(structs.NewEncoder[struct {
			A int `penstock:",INT"`
		}]()),
		"already has a field": mistakeOf(structs.NewEncoder[struct {
			A int
			B int `penstock:"A"`
		}]()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRowsCostNoAllocation(t *testing.T) {
	type row struct {
		N     *int
		Name  string
		At    time.Time
		Price apd.Decimal `penstock:",DECIMAL(12,2)"`
	}
	encoder, _ := structs.NewEncoder[row]()
	decoder, _ := structs.NewDecoder[row](encoder.Schema())
	value := row{new(1), "name", time.Unix(0, 0), number("1.5")}
	if got := testing.AllocsPerRun(10, func() {
		for encoder.Clear(); !encoder.Full(1000); {
			encoder.Append(value)
		}
		b, _ := encoder.Batch()
		decoder.Decode(b)
	}); got > 10 {
		t.Errorf("got %v allocations for 1000 rows", got)
	}
}
