package cluster

import (
	"slices"
	"strconv"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// unit is what runs as a whole, after the units that it needs: a fragment, or a
// stage on the driver.
type unit struct{ needs []*unit }

func (u *unit) dependsOn(other *unit, seen map[*unit]bool) bool {
	if u == other || seen[u] {
		return u == other
	}
	seen[u] = true
	return slices.ContainsFunc(u.needs, func(each *unit) bool { return each.dependsOn(other, seen) })
}

type fragment struct {
	unit
	spec
	number int
	// inputs and outputs are the channels at its entries and exits.
	inputs, outputs []*channel
}

// tail is rows that no node takes yet: a link in a fragment or, if that is nil, on the driver.
type tail struct {
	fragment *fragment
	link     *linkSpec
	edge     *plan.Edge // on the driver
	schema   *schema.Schema
}

// planner cuts a graph into fragments.
type planner struct {
	graph     *plan.Graph
	choices   map[*plan.Node]choice
	units     map[*plan.Node]*unit
	tails     map[*plan.Edge]tail
	fragments []*fragment
	channels  []*channel
}

func cut(g *plan.Graph) *planner {
	p := &planner{graph: g, choices: choose(g), units: map[*plan.Node]*unit{}, tails: map[*plan.Edge]tail{}}
	for _, n := range g.Nodes {
		p.place(n)
	}
	return p
}

// place puts a stage in a unit, after all that feed it.
func (p *planner) place(n *plan.Node) {
	if p.units[n] != nil {
		return
	}
	var inputs []tail
	for _, e := range n.Inputs {
		p.place(e.From)
		inputs = append(inputs, p.tails[e])
	}
	switch p.choices[n].method {
	case onDriver:
		p.placeOnDriver(n, inputs)
	case inParts:
		p.addStage(p.newFragment(), n, wholeStage, nil)
	case inShares:
		p.placeInShares(n, inputs[0])
	case rowByRow:
		p.placeRowByRow(n, inputs)
	case concatenated:
		f := p.newFragment()
		for i := range inputs {
			inputs[i] = p.shuffle(inputs[i], &channel{Route: inTurn, Side: i, Sides: len(inputs)}, f)
		}
		p.addStage(f, n, wholeStage, inputs)
	case inHalves:
		in := p.spread(inputs[0])
		first := in.fragment.add(stageSpec(n, firstHalf), p.asInput(in, n.Inputs[0]))
		ranged := p.shuffleByRange(nil, in.fragment.output(first, n.Plan.Halves.Schema))
		p.addStage(ranged[0].fragment, n, secondHalf, ranged).Input = fieldsOf(n.Inputs[0].Carried)
	case byRange:
		ranged := p.shuffleByRange(n, inputs...)
		p.addStage(ranged[0].fragment, n, wholeStage, ranged)
	case byHash:
		p.placeByHash(n, inputs)
	}
}

func (p *planner) placeOnDriver(n *plan.Node, inputs []tail) {
	u := &unit{}
	p.units[n] = u
	for i, in := range inputs {
		if u.needs = append(u.needs, p.unitOf(in)); in.fragment != nil {
			p.send(in, &channel{Route: stored, edge: n.Inputs[i]})
		}
	}
	for _, e := range n.Leaving() {
		p.tails[e] = tail{edge: e, schema: e.Carried}
	}
}

func (p *planner) placeRowByRow(n *plan.Node, inputs []tail) {
	inputs[0] = p.spread(inputs[0])
	f := inputs[0].fragment
	// A flow that splits and rejoins has the broadcast rows only once f has ended.
	if slices.ContainsFunc(inputs[1:], func(side tail) bool { return p.unitOf(side).dependsOn(&f.unit, map[*unit]bool{}) }) {
		f = p.newFragment()
		inputs[0] = p.shuffle(inputs[0], &channel{Route: stay}, f)
	}
	for i := 1; i < len(inputs); i++ {
		inputs[i] = p.receive(p.send(inputs[i], &channel{Route: stored}), f)
	}
	p.addStage(f, n, wholeStage, inputs)
}

// placeByHash numbers the rows that give the order, so that they can go home afterwards.
func (p *planner) placeByHash(n *plan.Node, inputs []tail) {
	places := []*schema.Field{{Name: stage.PlaceColumn, Type: schema.BigInt, Nullable: true}}
	for i := 1; i < len(inputs) && n.Need(0).Emits == stage.InputAfterInput; i++ {
		places = append(places, &schema.Field{Name: stage.PlaceColumn + strconv.Itoa(i), Type: schema.BigInt, Nullable: true})
	}
	for i, place := range places {
		in := p.spread(inputs[i])
		inputs[i] = in.fragment.output(in.fragment.add(&nodeSpec{Role: addPlace, Side: i}, in), extended(in.schema, place))
	}
	f := p.newFragment()
	for i := range inputs {
		inputs[i] = p.shuffle(inputs[i], &channel{Route: hashed, Keys: n.Need(i).Keys, Side: i, KeyFields: keyFieldsOf(n)}, f)
	}
	p.addStage(f, n, wholeStage, inputs)

	for _, e := range n.Outputs {
		out := p.tails[e]
		out.schema = extended(e.Carried, places...) // declared or not, so that those columns come last
		out.link.Declared = fieldsOf(out.schema)
		home := p.newFragment()
		out = p.shuffle(out, &channel{Route: homeward, Sides: len(places)}, home)
		p.tails[e] = home.output(home.add(&nodeSpec{Role: restore}, out), e.Carried)
	}
}

func extended(s *schema.Schema, more ...*schema.Field) *schema.Schema {
	return schema.New(slices.Concat(s.Fields, more)...)
}

// shuffleByRange keeps the rows where they are until the keys of all inputs have been
// sampled, and then sends each task of a new fragment one range. Without
// a stage to give the keys, they are the first column.
func (p *planner) shuffleByRange(keyed *plan.Node, inputs ...tail) []tail {
	samples := make([]*channel, len(inputs))
	for i := range inputs {
		if samples[i] = (&channel{Route: stay, Sampled: true, Side: i}); keyed != nil {
			samples[i].Keys, samples[i].KeyFields = keyed.Need(i).Keys, keyFieldsOf(keyed)
		}
		inputs[i] = p.shuffle(inputs[i], samples[i], p.newFragment())
	}
	f := p.newFragment()
	for i, like := range samples {
		inputs[i] = p.shuffle(inputs[i], &channel{Route: ranged, Keys: like.Keys, Side: i, KeyFields: like.KeyFields, samples: samples}, f)
	}
	return inputs
}

// spread returns the rows in a fragment, which shares them out if they are on the driver.
func (p *planner) spread(t tail) tail {
	if t.fragment != nil {
		return t
	}
	return p.receive(p.send(t, &channel{Route: stored, Shared: true}), p.newFragment())
}

func (p *planner) shuffle(t tail, c *channel, into *fragment) tail {
	return p.receive(p.send(p.spread(t), c), into)
}

func (p *planner) send(t tail, c *channel) *channel {
	c.ID, c.from, c.sender, c.schema = len(p.channels), t.fragment, p.unitOf(t), t.schema
	p.channels = append(p.channels, c)
	if t.fragment == nil {
		c.edge = t.edge
	} else {
		t.fragment.add(&nodeSpec{Role: exit, Channel: c}, t)
		t.fragment.outputs = append(t.fragment.outputs, c)
	}
	return c
}

func (p *planner) receive(c *channel, f *fragment) tail {
	c.to, f.inputs, f.needs = f, append(f.inputs, c), append(f.needs, c.sender)
	return f.output(f.add(&nodeSpec{Role: entry, Channel: c}), c.schema)
}

func (p *planner) unitOf(t tail) *unit {
	if t.fragment != nil {
		return &t.fragment.unit
	}
	return p.units[t.edge.From]
}

func (p *planner) newFragment() *fragment {
	f := &fragment{number: len(p.fragments)}
	p.fragments = append(p.fragments, f)
	return f
}

// addStage adds a user's stage with its own links.
func (p *planner) addStage(f *fragment, n *plan.Node, r role, inputs []tail) *nodeSpec {
	for i, in := range inputs {
		p.asInput(in, n.Inputs[i])
	}
	s := stageSpec(n, r)
	at := f.add(s, inputs...)
	p.units[n] = &f.unit
	for _, e := range n.Leaving() {
		out := f.output(at, e.Declared)
		out.schema = e.Carried
		out.link.Name, out.link.Order, out.link.Reject = e.Name, slices.Index(p.graph.Edges, e), e.Reject
		out.link.Output = option.EncodeDecoded(e.OutputOptions)
		p.tails[e] = out
	}
	return s
}

// asInput makes a link look, to the stage that it enters, like the user's own.
func (p *planner) asInput(t tail, e *plan.Edge) tail {
	t.link.Name, t.link.Order, t.link.Reference = e.Name, slices.Index(p.graph.Edges, e), e.Reference
	t.link.Input = option.EncodeDecoded(e.InputOptions)
	return t
}

func (f *fragment) add(n *nodeSpec, inputs ...tail) int {
	for _, in := range inputs {
		in.link.To = len(f.Nodes)
	}
	f.Nodes = append(f.Nodes, n)
	return len(f.Nodes) - 1
}

func (f *fragment) output(node int, declared *schema.Schema) tail {
	l := &linkSpec{From: node, Declared: fieldsOf(declared)}
	f.Links = append(f.Links, l)
	return tail{fragment: f, link: l, schema: declared}
}
