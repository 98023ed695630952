//go:build linux

package faulttest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// endless repeats a text, so that only a limit can end the run that reads it.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func forever(start, text string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat(text, 1<<16)})
}

// numbered joins n texts, each with its number in place of %d.
func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

func nested(depth int, open, inner, end string) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(end, depth)
}

// pipe is a flow of stages one after another. The first link has the schema, if there is one.
func pipe(schema string, stages ...string) string {
	text := "version: 1\nstages:\n"
	links := "links:\n"
	for i, stage := range stages {
		if text += fmt.Sprintf("  s%d: {type: %s}\n", i, stage); i > 0 {
			links += fmt.Sprintf("  - {from: s%d, to: s%d%s}\n", i-1, i, map[bool]string{true: ", schema: [" + schema + "]"}[i == 1 && schema != ""])
		}
	}
	return text + links
}

const (
	csvIn    = `Sequential File, path: "-"`
	jsonIn   = `JSON File, path: "-"`
	excelIn  = `Excel File, path: "-"`
	oneRow   = "Row Generator, records: 1"
	manyRows = "Row Generator, records: 2000000000"
	discard  = "Sequential File, path: /dev/null"
)

func deriving(expression string) string {
	return pipe("n INTEGER", oneRow, fmt.Sprintf("Transformer, derive: {x: %q}", expression), discard)
}

func scripting(script, options string) string {
	return pipe("n INTEGER", oneRow, fmt.Sprintf("Python Script, pass_through: true, script: %q%s", script, options), discard)
}

// subflows is a flow of so many levels, each of which uses the next so many times.
func subflows(levels, uses int) string {
	text := "version: 1\nstages: {s: {type: Subflow, flow: f0}}\nsubflows:\n"
	for level := range levels {
		text += fmt.Sprintf("  f%d: {stages: {%s}}\n", level, numbered(uses, "s%d: {type: Subflow, flow: f"+fmt.Sprint(level+1)+"}", ", "))
	}
	return text + fmt.Sprintf("  f%d: {stages: {a: {type: Row Generator}, b: {type: Peek}}, links: [{from: a, to: b, schema: [n BIT]}]}", levels)
}

func job(steps string) string { return "version: 1\nkind: job\nsteps: " + steps }

// jobChain is so many jobs, named by numbers, of which each runs the next.
func jobChain(n int) map[string]string {
	jobs := map[string]string{fmt.Sprint(n): job(`[{script: ""}]`)}
	for i := range n {
		jobs[fmt.Sprint(i)] = job(fmt.Sprintf("[{job: '%d'}]", i+1))
	}
	return jobs
}

// zipClaiming returns an archive whose list gives each of its files a size.
func zipClaiming(size uint64, names ...string) io.Reader {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range names {
		_, _ = archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: size}) // a buffer cannot fail
	}
	archive.Close()
	return &packed
}

func zipOf(name string, content io.Reader, size int64) io.Reader {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	file, _ := archive.Create(name) // a buffer cannot fail
	_, _ = io.CopyN(file, content, size)
	archive.Close()
	return &packed
}

// workbook returns one whose sheet has the rows, and whose styles have that much white space.
func workbook(rows string, styleBytes int) io.Reader {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels":                "<Relationships/>",
		"xl/workbook.xml":            `<workbook><sheets><sheet name="S" id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<R><Relationship Id="a" Type="x/worksheet" Target="s.xml"/><Relationship Type="x/styles" Target="t.xml"/></R>`,
		"xl/s.xml":                   "<sheetData>" + rows + "</sheetData>",
		"xl/t.xml":                   "<styleSheet/>" + strings.Repeat(" ", styleBytes),
	} {
		file, _ := archive.Create(name) // a buffer cannot fail
		_, _ = io.WriteString(file, content)
	}
	archive.Close()
	return &packed
}

