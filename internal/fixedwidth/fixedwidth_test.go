package fixedwidth_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

type (
	file   = stages.SequentialFile
	layout = schema.Layout
)

func laidOut(fields string, layouts ...layout) *schema.Schema {
	s := filetest.Fields(fields)
	for i, l := range layouts {
		s.Fields[i].Layout = l
	}
	return s
}

func fixed(options file, path string) file {
	options.Path, options.FixedWidth = path, true
	return options
}

func people() *schema.Schema { return laidOut("id INTEGER|name VARCHAR(6) NULL", layout{Width: 3}) }

func TestRecordsAreWrittenAndReadByteForByte(t *testing.T) {
	zoned := func(sign schema.Sign) layout { return layout{Storage: schema.StoreZoned, Sign: sign} }
	packed, binary := layout{Storage: schema.StorePacked}, layout{Storage: schema.StoreBinary}
	for _, c := range []struct {
		options      file
		schema       *schema.Schema
		rows, stored string
	}{
		{file{}, people(), "id,name\n1,Chloé\n-22,~\n", "  1Chloé \n-22      \n"},
		{file{WidthUnit: "bytes", NullValue: new("?")}, people(), "id,name\n1,Chloé\n2,~\n3,\n", "  1Chloé\n  2?     \n  3      \n"},
		{file{Encoding: "shift_jis"}, people(), "id,name\n1,配送\n", "  1\x94\x7a\x91\x97  \n"},
		{file{}, laidOut("b DECIMAL(5,2)|a VARCHAR(3)|d DATE", layout{Start: 5, Width: 7, ZeroFill: true}, layout{Start: 1, Align: "right"}, layout{Start: 12}),
			"b,a,d\n-1.50,x,2024-01-31\n", "  x -001.502024-01-31\n"},
		{file{}, laidOut("a DECIMAL(3,1)|b DECIMAL(3,1)|c DECIMAL(3,1)|d DECIMAL(3,1)|e DECIMAL(3,3) NULL", zoned(""), zoned("leading"), zoned("trailing_separate"), zoned("leading_separate"), zoned("none")),
			"a,b,c,d,e\n-12.3,-12.3,-12.3,-12.3,0.001\n1.0,1.0,1.0,0.0,~\n", "12LJ23123--123001\n01{{10010++000   \n"},
		{file{Encoding: "ibm037", RecordLength: 18}, laidOut("s CHAR(3)|z DECIMAL(3,0)|p DECIMAL(6,2) NULL|u DECIMAL(1,0)|n SMALLINT|m DECIMAL(4,2)|raw BINARY(2)",
			layout{}, zoned(""), packed, layout{Storage: schema.StorePacked, Sign: schema.SignNone}, binary, binary, binary),
			"s,z,p,u,n,m,raw\nAé ,-123,-1234.56,7,-32768,1.00,0a25\nb  ,5,~,0,1,-0.01,0000\n",
			"\xc1\x51\x40\xf1\xf2\xd3\x01\x23\x45\x6d\x7f\x80\x00\x00\x64\x0a\x25\x40" + "\x82\x40\x40\xf0\xf0\xc5\x40\x40\x40\x40\x0f\x00\x01\xff\xff\x00\x00\x40"},
	} {
		stored, err := filetest.Run(t, filetest.Pair(filetest.CSV(), c.schema, fixed(c.options, "-")), c.rows)
		filetest.Want(t, stored, err, c.stored)
		rows, err := filetest.Run(t, filetest.Pair(fixed(c.options, "-"), c.schema, filetest.CSV()), c.stored)
		filetest.Want(t, rows, err, c.rows)
	}
}

