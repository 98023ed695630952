package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/internal/engine"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Driver runs the fragments of one graph when the graph's own engine comes to them.
type Driver struct {
	// Engine is the one that runs the graph. Set it before it starts.
	Engine *engine.Engine

	*planner
	cluster    Cluster
	envOf      func(*plan.Node) stage.Env
	id         string
	folder     string
	stages     map[string]*plan.Node
	collectors map[string]*stage.Collector
	jobs       []string
	logged     map[Message]bool
	printed    map[*plan.Node]int
}

// NewDriver changes a bound graph so that its engine runs the stages that cannot
// be distributed, and has the cluster run the rest.
func NewDriver(g *plan.Graph, c Cluster, envOf func(*plan.Node) stage.Env, settings Settings) (*Driver, error) {
	d := &Driver{
		planner: cut(g), cluster: c, envOf: envOf, id: rand.Text(),
		stages: map[string]*plan.Node{}, collectors: map[string]*stage.Collector{},
		logged: map[Message]bool{}, printed: map[*plan.Node]int{},
	}
	var bytes int64
	for _, n := range g.Nodes {
		d.stages[n.Name] = n
		if chosen := d.choices[n]; chosen.method == inParts {
			bytes += n.Plan.Parts.Bytes
		} else if chosen.method == onDriver {
			envOf(n).Log().Info("it runs on the driver, as " + chosen.String())
		}
		n.Remote = !d.choices[n].needsDriver(n)
	}

	// A staged folder that never commits is locked while the run lives, and cleared even after a kill.
	scratch, env := commit.New(), envOf(g.Nodes[0])
	env.Cleanup(func() {
		c.Release(d.jobs)
		scratch.Abort()
	})
	folder, err := scratch.CreateFolder(filepath.Join(c.WorkDir(), d.id))
	if err == nil {
		d.folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the work folder: %w", err)
	}
	for _, f := range d.fragments {
		f.Settings, f.Flow, f.Secrets, f.Tasks = settings, g.Name, g.Secrets, c.Tasks(bytes)
		f.Folder = filepath.Join(d.folder, strconv.Itoa(f.number))
	}
	for _, n := range g.Nodes {
		if d.choices[n].method == inShares {
			if err := d.beginShares(n); err != nil {
				return nil, err
			}
		}
	}
	targets := tableOrder(g)
	d.connect()
	d.fillInOrder(targets)
	return d, nil
}

// connect gives the graph a node for each fragment, and for each link between
// the driver and a fragment.
func (d *Driver) connect() {
	nodes := map[*fragment]*plan.Node{}
	for _, f := range d.fragments {
		nodes[f] = d.addNode(func() (stage.Operator, error) {
			return &trigger{open: func() (*frameSource, error) { return &frameSource{}, d.run(f) }}, nil
		})
	}
	for _, c := range d.channels {
		switch {
		case c.from == nil:
			c.Files = []string{filepath.Join(d.folder, storedName(c))}
			store := d.addNode(func() (stage.Operator, error) { return newFileSender(c.Files[0]) })
			store.Inputs, store.Plan.Needs = []*plan.Edge{c.edge}, []stage.Need{{Ordered: true, Holds: true}}
			c.edge.To = store
			precede(store, nodes[c.to])
		case c.to == nil:
			collect := d.addNode(func() (stage.Operator, error) {
				return &trigger{open: func() (*frameSource, error) { return openStored(c.Files) }}, nil
			})
			target := c.edge.Target()
			onward := &plan.Edge{Name: c.edge.Name, From: collect, To: target.Node, Reference: c.edge.Reference, Emitted: c.schema, Carried: c.schema}
			collect.Outputs, target.Node.Inputs[target.Index] = []*plan.Edge{onward}, onward
			precede(nodes[c.from], collect)
		default:
			precede(nodes[c.from], nodes[c.to])
		}
		for _, sampled := range c.samples {
			precede(nodes[sampled.from], nodes[c.from])
		}
	}
}

func (d *Driver) addNode(start func() (stage.Operator, error)) *plan.Node {
	n := &plan.Node{Internal: true, Plan: &stage.Plan{Start: start}}
	d.graph.Nodes = append(d.graph.Nodes, n)
	return n
}

// precede joins two nodes by a link that carries no rows, but orders them.
func precede(before, after *plan.Node) {
	e := &plan.Edge{From: before, To: after, Emitted: schema.New(), Carried: schema.New(), Signal: true}
	before.Outputs, after.Inputs = append(before.Outputs, e), append(after.Inputs, e)
}

// trigger is an operator that does its work once all before it have ended.
type trigger struct {
	open   func() (*frameSource, error)
	source *frameSource
}

func (*trigger) NewProcessor(int) (stage.Processor, error) { return nil, nil } // its inputs carry no rows
func (*trigger) WantsRows() bool                           { return true }

func (t *trigger) NewReader() (_ stage.Reader, err error) {
	if t.source == nil {
		if t.source, err = t.open(); err != nil {
			return nil, err
		}
	}
	return t.source.NewReader()
}

func (t *trigger) Close() error {
	if t.source == nil {
		return nil
	}
	return t.source.Close()
}

// isLazy reports whether all that a fragment makes goes into one shuffle, so that
// the cluster need not keep it in between.
func (f *fragment) isLazy() bool {
	return len(f.outputs) == 1 && f.outputs[0].Route != stored && !f.outputs[0].Sampled
}

func (d *Driver) jobID(f *fragment) string { return d.id + "-" + strconv.Itoa(f.number) }

func (d *Driver) run(f *fragment) error {
	job, err := d.jobOf(f)
	if err != nil {
		return err
	}
	d.jobs = append(d.jobs, job.ID)
	if err := d.cluster.Run(d.envOf(d.graph.Nodes[0]).Context(), job); err != nil || job.Lazy {
		return err
	}
	return d.gatherWithLazy(f)
}

func (d *Driver) gatherWithLazy(f *fragment) error {
	for _, c := range f.inputs {
		if c.from != nil && c.from.isLazy() {
			if err := d.gatherWithLazy(c.from); err != nil {
				return err
			}
		}
	}
	return d.gather(f)
}

func (d *Driver) jobOf(f *fragment) (job Job, err error) {
	job = Job{ID: d.jobID(f), Tasks: f.Tasks, Lazy: f.isLazy(), Inputs: []Input{}}
	var names []string
	for _, s := range f.Nodes {
		if s.Name == "" {
			continue
		}
		names = append(names, s.Name)
		if n := d.stages[s.Name]; s.Role == share {
			s.Brief = d.collectors[s.Name].Brief
		} else if n.IsSource() {
			if s.Bounds, err = n.Plan.Parts.Cut(f.Tasks); err != nil {
				return job, &plan.StageError{Stage: n.Name, Err: err}
			}
			s.Fingerprint, s.Brief = n.Plan.Parts.Fingerprint, n.Plan.Parts.Findings
		}
	}
	job.Title = f.Flow + ": " + strings.Join(slices.Compact(names), ", ")
	for _, c := range f.inputs {
		if c.Route != stored {
			job.Inputs = append(job.Inputs, Input{d.jobID(c.from), c.ID, c.Route == stay})
		}
	}
	for _, c := range f.outputs {
		if job.Keep = job.Keep || c.Route != stored; c.Route == ranged {
			c.Bounds = boundsOf(c.samples, f.Tasks)
		}
	}
	if job.Dir, err = os.Getwd(); err != nil {
		return job, err
	}
	if err := os.Mkdir(f.Folder, 0o700); err != nil {
		return job, err
	}
	job.Spec, err = f.seal()
	return job, err
}
