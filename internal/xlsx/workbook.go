// Package xlsx reads and writes the sheets of Excel workbooks, as streams.
//
// A workbook is a zip of XML parts. The small ones, which name the sheets and
// the number formats, are read whole. A sheet is read a row at a time, and each
// cell becomes the canonical text of its stored value; its number format only
// tells a date from a number. Package tabular converts those texts.
package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/stage"
)

// Limits of a workbook.
const (
	// defaultMaxUnpacked is the most bytes that a workbook unpacks to, unless an option says otherwise.
	defaultMaxUnpacked = 4 << 30
	maxSmallPart       = 64 << 20

	maxRows    = 1 << 20
	maxColumns = 1 << 14
	// maxCellText counts UTF-16 code units.
	maxCellText = 32_767
)

// workbook is an open file, and what its small parts say.
type workbook struct {
	parts    map[string]*zip.File // by their names in lower case
	sheets   []sheetInfo
	date1904 bool
	// uncomputed says that the program which wrote it stores 0 for a formula, unless it was given the value.
	uncomputed bool
	// own says that this package was the last to write it, so that every row under the header is data.
	own bool
	// looks has the look of each cell style.
	looks   []look
	strings sharedStrings
}

type sheetInfo struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	// part is empty for a sheet that is a chart.
	part string
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

func (b *workbook) open(env stage.Env, file files.Random, limit int64) error {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return notAZip(file, err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	b.parts = map[string]*zip.File{}
	left := uint64(limit) // package zip holds each part to the size that it declares
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return fmt.Errorf("it unpacks to more than %s; raise max_unpacked_size to read it", stage.Size(limit))
		}
		b.parts[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(part.Name, `\`, "/"), "/"))], left = part, left-part.UncompressedSize64
	}
	switch {
	case b.parts["xl/workbook.bin"] != nil:
		return errors.New("it is a binary workbook (.xlsb); save it as .xlsx")
	case b.parts["content.xml"] != nil:
		return errors.New("it is an OpenDocument file (.ods); save it as .xlsx")
	}
	related, err := b.relationships("")
	if err != nil {
		return err
	}
	return b.readMain(env, cmp.Or(related["officeDocument"], "xl/workbook.xml"))
}

func notAZip(file io.ReaderAt, err error) error {
	head := make([]byte, 4)
	switch n, _ := file.ReadAt(head, 0); {
	case errors.As(err, new(*fs.PathError)): // the disk's fault, not the file's
		return err
	case n == 0:
		return errors.New("the file is empty")
	case string(head) == "\xd0\xcf\x11\xe0":
		return errors.New("it is an old .xls workbook, or one with a password; save it as .xlsx without one")
	case bytes.HasPrefix(head, []byte("PK")):
		return fmt.Errorf("the workbook is cut short or damaged: %w", err)
	}
	return errors.New("it is not an .xlsx workbook")
}

// ownName marks the workbooks that are written here. A program that saves one again puts in its own.
const ownName = "Penstock"

func (b *workbook) readMain(env stage.Env, name string) error {
	var main struct {
		Program struct {
			Name string `xml:"appName,attr"`
		} `xml:"fileVersion"`
		Properties []struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			Version string `xml:"calcId,attr"`
			Pending string `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []sheetInfo `xml:"sheets>sheet"`
	}
	if err := b.decodePart(name, &main); err != nil {
		return err
	}
	related, err := b.relationships(name)
	if err != nil {
		return err
	}
	for _, p := range main.Properties {
		b.date1904 = b.date1904 || p.Date1904 == "1" || p.Date1904 == "true"
	}
	b.own = main.Program.Name == ownName
	const xlsxWriter = "124519"
	b.uncomputed = main.Calculation.Version == xlsxWriter && main.Calculation.Pending == "1"
	for _, sheet := range main.Sheets {
		sheet.part = related["worksheet "+sheet.ID]
		b.sheets = append(b.sheets, sheet)
	}
	if b.parts[related["styles"]] != nil {
		if err := b.readStyles(related["styles"]); err != nil {
			return err
		}
	}
	if b.parts[related["sharedStrings"]] == nil {
		return nil
	}
	part, err := b.scan(related["sharedStrings"])
	if err != nil {
		return err
	}
	defer part.Close()
	return part.finish(b.strings.read(env, part))
}

// relationships returns the parts that a part refers to, by their type, and by that with their ID.
func (b *workbook) relationships(of string) (map[string]string, error) {
	folder, base := path.Split(of)
	var list struct {
		Items []relationship `xml:"Relationship"`
	}
	err := b.decodePart(folder+"_rels/"+base+".rels", &list)
	related := map[string]string{}
	for _, r := range list.Items {
		target, absolute := strings.CutPrefix(strings.ToLower(strings.ReplaceAll(r.Target, `\`, "/")), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		related[path.Base(r.Type)], related[path.Base(r.Type)+" "+r.ID] = target, target
	}
	return related, err
}

// scan opens a part.
func (b *workbook) scan(name string) (*scanner, error) {
	part := b.parts[name]
	if part == nil {
		return nil, fmt.Errorf("it is damaged, or not a workbook: it lacks the part %s", name)
	}
	stored, err := part.Open()
	if err != nil {
		return nil, damaged(name, err)
	}
	content, _, err := tabular.Unmark(stored)
	if err != nil {
		stored.Close()
		return nil, damaged(name, err)
	}
	return newScanner(name, content, stored, part.UncompressedSize64), nil
}

func damaged(part string, err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	return fmt.Errorf("the workbook is damaged: part %s: %w", part, err)
}

func (b *workbook) decodePart(name string, into any) error {
	part, err := b.scan(name)
	if err != nil {
		return err
	}
	defer part.Close()
	if b.parts[name].UncompressedSize64 > maxSmallPart {
		return fmt.Errorf("its part %s unpacks to more than %s", name, stage.Size(maxSmallPart))
	}
	decoder := xml.NewDecoder(part.from)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	return part.finish(decoder.Decode(into))
}

// candidates returns the sheet of a name or number or, for none, the visible ones.
func (b *workbook) candidates(wanted string) (found []sheetInfo, err error) {
	var names []string
	for _, sheet := range b.sheets {
		names = append(names, sheet.Name)
		if wanted == "" && sheet.part != "" && !strings.Contains(strings.ToLower(sheet.State), "hidden") ||
			wanted != "" && strings.EqualFold(strings.TrimSpace(sheet.Name), strings.TrimSpace(wanted)) {
			found = append(found, sheet)
		}
	}
	if number, err := strconv.Atoi(wanted); err == nil && len(found) == 0 && 1 <= number && number <= len(b.sheets) {
		found = b.sheets[number-1 : number]
	}
	switch {
	case len(found) == 0 && wanted == "":
		return nil, errors.New("it has no visible sheet of cells; set sheet")
	case len(found) == 0:
		return nil, errors.New(mistake.Unknown("sheet", wanted, names))
	case found[0].part == "":
		return nil, fmt.Errorf("the sheet %q has no cells; it may be a chart", found[0].Name)
	}
	return found, nil
}