// transforming returns a DataStage export whose one stage has a constraint.
func transforming(constraint string) string {
	record := func(properties ...string) string {
		return "BEGIN DSRECORD\n" + strings.Join(properties, "\n") + "\nEND DSRECORD\n"
	}
	const columns = "Columns \"CColumns\"\nBEGIN DSSUBRECORD\nName \"n\"\nSqlType \"4\"\nEND DSSUBRECORD"
	return "BEGIN HEADER\nEND HEADER\nBEGIN DSJOB\nIdentifier \"J\"\n" +
		record(`Identifier "ROOT"`, `JobType "3"`, `Container "V0"`) + record(`Identifier "V0"`, `StageList "A|B|C"`) +
		record(`Identifier "A"`, `Name "A"`, `StageType "PxRowGenerator"`, `OutputPins "A1"`) +
		record(`Identifier "A1"`, `Name "in"`, `Partner "B|B1"`, columns) +
		record(`Identifier "B"`, `Name "B"`, `StageType "CTransformerStage"`, `InputPins "B1"`, `OutputPins "B2"`) +
		record(`Identifier "B1"`, `Name "in"`, `Partner "A|A1"`) +
		record(`Identifier "B2"`, `Name "out"`, `Partner "C|C1"`, `Constraint "`+constraint+`"`, columns) +
		record(`Identifier "C"`, `Name "C"`, `StageType "PxPeek"`, `InputPins "C1"`) +
		record(`Identifier "C1"`, `Name "out"`, `Partner "B|B2"`) + "END DSJOB\n"
}

func thrifted(value any) []byte {
	encoded, _ := thrift.Marshal(new(thrift.CompactProtocol), value) // the format's own types cannot fail
	return encoded
}

func sized(data []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// parquetOf returns a file with one column of bytes, which has those pages.
func parquetOf(repetition format.FieldRepetitionType, rows, values int32, pages []byte) io.Reader {
	chunk := format.ColumnMetaData{
		Type: format.ByteArray, PathInSchema: []string{"n"}, NumValues: int64(values), DataPageOffset: 4, TotalCompressedSize: int64(len(pages)),
	}
	footer := thrifted(&format.FileMetaData{
		Version: 1, NumRows: int64(rows),
		Schema: []format.SchemaElement{
			{Name: "root", NumChildren: thrift.New(int32(1))}, {Name: "n", Type: thrift.New(format.ByteArray), RepetitionType: thrift.New(repetition)},
		},
		RowGroups: []format.RowGroup{{NumRows: int64(rows), Columns: []format.ColumnChunk{{MetaData: chunk}}}},
	})
	magic := []byte("PAR1")
	return bytes.NewReader(slices.Concat(magic, pages, footer, sized(footer)[:4], magic))
}

// parquetClaiming returns a file whose one page says that it has so many values and bytes.
func parquetClaiming(values, size int32) io.Reader {
	header := format.PageHeader{Type: format.DataPage, CompressedPageSize: size, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: values})}
	return parquetOf(format.Required, values, values, thrifted(&header))
}

// parquetList returns a small file whose one value is a list of so many MiB.
func parquetList(items int32) io.Reader {
	page := func(header format.PageHeader, body []byte) []byte {
		header.CompressedPageSize, header.UncompressedPageSize = int32(len(body)), int32(len(body))
		return append(thrifted(&header), body...)
	}
	run := func(n int32, value byte) []byte { return append(binary.AppendUvarint(nil, uint64(2*n)), value) }
	dictionary := page(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: 1})},
		sized(bytes.Repeat([]byte("x"), 1<<20)))
	data := format.DataPageHeader{NumValues: items, Encoding: format.RLEDictionary, RepetitionLevelEncoding: format.RLE, DefinitionLevelEncoding: format.RLE}
	repetitions, definitions, indexes := sized(append(run(1, 0), run(items-1, 1)...)), sized(run(items, 1)), append([]byte{1}, run(items, 0)...)
	return parquetOf(format.Repeated, 1, items,
		append(dictionary, page(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(data)}, slices.Concat(repetitions, definitions, indexes))...))
}

