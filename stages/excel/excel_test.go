package excel_test

import (
	"archive/zip"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/filetest"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stages"
	"github.com/penstock-etl/penstock/stages/excel"
)

var fields = filetest.Fields

// book is a workbook to read. Its sheets are named S1, S2 and so on.
type book struct {
	sheets             []string
	shared, properties string
	calculation        string
}

// The styles 1 to 5 are a date, a timestamp, a time, a duration and money.
const styles = `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[$-409]d/m/yy\ h:mm AM/PM;@"/><numFmt numFmtId="165" formatCode="[Red]0.0&quot; days&quot;_)"/></numFmts>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></styleSheet>`

func (b book) String() string {
	var stored strings.Builder
	archive := zip.NewWriter(&stored)
	add := func(name, content string) {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // a Builder cannot fail
		_, _ = io.WriteString(part, content)
	}
	sheets, related := "", `<Relationship Id="a" Type="x/styles" Target="styles.xml"/><Relationship Id="b" Type="x/sharedStrings" Target="/xl/Strings.xml"/>`
	for i, rows := range b.sheets {
		sheets += fmt.Sprintf(`<sheet name="S%d" r:id="r%[1]d"/>`, i+1)
		related += fmt.Sprintf(`<Relationship Id="r%d" Type="x/worksheet" Target="%[1]d.xml"/>`, i+1)
		add(fmt.Sprintf("xl/%d.xml", i+1), `<?xml version="1.0"?><x:worksheet><x:sheetData>`+rows+`</x:sheetData></x:worksheet>`)
	}
	add("_rels/.rels", `<Relationships><Relationship Type="x/officeDocument" Target="xl/workbook.xml"/></Relationships>`)
	add("xl/workbook.xml", `<workbook><workbookPr `+b.properties+`/><sheets>`+sheets+`</sheets><calcPr `+b.calculation+`/></workbook>`)
	add("xl/_rels/workbook.xml.rels", "<Relationships>"+related+"</Relationships>")
	add("xl/styles.xml", styles)
	add("xl/strings.xml", "<sst>"+b.shared+"</sst>")
	_ = archive.Close()
	return stored.String()
}

// grid makes rows of lines, whose cells are set apart by |. A cell is XML, a
// number, a number with @ and its style, or else text.
func grid(lines ...string) string {
	var rows strings.Builder
	for _, line := range lines {
		rows.WriteString("<row>")
		for cell := range strings.SplitSeq(line, "|") {
			number, style, _ := strings.Cut(cell, "@")
			if _, err := strconv.ParseFloat(number, 64); err == nil {
				cell = `<c s="` + style + `"><v>` + number + "</v></c>"
			} else if cell == "" {
				cell = `<c s="1"/>`
			} else if cell[0] != '<' {
				cell = `<c t="inlineStr"><is><t>` + strings.TrimPrefix(cell, "'") + "</t></is></c>"
			}
			rows.WriteString(cell)
		}
		rows.WriteString("</row>")
	}
	return rows.String()
}

func sheet(lines ...string) string { return book{sheets: []string{grid(lines...)}}.String() }

const richText = `<si><r><t xml:space="preserve">a </t></r><r><rPr><b/></rPr><t>&lt;&#233;_x000D__x005F_x0041_</t></r><rPh><t>hint</t></rPh></si><si/><si><t><![CDATA[<>]]><!-- > -->!</t></si>`

