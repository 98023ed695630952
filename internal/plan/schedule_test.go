package plan

import (
	"math/rand/v2"
	"testing"

	"github.com/penstock-etl/penstock/stage"
)

func randomGraph(random *rand.Rand) *Graph {
	g := &Graph{}
	for i := range 2 + random.IntN(12) {
		n := &Node{Plan: &stage.Plan{}}
		for range min(i, 1) * random.IntN(5) {
			e := &Edge{From: g.Nodes[random.IntN(i)], To: n, Reference: len(n.Inputs) > 0 && random.IntN(4) == 0}
			e.From.Outputs, n.Inputs, g.Edges = append(e.From.Outputs, e), append(n.Inputs, e), append(g.Edges, e)
			n.Plan.Needs = append(n.Plan.Needs, stage.Need{Holds: random.IntN(4) == 0})
		}
		g.Nodes = append(g.Nodes, n)
	}
	return g
}

func TestEveryShapeHasAScheduleWithAtMostOneSpoolOnALink(t *testing.T) {
	for seed := range uint64(2000) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 0)))
		steps, ran := g.Schedule(), map[*Node]bool{}
		for _, step := range steps {
			for _, e := range step.Root.Inputs {
				if !ran[e.From] || e.From.Spool && step.Root.Spool {
					t.Fatalf("seed %d: a step comes before its input, or a link has two spools", seed)
				}
			}
			ran[step.Root] = true
		}
		if len(steps) != len(g.Nodes) || len(ran) != len(g.Nodes) {
			t.Fatalf("seed %d: got %d steps with %d roots, want %d", seed, len(steps), len(ran), len(g.Nodes))
		}
	}
}
