package convert

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/plan"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// options are those of a stage or of one end of a link.
type options []option

type option struct {
	name  string
	value any
}

// set adds an option, unless its value is empty or false.
func (o *options) set(name string, value any) {
	switch v := value.(type) {
	case string:
		if v == "" {
			return
		}
	case bool:
		if !v {
			return
		}
	case []string:
		if len(v) == 0 {
			return
		}
	case []stage.Pair:
		if len(v) == 0 {
			return
		}
	}
	o.put(name, value)
}

func (o *options) put(name string, value any) { *o = append(*o, option{name, value}) }

// node is a stage of the flow to be.
type node struct {
	name, typeName string
	options
	inputs, outputs []*edge
	unsupported     []string
}

// edge is a link of the flow to be.
type edge struct {
	// design is nil for a link that the conversion added.
	design   *design.Link
	name     string
	kind     link.Kind
	from, to *node
	// declared is nil if the link takes the schema that its stage computes.
	declared *schema.Schema
	// carried is the link's fields as far as they are known.
	carried *schema.Schema
	// sent is for the stage that it leaves, and received for the one that it enters.
	sent, received options
	// restored is set if the sending end is as it was before an export. It may then
	// name a definition, and shared counts the first fields, which a file has too.
	restored   bool
	definition string
	shared     int
}

// declare gives the link a schema, unless that is empty.
func (e *edge) declare(s *schema.Schema) {
	if len(s.Fields) > 0 {
		e.declared, e.carried = s, s
	}
}

func (j *job) addNode(typeName, name string) *node {
	n := &node{name: j.stageNames.Take(name), typeName: typeName}
	j.nodes = append(j.nodes, n)
	return n
}

func (j *job) addEdge(name string, from, to *node) *edge {
	e := &edge{name: j.linkNames.Take(name), kind: link.Primary, from: from, to: to, carried: schema.New()}
	from.outputs, to.inputs = append(from.outputs, e), append(to.inputs, e)
	return e
}

// insert puts a new stage into a link. The part after it keeps the link's name,
// and the part before it takes all that the sending stage has said.
func (j *job) insert(e *edge, typeName, name string) *node {
	n := j.addNode(typeName, name)
	before := &edge{name: j.linkNames.Take(e.name + "_in"), kind: link.Primary, from: e.from, to: n, declared: e.declared, carried: e.carried, sent: e.sent}
	if e.kind == link.Reject {
		before.kind, e.kind = link.Reject, link.Primary
	}
	before.definition, before.shared, e.definition, e.shared = e.definition, e.shared, "", 0
	e.from.outputs[slices.Index(e.from.outputs, e)] = before
	n.inputs, n.outputs = []*edge{before}, []*edge{e}
	e.from, e.declared, e.carried, e.sent = n, nil, e.carried.Clone(), nil
	return n
}

// linkOrder returns the links in one order that agrees with every stage's order
// of inputs and of outputs. Where links cross so that there is none, it parts one with a Copy.
func (j *job) linkOrder() (order []*edge) {
	sent, received := map[*node]int{}, map[*node]int{}
	for {
		var crossed *edge
		placed := len(order)
		for _, n := range j.nodes {
			for sent[n] < len(n.outputs) {
				e := n.outputs[sent[n]]
				if e.to.inputs[received[e.to]] != e {
					crossed = e
					break
				}
				order = append(order, e)
				sent[n]++
				received[e.to]++
			}
		}
		switch {
		case crossed == nil:
			return order
		case len(order) == placed:
			j.insert(crossed, "Copy", crossed.name+"_copy")
		}
	}
}

// build adds the stages and links to the flow.
func (j *job) build() {
	order, built := j.linkOrder(), map[*node]*stage.Stage{}
	if j.source.Annotation != nil {
		order = asExported(order)
	}
	slices.SortStableFunc(j.subflows, func(a, b definedSubflow) int { return a.position - b.position })
	for _, sub := range j.subflows {
		j.flow.DefineSubflow(sub.Flow)
	}
	for _, n := range j.nodes {
		built[n] = j.flow.AddStage(n.typeName, n.name)
		n.set(plan.UnsupportedKey, n.unsupported)
		for _, o := range n.options {
			built[n].Set(o.name, o.value)
		}
	}
	for _, e := range order {
		l := built[e.from].ConnectOutputTo(built[e.to]).SetName(e.name).SetSchema(e.ownFields()).UseDefinition(e.definition)
		l.Kind = e.kind
		all := slices.Concat(e.sent, e.received)
		if e.design != nil && e.design.Annotation != nil {
			written := e.design.Annotation.Order
			slices.SortStableFunc(all, func(a, b option) int { return slices.Index(written, a.name) - slices.Index(written, b.name) })
		}
		for _, o := range all {
			l.Set(o.name, o.value)
		}
	}
}

// ownFields returns the declared schema without the fields that a file gives the link.
func (e *edge) ownFields() *schema.Schema {
	if e.shared == 0 || e.definition == "" && !e.to.has("schema_file") && (e.kind == link.Reject || !e.from.has("schema_file")) {
		return e.declared
	}
	if len(e.declared.Fields) == e.shared {
		return nil
	}
	return schema.New(e.declared.Fields[e.shared:]...)
}
