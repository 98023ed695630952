// Package excel adds the stage type Excel File. Import it for its options
// struct, or only to register the type:
//
//	import _ "github.com/penstock-etl/penstock/stages/excel"
package excel

import (
	"cmp"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/place"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/stray"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/internal/xlsx"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func init() { stage.Register(File{}) }

// File reads a sheet of .xlsx workbooks if it has an output link, and writes a workbook if it has an input.
type File struct {
	Path     string `option:"path,required,path,files" help:"The workbook, or - for standard input or output. A source also takes a folder or a pattern such as in/*.xlsx."`
	Sheet    string `option:"sheet" help:"The sheet's name, or for a source its number from 1. Without it, a source reads the first visible sheet that has its columns, and a target writes Sheet1."`
	NoHeader bool   `option:"header,inverted" default:"true" help:"Whether a row names the columns. Without one, they match by position."`

	Skip               int        `option:"skip,source" help:"Source: the rows to leave out at the top of the sheet. A title above the header needs none."`
	LastRow            int        `option:"last_row,source" help:"Source: the number of the last row to read, for a table that has another below it."`
	Footer             int        `option:"footer,source" help:"Source: the filled rows to leave out at the end, such as totals."`
	SkipAfterHeader    int        `option:"skip_after_header,source" help:"Source: the filled rows to leave out under the header, such as one of units."`
	AllRowsAreData     bool       `option:"all_rows_are_data,source" help:"Source: whether a first row that looks like units, or a last that looks like totals, is data rather than a bad row."`
	ErrorsAsNull       bool       `option:"errors_as_null,source" help:"Source: whether a cell with an error, such as #N/A, is NULL rather than a reason to reject its row."`
	DateFormat         string     `option:"date_format,source" help:"Source: the form of dates that are stored as text, such as DD/MM/YYYY. The usual ones are found without it."`
	TimestampFormat    string     `option:"timestamp_format,source" help:"Source: the form of timestamps that are stored as text."`
	DecimalSeparator   string     `option:"decimal_separator,source" help:"Source: a point or a comma, for numbers that are stored as text."`
	ThousandsSeparator string     `option:"thousands_separator,source" help:"Source: the character between groups of digits, for numbers that are stored as text."`
	FileColumn         string     `option:"file_column,source" help:"Source: the field that takes the name of each row's file."`
	LineColumn         string     `option:"line_column,source" help:"Source: the field that takes each row's number in its sheet."`
	AllowNoFiles       bool       `option:"allow_no_files,source" help:"Source: whether a path that matches no file gives no rows rather than an error."`
	MaxUnpackedSize    stage.Size `option:"max_unpacked_size,source" help:"Source: the most that a workbook may unpack to; 4GiB unless set."`

	Split stages.Split `option:"split,target" help:"Target: makes the path a folder of several workbooks."`
}

// Info describes the stage type.
func (File) Info() stage.Info {
	return stage.Info{
		Name:    "Excel File",
		Summary: "Reads or writes a sheet of an Excel workbook.",
		Doc: "A source reads what cells store, not what they show, and finds the header under a title. " +
			"A target never writes a formula. See [Excel](excel.md).",
		Inputs: stage.Optional, Outputs: stage.Optional, Rejects: stage.Optional,
	}
}

// Plan checks the options and, for a source with no schema, infers one.
func (f File) Plan(p *stage.Planning) (*stage.Plan, error) {
	isSource, err := files.IsSource(p, f)
	switch {
	case err != nil:
		return nil, err
	case isSource:
		return f.planSource(p)
	}
	return f.planTarget(p)
}

func (f File) planSource(p *stage.Planning) (*stage.Plan, error) {
	var mistakes mistake.List
	given := spelling.FromOptions(&mistakes, f.DateFormat, f.TimestampFormat, f.DecimalSeparator, f.ThousandsSeparator)
	stray.CheckOptions(&mistakes, !f.NoHeader, f.Skip, f.SkipAfterHeader, f.Footer)
	if f.LastRow != 0 && f.LastRow <= max(f.Skip, 0) {
		mistakes.Addf("", "last_row: got %d, want a row after the %d that are skipped", f.LastRow, f.Skip)
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	format := &xlsx.Format{
		Sheet: f.Sheet, Header: !f.NoHeader, Skip: f.Skip, SkipAfterHeader: f.SkipAfterHeader, Footer: f.Footer, LastRow: f.LastRow,
		AllData: f.AllRowsAreData, ErrorsAsNull: f.ErrorsAsNull, SpelledDates: given.Date != nil || given.Timestamp != nil, MaxUnpacked: int64(f.MaxUnpackedSize),
	}
	return tabular.Source{
		Format: format, Path: f.Path, AllowNone: f.AllowNoFiles, Spelling: given,
		Places: place.Columns{File: f.FileColumn, Line: f.LineColumn}, NoNulls: true, NumbersInText: true,
	}.Plan(p)
}

func (f File) planTarget(p *stage.Planning) (*stage.Plan, error) {
	target := xlsx.Target{Schema: p.Inputs[0].Schema, Sheet: cmp.Or(f.Sheet, "Sheet1"), Header: !f.NoHeader}
	if err := target.Check(); err != nil {
		return nil, err
	}
	return files.Target{Path: f.Path, Ending: ".xlsx", Compression: files.None, Split: f.Split}.Plan(p, target.Start)
}
