// Package diagram draws flows, jobs and runs as SVG, DOT or Mermaid.
//
// A [Diagram] is boxes and arrows with their text, and no positions. DOT and
// Mermaid leave those to the tool that shows them. For SVG the package works
// them out itself, so nothing needs to be installed. All text is escaped for the
// format that it is written in.
package diagram

import (
	"slices"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/figure"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/runtime"
)

// Diagram is a directed graph to be drawn from left to right.
type Diagram struct {
	Title  string
	Boxes  []Box
	Arrows []Arrow
}

// Box is a stage or a step. Its first line is its name.
type Box struct {
	Lines  []string
	Failed bool
}

// Arrow leads from one box to another, by their positions in Boxes.
type Arrow struct {
	From, To int
	Lines    []string
	// Kind draws a reference link dotted and a reject link dashed.
	Kind link.Kind
}

// OfFlow returns a flow's stages and links. A subflow is one box.
func OfFlow(f *flow.Flow) *Diagram {
	d := &Diagram{Title: f.Name}
	for _, s := range f.Stages() {
		d.Boxes = append(d.Boxes, Box{Lines: []string{s.Name(), s.TypeName()}})
	}
	for _, l := range f.Links() {
		d.connect(l.From, l.To, l.Kind, l.Name)
	}
	return d
}

// OfRun returns the stages of a run with their times, and its links with their rows.
func OfRun(r *runtime.Report) *Diagram {
	d := &Diagram{Title: r.Flow}
	for _, s := range r.Stages {
		d.Boxes = append(d.Boxes, Box{Lines: []string{s.Name, s.Type, figure.Duration(s.Time)}, Failed: s.Name == r.FailedStage})
	}
	for _, l := range r.Links {
		rows := figure.Count(l.Rows) + " rows"
		if l.Rows == 1 {
			rows = "1 row"
		}
		d.connect(l.From, l.To, l.Kind, l.Name, rows)
	}
	return d
}

// connect adds an arrow between two named boxes. One that an invalid flow lacks is added, and marked.
func (d *Diagram) connect(from, to string, kind link.Kind, lines ...string) {
	find := func(name string) int {
		if i := slices.IndexFunc(d.Boxes, func(b Box) bool { return b.Lines[0] == name }); i >= 0 {
			return i
		}
		d.Boxes = append(d.Boxes, Box{Lines: []string{name, "no such stage"}, Failed: true})
		return len(d.Boxes) - 1
	}
	d.Arrows = append(d.Arrows, Arrow{find(from), find(to), lines, kind})
}
