package text

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

func field(t testing.TB, declared string, options ...schema.Option) *schema.Field {
	t.Helper()
	f, err := schema.ParseField("x " + declared)
	if err != nil {
		t.Fatal(err)
	}
	for _, apply := range options {
		apply(f)
	}
	return f
}

func TestValues(t *testing.T) {
	round, format := schema.Round, schema.Format
	none := func(*schema.Field) {}
	for _, c := range []struct {
		declared string
		option   schema.Option
		in, want string
	}{
		{"INTEGER", none, " +12\u00a0", "12"},
		{"INTEGER", none, "12.00", "12"},
		{"INTEGER", none, "12x", `got "12x", want INTEGER`},
		{"INTEGER", none, "", `got "", want INTEGER`},
		{"INTEGER", none, "2147483648", `got "2147483648", want INTEGER (out of range)`},
		{"INTEGER", round(schema.HalfEven), "2.5", "2"},
		{"INTEGER", round(schema.HalfEven), "-3.5", "-4"},
		{"INTEGER", round(schema.Floor), "-0.001", "-1"},
		{"BIGINT", none, "1.23457E+11", `got "1.23457E+11", want BIGINT`},
		{"BIGINT", none, "-9223372036854775808", "-9223372036854775808"},
		{"BIGINT UNSIGNED", none, "18446744073709551615", "18446744073709551615"},
		{"BIGINT UNSIGNED", none, "18446744073709551616", `got "18446744073709551616", want BIGINT UNSIGNED (out of range)`},
		{"TINYINT UNSIGNED", none, "-1", `got "-1", want TINYINT UNSIGNED (out of range)`},
		{"DECIMAL(5,2)", none, "-.5", "-0.50"},
		{"DECIMAL(5,2)", none, "15e-1", "1.50"},
		{"DECIMAL(5,2)", round(schema.HalfAwayFromZero), "1.005", "1.01"},
		{"DECIMAL(5,2)", round(schema.Ceiling), "999.991", `got "999.991", want DECIMAL(5,2) (out of range)`},
		{"DECIMAL(76,76)", none, "0." + strings.Repeat("9", 76), "0." + strings.Repeat("9", 76)},
		{"DOUBLE", none, "1234567.890", "1234567.89"},
		{"DOUBLE", none, "-inf", "-Infinity"},
		{"DOUBLE", none, "1e21", "1e+21"},
		{"DOUBLE", none, "0x10", `got "0x10", want DOUBLE`},
		{"REAL", none, "1e39", `got "1e39", want REAL (out of range)`},
		{"BIT", none, "TRUE", "1"},
		{"CHAR(3)", none, "é", "é  "},
		{"VARCHAR(2)", none, strings.Repeat("a", 99), `got "` + strings.Repeat("a", 50) + `"... (99 characters), want VARCHAR(2) (too long)`},
		{"BINARY(2)", none, "0xFF", "ff00"},
		{"DATE", none, "2024-2-29 00:00", "2024-02-29"},
		{"DATE", none, "2023-02-29", `got "2023-02-29", want DATE (no such date or time)`},
		{"DATE", none, "2024-01-01 10:00", `got "2024-01-01 10:00", want DATE (it has a time of day)`},
		{"DATE", format("mm/yy"), "3/97", "1997-03-01"},
		{"DATE", format("DD-MON-YYYY"), "5-sep-2024", "2024-09-05"},
		{"DATE", format("DD/MM/YYYY"), "2024-09-05", "2024-09-05"},
		{"TIME", none, "12:05 am", "00:05:00"},
		{"TIME(2)", round(schema.HalfEven), "10:00:00.125", "10:00:00.12"},
		{"TIMESTAMP", none, "1969-12-31T23:59:59.500000000Z", "1969-12-31 23:59:59.5"},
		{"TIMESTAMP", round(schema.Ceiling), "2024-01-01 00:00:00.0000001", "2024-01-01 00:00:00.000001"},
		{"TIMESTAMP WITH TIME ZONE", none, "2024-01-01 00:30:00+05:30", "2023-12-31 19:00:00+00:00"},
		{"TIMESTAMP", none, "2024-01-01 00:30+01", `got "2024-01-01 00:30+01", want TIMESTAMP (it has a time zone; set the field's timezone)`},
	} {
		f := field(t, c.declared, c.option)
		var got string
		if column, err := ParseValue(f, c.in); err != nil {
			got = err.Error()
		} else {
			got = string(AppendValue(nil, f, column, 0))
		}
		if got != c.want {
			t.Errorf("%s of %q: got %s, want %s", c.declared, c.in, got, c.want)
		}
	}
}

