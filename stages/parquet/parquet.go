// Package parquet adds the stage type Parquet File. Import it for its options
// struct, or only to register the type:
//
//	import _ "github.com/penstock-etl/penstock/stages/parquet"
package parquet

import (
	"fmt"
	"io"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/parquet"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

func init() { stage.Register(File{}) }

// File reads Parquet files if it has an output link, and writes one if it has an input.
type File struct {
	Path         string `option:"path,required,path,files" help:"The file. A source may also name a pattern or a folder. The path - is standard input or output."`
	AllowNoFiles bool   `option:"allow_no_files,source" help:"Whether a source that matches no file gives no rows, instead of failing."`

	Compression  string       `option:"compression" default:"snappy" choices:"snappy,zstd,gzip,lz4,none" help:"How a target compresses its pages."`
	RowGroupRows int          `option:"row_group_rows" default:"122880" help:"The most rows in a row group of a target."`
	NoDelta      bool         `option:"delta_encoding,inverted" default:"true" help:"Whether a target may use the delta encodings. Without them it writes larger files, more slowly, for readers that know only version 1 of the format."`
	Split        stages.Split `option:"split,target" help:"Makes the target a folder of files."`
}

// Info describes the stage type.
func (File) Info() stage.Info {
	return stage.Info{
		Name:    "Parquet File",
		Summary: "Reads or writes Parquet files.",
		Doc: "A source takes the files' own schema, or reads only the columns that its link declares. " +
			"A nested column arrives as JSON text. See [Parquet](parquet.md) and [Files](files.md).",
		Inputs: stage.Optional, Outputs: stage.Optional, Rejects: stage.Optional,
	}
}

// Plan makes the stage a source or a target.
func (f File) Plan(p *stage.Planning) (*stage.Plan, error) {
	isSource, err := files.IsSource(p, f)
	switch {
	case err != nil:
		return nil, err
	case isSource:
		opener := &parquet.Opener{}
		return columnar.Source{Path: f.Path, AllowNone: f.AllowNoFiles, Describe: opener.Describe, Start: opener.NewScanner, Divisible: true}.Plan(p)
	case f.RowGroupRows < 1:
		return nil, fmt.Errorf("got row_group_rows %d, want 1 or more", f.RowGroupRows)
	}
	format := &parquet.Target{Options: parquet.Options{Compression: f.Compression, GroupRows: f.RowGroupRows, Plain: f.NoDelta}}
	start := func(out io.Writer) (files.Writer, error) { return format.NewWriter(p.Env, out, p.Inputs[0].Schema) }
	return files.Target{Path: f.Path, Ending: ".parquet", Compression: files.None, Split: f.Split, Section: start}.Plan(p, start)
}
