package stages

import (
	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/jsonfile"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/place"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(JSONFile{}) }

// JSONFile reads or writes JSON Lines, or one array of objects. It is a source
// if it has an output link, and a target if it has an input link.
type JSONFile struct {
	Path string `option:"path,required,path,files" help:"The file, or - for standard input or output. A source also takes a folder or a pattern such as in/*.jsonl."`
	Form string `option:"form" choices:"auto,lines,array" help:"An object on each line, or one array of them. A source finds out by itself; a target writes an array if its name ends in .json, and otherwise lines."`

	DateFormat      string `option:"date_format" help:"The form of dates, such as DD/MM/YYYY. A source finds the usual ones by itself; a target writes YYYY-MM-DD."`
	TimestampFormat string `option:"timestamp_format" help:"The form of timestamps, such as DD/MM/YYYY HH24:MI:SS."`

	Records            string     `option:"records,source" help:"Source: the key that holds the array, such as data or result.items, if the file is an object around it."`
	Epoch              string     `option:"epoch,source" choices:"seconds,milliseconds,microseconds" help:"Source: what a number in a date or timestamp field counts since 1970 in UTC. pandas and JavaScript write milliseconds."`
	Encoding           string     `option:"encoding,source" help:"Source: the character set, such as windows-1252. Without it, UTF-8, or what a byte-order mark says."`
	DecimalSeparator   string     `option:"decimal_separator,source" help:"Source: a point or a comma, for numbers in quotes."`
	ThousandsSeparator string     `option:"thousands_separator,source" help:"Source: the character between groups of digits, for numbers in quotes."`
	FileColumn         string     `option:"file_column,source" help:"Source: the field that takes the name of each row's file."`
	LineColumn         string     `option:"line_column,source" help:"Source: the field that takes the line on which each row starts."`
	AllowNoFiles       bool       `option:"allow_no_files,source" help:"Source: whether a path that matches no file gives no rows rather than an error."`
	MaxRecordSize      stage.Size `option:"max_record_size,source" help:"Source: the longest record, 64MiB unless set, and at most 512MiB."`

	JSONColumns []string `option:"json_columns,target" help:"Target: the text columns that hold JSON, to be written as nested values rather than as strings."`
	Append      bool     `option:"append,target" help:"Target: whether the rows go after the lines that the file has."`
	Compression string   `option:"compression,target" choices:"auto,none,gzip,zstd" help:"Target: how the file is packed; auto, the default, goes by its name. A source finds out by itself."`
	Split       Split    `option:"split,target" help:"Target: makes the path a folder of several files."`
}

// Info describes the stage type.
func (JSONFile) Info() stage.Info {
	return stage.Info{
		Name:    "JSON File",
		Summary: "Reads or writes JSON Lines, or one array of objects.",
		Doc: "A field takes the key of its name, or the path in its `source`, such as `address.city`. Numbers are read " +
			"digit for digit. With no schema, a source infers one from every record. See [JSON](json.md).",
		Inputs: stage.Optional, Outputs: stage.Optional, Rejects: stage.Optional,
	}
}

// Plan checks the options and, for a source with no schema, infers one.
func (j JSONFile) Plan(p *stage.Planning) (*stage.Plan, error) {
	isSource, err := files.IsSource(p, j)
	if err != nil {
		return nil, err
	}
	var mistakes mistake.List
	given := spelling.FromOptions(&mistakes, j.DateFormat, j.TimestampFormat, j.DecimalSeparator, j.ThousandsSeparator)
	if isSource {
		return j.planSource(p, given, mistakes)
	}
	return j.planTarget(p, given, mistakes)
}

func (j JSONFile) planSource(p *stage.Planning, given spelling.Given, mistakes mistake.List) (*stage.Plan, error) {
	encoding, err := delimited.Encoding(j.Encoding)
	mistakes.Absorb("", "encoding: ", err)
	checkRecordSize(&mistakes, j.MaxRecordSize)
	if j.Records != "" && j.Form == jsonfile.Lines {
		mistakes.Addf("", "records names an array, and form is lines")
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	return tabular.Source{
		Format: &jsonfile.Format{Form: j.Form, Records: j.Records, Epoch: j.Epoch, Encoding: encoding, MaxRecord: int(j.MaxRecordSize)},
		Path:   j.Path, AllowNone: j.AllowNoFiles, Spelling: given, Places: place.Columns{File: j.FileColumn, Line: j.LineColumn},
		NumbersInText: given.Decimal != 0 || given.Thousands != 0, Sequential: true,
	}.Plan(p)
}

func (j JSONFile) planTarget(p *stage.Planning, given spelling.Given, mistakes mistake.List) (*stage.Plan, error) {
	target := &jsonfile.Target{Schema: p.Inputs[0].Schema, Spelling: given, Embedded: j.JSONColumns}
	ending := ".jsonl"
	if j.Form == jsonfile.Array || j.Form != jsonfile.Lines && files.Ending(j.Path) == ".json" {
		target.Array, ending = true, ".json"
	}
	if mistakes.Absorb("", "", target.Check()); target.Array && j.Append {
		mistakes.Addf("", "append cannot extend an array; set form to lines")
	}
	if err := mistakes.Err(); err != nil {
		return nil, err
	}
	file := files.Target{Path: j.Path, Ending: ending, Compression: j.Compression, Append: j.Append, Split: j.Split, Section: target.Section}
	return file.PlanContinued(p, target.Continue, target.Start)
}