func TestLayoutWrites(t *testing.T) {
	const micros = 1718459109_286959
	for format, want := range map[string]string{
		"dd MON yyyy hh24:mi:ss.ff": "15 JUN 2024 13:45:09.286959000",
		"MONTH YY, HH:MI AM":        "JUNE 24, 01:45 PM",
		`Mon DD "day" HH FF3`:       "Jun 15 day 13 286",
	} {
		layout, err := CompileLayout(format)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(layout.Append(nil, micros)); got != want {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
	}
	for _, format := range []string{"%d/%m/%Y", "", "HH:MM:SS"} {
		if _, err := CompileLayout(format); err == nil {
			t.Errorf("%q was accepted", format)
		}
	}
}

func TestGrouping(t *testing.T) {
	german := Spelling{Decimal: ',', Thousands: '.'}
	for in, want := range map[string]bool{
		"1.204,50": true, "12.34.567": true, "1234": true, "1.20": false, "0.123": false, ".123": false, "1234.567": false, "1..234": false,
	} {
		if _, got := german.ScanNumber(nil, []byte(in)); got != want {
			t.Errorf("%s: got %v", in, got)
		}
	}
}

func randomDigits(r *rand.Rand, most int) string {
	digits := make([]byte, r.IntN(most+1))
	for i := range digits {
		digits[i] = byte('0' + r.IntN(10))
	}
	return string(digits)
}

// randomText is near to a value of the field, and now and then damaged.
func randomText(r *rand.Rand, f *schema.Field, layout *Layout, grouped bool) string {
	var s string
	switch kind := f.Kind(); {
	case kind == schema.KindBool:
		s = []string{"0", "1", "true", "FALSE", "no", "2", "Y", "n", "Yes", "T", "f", "\x11", "\x10", "ye", "nos"}[r.IntN(15)]
	case kind.IsTemporal():
		micros := r.Int64N(8e15) - 3e15
		s = string(layout.Append(nil, micros))
		if r.IntN(3) == 0 {
			s = strings.NewReplacer("/0", "/", " 0", " ").Replace(strings.TrimPrefix(s, "0"))
		}
		if r.IntN(5) == 0 && kind != schema.KindDate {
			s = s[:len(s)-3]
		}
		if kind != schema.KindDate && r.IntN(2) == 0 {
			s += "." + randomDigits(r, 7)
		}
		if r.IntN(3) == 0 {
			s += []string{"Z", "+02", "-05:30", "+00:00", "+24", "-01:60", "Z+01", " +01", "+0530"}[r.IntN(9)]
		}
	case kind == schema.KindText:
		s = strings.Repeat([]string{"a", "é", "b "}[r.IntN(3)], r.IntN(4)*r.IntN(12))
	default:
		s = []string{"", "", "-"}[r.IntN(3)] + randomDigits(r, []int{3, 8, 21, 40}[r.IntN(4)])
		if r.IntN(2) == 0 && kind != schema.KindBytes {
			s += "." + randomDigits(r, []int{2, 6, 20}[r.IntN(3)])
		}
		if r.IntN(3) == 0 && kind != schema.KindBytes {
			endings := []string{"e-12", "E3", "_1", "e+07", "E-00", "e+00", "E+01", "e-02", "e+18", "e,01", "e+99", "e-99", "e+0:", "e-/1", "e123"}
			s += endings[r.IntN(len(endings))]
		}
		if grouped && len(s) > 0 && r.IntN(4) > 0 {
			s = string(groupThousands([]byte(s), 0, ','))
		}
	}
	if r.IntN(3) == 0 {
		s = strings.Repeat(" ", r.IntN(12)) + s + strings.Repeat(" ", r.IntN(3))
	}
	if r.IntN(5) == 0 && s != "" && f.Kind() != schema.KindText {
		i := r.IntN(len(s))
		s = s[:i] + []string{"", "0", "3", "9", ":", "/", ".", " ", "-", "é", "Z", ","}[r.IntN(12)] + s[i+1:]
	}
	return s
}

func TestKernelsAgreeWithTheGeneralForms(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, declared := range []string{
		"BIT", "TINYINT", "TINYINT UNSIGNED", "SMALLINT", "SMALLINT UNSIGNED", "INTEGER", "INTEGER UNSIGNED", "BIGINT", "BIGINT UNSIGNED", "DECIMAL(3,0)", "DECIMAL(9,6)", "DECIMAL(38,19)", "REAL", "DOUBLE",
		"DECIMAL(5,2)", "DECIMAL(18,0)", "DECIMAL(20,7)", "DECIMAL(38,10)", "DECIMAL(38,20)", "DECIMAL(38,0)", "DECIMAL(38,37)", "DECIMAL(60,4)",
		"DATE", "DATE|DD.MM.YYYY", "DATE|MM/DD/YYYY", "DATE|DD MON YYYY", "DATE|DD-MON-YY", "DATE|YYYYMMDD", "DATE|MMDDYY", "DATE|MON DD, YYYY",
		"TIME", "TIME(3)", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE",
		"TIMESTAMP|DD/MM/YYYY HH24:MI:SS", "TIMESTAMP|MM/DD/YYYY", "TIMESTAMP WITH TIME ZONE|DD/MM/YYYY HH24:MI:SS",
		"VARCHAR", "VARCHAR(9)", "CHAR(9)", "VARBINARY(9)",
	} {
		declared, format, _ := strings.Cut(declared, "|")
		f := field(t, declared, schema.Nullable(), schema.Format(format))
		if format == "" {
			format = map[schema.Kind]string{schema.KindTime: "HH24:MI:SS", schema.KindTimestamp: "YYYY-MM-DD HH24:MI:SS"}[f.Kind()]
		}
		if f.Kind() == schema.KindTimestamp && !strings.Contains(format, "HH") {
			format += " HH24:MI:SS"
		}
		layout, err := CompileLayout(format)
		if err != nil {
			layout = isoDate()
		}
		for _, spelling := range []Spelling{{}, {Thousands: ','}} {
			texts := batch.NewColumn(schema.KindText)
			for spelling.Thousands == 0 && texts.Len < 100 { // so that the cells are not tidied
				texts.AppendText("1")
			}
			for range 5000 {
				texts.AppendText(randomText(r, f, layout, spelling.Thousands != 0))
			}
			checkKernels(t, f, spelling, texts)
			withoutVectors(func() { checkKernels(t, f, spelling, texts) })
		}
	}
}

func withoutVectors(do func()) {
	defer func(was bool) { useVectors = was }(useVectors)
	useVectors = false
	do()
}

func checkKernels(t *testing.T, f *schema.Field, spelling Spelling, texts *batch.Column) {
	t.Helper()
	parser, _ := NewParser(f, spelling)
	formatter, _ := NewFormatter(f, Spelling{})
	var values, written batch.Column
	faults := parser.Parse(&values, CellsOf(texts), nil)
	formatter.Format(&written, &values)
	if len(faults) == texts.Len {
		t.Fatalf("%s: no value was read", f)
	}
	for row := range texts.Len {
		one := batch.NewColumn(f.Kind())
		if err := parser.Append(one, texts.Bytes(row)); err != nil {
			if len(faults) == 0 || faults[0].Row != row || faults[0].Reason != err.Error() || !values.IsNull(row) {
				t.Fatalf("%s: the kernel did not say %v", f, err)
			}
			faults = faults[1:]
			continue
		}
		if want := formatter.Append(nil, one, 0); values.IsNull(row) || !bytes.Equal(written.Bytes(row), want) {
			t.Fatalf("%s of %q: got %q, want %q", f, texts.Bytes(row), written.Bytes(row), want)
		}
	}
}

func TestFloatsComeBackExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	texts := batch.NewColumn(schema.KindText)
	var want []float64
	for range 50000 {
		want = append(want, r.NormFloat64()*math.Pow10(r.IntN(30)-10))
		texts.AppendText(strconv.FormatFloat(want[len(want)-1], 'f', -1, 64))
	}
	parser, _ := NewParser(field(t, "DOUBLE"), Spelling{})
	var got batch.Column
	parser.Parse(&got, CellsOf(texts), nil)
	for row, value := range batch.Values[float64](&got) {
		if value != want[row] {
			t.Fatalf("got %v, want %v", value, want[row])
		}
	}
}

