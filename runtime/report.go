package runtime

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/figure"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
)

// State is how far a run has come.
type State string

// The states of a run. Only one that is Completed has committed its outputs.
const (
	Running   State = "running"
	Completed State = "completed"
	Failed    State = "failed"
	Canceled  State = "canceled"
	// Invalid means that the flow has mistakes, so that no row moved.
	Invalid State = "invalid"
)

// reportVersion is the version of the report's JSON form.
const reportVersion = 1

// Report is what a run did. In JSON, times are nanoseconds.
type Report struct {
	Version int    `json:"version"`
	Flow    string `json:"flow"`
	State   State  `json:"state"`
	Error   string `json:"error,omitempty"`
	// FailedStage names the stage at fault, if one is.
	FailedStage string        `json:"failed_stage,omitempty"`
	Started     time.Time     `json:"started"`
	Duration    time.Duration `json:"duration"`

	// RowsRead counts the rows of all sources, RowsWritten those that targets
	// took, and RowsRejected those sent down reject links. A rejected row does
	// not count as written too.
	RowsRead     int64 `json:"rows_read"`
	RowsWritten  int64 `json:"rows_written"`
	RowsRejected int64 `json:"rows_rejected"`

	Stages   []StageReport `json:"stages"`
	Links    []LinkReport  `json:"links"`
	Warnings []string      `json:"warnings,omitempty"`
	// Log has the first messages of the level Info and above.
	Log []LogEntry `json:"log,omitempty"`
}

// Unstarted returns the report of a run that could not begin, as when its file cannot be read.
func Unstarted(name string, state State, err error) *Report {
	return &Report{Version: reportVersion, Flow: name, State: state, Error: err.Error(), Started: time.Now()}
}

// LogEntry is one message of a run's log.
type LogEntry struct {
	Time    time.Time  `json:"time"`
	Level   slog.Level `json:"level"`
	Stage   string     `json:"stage"`
	Message string     `json:"message"`
}

// Reject is a row that went down a reject link. File and Line are known for a source's.
type Reject struct {
	File   string `json:"file,omitempty"`
	Line   int64  `json:"line,omitempty"`
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Row has the row's values, shortened if they are many.
	Row string `json:"row"`
}

// StageReport is what one stage did.
type StageReport struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// RowsIn and RowsOut are summed over the stage's links, rejects aside.
	RowsIn       int64 `json:"rows_in"`
	RowsOut      int64 `json:"rows_out"`
	RowsRejected int64 `json:"rows_rejected"`
	// Time is summed over the workers.
	Time time.Duration `json:"time"`
	// Counts are the stage's own figures, such as the blank lines it skipped.
	Counts map[string]int64 `json:"counts,omitempty"`
	// Rejects are the first ten rows that the stage rejected.
	Rejects []Reject `json:"rejects,omitempty"`
	// Printed is the start of what a Peek printed.
	Printed string `json:"printed,omitempty"`
}

// LinkReport is what one link carried.
type LinkReport struct {
	Name string    `json:"name"`
	From string    `json:"from"`
	To   string    `json:"to"`
	Kind link.Kind `json:"kind"`
	Rows int64     `json:"rows"`
	// Time is spent converting rows to the link's schema.
	Time time.Duration `json:"time"`
	// Schema has the link's fields in the short form of [schema.ParseField].
	Schema []string `json:"schema,omitempty"`
}

// Stage returns the report of the named stage, or a zero one.
func (r *Report) Stage(name string) StageReport {
	if i := slices.IndexFunc(r.Stages, func(s StageReport) bool { return s.Name == name }); i >= 0 {
		return r.Stages[i]
	}
	return StageReport{}
}

// Link returns the report of the named link, or a zero one.
func (r *Report) Link(name string) LinkReport {
	if i := slices.IndexFunc(r.Links, func(l LinkReport) bool { return l.Name == name }); i >= 0 {
		return r.Links[i]
	}
	return LinkReport{}
}