type limitCase struct {
	name string
	// file is run, unless args say what to do with it.
	file  string
	stdin io.Reader
	want  string
	args  []string
	// more are other files, by name.
	more map[string]string
	// thenRun is a flow that an import has written, and that holds the refusal.
	thenRun string
}

func limitCases() []limitCase {
	archive := func(r io.Reader) string { content, _ := io.ReadAll(r); return string(content) }
	importing := []string{"import", "file", "-o", "out"}
	return []limitCase{
		{name: "flow file size", stdin: forever("version: 1\n", "# more\n"), args: []string{"run", "/dev/stdin"}, want: "16 MiB"},
		{name: "flow file depth", file: "version: 1\nname: " + nested(100_000, "[", "", "]"), want: "200 deep"},
		{name: "flow file depth in blocks", file: "version: 1\nname:\n" + strings.Repeat("- ", 100_000), want: "200 deep"},
		{name: "flow file values", file: "version: 1\nname: [" + strings.Repeat("1,", 4_000_000) + "1]", want: "1000000"},
		{name: "flow file aliases", file: "version: 1\na: &a [" + numbered(2000, "%d", ",") + "]\nb: [" + numbered(2000, "*a", ",") + "]", want: "values"},
		{name: "job file size", stdin: forever(job("[]\n"), "# more\n"), args: []string{"run", "/dev/stdin"}, want: "16 MiB"},
		{name: "definition file size", file: pipe("", "Sequential File, path: file, schema_file: d.yaml", discard), more: map[string]string{"d.yaml": strings.Repeat("#", 17<<20)}, want: "16 MiB"},
		{name: "subflow depth", file: subflows(51, 1), want: "50 deep"},
		{name: "stages", file: subflows(9, 10), want: "100000 stages"},
		{name: "workers", file: deriving("1"), args: []string{"run", "file", "--workers=1025"}, want: "want 1 to 1024"},
		{name: "batch rows", file: deriving("1"), args: []string{"run", "file", "--batch-rows=16777217"}, want: "want 1 to 16777216"},
		{name: "decimal digits", file: pipe(`"n DECIMAL(77,0)"`, oneRow, discard), want: "76"},
		{name: "padded length", file: pipe("n CHAR(1048577)", oneRow, discard), want: "1048576"},
		{name: "padded bytes", file: pipe("n BINARY(1048577)", oneRow, discard), want: "1048576"},

		{name: "expression depth", file: deriving(nested(100_000, "(", "n", ")")), want: "200"},
		{name: "expression operands", file: deriving(numbered(100_000, "n", "+")), want: "50000"},
		{name: "padding", file: deriving("lpad('a', n + 2000000000, 'b')"), want: "1048576"},
		{name: "repeat", file: deriving("repeat('a', n + 2000000000)"), want: "1048576"},
		{name: "replacing", file: deriving("replace_substr(repeat('a', n + 1000000), 'a', repeat('b', 1000000))"), want: "MiB"},
		{name: "loop turns", file: pipe("n INTEGER", oneRow, `Transformer, loop: {while: "1 = 1"}`, discard), want: "100000"},

		{name: "delimited record", file: pipe("a VARCHAR", csvIn, discard), stdin: forever("a\n", "x"), want: "max_record_size"},
		{name: "delimited open quote", file: pipe("a VARCHAR", csvIn, discard), stdin: forever("a\n\"", "x\n"), want: "max_record_size"},
		{name: "delimited cells", file: pipe("a VARCHAR", csvIn, discard), stdin: forever("a\n1\n", ","), want: "10000"},
		{name: "delimited columns", file: pipe("", csvIn, discard), stdin: strings.NewReader(numbered(100_000, "c%d", ",") + "\n"), want: "10000"},
		{name: "delimited header", file: pipe("a VARCHAR", csvIn, discard), stdin: forever("", "x"), want: "MiB"},
		{name: "delimited titles", file: pipe("a VARCHAR, b VARCHAR", csvIn, discard), stdin: forever(strings.Repeat("title\n", 1000), "a,b\n"), want: "no line"},
		{name: "record size option", file: pipe("a VARCHAR", csvIn+", max_record_size: 513MiB", discard), want: "512"},
		{name: "fixed-width record", file: pipe("a CHAR(5)", csvIn+", fixed_width: true", discard), stdin: forever("", "x"), want: "max_record_size"},
		{name: "JSON record", file: pipe("a VARCHAR", jsonIn, discard), stdin: forever(`{"a": "`, "x"), want: "max_record_size"},
		{name: "text before a JSON array", file: pipe("a VARCHAR", jsonIn+", records: rows", discard), stdin: forever(`{"note": "`, "x"), want: "max_record_size"},
		{name: "text after a JSON array", file: pipe("a VARCHAR", jsonIn+", records: rows", discard), stdin: forever(`{"rows": [], "note": "`, "x"), want: "max_record_size"},
		{name: "JSON depth", file: pipe("a VARCHAR", jsonIn, discard), stdin: strings.NewReader(`{"a": ` + nested(1_000_000, "[", "", "]") + "}"), want: "1000"},
		{name: "JSON columns", file: pipe("", jsonIn, discard), stdin: strings.NewReader(numbered(17_000, `{"c%d": 1}`, "\n")), want: "16384"},
		{name: "workbook size", file: pipe("", excelIn, discard), stdin: zipClaiming(5<<30, "xl/workbook.xml"), want: "max_unpacked_size"},
		{name: "workbook list", file: pipe("", excelIn, discard), stdin: zipOf("_rels/.rels", forever("<Relationships>", "<!-- -->"), 65<<20), want: "64"},
		{name: "workbook styles", file: pipe("", excelIn, discard), stdin: workbook("", 65<<20), want: "64"},
		{name: "sheet rows read", file: pipe("", excelIn, discard), stdin: workbook(`<row r="1048577"><c><v>1</v></c></row>`, 0), want: "1048576 rows"},
		{name: "sheet columns read", file: pipe("", excelIn, discard), stdin: workbook("<row>"+strings.Repeat("<c/>", 16_385)+"</row>", 0), want: "16384 columns"},
		{name: "sheet columns", file: pipe(numbered(16_385, "c%d BIT", ","), oneRow, "Excel File, path: out.xlsx"), want: "16384"},
		{name: "sheet rows", file: pipe("n BIT", manyRows, "Excel File, path: out.xlsx"), want: "rows"},
		{name: "cell text", file: pipe("n CHAR(32768)", oneRow, "Excel File, path: out.xlsx"), want: "32767"},
		{name: "Parquet page", file: pipe("", `Parquet File, path: "-"`, discard), stdin: parquetClaiming(1<<26+1, 0), want: "limit of 67108864"},
		{name: "Parquet page size", file: pipe("", `Parquet File, path: "-"`, discard), stdin: parquetClaiming(1, math.MinInt32), want: "a page"},
		{name: "Parquet nested value", file: pipe("", `Parquet File, path: "-"`, discard), stdin: parquetList(260), want: "limit of 268435456"},
		{name: "copied stream, past the largest file", file: pipe("", csvIn, discard), stdin: forever("a\n", "some text\n"), want: "cannot copy the stream"},
		{name: "split values", file: pipe("n INTEGER", manyRows, "Sequential File, path: out, split: {by: n}"), want: "100000 values"},

		{name: "script time", file: scripting("while True: pass", ", timeout: 10ms"), want: "10ms"},
		{name: "script steps", file: scripting("while True: pass", ", max_steps: 1000"), want: "steps"},
		{name: "script steps by default", file: scripting("while True: pass", ""), want: "200000000 steps"},
		{name: "script time by default", file: scripting("import time\ntime.sleep(61)", ""), want: "1m"},
		{name: "setup time by default", file: scripting("pass", `, setup: "import time; time.sleep(3601)"`), want: "1h"},
		{name: "script memory", file: scripting("x = []\nwhile True: x.append('a' * (10000 + len(x) % 2))", ""), want: "512 MiB of memory"},
		{name: "script calls", file: scripting("def f(): f()\nf()", ""), want: "recursion"},
		{name: "script text", file: scripting("x = 'a' * (_input.n + 10**10)", ""), want: "256 MiB"},
		{name: "script items", file: scripting("x = [1] * (_input.n + 10**10)", ""), want: "50000000 items"},
		{name: "script depth", file: scripting("x = "+nested(100_000, "(", "1", ")"), ""), want: "nested"},
		{name: "job calls", file: job(`[{script: "CREATE FUNCTION f() BEGIN f(); END f();"}]`), want: "1000 deep"},
		{name: "job steps", file: job(`[&s {script: ""}` + strings.Repeat(", *s", 100_000) + "]"), want: "over 100000"},
		{name: "job depth", file: job("[{job: '0'}]"), more: jobChain(200), want: "200 deep"},
		{name: "job that runs itself", file: job(`[{job: file}]`), want: "itself"},

		{name: "import size", file: archive(zipClaiming(5<<30, "a.json")), args: importing, want: "4 GiB"},
		{name: "import document", file: archive(zipOf("a.json", forever(`{"pipelines": [`, " "), 65<<20)), args: importing, want: "64 MiB"},
		{name: "import schema", file: "record (" + strings.Repeat(" ", 16<<20), args: importing, want: "16 MiB"},
		{name: "schema file", stdin: forever("record (", " "), args: []string{"datadef", "import", "/dev/stdin"}, want: "16 MiB"},
		{name: "import expression", file: transforming(strings.Repeat("1 + ", 1<<18) + "1"), args: importing, thenRun: "out/J.yaml", want: "1 MiB"},
		{name: "import files", file: archive(zipClaiming(0, strings.Fields(numbered(200_001, "%d", " "))...)), args: importing, want: "200000"},
	}
}