func TestNumbersHalfwayBetweenFloatsRoundAsTheStandardLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for declared, precision := range map[string]int{"DOUBLE": 53, "REAL": 24} {
		texts := batch.NewColumn(schema.KindText)
		for range 20000 {
			halfway := new(big.Float).SetUint64(1<<precision | r.Uint64N(1<<precision) | 1)
			halfway.SetMantExp(halfway, r.IntN(68)-8-precision)
			texts.AppendText(halfway.Text('f', max(0, 16+r.IntN(4)-len(halfway.Text('f', 0)))))
		}
		checkKernels(t, field(t, declared), Spelling{}, texts)
	}
}

func TestFloatsAreWrittenAsTheStandardLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	doubles, reals := batch.NewColumn(schema.KindFloat64), batch.NewColumn(schema.KindFloat32)
	for i := range 100_000 {
		value := math.Ldexp([]float64{1, 1 + r.Float64(), float64(r.IntN(999))}[i%3], r.IntN(80)-24)
		if i%2 == 0 && i > 3000 {
			value = float64(r.Int64()>>r.IntN(63)) / -math.Pow10(r.IntN(20))
		}
		batch.Append(doubles, value)
		batch.Append(reals, float32(value))
	}
	for declared, values := range map[string]*batch.Column{"DOUBLE": doubles, "REAL": reals} {
		formatter, _ := NewFormatter(field(t, declared), Spelling{})
		var got batch.Column
		formatter.Format(&got, values)
		for row := range got.Len {
			if want := formatter.Append(nil, values, row); !bytes.Equal(got.Bytes(row), want) {
				t.Fatalf("%s: got %s, want %s", declared, got.Bytes(row), want)
			}
		}
	}
}