func TestReading(t *testing.T) {
	const notAvailable = `<c t="e"><v>#N/A</v></c>`
	const zero, pending = "<c><f>B2</f><v>0</v></c>", `calcId="124519" fullCalcOnLoad="1"`
	notes, table := grid("Sales", "Made by|Al", "On|45322@1"), grid("a|b|c", "1|2|3")
	units, totals := sheet("s|n", "|kg", "x|1"), sheet(strings.Fields("|s|n"+strings.Repeat(" |Total|2", 4094)+" |Total|8188")...)
	twoSheets := book{sheets: []string{grid("Notes"), grid("a", "1")}}.String()
	for _, c := range []filetest.Case{
		{Name: "fifteen digits", In: sheet("x|n", "0.30000000000000004@5|9007199254740993", "1.1000000000000001E-2|1E+3"), Want: "0.300,9007199254740993\n0.011,1000\n", Inferred: "(x DECIMAL(18,3), n BIGINT)"},
		{Name: "dates and times", In: sheet("d|at|t|e", "59@1|42488.479166666664@2|0.5000057870370370@3|1.5@4", "61@1|45000.99999999999@2|0@3|0.25@4"),
			Want: "1900-02-28,2016-04-28 11:30:00,12:00:00.5,36:00:00\n1900-03-01,2023-03-16 00:00:00,00:00:00,06:00:00\n", Inferred: "(d DATE, at TIMESTAMP, t TIME, e VARCHAR)"},
		{Name: "the 1904 system", In: book{sheets: []string{grid("d", "0@1", "41331@1")}, properties: `date1904="1"`}.String(), Want: "1904-01-01\n2017-02-27\n"},
		{Name: "a declared date", In: sheet("d", "45322", "60@1", "2024", "45322.5@1", "31/01/2024", `<c t="d"><v>2024-01-31T00:00:00</v></c>`), Schema: fields("d DATE"),
			Want: "2024-01-31\n2024-01-31\n2024-01-31\n", Rejects: []string{`3: got "1900-02-29 00:00:00"`, `4: got "2024"`, `5: got "2024-01-31 12:00:00"`}},
		{Name: "numbers as text", In: sheet("a|b|c", "1.5|3|'007", "1.234,25|'1.500|8"), Want: "1.50,3,007\n1234.25,1500,8\n", Inferred: "(a DECIMAL(38,2), b BIGINT, c VARCHAR)"},
		{Name: "a number that reads in two ways", In: sheet("n", "3", "1,500"), Fails: "in: column n: its numbers may have a decimal mark or a thousands separator"},
		{Name: "dates without their format", In: sheet("Due Date", "45322"), Fails: "column Due Date: its numbers may be a spreadsheet's dates"},
		{Name: "units", In: units, Fails: "in:2: the row looks like units"},
		{Name: "names under groups", In: sheet("Who|Sales", "s|a|b", "x|1|2"), Fails: "in:2: the row looks like the names of the columns"},
		{Name: "units left out", In: units, Source: excel.File{SkipAfterHeader: 1}, Want: "x,1\n"},
		{Name: "units kept", In: units, Source: excel.File{AllRowsAreData: true}, Want: "~,kg\nx,1\n"},
		{Name: "totals", In: totals, Fails: "in:4096: the row looks like the totals"},
		{Name: "totals, with a schema", In: totals, Schema: fields("s VARCHAR|n INTEGER"), Want: strings.Repeat("Total,2\n", 4094), Rejects: []string{"4096: the row looks like the totals"}},
		{Name: "a customer called Total", In: sheet("s|n", "Shell|2", "Total|3"), Want: "Shell,2\nTotal,3\n"},
		{Name: "notes before the table", In: book{sheets: []string{notes, table}}.String(), Fails: `the sheet "S1" looks like notes, and "S2" like the data; set sheet`},
		{Name: "notes after the table", In: book{sheets: []string{table, notes}}.String(), Want: "1,2,3\n"},
		{Name: "shared and rich text", In: book{sheets: []string{grid("s", `<c t="s"><v>0</v></c>`, `<c t="s"><v>1</v></c>`, `<c t="s"><v>2</v></c>`)}, shared: richText}.String(),
			Want: "\"a <é\r_x0041_\"\n\"\"\n<>!\n"},
		{Name: "formulas and errors", In: sheet("n", "<c><f>1+1</f><v>2</v></c>", "<c><f>1+1</f></c>", notAvailable), Schema: fields("n INTEGER NULL"), Want: "2\n",
			Rejects: []string{"3: cell A3 has a formula and no value", "4: cell A4 has the error #N/A"}},
		{Name: "formulas that show nothing under the table", In: sheet("n", "1", `<c t="str"><f>""</f><v></v></c>`), Schema: fields("n INTEGER"), Want: "1\n"},
		{Name: "zeros that stand for no value", In: book{sheets: []string{grid("n", zero)}, calculation: pending}.String(), Fails: "cell A2 has a formula and no value"},
		{Name: "zeros among values", In: book{sheets: []string{grid("n", zero, "<c><f>B3</f><v>2</v></c>")}, calculation: pending}.String(), Want: "0\n2\n"},
		{Name: "zeros that were computed", In: sheet("n", zero), Want: "0\n"},
		{Name: "errors as NULL", In: sheet("n", "1", notAvailable), Source: excel.File{ErrorsAsNull: true}, Want: "1\n~\n", Inferred: "(n BIGINT NULL)"},
		{Name: "sparse rows", In: book{sheets: []string{grid("|a||b") + `<row r="5"><c r="D5"><v>1</v></c></row><row r="9"><c r="B9" t="b"><v>1</v></c></row>` + grid("||", "||")}}.String(),
			Source: excel.File{LineColumn: "row"}, Want: "~,1,5\n1,~,9\n"},
		{Name: "an empty row is NULLs if all fields may be", In: sheet("a", "1", "", "2", ""), Schema: fields("a INTEGER NULL"), Want: "1\n~\n2\n"},
		{Name: "a late column without a name", In: sheet(append(strings.Fields("a|b"+strings.Repeat(" 1|2", 3000)), "1|2||x")...), Want: strings.Repeat("1,2,~\n", 3000) + "1,2,x\n", Inferred: "(a BIGINT, b BIGINT, column_4 VARCHAR NULL)"},
		{Name: "a title", In: sheet("Report", "Made|today", "", "a|b|c", "x|y|z"), Want: "x,y,z\n", Logs: "the header is in row 4"},
		{Name: "a title, with a schema", In: sheet("Order id", "Price|Order ID|rest", "2|1|x", "2|Total"), Source: excel.File{Footer: 1}, Schema: fields("order_id INTEGER|price INTEGER"), Want: "1,2\n", Logs: `leaves out the column "rest"`},
		{Name: "a table above another", In: sheet("a|b", "1|2", "", "3|4", "", "c|d|e", "5|6|7"), Source: excel.File{LastRow: 5}, Want: "1,2\n3,4\n"},
		{Name: "a footer above the last row", In: sheet("a|b", "1|2", "x|y", "", "c|d"), Source: excel.File{LastRow: 4, Footer: 1}, Want: "1,2\n"},
		{Name: "a header with a gap is no title", In: sheet("|b|c", "x|y|z"), Want: "x,y,z\n"},
		{Name: "no header", In: sheet("title", "|1|x"), Source: excel.File{NoHeader: true, Skip: 1}, Schema: fields("n INTEGER|s VARCHAR"), Want: "1,x\n"},
		{Name: "only a header", In: sheet("a|b"), Inferred: "(a VARCHAR NULL, b VARCHAR NULL)"},
		{Name: "the sheet that has the table", In: twoSheets, Want: "1\n", Logs: `the sheet "S2" is read`},
		{Name: "the sheet that has the columns", In: twoSheets, Schema: fields("a INTEGER"), Want: "1\n"},
		{Name: "a sheet by name", In: twoSheets, Source: excel.File{Sheet: "s1"}, Inferred: "(Notes VARCHAR NULL)"},
		{Name: "a sheet by number", In: twoSheets, Source: excel.File{Sheet: "2"}, Want: "1\n"},
		{Name: "no such sheet", In: twoSheets, Source: excel.File{Sheet: "S22"}, Fails: `in: unknown sheet "S22"; did you mean "S2"?`},
		{Name: "too large", In: twoSheets, Source: excel.File{MaxUnpackedSize: 500}, Fails: "raise max_unpacked_size"},
		{Name: "too many rows", In: book{sheets: []string{grid("a") + `<row r="1048577"><c><v>1</v></c></row>`}}.String(), Fails: "more than the 1048576 rows"},
		{Name: "a changed byte", In: strings.Replace(sheet("a", "1234"), "1234", "1235", 1), Fails: "checksum error"},
		{Name: "an old workbook", In: "\xd0\xcf\x11\xe0\xa1\xb1", Fails: "in: it is an old .xls workbook"},
		{Name: "CSV", In: "a,b\n", Fails: "in: it is not an .xlsx workbook"},
	} {
		source, _ := c.Source.(excel.File)
		source.Path = "in"
		c.Source = source
		c.Run(t)
	}
}

