package runtime

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/penstock-etl/penstock/internal/figure"
	"github.com/penstock-etl/penstock/internal/job"
)

// maxStepReports is how many steps a job's report keeps. A loop can run any number.
const maxStepReports = 1000

// JobReport is what a run of a job did. In JSON, times are nanoseconds.
type JobReport struct {
	Version  int           `json:"version"`
	Job      string        `json:"job"`
	State    State         `json:"state"`
	Error    string        `json:"error,omitempty"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	// Resumed says that the run took up an unfinished one.
	Resumed bool `json:"resumed,omitempty"`

	// The rows are summed over the flows that completed.
	RowsRead     int64 `json:"rows_read"`
	RowsWritten  int64 `json:"rows_written"`
	RowsRejected int64 `json:"rows_rejected"`

	// Steps are the latest flow, script and python steps, in the order they ended.
	Steps []StepReport `json:"steps"`
	// Variables has the last value of each of the job's variables as text, or nil for NULL. Secrets are left out.
	Variables map[string]*string `json:"variables,omitempty"`
	// Log has the job's own first messages of the level Info and above. Each flow's are in its report.
	Log []LogEntry `json:"log,omitempty"`
}

// StepReport is what one step did.
type StepReport struct {
	// Step is the step's position, such as 2.then.1.
	Step string `json:"step"`
	// At is where the step was declared, as "file:line".
	At       string        `json:"at,omitempty"`
	Name     string        `json:"name,omitempty"`
	Kind     string        `json:"kind"`
	State    State         `json:"state"`
	Error    string        `json:"error,omitempty"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	// Flow is the report of a flow step, or of a python step's outputs.
	Flow *Report `json:"flow,omitempty"`
}

func (r *jobRun) note(entry LogEntry) {
	r.reportMu.Lock()
	defer r.reportMu.Unlock()
	if len(r.report.Log) < maxLogged {
		r.report.Log = append(r.report.Log, entry)
	}
}

func (r *jobRun) reportStep(s *job.Step, report StepReport, err error) {
	if s.Kind != job.Flow && s.Kind != job.Script && s.Kind != job.Python {
		return
	}
	report.State, report.Duration = Completed, time.Since(report.Started)
	if failure, ok := errors.AsType[*StepError](err); ok {
		report.State, report.Error = Failed, r.plan.Secrets.Hide(failure.Err.Error())
	}
	r.reportMu.Lock()
	defer r.reportMu.Unlock()
	if f := report.Flow; f != nil && f.State == Completed {
		r.report.RowsRead += f.RowsRead
		r.report.RowsWritten += f.RowsWritten
		r.report.RowsRejected += f.RowsRejected
	}
	r.report.Steps = append(r.report.Steps[max(0, len(r.report.Steps)+1-maxStepReports):], report)
}

func (r *jobRun) reportVariables() {
	r.report.Variables = map[string]*string{}
	for _, v := range r.plan.Root.Variables {
		value := r.state.Run.Variables[v.Key]
		if value != nil {
			value = new(r.plan.Secrets.Hide(*value))
		}
		if !v.Secret {
			r.report.Variables[v.Field.Name] = value
		}
	}
}

func (r *jobRun) conclude(err error, canceled bool) {
	report := r.report
	report.Duration = time.Since(report.Started)
	switch {
	case err == nil:
		report.State = Completed
		return
	case canceled:
		report.State = Canceled
	case len(r.plan.Mistakes) > 0:
		report.State = Invalid
	default:
		report.State = Failed
	}
	report.Error = err.Error()
}

// String returns a summary for people: a line for the run, and one for each of its latest steps.
func (r *JobReport) String() string {
	const mostShown = 30
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s in %s; rows: %d read, %d written, %d rejected",
		r.Job, r.State, figure.Duration(r.Duration), r.RowsRead, r.RowsWritten, r.RowsRejected)
	if len(r.Steps) == 0 {
		return out.String()
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n  step\tkind\tstate\ttime")
	if len(r.Steps) > mostShown {
		fmt.Fprint(table, "\n  ...\t\t\t")
	}
	for _, s := range r.Steps[max(0, len(r.Steps)-mostShown):] {
		fmt.Fprintf(table, "\n  %s\t%s\t%s\t%s", strings.TrimSpace(s.Step+" "+s.Name), s.Kind, s.State, figure.Duration(s.Duration))
		if f := s.Flow; f != nil && f.State == Completed {
			fmt.Fprintf(table, "  %d read, %d written, %d rejected", f.RowsRead, f.RowsWritten, f.RowsRejected)
		}
	}
	table.Flush()
	return out.String()
}