func TestEveryTabledDay(t *testing.T) {
	texts := batch.NewColumn(schema.KindText)
	for year := 1899; year <= 2101; year++ {
		for month := range 14 {
			for _, day := range []int{0, 1, 28, 29, 30, 31, 32} {
				texts.AppendText(fmt.Sprintf("%d-%02d-%02d", year, month, day))
			}
		}
	}
	checkKernels(t, field(t, "DATE NULL"), Spelling{}, texts)
}

func TestValidAgreesWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	edges := []byte{0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff}
	for range 200_000 {
		data := []byte(strings.Repeat([]string{"a", "é", "日", "😀"}[r.IntN(4)], r.IntN(70)))
		for range r.IntN(5) {
			data = append(data, edges[r.IntN(len(edges))])
		}
		if data = append(data, strings.Repeat("z", r.IntN(70))...); Valid(data) != utf8.Valid(data) {
			t.Fatalf("%q: got %v", data, Valid(data))
		}
	}
}

func TestNulls(t *testing.T) {
	texts := batch.NewColumn(schema.KindText)
	for _, s := range []string{"1", "", "2"} {
		texts.AppendText(s)
	}
	cells := CellsOf(texts)
	cells.EmptyIsNull = true
	for _, declared := range []string{"INTEGER", "VARCHAR"} {
		var got batch.Column
		f := field(t, declared)
		parser, _ := NewParser(f, Spelling{})
		if faults := parser.Parse(&got, cells, nil); len(faults) != 1 || !strings.HasPrefix(faults[0].Reason, "got NULL, want "+declared) {
			t.Errorf("%s: got %v", f, faults)
		}
		parser, _ = NewParser(field(t, declared, schema.Nullable()), Spelling{})
		if faults := parser.Parse(&got, cells, nil); len(faults) != 0 || got.IsNull(0) || !got.IsNull(1) || got.IsNull(2) {
			t.Errorf("%s NULL: got %v and %08b", f, faults, got.Valid)
		}
		parser, _ = NewParser(field(t, declared, schema.Default(7)), Spelling{})
		if faults := parser.Parse(&got, cells, nil); len(faults) != 0 || got.IsNull(1) || string(AppendValue(nil, f, &got, 1)) != "7" {
			t.Errorf("%s with a default: got %v and %v", f, faults, got)
		}
	}
}
