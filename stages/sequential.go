package stages

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(SequentialFile{}) }

// SequentialFile reads or writes delimited text, such as CSV. It is a source if
// it has an output link, and a target if it has an input link.
type SequentialFile struct {
	Path      string  `option:"path,required,path,files" help:"The file, or - for standard input or output. A source also takes a folder or a pattern such as in/*.csv."`
	NoHeader  bool    `option:"header,inverted" default:"true" help:"Whether a line names the columns. Without one, they match by position."`
	Delimiter string  `option:"delimiter" help:"What stands between cells: any text, or tab or space. A source finds a comma, semicolon, tab or pipe by itself; a target writes a comma."`
	Quote     string  `option:"quote" default:"\"" help:"The character that encloses a cell, or none."`
	Escape    string  `option:"escape" help:"A character, such as a backslash, that makes the next one plain text. Without it, a quote is doubled."`
	NullValue *string `option:"null_value,nulltext" help:"The text of a NULL, such as NULL. Once it is set, an empty text cell is empty text."`
	Encoding  string  `option:"encoding" help:"The character set, such as windows-1252. Without it, UTF-8, or what a byte-order mark says."`

	SchemaFile string `option:"schema_file,path" help:"A data definition, or DataStage's schema file (.schema or .json), whose fields the link starts with. Its delim, quote and null_field stand in for the options that are not set."`

	DateFormat         string `option:"date_format" help:"The form of dates, such as DD/MM/YYYY. A source finds the usual ones by itself; a target writes YYYY-MM-DD."`
	TimestampFormat    string `option:"timestamp_format" help:"The form of timestamps, such as DD/MM/YYYY HH24:MI:SS."`
	DecimalSeparator   string `option:"decimal_separator" help:"A point or a comma. A source finds it by itself; a target writes a point."`
	ThousandsSeparator string `option:"thousands_separator" help:"The character between groups of digits."`

	FixedWidth   bool   `option:"fixed_width" help:"Whether each field has its own place in the record, as the schema's width, start and storage say. There is then no delimiter, quote or header."`
	RecordLength int    `option:"record_length" help:"Fixed width: the bytes of each record, in a file without line ends."`
	WidthUnit    string `option:"width_unit" choices:"characters,bytes" help:"Fixed width: what is counted in lines of UTF-8; characters unless set."`

	Skip            int        `option:"skip,source" help:"Source: the lines to leave out at the start of each file."`
	Footer          int        `option:"footer,source" help:"Source: the lines to leave out at the end of each file."`
	SkipAfterHeader int        `option:"skip_after_header,source" help:"Source: the lines to leave out under the header, such as one of units."`
	AllRowsAreData  bool       `option:"all_rows_are_data,source" help:"Source: whether a first row that looks like units, or a last that looks like totals, is data rather than a bad row."`
	FileColumn      string     `option:"file_column,source" help:"Source: the field that takes the name of each row's file."`
	LineColumn      string     `option:"line_column,source" help:"Source: the field that takes the line on which each row starts."`
	AllowNoFiles    bool       `option:"allow_no_files,source" help:"Source: whether a path that matches no file gives no rows rather than an error."`
	MaxRecordSize   stage.Size `option:"max_record_size,source" help:"Source: the longest record, 64MiB unless set, and at most 512MiB."`

	Append      bool     `option:"append,target" help:"Target: whether the rows go after those that the file has."`
	Compression string   `option:"compression,target" choices:"auto,none,gzip,zstd" help:"Target: how the file is packed; auto, the default, goes by its name. A source finds out by itself."`
	LineEnd     string   `option:"line_end,target" choices:"lf,crlf" help:"Target: what ends a line; lf unless set."`
	QuoteAll    bool     `option:"quote_all,target" help:"Target: whether every value but NULL is quoted, rather than only those that need it."`
	Unquoted    []string `option:"unquoted,target" help:"Target: the columns that quote_all passes over."`
	Split       Split    `option:"split,target" help:"Target: makes the path a folder of several files."`
}

// Info describes the stage type.
func (SequentialFile) Info() stage.Info {
	return stage.Info{
		Name:    "Sequential File",
		Summary: "Reads or writes delimited text, such as CSV, or fixed-width records.",
		Doc: "With an output link the stage is a source, and with an input link a target. A source finds the delimiter, " +
			"the header line and the spelling of numbers and dates by itself, and with no schema it infers one. " +
			"See [Sequential File](sequential-file.md) and [Fixed width](fixed-width.md).",
		Inputs: stage.Optional, Outputs: stage.Optional, Rejects: stage.Optional,
	}
}

// Plan checks the options and, for a source with no schema, infers one.
func (s SequentialFile) Plan(p *stage.Planning) (*stage.Plan, error) {
	isSource, err := files.IsSource(p, s)
	if err == nil {
		s, err = s.withSchemaLayout()
	}
	switch {
	case err != nil:
		return nil, err
	case s.FixedWidth || s.RecordLength != 0 || s.WidthUnit != "":
		return s.planFixedWidth(p, isSource)
	case isSource:
		return s.planSource(p)
	}
	return s.planTarget(p)
}

func (s SequentialFile) planSource(p *stage.Planning) (*stage.Plan, error) {
	options, err := s.readOptions()
	declared := p.Outputs[0].Schema
	if declared != nil {
		err = errors.Join(err, options.Check(declared))
	}
	if err != nil || p.Env == nil {
		return &stage.Plan{Outputs: []*schema.Schema{declared}}, err
	}
	found, err := files.Expand(p.Env, s.Path, s.AllowNoFiles)
	if err != nil {
		return nil, err
	}
	options.Findings = p.Findings
	source, err := delimited.NewSource(p.Env, found, declared, options)
	if err != nil {
		return nil, err
	}
	return &stage.Plan{Outputs: []*schema.Schema{source.Schema()}, Start: source.Start, Parts: source.Parts(), Omit: source.Omit}, nil
}

// binaryFormats maps the endings that are surely not those of text to their stages.
var binaryFormats = map[string]string{".parquet": "Parquet File", ".xlsx": "Excel File"}

func (s SequentialFile) planTarget(p *stage.Planning) (*stage.Plan, error) {
	options, err := s.writeOptions()
	if err != nil {
		return nil, err
	}
	if other := binaryFormats[strings.ToLower(filepath.Ext(s.Path))]; other != "" && p.Env != nil {
		p.Env.Log().Warn(s.Path + " gets delimited text; the stage " + other + " writes what its name says")
	}
	unquoted, err := listedColumns(p.Inputs[0].Schema, "unquoted", s.Unquoted)
	if err != nil {
		return nil, err
	}
	options.Unquoted = fieldsAt(p.Inputs[0].Schema, unquoted).Names()
	target, err := delimited.NewTarget(p.Inputs[0].Schema, options)
	if err != nil {
		return nil, err
	}
	file := files.Target{Path: s.Path, Ending: ".csv", Compression: s.Compression, Append: s.Append, Split: s.Split, Section: target.Section}
	return file.PlanContinued(p, target.Continue, target.Start)
}
