package xlsx

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Target writes rows of one schema as workbooks of one sheet.
type Target struct {
	Schema *schema.Schema
	Sheet  string
	Header bool
}

// Check returns what keeps the rows from being a sheet.
func (t Target) Check() error {
	const longestName = 31
	switch {
	case len(t.Schema.Fields) > maxColumns:
		return fmt.Errorf("got %d columns, and a sheet holds %d", len(t.Schema.Fields), maxColumns)
	case utf8.RuneCountInString(t.Sheet) > longestName || strings.ContainsAny(t.Sheet, `:\/?*[]`) || strings.Trim(t.Sheet, "'") != t.Sheet ||
		strings.ContainsFunc(t.Sheet, func(r rune) bool { return r < ' ' }):
		return fmt.Errorf(`sheet: got %q, want at most %d characters, none of : \ / ? * [ ] and no apostrophe at either end`, t.Sheet, longestName)
	}
	return nil
}

const (
	declaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas     = "http://schemas.openxmlformats.org/"
	mainSpace   = `xmlns="` + schemas + `spreadsheetml/2006/main"`
	relations   = schemas + "officeDocument/2006/relationships"
	contentType = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

func relationships(typesAndTargets ...string) string {
	var list strings.Builder
	for i := 0; i < len(typesAndTargets); i += 2 {
		fmt.Fprintf(&list, `<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>`, i/2+1, relations, typesAndTargets[i], typesAndTargets[i+1])
	}
	return `<Relationships xmlns="` + schemas + `package/2006/relationships">` + list.String() + `</Relationships>`
}

// parts returns the names and contents of the workbook's parts. The last is the sheet, up to its rows.
func (t Target) parts(e *encoder) []stage.Pair {
	return []stage.Pair{
		{Name: "[Content_Types].xml", Value: `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` +
			`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
			`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
			`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/></Types>`},
		{Name: "_rels/.rels", Value: relationships("officeDocument", "xl/workbook.xml")},
		{Name: "xl/_rels/workbook.xml.rels", Value: relationships("worksheet", "worksheets/sheet1.xml", "styles", "styles.xml")},
		{Name: "xl/workbook.xml", Value: `<workbook ` + mainSpace + ` xmlns:r="` + relations + `"><fileVersion appName="` + ownName + `"/><sheets><sheet name="` +
			string(appendEscaped(nil, []byte(t.Sheet))) + `" sheetId="1" r:id="rId1"/></sheets></workbook>`},
		{Name: "xl/styles.xml", Value: styles(e.formats)},
		{Name: "xl/worksheets/sheet1.xml", Value: `<worksheet ` + mainSpace + `>` + t.view() + `<sheetData>`},
	}
}

// styles has the plain style, the header's, and then one for each number format.
func styles(formats []string) string {
	const firstCustomID = 164
	var codes, cells strings.Builder
	for i, code := range formats {
		fmt.Fprintf(&codes, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomID+i, appendEscaped(nil, []byte(code)))
		fmt.Fprintf(&cells, `<xf numFmtId="%d" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`, firstCustomID+i)
	}
	return fmt.Sprintf(`<styleSheet %s><numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs count="%d"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>`+
		`<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
		mainSpace, len(formats), &codes, firstFormatStyle+len(formats), &cells)
}

// view keeps the header in sight, and makes the columns wide enough that no date shows as ####.
func (t Target) view() string {
	var view strings.Builder
	if t.Header {
		view.WriteString(`<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`)
	}
	view.WriteString("<cols>")
	for i, f := range t.Schema.Fields {
		width := min(max(16, utf8.RuneCountInString(f.Name)+2), 60)
		if f.Kind() == schema.KindTimestamp {
			width = max(width, 27)
		}
		fmt.Fprintf(&view, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width)
	}
	return view.String() + "</cols>"
}

// Start begins one file. It is a [files.Format].
func (t Target) Start(out io.Writer) (files.Writer, error) {
	w := &writer{archive: zip.NewWriter(out), encoder: newEncoder(t.Schema)}
	// The parts share one packer, which costs more to make than a small workbook does to write.
	packer, err := flate.NewWriter(nil, 3)
	if err != nil {
		return nil, err
	}
	w.archive.RegisterCompressor(zip.Deflate, func(out io.Writer) (io.WriteCloser, error) {
		packer.Reset(out)
		return packer, nil
	})
	for _, part := range t.parts(w.encoder) {
		if w.sheet, err = w.archive.Create(part.Name); err == nil {
			_, err = io.WriteString(w.sheet, declaration+part.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	if !t.Header {
		return w, nil
	}
	_, err = w.sheet.Write(w.encoder.header())
	return w, err
}

// writer takes one batch at a time, since each cell states its row.
type writer struct {
	archive *zip.Writer
	sheet   io.Writer
	encoder *encoder
	buffer  []byte
}

func (w *writer) NewProcessor() (stage.Processor, error) { return w, nil }

func (w *writer) Process(task stage.Task, in *batch.Batch) (err error) {
	if err = task.AwaitTurn(); err != nil {
		return err
	}
	if w.buffer, err = w.encoder.appendRows(w.buffer[:0], in); err == nil {
		task.Reject(w.encoder.faults...)
		_, err = w.sheet.Write(w.buffer)
	}
	return err
}

func (w *writer) Finish() error {
	if _, err := io.WriteString(w.sheet, "</sheetData></worksheet>"); err != nil {
		return err
	}
	return w.archive.Close()
}
