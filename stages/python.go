package stages

import (
	"time"

	"github.com/penstock-etl/penstock/internal/python"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(PythonScript{}) }

// PythonScript runs Python for each row, over all rows, or once.
type PythonScript struct {
	Script      string        `option:"script,verbatim" help:"The script. It is the body of a function, so it may return rows."`
	ScriptFile  string        `option:"script_file,path" help:"A file that holds the script."`
	Template    string        `option:"template,verbatim" help:"A template of sync:script, sync:set and sync:push elements, in place of a script."`
	Setup       string        `option:"setup,verbatim" help:"Python that runs once before the rows, and whose names the script sees. With it, rows are taken one at a time in input order."`
	Mode        string        `option:"mode" default:"row" choices:"row,bulk" help:"Whether the script runs for each row, or once with all rows in memory."`
	PassThrough bool          `option:"pass_through" help:"Whether a field that the script does not set takes the input's column of that name, and a row that it leaves alone comes out."`
	Parallel    bool          `option:"parallel" help:"Whether a stage with setup runs on all workers, each with its own run of the setup."`
	Engine      string        `option:"engine" default:"embedded" choices:"embedded,cpython" help:"What runs the script: the built-in engine, or an installed Python with all its packages."`
	Python      string        `option:"python,program" help:"The interpreter for engine cpython, if not python3 on the PATH."`
	Timeout     time.Duration `option:"timeout" help:"The longest that one run of the script may take. Without it, a minute for a row and an hour otherwise."`
	MaxSteps    int64         `option:"max_steps" help:"The most steps that one run may take on the embedded engine. Without it, 200 million for a row and over 2 billion otherwise."`
}

// Info describes the stage type.
func (PythonScript) Info() stage.Info {
	return stage.Info{
		Name:    "Python Script",
		Summary: "Runs Python for each row, over all rows, or once.",
		Doc: "The script reads `_input` or `INPUT_DATA`, and sets `output`, pushes items or returns rows. " +
			"The output link's schema types them; without one it is the input's. See [Python](python.md).",
		Inputs: stage.Optional, Outputs: stage.Any, Rejects: stage.Optional,
	}
}

func (s PythonScript) config() python.Config {
	return python.Config{
		Script: s.Script, ScriptFile: s.ScriptFile, Template: s.Template, Setup: s.Setup,
		Engine: s.Engine, Python: s.Python, Timeout: s.Timeout, MaxSteps: s.MaxSteps,
	}
}

// Check compiles the script.
func (s PythonScript) Check(p *stage.Planning) error {
	return python.Step{Config: s.config(), Variables: p.Variables}.Check()
}

// Plan compiles the script, and checks the columns that it names against the links.
func (s PythonScript) Plan(p *stage.Planning) (*stage.Plan, error) {
	return python.Plan(python.Stage{Config: s.config(), Bulk: s.Mode == "bulk", PassThrough: s.PassThrough, Parallel: s.Parallel}, p)
}
