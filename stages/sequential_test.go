package stages_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/stray"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

type seq = stages.SequentialFile

// fileCase copies files through a source and a target, which writes NULL as ~
// unless it has options of its own.
type fileCase struct {
	name, in string
	// more are further files, and old is what the target has before the run.
	more   []string
	old    string
	fields string // separated by |
	edit   func(*schema.Schema)
	read   seq
	write  *seq

	// want is the output, and rejects the reject link's line and reason.
	want, rejects string
	// fails is part of the error, and logs part of the log.
	fails, logs string
	inferred    string
}

func (c fileCase) run(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, content := range append([]string{c.in}, c.more...) {
		saveFile(t, "in"+string(rune('0'+i))+".csv", content)
	}
	if c.old != "" {
		saveFile(t, "out", c.old)
	}
	if c.read.Path == "" {
		c.read.Path = "in*.csv"
	}
	write := seq{NullValue: new("~")}
	if c.write != nil {
		write = *c.write
	}
	write.Path = "out"
	f := flow.New("copy")
	source, pass := f.Add("read", c.read), f.Add("copy", stages.Copy{})
	link := source.ConnectOutputTo(pass).SetName("rows")
	pass.ConnectOutputTo(f.Add("write", write))
	if c.fields != "" {
		if s := link.CreateSchema().AddFields(strings.Split(c.fields, "|")...); c.edit != nil {
			c.edit(s)
		}
	}
	if c.rejects != "" {
		bad := f.Add("bad", seq{Path: "bad", NoHeader: true, Delimiter: "tab", Quote: "'"})
		source.ConnectOutputTo(bad).Reject().CreateSchema().AddFields("line BIGINT", "reason VARCHAR")
	}
	var log bytes.Buffer
	_, err := runtime.Run(t.Context(), f, runtime.Stdin(strings.NewReader(c.in)), runtime.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	if (err == nil) != (c.fails == "") || err != nil && !strings.Contains(err.Error(), c.fails) {
		t.Fatalf("got the error %v, want %q", err, c.fails)
	}
	if !strings.Contains(log.String(), c.logs) {
		t.Errorf("the log lacks %q:\n%s", c.logs, &log)
	}
	for name, want := range map[string]string{"out": c.want, "bad": c.rejects} {
		if got, _ := os.ReadFile(name); err == nil && string(got) != want {
			t.Errorf("%s ends with %q, want %q", name, got[max(len(got)-400, 0):], want[max(len(want)-400, 0):])
		}
	}
	if c.inferred != "" {
		if s, err := runtime.Schema(t.Context(), f, "rows", runtime.Stdin(strings.NewReader(c.in))); err != nil || s.String() != c.inferred {
			t.Errorf("inferred %v and %v, want %s", s, err, c.inferred)
		}
	}
}

func saveFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.FromSlash(name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func runFileCases(t *testing.T, cases []fileCase) {
	for _, c := range cases {
		t.Run(c.name, c.run)
	}
}

func gzipped(s string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(s))
	w.Close()
	return packed.String()
}

func asUTF16(s string) string {
	wide := []byte("\xff\xfe")
	for _, r := range s {
		wide = append(wide, byte(r), byte(r>>8))
	}
	return string(wide)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "item_id,name,price,due\n1,\"Doe, Zoë\",1204.50,2024-03-31\n2,Al,-0.07,2024-04-01\n"
	const semicolons = "item_id;name;price;due\n1;Doe, Zoë;1204,50;31.03.2024\n2;Al;-0,07;01.04.2024\n"
	change := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, in := range map[string]string{
		"clean":              clean,
		"byte-order mark":    "\ufeff" + clean,
		"UTF-16":             asUTF16(clean),
		"gzip":               gzipped(clean),
		"CRLF":               change("\n", "\r\n"),
		"CR":                 change("\n", "\r"),
		"no last line end":   strings.TrimSpace(clean),
		"blank lines":        change("\n2", "\n\n  \n,,,\n2") + "\n,,,\n",
		"decimal comma":      semicolons,
		"thousands points":   strings.Replace(semicolons, "1204", "1.204", 1),
		"thousands spaces":   strings.Replace(semicolons, "1204", "1\u00a0204", 1),
		"thousands commas":   change("1204.50", `"1,204.50"`),
		"tabs":               change(", ", ", ", ",", "\t"),
		"pipes":              change(", ", ", ", ",", "|"),
		"spaced":             change(", ", ", ", ",", ", "),
		"padded numbers":     change("-0.07", " -0.07 "),
		"trailing delimiter": change("\n", ",\n"),
		"same in rows only":  change("1\n", "1,\n"),
		"sep line":           "sep=;\n" + semicolons,
		"titles":             "Prices of 12\" tiles,,,\n\nAs of today\n" + clean,
		"month first":        change("2024-03-31", "3/31/2024", "2024-04-01", "4/1/2024"),
		"month names":        change("2024-03-31", "31-Mar-2024", "2024-04-01", "01-APR-2024"),
	} {
		t.Run(name, fileCase{in: in, fields: "item_id INTEGER|name VARCHAR|price DECIMAL(7,2)|due DATE", want: clean}.run)
		t.Run(name+", inferred", fileCase{in: in, want: clean, inferred: "(item_id BIGINT, name VARCHAR, price DECIMAL(18,2), due DATE)"}.run)
	}
}

func TestHeaders(t *testing.T) {
	runFileCases(t, []fileCase{
		{name: "case, order and spacing", in: " B ,Order ID,x\n1,2,3\n", fields: "order_id INTEGER|b INTEGER", want: "order_id,b\n2,1\n", logs: `leaves out the column \"x\"`},
		{name: "exact first", in: "A,a\n1,2\n", fields: "a INTEGER|A INTEGER", want: "a,A\n2,1\n"},
		{name: "missing", in: "title\na,prize\n1,2\n", fields: "a INTEGER|price INTEGER", fails: `in0.csv:2: the header has no column "price"; did you mean "prize"?`},
		{name: "doubled", in: "a,b,a\n1,2,3\n", fields: "a INTEGER|b INTEGER", fails: `"a" twice, as columns 1 and 3`},
		{name: "doubled, inferred", in: "a,a\n1,2\n", fails: `in0.csv:1: the header has "a" twice`},
		{name: "none", in: "1,2\n", fields: "a INTEGER", fails: "Set header to false"},
		{name: "empty file", fields: "a INTEGER", fails: "the file is empty"},
		{name: "header alone", in: "a,b", fields: "b DATE", want: "b\n"},
		{name: "by position", in: "1,5;x\n2;y\n", read: seq{NoHeader: true}, fields: "a DOUBLE|b VARCHAR", want: "a,b\n1.5,x\n2,y\n"},
		{name: "by position, inferred", in: "1,x\n", read: seq{NoHeader: true}, want: "column_1,column_2\n1,x\n"},
		{
			name: "source and default", in: "Nr,n\n1,\n", fields: "id INTEGER|n INTEGER|unit VARCHAR", want: "id,n,unit\n1,0,kg\n",
			edit: func(s *schema.Schema) {
				s.Fields[0].Source, s.Fields[1].Default, s.Fields[2].Default = "nr", new("0"), new("kg")
			},
		},
		{
			name: "each file its own", in: "a,b\n1,2.5\n", more: []string{"", "t\nB;A\n3,5;4\n"}, read: seq{FileColumn: "f", LineColumn: "l"},
			fields: "l INTEGER|a INTEGER|b DOUBLE|f VARCHAR", want: "l,a,b,f\n2,1,2.5,in0.csv\n3,4,3.5,in2.csv\n", logs: "in1.csv: the file is empty",
		},
		{name: "skip and footer", in: "a\nx\na\n1\n\"sum\n1\"\n\n", read: seq{Skip: 2, Footer: 2, LineColumn: "l"}, want: "a,l\n1,4\n"},
	})
}

func TestUnitsAndTotals(t *testing.T) {
	const fields, rows = "s VARCHAR|n DECIMAL(9,1)", "s,n\na,1.5\nTotal,2.0\n"
	const totals, units = rows + "\"Grand Total\",3.5\r\n\n", "s,n\n,kg\na,1.5\nTotal,2.0\n"
	long := "s,n\n" + strings.Repeat("abcdefgh,1.0\n", 100_000)
	runFileCases(t, []fileCase{
		{name: "a customer called Total", in: rows, fields: fields, want: rows},
		{name: "the same, inferred", in: rows, want: rows},
		{name: "the same, in a long file", in: long + "Total,2.0\n", fields: fields, want: long + "Total,2.0\n"},
		{name: "totals", in: totals, fields: fields, fails: "in0.csv:4: stage read: the row looks like the totals"},
		{name: "totals, inferred", in: rows, more: []string{totals}, fails: "in1.csv:4: the row looks like the totals"},
		{name: "totals rejected", in: totals, fields: fields, want: rows, rejects: "4\t" + stray.ErrTotals.Error() + "\n"},
		{name: "totals left out", in: totals, read: seq{Footer: 1}, want: rows},
		{name: "totals kept", in: totals, read: seq{AllRowsAreData: true}, want: rows + "Grand Total,3.5\n"},
		{name: "totals of a stream", in: totals, read: seq{Path: "-"}, fields: fields, fails: "set footer"},
		{name: "totals of a long file", in: long + "Total,100000\n", fields: fields, fails: "in0.csv:100002"},
		{name: "totals of a packed file", in: gzipped(long + "Total,100000\n"), fields: fields, fails: "in0.csv:100002"},
		{name: "totals of a long stream", in: long + "Total,100000\n", read: seq{Path: "-"}, fields: fields, fails: "stdin:100002"},
		{name: "units", in: units, fields: fields, fails: "in0.csv:2: stage read: the row looks like units"},
		{name: "units, inferred", in: units, fails: "set skip_after_header"},
		{name: "names under groups", in: "Who,Sales,\ns,a,b\nx,1,2\n", fails: "in0.csv:2: the row looks like the names of the columns"},
		{name: "units left out", in: units, more: []string{"s,n\n,g\n"}, read: seq{SkipAfterHeader: 1}, want: rows},
		{name: "units kept", in: units, read: seq{AllRowsAreData: true}, want: strings.Replace(units, ",kg", "~,kg", 1)},
	})
}

func TestCells(t *testing.T) {
	runFileCases(t, []fileCase{
		{name: "NULL and empty", in: "a,b,c\n,,\"\"\n\"\",x,\n", fields: "a VARCHAR NULL|b VARCHAR|c INTEGER NULL", write: &seq{}, want: "a,b,c\n,\"\",\n\"\",x,\n"},
		{name: "null_value", in: "a,b\nNA,\"NA\"\n\"NA\",\n,NA\n", read: seq{NullValue: new("NA")}, fields: "a VARCHAR NULL|b INTEGER NULL", want: "a,b\n~,~\nNA,~\n,~\n"},
		{name: "all nullable", in: "a,b\n,\n\n", fields: "a DATE NULL|b BIT NULL", want: "a,b\n~,~\n"},
		{name: "escape", in: "a,b\nx\\,y,\"q\\\"\"\n", read: seq{Escape: `\`}, want: "a,b\n\"x,y\",\"q\"\"\"\n"},
		{name: "no quote", in: "a\n\"x\n", read: seq{Quote: "none"}, want: "a\n\"\"\"x\"\n"},
		{name: "line of a record", in: "a,b\n\"x\r\ny\",1\n\nz,q\n", fields: "a VARCHAR|b INTEGER", fails: `in0.csv:5: stage read: column b: got "q", want INTEGER`},
		{
			name: "rejects", in: "a,b\n\"x\"y,1\nx\nx,\"1,234\"\nok,1\n", fields: "a VARCHAR|b INTEGER", want: "a,b\nok,1\n",
			rejects: "2\t" + `got "\"x\"y", which has text after its closing quote` + "\n3\tgot 1 column, want 2, in \"x\"\n" +
				"4\t" + `got "1,234", want INTEGER; decimal_separator and thousands_separator can say how it is written` + "\n",
		},
		{name: "unclosed quote", in: "a\n1\n\"2\n3\n", fields: "a VARCHAR", rejects: "-", fails: "in0.csv:3: a quote opens"},
		{name: "earlier fault first", in: "a\nx\n\xff\n", fields: "a INTEGER", fails: "in0.csv:2"},
		{name: "not UTF-8", in: "a\nok\ncaf\xe9\n", fails: "in0.csv:3: the text is not UTF-8; set encoding"},
		{name: "wrong encoding", in: "a\n\x81\n", read: seq{Encoding: "windows-1252"}, fails: "in0.csv:2: the record has bytes that its encoding lacks"},
		{name: "UTF-16 unmarked", in: asUTF16("id,b\n1,2\n")[2:], fields: "id INTEGER", fails: "set encoding to utf-16le"},
		{name: "long record", in: "a\n1\n" + strings.Repeat("x", 2000) + "\n", read: seq{MaxRecordSize: 1024}, fails: "in0.csv:3: the record is longer than 1KiB"},
		{name: "wide header", in: strings.Repeat("a,", 10_001) + "\n", fails: "more than 10000 columns"},
		{name: "wide record", in: "a\n" + strings.Repeat(",", 10_001) + "x\n", fields: "a VARCHAR", fails: "in0.csv:2: the record has more than 10000 columns"},
	})
}

func TestSettlingSpellings(t *testing.T) {
	const rows = 100_000 // past the first MiB
	late := "d,n\n" + strings.Repeat("03/04/2024,1\n", rows) + "03/31/2024,\"2,5\"\n"
	settled := "d,n\n" + strings.Repeat("2024-03-04,1\n", rows) + "2024-03-31,2.5\n"
	runFileCases(t, []fileCase{
		{name: "last row", in: late, fields: "d DATE|n DOUBLE", want: settled, logs: "column d: dates are MM/DD/YYYY"},
		{name: "last row of a stream", in: late, read: seq{Path: "-"}, fields: "d DATE|n DOUBLE", want: settled},
		{name: "last row, packed", in: gzipped("\ufeff" + late), fields: "d DATE|n DOUBLE", want: settled},
		{
			name: "reasons before and after", in: "d,n\nsoon,1\n,1\n" + strings.Repeat("\n", 2<<20) + "31/03/2024,1\nsoon,1\n,1\n", fields: "d DATE", want: "d\n2024-03-31\n",
			rejects: fmt.Sprintf("2\t%s\n3\t%s\n%d\t%[1]s\n%[4]d\t%[2]s\n",
				`got "soon", want DATE as DD/MM/YYYY`, "got NULL, want DATE (the field is not nullable)", 2<<20+5, 2<<20+6),
		},
		{name: "never", in: "d\n\n03/04/2024\n", fields: "d DATE", fails: `in0.csv:3: column d: no value tells whether "03/04/2024" is DD/MM/YYYY or MM/DD/YYYY; set date_format`},
		{name: "option", in: "d,t\n03/04/24,03/04/24 1:05 PM\n", read: seq{DateFormat: "DD/MM/YY"}, fields: "d DATE|t TIMESTAMP", want: "d,t\n2024-04-03,2024-04-03 13:05:00\n"},
		{name: "two-digit year", in: "d\n31/03/24\n", fields: "d DATE", fails: "date_format can say"},
		{name: "another column", in: "a,b\n31/03/2024,01/04/2024\n", fields: "a DATE|b DATE", want: "a,b\n2024-03-31,2024-04-01\n"},
		{name: "another file", in: "a\n01/04/2024\n", more: []string{"a\n13/04/2024\n"}, fields: "a DATE", want: "a\n2024-04-01\n2024-04-13\n"},
		{name: "files disagree", in: "a\n01/04/2024\n", more: []string{"a\n13/04/2024\n", "a\n04/13/2024\n"}, fields: "a DATE", fails: "date_format"},
		{
			name: "held to it", in: "a\n31/03/2024\n30/03/2024\n03/31/2024\n", fields: "a DATE", want: "a\n2024-03-31\n2024-03-30\n",
			rejects: "4\t" + `got "03/31/2024", want DATE as DD/MM/YYYY (no such date or time)` + "\n",
		},
		{name: "1,234", in: "a,b\n\"1,234\",x\n", fields: "a DECIMAL(9,3)", fails: "decimal_separator"},
		{name: "1.234 with commas", in: "a,b\n1.234,x\n", fields: "a DECIMAL(9,3)", want: "a\n1.234\n"},
		{name: "3.000 with semicolons", in: "a;b\n3.000;x\n", fields: "a INTEGER", fails: "thousands_separator"},
		{name: "3.000 beside 1.204,5", in: "a;b\n3.000;1.204,5\n", fields: "a INTEGER|b DOUBLE", want: "a,b\n3000,1204.5\n"},
		{name: "3.000 beside 4,5", in: "a;b\n3.000;4,5\n", fields: "a INTEGER|b DOUBLE", fails: "thousands_separator"},
	})
}

func TestInferredTypes(t *testing.T) {
	for cells, want := range map[string]string{
		"1|-20|":                           "BIGINT NULL",
		"1|007":                            "VARCHAR",
		"+49|1":                            "VARCHAR",
		"9223372036854775807|1":            "BIGINT",
		"9223372036854775808|1":            "DECIMAL(38,0)",
		"1|0.125":                          "DECIMAL(18,3)",
		"1.5e-7|NaN":                       "DOUBLE",
		"1.5e-7|9007199254740993":          "DECIMAL(38,8)",
		"12E3|1":                           "VARCHAR",
		"192.168.100.200":                  "VARCHAR",
		"1,234|1,5":                        "DECIMAL(18,3)",
		"TRUE|false":                       "BIT",
		"03/04/2024|13/04/2024":            "DATE",
		"2024-02-30":                       "VARCHAR",
		"20240131":                         "BIGINT",
		"2024-01-31|2024-01-31T10:00:00.5": "TIMESTAMP",
		"2024-01-31 10:00:00+01:00":        "TIMESTAMP WITH TIME ZONE",
		"2024-01-31 10:00:00.1234567":      "VARCHAR",
		"10:00:00":                         "TIME",
		"1:30|2:05":                        "VARCHAR",
		"|":                                "VARCHAR NULL",
	} {
		f := flow.New("infer")
		f.Add("read", seq{Path: "-"}).ConnectOutputTo(f.Add("copy", stages.Copy{})).SetName("rows")
		in := "k\tv\nx\t" + strings.ReplaceAll(cells, "|", "\nx\t") + "\n"
		s, err := runtime.Schema(t.Context(), f, "rows", runtime.Stdin(strings.NewReader(in)), runtime.Logger(slog.New(slog.DiscardHandler)))
		if err != nil || s.Fields[1].String() != "v "+want {
			t.Errorf("%s: got %v and %v, want %s", cells, s, err, want)
		}
	}
	late := "a,b\n" + strings.Repeat("1,2024-01-31\n", 100_000) + "007,soon\n"
	runFileCases(t, []fileCase{
		{name: "last row", in: late, read: seq{Path: "-"}, want: late},
		{name: "proved by another column", in: "a;b;c;d\n1.200;1.204,5;01/04/2024;13/04/2024\n", want: "a,b,c,d\n1200,1204.5,2024-04-01,2024-04-13\n"},
		{name: "all files", in: "a,b\n1,x\n", more: []string{"b,a\ny,1.5\n"}, want: "a,b\n1.0,x\n1.5,y\n"},
		{name: "new column", in: "a\n1\n", more: []string{"b,a\ny,1\n"}, fails: `in1.csv:1: the header has "b", which the first file lacks`},
		{name: "dates in doubt", in: "d\n03/04/2024\n", fails: "in0.csv: column d: its dates may be DD/MM/YYYY or MM/DD/YYYY; set date_format"},
		{name: "numbers in doubt", in: "s;n\nx;1,234\n", fails: "set decimal_separator or thousands_separator"},
		{name: "serial dates", in: "created_at\n45322.5\n", fails: "may be a spreadsheet's dates"},
		{name: "no serial dates", in: "update,date\n45322,45322\n45323,7\n", want: "update,date\n45322,45322\n45323,7\n"},
		{name: "unnamed column", in: ",a\n0,x\n1,y\n", want: "column_1,a\n0,x\n1,y\n"},
	})
}

func TestWriting(t *testing.T) {
	const in, fields = "n,d,s\n-1234.5,2024-03-31,é\n", "n DECIMAL(7,2)|d DATE|s VARCHAR"
	runFileCases(t, []fileCase{
		{
			name: "spellings", in: in, fields: fields, want: "n,d,s\r\n\"-1.234,50\",\"MAR 31, 2024\",é\r\n",
			write: &seq{DecimalSeparator: ",", ThousandsSeparator: ".", DateFormat: "MON DD, YYYY", LineEnd: "crlf"},
		},
		{name: "quote_all", in: in, write: &seq{QuoteAll: true, NoHeader: true, Delimiter: "||"}, want: "\"-1234.5\"||\"2024-03-31\"||\"é\"\n"},
		{name: "unquoted", in: in, write: &seq{QuoteAll: true, NoHeader: true, Unquoted: []string{"N"}}, want: "-1234.5,\"2024-03-31\",\"é\"\n"},
		{name: "Latin-1", in: "s\né\n", write: &seq{Encoding: "latin1"}, want: "s\n\xe9\n"},
		{name: "UTF-16", in: "s\né\n", write: &seq{Encoding: "utf-16le"}, want: asUTF16("s\né\n")[2:]},
		{name: "not in the encoding", in: "s\na\n日\n", write: &seq{Encoding: "latin1"}, fails: `in0.csv:3: stage write: column s: got "日"`},
		{name: "needs quotes", in: "s\n\"a,b\"\n", write: &seq{Quote: "none"}, fails: "needs quotes"},
		{name: "escapes alone", in: "s\n\"a,b\"\n", write: &seq{Quote: "none", Escape: `\`}, want: "s\na\\,b\n"},
		{name: "append to nothing", in: "a\n1\n", write: &seq{Append: true}, want: "a\n1\n"},
		{name: "append as the file is", in: "a,b\n1,2\n", old: "B;a\r\n4;3", write: &seq{Append: true}, want: "B;a\r\n4;3\r\n2;1\r\n"},
		{name: "append to UTF-16", in: "a\n1\n", old: asUTF16("a\n0\n"), write: &seq{Append: true}, want: asUTF16("a\n0\n1\n")},
		{name: "append to other columns", in: "a\n1\n", old: "a,b\n", write: &seq{Append: true}, fails: `they lack "b"`},
	})
}

func TestSequentialFileMistakes(t *testing.T) {
	runFileCases(t, []fileCase{
		{name: "target's option", read: seq{Append: true}, fails: "option append is only for a stage that writes"},
		{name: "source's option", fields: "a BIT", write: &seq{Skip: 1}, fails: "option skip is only for a stage that reads"},
		{name: "encoding", read: seq{Encoding: "ansi"}, fails: `encoding: got "ansi"`},
		{name: "format", read: seq{DateFormat: "%d.%m.%Y"}, fails: "date_format: got the format"},
		{name: "separators", read: seq{DecimalSeparator: ",", ThousandsSeparator: ","}, fails: "thousands_separator"},
		{name: "file_column", read: seq{FileColumn: "fil"}, fields: "a BIT|file VARCHAR", fails: `did you mean "file"?`},
	})
}
