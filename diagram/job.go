package diagram

import (
	"cmp"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/link"
)

// OfJob returns a job's steps, with an arrow wherever one may follow another.
// A flow or a called job is one box.
func OfJob(j *flow.Job) *Diagram {
	d := &Diagram{Title: j.Name}
	ends := d.addSteps(job.Resolve(j, plan.Settings{Incomplete: true}).Root.Steps, []Arrow{{From: d.addBox(nil, "start")}})
	d.addBox(ends, "end")
	return d
}

// addBox adds a box as the head of some arrows that have none yet.
func (d *Diagram) addBox(arrows []Arrow, lines ...string) int {
	d.Boxes = append(d.Boxes, Box{Lines: lines})
	d.lead(arrows, len(d.Boxes)-1)
	return len(d.Boxes) - 1
}

func (d *Diagram) lead(arrows []Arrow, to int) {
	for _, arrow := range arrows {
		arrow.To = to
		d.Arrows = append(d.Arrows, arrow)
	}
}

// addSteps adds steps after the open arrows, and returns those that leave the last.
func (d *Diagram) addSteps(steps []*job.Step, open []Arrow) []Arrow {
	for _, s := range steps {
		if s.Kind == job.Sequence || s.Kind == job.Parallel && len(s.Body) == 0 {
			open = d.addSteps(s.Body, open)
			continue
		}
		lines := []string{string(s.Kind)}
		if firstLine, _, _ := strings.Cut(strings.TrimSpace(s.Text), "\n"); s.Name != "" || firstLine != "" {
			lines = []string{cmp.Or(s.Name, firstLine), string(s.Kind)}
		}
		box := d.addBox(open, lines...)
		leave := func(kind link.Kind, label ...string) []Arrow { return []Arrow{{From: box, Lines: label, Kind: kind}} }
		switch s.Kind {
		case job.If:
			open = append(d.addSteps(s.Body, leave(link.Primary, "then")), d.addSteps(s.Other, leave(link.Primary, "else"))...)
		case job.While:
			d.lead(d.addSteps(s.Body, leave(link.Primary, "do")), box)
			open = leave(link.Primary, "done")
		case job.Try:
			open = append(d.addSteps(s.Body, leave(link.Primary)), d.addSteps(s.Other, leave(link.Reject, "catch"))...)
		case job.Parallel:
			open = nil
			for _, branch := range s.Body {
				open = append(open, d.addSteps([]*job.Step{branch}, leave(link.Primary))...)
			}
		default:
			open = leave(link.Primary)
		}
	}
	return open
}