// report returns the figures so far.
func (r *run) report() *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := &Report{
		Version: reportVersion, Flow: r.graph.Name, State: Running,
		Started: r.started, Duration: time.Since(r.started), Warnings: slices.Clone(r.warnings), Log: slices.Clone(r.logged),
	}
	rejectsOnly := map[*plan.Node]bool{}
	for _, n := range r.graph.Nodes {
		if n.Internal {
			continue
		}
		s := r.reportStage(report, n)
		if len(n.Outputs) == 0 && !takesOnlyRejects(n, rejectsOnly) {
			report.RowsWritten += s.RowsIn - s.RowsRejected
		}
	}
	for _, e := range r.graph.Edges {
		l := LinkReport{Name: e.Name, From: e.From.Name, To: e.Destination.Name, Kind: e.Kind()}
		if e.Carried != nil {
			l.Schema = shortForms(e.Carried)
		}
		if r.engine != nil {
			stats := r.engine.Link(e)
			l.Rows, l.Time = stats.Rows.Load(), time.Duration(stats.Time.Load())
		}
		report.Links = append(report.Links, l)
	}
	return report
}

func (r *run) reportStage(report *Report, n *plan.Node) StageReport {
	s, hide := StageReport{Name: n.Name, Type: n.TypeName}, r.graph.Secrets.Hide
	if env := r.envs[n]; env != nil {
		s.Counts, s.Printed = maps.Clone(env.counts), hide(string(env.printed))
	}
	if r.engine != nil {
		stats := r.engine.Stage(n)
		s.RowsIn, s.RowsOut, s.RowsRejected = stats.Received.Load(), stats.Sent.Load(), stats.Rejected.Load()
		for _, e := range n.Inputs {
			if n.Remote {
				s.RowsIn += r.engine.Link(e).Rows.Load()
			}
		}
		s.Time = time.Duration(stats.Time.Load())
		report.RowsRead += stats.Read.Load()
		for _, row := range stats.Samples() {
			s.Rejects = append(s.Rejects, Reject{hide(row.File), row.Line, row.Column, hide(row.Reason), hide(row.Row)})
		}
	}
	report.Stages = append(report.Stages, s)
	report.RowsRejected += s.RowsRejected
	return s
}

// takesOnlyRejects reports whether every way to a stage has a reject link, so
// that its rows have been counted as rejected.
func takesOnlyRejects(n *plan.Node, known map[*plan.Node]bool) bool {
	if _, seen := known[n]; !seen {
		known[n] = false // ends the search in an invalid flow's cycle
		known[n] = len(n.Inputs) > 0 && !slices.ContainsFunc(n.Inputs, func(e *plan.Edge) bool {
			return !e.Reject && !e.Reference && !takesOnlyRejects(e.From, known)
		})
	}
	return known[n]
}

func shortForms(s *schema.Schema) []string {
	fields := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = f.String()
	}
	return fields
}

func (r *Report) conclude(err error, canceled bool) {
	_, invalid := err.(flow.Mistakes) //nolint:errorlint // mistakes inside a stage's failure are that stage's
	switch {
	case err == nil:
		r.State = Completed
		return
	case canceled:
		r.State = Canceled
	case invalid:
		r.State = Invalid
	default:
		r.State = Failed
	}
	r.Error = err.Error()
	if row, ok := errors.AsType[*RowError](err); ok {
		r.FailedStage = row.Stage
	} else if failed, ok := errors.AsType[*plan.StageError](err); ok {
		r.FailedStage = failed.Stage
	}
}

// String returns a summary for people: a line for the run, and one for each stage.
func (r *Report) String() string {
	written := "written"
	if r.State != Completed {
		written = "staged" // the targets took them, but the commit did not follow
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s in %s; rows: %d read, %d %s, %d rejected",
		r.Flow, r.State, figure.Duration(r.Duration), r.RowsRead, r.RowsWritten, written, r.RowsRejected)
	if len(r.Warnings) > 0 {
		fmt.Fprintf(&out, "; warnings: %d", len(r.Warnings))
	}
	if r.State != Completed && r.RowsRead == 0 {
		return out.String()
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\n  stage\ttype\tin\tout\trejected\ttime")
	for _, s := range r.Stages {
		fmt.Fprintf(table, "\n  %s\t%s\t%d\t%d\t%d\t%s", s.Name, s.Type, s.RowsIn, s.RowsOut, s.RowsRejected, figure.Duration(s.Time))
		for _, name := range slices.Sorted(maps.Keys(s.Counts)) {
			fmt.Fprintf(table, "  %s: %d", name, s.Counts[name])
		}
	}
	table.Flush()
	return out.String()
}
