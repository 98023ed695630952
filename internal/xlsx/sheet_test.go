package xlsx

import (
	"io"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzRows takes any text as a sheet, and as the text of a cell, which must come back.
func FuzzRows(f *testing.F) {
	f.Add(`<row r="2"><c r="B2" s="1"><f>1</f><v>60.5</v></c><c t="inlineStr"><is><r><t>&amp;_xD83D__xDE00_<![CDATA[x]]></t></r></is></c></row>`)
	f.Add("_x0041\x01 \r\n")
	f.Fuzz(func(t *testing.T, content string) {
		read := func(rows string) (values []string) {
			part := newScanner("sheet", strings.NewReader(rows+"</sheetData>"), io.NopCloser(nil), uint64(len(rows))+20)
			var b block
			_ = (&sheet{scanner: part, book: &workbook{looks: []look{0, showsDate, lookOf(content)}}}).fill(&b) // the cells before an error count too
			for _, c := range b.cells {
				value, _, _ := new(renderer).render(nil, c, b.bytes(c), nil)
				values = append(values, string(value))
			}
			return values
		}
		if values := read(content); !utf8.ValidString(strings.Join(values, " ")) {
			t.Fatalf("got the values %q, which are not UTF-8", values)
		}
		if utf8.ValidString(content) && len(content) < maxCellText {
			if got := read("<row><c" + string(appendTextCell(nil, []byte(content))) + "</row>"); len(got) != 1 || got[0] != content {
				t.Fatalf("got %q back", got)
			}
		}
	})
}

func TestAUnitIsNoDate(t *testing.T) {
	for code, want := range map[string]look{
		"#,##0.00 USD": 0, "0.0 days": 0, "0 ms": 0, "USD 0.00": 0, "DKK #,##0": 0,
		"mm:ss.000": showsClock, "ss.00": showsClock, `yyyy-mm-dd\ 00:00:00.000`: showsDate,
	} {
		if got := lookOf(code); got != want {
			t.Errorf("%s: got the look %d, want %d", code, got, want)
		}
	}
}
