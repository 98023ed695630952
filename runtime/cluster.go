package runtime

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/engine"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// Cluster schedules tasks and moves rows between them. Package spark has one.
type Cluster = cluster.Cluster

// OnCluster runs the stages that can be distributed on a cluster, and the rest,
// with the commit, in this process. The rows and their order stay the same.
func OnCluster(c Cluster) Option { return func(s *settings) { s.cluster = c } }

// Placement says for each stage where [OnCluster] would run it, and why. It
// opens the sources as a run would, but moves no rows.
func Placement(ctx context.Context, f *flow.Flow, options ...Option) (map[string]string, error) {
	r := newRun(ctx, f, options)
	defer r.close()
	if err := r.bind(); err != nil {
		return nil, r.graph.Secrets.HideIn(err)
	}
	return cluster.Placement(r.graph), nil
}

func (r *run) distribute() error {
	driver, err := cluster.NewDriver(r.graph, r.cluster, r.envOf, cluster.Settings{Memory: r.memory, BatchRows: r.batchRows})
	if err != nil {
		return err
	}
	r.engine = engine.New(r.graph, r.engineConfig())
	driver.Engine = r.engine
	return nil
}

// ServeTask runs one task that a [Cluster] has written to in, and writes the rows
// for other tasks to out. A failure of the flow goes to the driver; the error
// returned is one that another attempt may not have.
func ServeTask(ctx context.Context, in io.Reader, out io.Writer) error {
	task, err := cluster.ReadTask(in, out)
	if err != nil {
		return err
	}
	defer task.Close()
	s := newSettings([]Option{Workers(1), Memory(task.Memory), AllowAllRejected(), Logger(slog.New(slog.DiscardHandler))})
	s.batchRows = task.BatchRows
	r := s.newRun(ctx, task.Graph)
	defer r.close()
	if err := task.Receive(r.envOf(task.Graph.Nodes[0])); err != nil {
		return err
	}

	failure := r.graph.Bind(func(n *plan.Node) stage.Env { return taskEnv{r.envOf(n), task, n.Name, r.abort} })
	var result cluster.Result
	if failure == nil {
		config := r.engineConfig()
		config.FirstMorsel, config.FirstRow = task.Numbering()
		r.engine = engine.New(r.graph, config)
		failure = r.engine.Run(r.ctx)
		for _, n := range r.graph.Nodes {
			if !n.Internal {
				result.Stages = append(result.Stages, cluster.StageResult{Name: n.Name, Figures: r.engine.Figures(n), Counts: r.envs[n].counts})
			}
		}
	}
	for _, entry := range r.logged {
		result.Log = append(result.Log, cluster.Message{Stage: entry.Stage, Level: entry.Level, Text: entry.Message})
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.graph.Secrets.HideIn(task.Finish(result, failure))
}

// taskEnv keeps what a stage prints for the driver, and lets it commit nothing.
type taskEnv struct {
	stage.Env
	task  *cluster.Task
	name  string
	abort func(error)
}

var errCommitInTask = errors.New("a stage that stages output must do so on the driver: it needs all rows, or has Shares")

func (e taskEnv) Stdout() io.Writer                             { return e.task.Stdout(e.name) }
func (taskEnv) CreateFile(string, bool) (io.WriteCloser, error) { return nil, errCommitInTask }
func (taskEnv) CreateFolder(string) (string, error)             { return "", errCommitInTask }

func (e taskEnv) Enlist(t stage.Transaction) {
	t.Abort()
	e.abort(&plan.StageError{Stage: e.name, Err: errCommitInTask})
}