func TestReading(t *testing.T) {
	const many = 60_000
	packed := laidOut("p DECIMAL(3,0) NULL", layout{Storage: schema.StorePacked})
	for _, c := range []filetest.Case{
		{Name: "lines as editors leave them", In: "\ufeff  1Ann\r\n\r\n  2\r\n  3Bob      \r\n\x1a", Want: "1,Ann\n2,~\n3,Bob\n"},
		{Name: "old Mac line ends", In: "  1Ann\r  2Bob\r", Want: "1,Ann\n2,Bob\n"},
		{Name: "EBCDIC lines", In: "\x40\x40\xf1\xc1\x15\x40\x40\xf2\xc2\x15", Source: file{Encoding: "ibm1047"}, Want: "1,A\n2,B\n"},
		{Name: "a header", In: "ID NAME\n  1Ann\n", Want: "1,Ann\n"},
		{Name: "skip and footer", In: "HDR\n" + strings.Repeat("  1Ann\n", many) + "TRL\nEND\n\n", Source: file{Skip: 1, Footer: 2}, Want: strings.Repeat("1,Ann\n", many)},
		{Name: "skip and footer in records", In: "HDR      " + strings.Repeat("  1Ann\x00\x00\x00", many) + "TRL      ", Source: file{Skip: 1, Footer: 1, RecordLength: 9}, Want: strings.Repeat("1,Ann\n", many)},
		{Name: "lines that do not fit", In: "  1Ann\n 1\n  2Annabel\n  3Chloé\n  4\xe9\n  5An", Want: "1,Ann\n",
			Rejects: []string{"2: got a line of length 2, want 9: the line ends within id", "3: got a line of length 10", "4: the line has 9 bytes", "5: got the bytes e9", "6: got a line of length 5, want 9: the file ends"}},
		{Name: "a cut record", In: "  1Ann     2B", Source: file{RecordLength: 9}, Fails: "in:2: the last record has 4 of 9 bytes"},
		{Name: "records that are lines", In: strings.Repeat("  1Ann   \n", 9), Source: file{RecordLength: 9}, Fails: "leave out record_length, or set it to 10"},
		{Name: "records that are DOS lines", In: "  1Ann   \r\n  2Bob   ", Source: file{RecordLength: 9}, Fails: "or set it to 11"},
		{Name: "starts pick from a line", In: "xx31.01.2024 1,5yy\n", Schema: laidOut("d DATE|n DECIMAL(3,1)", layout{Start: 3}, layout{Width: 4}), Want: "2024-01-31,1.5\n"},
		{Name: "zoned signs", In: "12s\n -5\n12}\n1A2\n", Schema: laidOut("z INTEGER", layout{Width: 3, Storage: schema.StoreZoned}), Want: "-123\n-5\n-120\n", Rejects: []string{`4: got "1A2", want a zoned number`}},
		{Name: "packed signs", In: "\x12\x3f\x12\x3b\x00\x0d\x00\x00\x1a\x3c\x12\x34", Source: file{RecordLength: 2}, Schema: packed, Want: "123\n-123\n0\n~\n",
			Rejects: []string{"5: got the bytes 1a3c, want a packed number", "6: got the bytes 1234"}},
		{Name: "packed in lines", Schema: packed, Fails: "set record_length (the fields take 2 bytes)"},
		{Name: "no width", Schema: filetest.Fields("n INTEGER"), Fails: "field n: it needs a width"},
	} {
		source, _ := c.Source.(file)
		c.Source, c.Schema = fixed(source, "in"), cmp.Or(c.Schema, people())
		c.Run(t)
	}
}

func TestAValueIsNeverCutToFit(t *testing.T) {
	for _, c := range []struct {
		field        string
		layout       layout
		options      file
		value, fails string
	}{
		{"v INTEGER", layout{Width: 3}, file{}, "-100", "does not fit a width of 3"},
		{"v VARCHAR", layout{Width: 2}, file{RecordLength: 2}, "éa", "does not fit"},
		{"v VARCHAR", layout{Width: 5}, file{}, "\"a\nb\"", "has a line end"},
		{"v VARCHAR", layout{Width: 5}, file{Encoding: "ibm037"}, "配", "cannot hold"},
		{"v VARCHAR", layout{Width: 5}, file{NullValue: new("?")}, "?", "would be read as NULL"},
		{"v INTEGER", layout{Width: 2, Storage: schema.StoreZoned}, file{}, "100", "does not fit"},
		{"v INTEGER", layout{Width: 2, Storage: schema.StoreZoned, Sign: schema.SignNone}, file{}, "-1", "has no sign"},
		{"v INTEGER", layout{Width: 2, Storage: schema.StorePacked}, file{RecordLength: 2}, "1000", "does not fit"},
		{"v INTEGER", layout{Width: 2, Storage: schema.StoreBinary}, file{RecordLength: 2}, "32768", "does not fit"},
		{"v INTEGER NULL", layout{Storage: schema.StoreBinary}, file{RecordLength: 4}, "~", "got NULL"},
	} {
		_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), laidOut(c.field, c.layout), fixed(c.options, "-")), "v\n"+c.value+"\n")
		filetest.WantError(t, err, c.fails)
	}
}

func TestAppendFollowsTheOldLineEnds(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.WriteFile("out", []byte("  1Ann   \r\n  2Bob   "), 0o600)
	if err == nil {
		_, err = filetest.Run(t, filetest.Pair(filetest.CSV(), people(), fixed(file{Append: true}, "out")), "id,name\n3,Cy\n")
	}
	stored, _ := os.ReadFile("out")
	filetest.Want(t, string(stored), err, "  1Ann   \r\n  2Bob   \r\n  3Cy    \r\n")
}

func FuzzRecords(f *testing.F) {
	f.Add("  1Chloé \n\xf1\xd3\x12\x3c\x00\x01\xc1\x40")
	mainframe := laidOut("z DECIMAL(2,1)|p DECIMAL(3,3)|n SMALLINT|s CHAR(2)", layout{Storage: schema.StoreZoned}, layout{Storage: schema.StorePacked}, layout{Storage: schema.StoreBinary})
	f.Fuzz(func(t *testing.T, stored string) {
		filetest.Survives(t, fixed(file{Footer: len(stored) % 2}, "-"), people(), stored)
		filetest.Survives(t, fixed(file{Encoding: "ibm037", RecordLength: 8}, "-"), mainframe, stored)
	})
}