// runCapped runs the command where the system refuses it more than 1 GiB of memory,
// a file of some hundred MiB or a minute of processor time.
func runCapped(t *testing.T, c limitCase) (status int, stderr string) {
	if c.args == nil {
		c.args = []string{"run", "file", "--workers=2", "--memory=256MiB", "--quiet"}
	}
	limits := "ulimit -d 1048576 && ulimit -f 524288 && ulimit -t 60"
	if c.thenRun != "" {
		limits += ` && "$0" ` + strings.Join(c.args, " ")
		c.args = []string{"run", c.thenRun}
	}
	cmd := limited(t, limits, penstock(t, c.args...))
	cmd.Dir, cmd.Stdin = t.TempDir(), c.stdin
	must(t, os.WriteFile(filepath.Join(cmd.Dir, "file"), []byte(c.file), 0o666))
	for name, content := range c.more {
		must(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(content), 0o666))
	}
	p := start(t, cmd)
	_ = p.wait(t) // the status tells more
	t.Log(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), "of processor time")
	return cmd.ProcessState.ExitCode(), p.stderr.String()
}

func TestInputPastALimitIsRefusedUnderAMemoryCap(t *testing.T) {
	if testing.Short() {
		t.Skip("it only runs the command")
	}
	for _, c := range limitCases() {
		t.Run(c.name, func(t *testing.T) {
			status, message := runCapped(t, c)
			if status < 1 || !strings.Contains(message, c.want) || strings.Contains(message, "goroutine") || len(message) > 4000 {
				t.Errorf("got status %d and %d bytes, want a short refusal with %q:\n%.600s", status, len(message), c.want, message)
			}
		})
	}
}

func TestALargeExpressionRunsUnderAMemoryCap(t *testing.T) {
	if testing.Short() {
		t.Skip("it only runs the command")
	}
	derive := fmt.Sprintf("Transformer, derive: {x: %q}", numbered(3000, "length(s || '%d')", " + "))
	file := pipe("s CHAR(1000)", "Row Generator, records: 500", derive, discard)
	if status, message := runCapped(t, limitCase{file: file}); status != 0 {
		t.Errorf("got status %d: %.600s", status, message)
	}
}
