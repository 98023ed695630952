package stages

import (
	"io"

	"github.com/penstock-etl/penstock/internal/columnar"
	"github.com/penstock-etl/penstock/internal/dataset"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(DataSet{}) }

// DataSet reads Arrow IPC files if it has an output link, and writes one if it has an input.
type DataSet struct {
	Path         string `option:"path,required,path,files" help:"The file. A source may also name a pattern or a folder. The path - is standard input or output."`
	AllowNoFiles bool   `option:"allow_no_files,source" help:"Whether a source that matches no file gives no rows, instead of failing."`
	Split        Split  `option:"split,target" help:"Makes the target a folder of files."`
}

// Info describes the stage type.
func (DataSet) Info() stage.Info {
	return stage.Info{
		Name:    "Data Set",
		Summary: "Hands rows and their schema from one flow to another, as an Arrow IPC file.",
		Doc: "Values are stored as they lie in memory, so nothing is parsed or formatted, and the ODBC types are kept. " +
			"A source also reads the Arrow IPC (Feather 2) files of other programs. See [Files](files.md).",
		Inputs: stage.Optional, Outputs: stage.Optional, Rejects: stage.Optional,
	}
}

// Plan makes the stage a source or a target.
func (d DataSet) Plan(p *stage.Planning) (*stage.Plan, error) {
	isSource, err := files.IsSource(p, d)
	if err != nil {
		return nil, err
	}
	if isSource {
		return columnar.Source{Path: d.Path, AllowNone: d.AllowNoFiles, Describe: dataset.Describe, Start: dataset.NewScanner}.Plan(p)
	}
	start := func(out io.Writer) (files.Writer, error) { return dataset.NewWriter(out, p.Inputs[0].Schema) }
	return files.Target{Path: d.Path, Ending: ".arrow", Split: d.Split, Section: start}.Plan(p, start)
}