func TestSharedStringsSpillPastTheMemoryLimit(t *testing.T) {
	var shared, want strings.Builder
	lines := []string{"s"}
	for i := range 100 {
		fmt.Fprintf(&shared, "<si><t>%030000d.x</t></si>", i)
		fmt.Fprintf(&want, "%030000d.x\n", 99-i)
		lines = append(lines, fmt.Sprintf(`<c t="s"><v>%d</v></c>`, 99-i))
	}
	stored := book{sheets: []string{grid(lines...)}, shared: shared.String()}.String()
	got, err := filetest.Run(t, filetest.Pair(excel.File{Path: "-"}, fields("s VARCHAR"), filetest.CSV()), stored, runtime.Memory(1))
	filetest.Want(t, got, err, "s\n"+want.String())
}

func TestALateWideRowIsInferredWhole(t *testing.T) {
	const width = 1000
	lines := strings.Fields("a|b" + strings.Repeat(" 1|2", 1500) + " 3" + strings.Repeat("|4", width-1) + " 5|6")
	got, err := filetest.Run(t, filetest.Pair(excel.File{Path: "-"}, nil, filetest.CSV()), sheet(lines...))
	_, got, _ = strings.Cut(got, "\n")
	nulls := strings.Repeat(",~", width-2) + "\n"
	filetest.Want(t, got, err, strings.Repeat("1,2"+nulls, 1500)+"3"+strings.Repeat(",4", width-1)+"\n5,6"+nulls)
}

