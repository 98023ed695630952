package stages

import "github.com/penstock-etl/penstock/stage"

func init() { stage.Register(Difference{}) }

// Difference marks every row of two inputs as a copy, an insert, a delete or an edit.
type Difference struct {
	Comparison
	CodeColumn string   `option:"code_column" default:"diff" help:"The name of the TINYINT column for the code."`
	Keep       []string `option:"keep" choices:"copy,insert,delete,edit" help:"The kinds of row to emit; all if not given."`
}

// Info describes the stage type.
func (Difference) Info() stage.Info {
	return stage.Info{
		Name:    "Difference",
		Summary: "Marks every row of two inputs as a copy, an insert, a delete or an edit.",
		Doc:     "It works as Change Capture does, but keeps the copies and calls the code `diff`.",
		Inputs:  stage.Count{Min: 2, Max: 2}, Outputs: stage.One,
	}
}

// Plan gives the output the after image's columns and the code.
func (d Difference) Plan(p *stage.Planning) (*stage.Plan, error) {
	if len(d.Keep) == 0 {
		d.Keep = changeNames
	}
	return d.plan(p, d.CodeColumn, d.Keep)
}
