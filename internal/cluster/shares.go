package cluster

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/stage"
)

// placeInShares puts a target's work on rows in the fragment that has those rows.
func (p *planner) placeInShares(n *plan.Node, in tail) {
	f := in.fragment
	if !n.Plan.Shares.Replays {
		p.addStage(f, n, share, []tail{in})
		return
	}
	staging := f.add(stageSpec(n, share), p.asInput(in, n.Inputs[0]))
	p.placeOnDriver(n, []tail{f.output(staging, n.Inputs[0].Carried)})
}

// planShare plans a target as one task runs it.
func (s stagePart) planShare(p *stage.Planning) (*stage.Plan, error) {
	replayed := p.Outputs
	p.Outputs = nil
	whole, err := s.Type.Plan(p)
	if err != nil {
		return nil, err
	}
	if whole.Shares == nil {
		return nil, errors.New("a task finds another target than the driver did")
	}
	for _, output := range replayed {
		whole.Outputs = append(whole.Outputs, output.Schema)
	}
	whole.Start = func() (stage.Operator, error) {
		folder := shareFolder(s.task.folder, s.spec.Name)
		if err := os.Mkdir(folder, 0o700); err != nil {
			return nil, err
		}
		return whole.Shares.Start(folder, s.spec.Brief)
	}
	return whole, nil
}

func shareFolder(attempt, stageName string) string {
	return filepath.Join(attempt, "share-"+url.QueryEscape(stageName))
}

// beginShares begins a target now or, if the driver's engine runs it, as that starts it.
func (d *Driver) beginShares(n *plan.Node) error {
	begin := func() (stage.Operator, error) {
		collector, err := n.Plan.Shares.Begin()
		if err != nil {
			return nil, err
		}
		d.collectors[n.Name] = collector
		return collector.Replay, nil
	}
	if n.Plan.Start = begin; !n.Remote {
		return nil
	}
	return blame(n.Name, func() error {
		_, err := begin()
		return err
	})
}

// collectShares hands the targets of a fragment what its winning attempts have left.
func (d *Driver) collectShares(f *fragment) error {
	for _, s := range f.Nodes {
		if s.Role != share {
			continue
		}
		folders := make([]string, f.Tasks)
		for task := range folders {
			folders[task] = shareFolder(taskFolder(f.Folder, task), s.Name)
		}
		ctx := d.envOf(d.stages[s.Name]).Context()
		if err := blame(s.Name, func() error { return d.collectors[s.Name].Collect(ctx, folders) }); err != nil {
			return err
		}
	}
	return nil
}

// blame runs a stage's own code, and names the stage in any error.
func blame(stageName string, do func() error) error {
	if err := guard.Call(do); err != nil {
		return &plan.StageError{Stage: stageName, Err: err}
	}
	return nil
}