func TestALargeSheetReadsTheSameHoweverItsTagsAreSpaced(t *testing.T) {
	var want strings.Builder
	lines := []string{"n|d|s"}
	for i := range 20_000 {
		fmt.Fprintf(&want, "%d,2024-01-31,a&%[1]d\n", i)
		lines = append(lines, fmt.Sprintf("%d|45322@1|a&amp;%[1]d", i))
	}
	read := func(stored string) (string, error) {
		return filetest.Run(t, filetest.Pair(excel.File{Path: "-"}, fields("n INTEGER|d DATE|s VARCHAR"), filetest.CSV()), stored)
	}
	usual := grid(lines...)
	for _, rows := range []string{usual, strings.NewReplacer("</c>", "</c >", `="`, ` = "`).Replace(usual)} {
		got, err := read(book{sheets: []string{rows}}.String())
		filetest.Want(t, got, err, "n,d,s\n"+want.String())
	}
	_, err := read(strings.Replace(sheet(lines...), "<v>19999<", "<v>19998<", 1))
	filetest.WantError(t, err, "checksum")
}

func TestWhatCellsStore(t *testing.T) {
	s := fields("s VARCHAR|n BIGINT|big BIGINT|d DATE|old DATE|at TIMESTAMP|b BIT")
	stored, err := filetest.Run(t, filetest.Pair(filetest.CSV(), s, excel.File{Path: "-", NoHeader: true}),
		"s,n,big,d,old,at,b\n=1<2,123456789012345,1234567890123456,2024-01-31,1899-12-31,2024-01-31 06:00:00,1\n")
	filetest.Want(t, "", err, "")
	archive, err := zip.NewReader(strings.NewReader(stored), int64(len(stored)))
	filetest.Want(t, "", err, "")
	part, err := archive.Open("xl/worksheets/sheet1.xml")
	filetest.Want(t, "", err, "")
	var parsed struct {
		Cells []struct {
			Number string `xml:"v"`
			Text   string `xml:"is>t"`
		} `xml:"sheetData>row>c"`
	}
	err = xml.NewDecoder(part).Decode(&parsed)
	filetest.Want(t, fmt.Sprint(parsed.Cells), err, "[{ =1<2} {123456789012345 } { 1234567890123456} {45322 } { 1899-12-31} {45322.25 } {1 }]")
}

func TestEveryRowWrittenReadsBack(t *testing.T) {
	const rows = "s,n\n~,kg\na,10\nb,20\nTotal,30\n"
	s, source := fields("s VARCHAR NULL|n VARCHAR"), stages.SequentialFile{Path: "-", NullValue: new("~"), AllRowsAreData: true}
	stored, err := filetest.Run(t, filetest.Pair(source, s, excel.File{Path: "-"}), rows)
	filetest.Want(t, "", err, "")
	got, err := filetest.Run(t, filetest.Pair(excel.File{Path: "-"}, s, filetest.CSV()), stored)
	filetest.Want(t, got, err, rows)
}

func TestWhatASheetCannotHold(t *testing.T) {
	_, err := filetest.Run(t, filetest.Pair(filetest.CSV(), fields("s VARCHAR"), excel.File{Path: "-"}), "s\n"+strings.Repeat("😀", 20_000))
	filetest.WantError(t, err, "a cell holds 32767 characters")
	_, err = filetest.Run(t, filetest.Pair(stages.RowGenerator{Records: 1 << 20}, fields("b BIT"), excel.File{Path: "-"}), "")
	filetest.WantError(t, err, "a sheet holds 1048576 rows")
	_, err = filetest.Run(t, filetest.Pair(filetest.CSV(), fields("s VARCHAR"), excel.File{Path: "-", Sheet: "a/b"}), "s\n")
	filetest.WantError(t, err, `sheet: got "a/b"`)
	_, err = filetest.Run(t, filetest.Pair(filetest.CSV(), fields("s VARCHAR"), excel.File{Path: "-", Skip: 1}), "s\n")
	filetest.WantError(t, err, "option skip is only for a stage that reads")
}

func FuzzSheet(f *testing.F) {
	f.Add(grid("a|b", "1.5@2|"+`<c r="C2" t="s"><v>0</v></c>`, "x|60@1"), richText)
	f.Fuzz(func(t *testing.T, rows, shared string) {
		stored := book{sheets: []string{rows}, shared: shared}.String()
		filetest.Survives(t, excel.File{Path: "-"}, nil, stored)
		filetest.Survives(t, excel.File{Path: "-", NoHeader: true, Footer: 1}, fields("a TIMESTAMP|b DECIMAL(9,2)"), stored)
	})
}
