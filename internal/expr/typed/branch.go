package typed

import (
	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/schema"
)

// Select returns the positions at which a condition is as wanted, in the buffer of positions.
func Select(positions []int32, condition *batch.Column, wanted bool) []int32 {
	positions = resize(&positions, condition.Len)
	flip, count := uint8(1), 0
	if wanted {
		flip = 0
	}
	for position, holds := range condition.Data {
		positions[count] = int32(position)
		count += int((holds ^ flip) & 1)
	}
	return positions[:count]
}

func (e *Evaluator) compileLogic(n *Node) step {
	left, right, isAnd, eager := e.compile(n.args[0]), e.compile(n.args[1]), n.form == formAnd, n.args[1].harmless()
	var out batch.Column
	var open, rows []int32
	return func(f frame) *batch.Column {
		x := left(f)
		out.Reset(schema.KindBool, f.n)
		if eager {
			combine(out.Data, x.Data, right(f).Data, isAnd)
			return &out
		}
		copy(out.Data, x.Data)
		if open = Select(open, x, isAnd); len(open) > 0 {
			for i, holds := range right(f.narrow(open, &rows)).Data {
				out.Data[open[i]] = holds
			}
		}
		return &out
	}
}

func combine(out, x, y []byte, isAnd bool) {
	x, y = x[:len(out)], y[:len(out)]
	if isAnd {
		for i := range out {
			out[i] = x[i] & y[i]
		}
		return
	}
	for i := range out {
		out[i] = x[i] | y[i]
	}
}

// chooser evaluates a node of [Choose] or [Coalesce].
type chooser struct {
	nodes []*Node // for Choose: condition, value, ..., value
	steps []step
	kind  schema.Kind

	open, chosen, rows []int32
	// For each position, which of sources has its value, and at what row.
	which, at []int32
	sources   []*batch.Column
	out       batch.Column
}

func (e *Evaluator) compileChoice(n *Node) step {
	c := &chooser{nodes: n.args, steps: e.compileAll(n.args), kind: columnKind(n.Type)}
	if n.form == formCoalesce {
		return c.coalesce
	}
	return c.choose
}

func (c *chooser) begin(n int) {
	c.open, c.sources = batch.Sequence(c.open[:0], 0, n), c.sources[:0]
	resize(&c.which, n)
	resize(&c.at, n)
}

func (c *chooser) coalesce(f frame) *batch.Column {
	value := c.steps[0](f)
	if !value.MayHaveNulls() {
		return value
	}
	c.begin(f.n)
	for source := 0; source < len(c.steps) && len(c.open) > 0; source++ {
		if source > 0 {
			value = c.steps[source](f.narrow(c.open, &c.rows))
		}
		c.sources = append(c.sources, value)
		open := c.open[:0]
		for i, position := range c.open {
			c.which[position], c.at[position] = int32(source), int32(i)
			if value.IsNull(i) {
				open = append(open, position)
			}
		}
		c.open = open
	}
	c.merge(f.n)
	for _, position := range c.open {
		c.out.SetNull(int(position))
	}
	return &c.out
}

func (c *chooser) choose(f frame) *batch.Column {
	c.begin(f.n)
	for i := 0; len(c.open) > 0; i += 2 {
		value := i + 1
		if value == len(c.steps) {
			value, c.chosen, c.open = i, c.open, c.chosen[:0]
		} else {
			c.split(f, i)
		}
		if len(c.chosen) == f.n {
			return c.steps[value](f)
		}
		if len(c.chosen) > 0 {
			c.compute(f, value)
		}
	}
	c.merge(f.n)
	c.mergeNulls()
	return &c.out
}

// split moves the open positions at which a condition holds to chosen.
func (c *chooser) split(f frame, condition int) {
	whole := c.nodes[condition].harmless() && 2*len(c.open) > f.n
	if !whole {
		f = f.narrow(c.open, &c.rows)
	}
	holds := c.steps[condition](f).Data
	open, chosen, kept, moved := c.open, resize(&c.chosen, len(c.open)), 0, 0
	for i, position := range open {
		if whole {
			i = int(position)
		}
		hit := int(holds[i] & 1)
		open[kept], chosen[moved] = position, position
		kept, moved = kept+1-hit, moved+hit
	}
	c.open, c.chosen = open[:kept], chosen[:moved]
}

// compute evaluates a value for the chosen positions.
func (c *chooser) compute(f frame, value int) {
	source, whole := int32(len(c.sources)), c.nodes[value].isLeaf()
	for i, position := range c.chosen {
		c.which[position], c.at[position] = source, int32(i)
		if whole {
			c.at[position] = position
		}
	}
	if !whole {
		f = f.narrow(c.chosen, &c.rows)
	}
	c.sources = append(c.sources, c.steps[value](f))
}

func (c *chooser) merge(n int) {
	c.out.Reset(c.kind, n)
	switch c.kind.Width() {
	case 0:
		(&Call{Out: &c.out}).EachText(func(out []byte, position int) []byte {
			return Append(out, c.sources[c.which[position]].Bytes(int(c.at[position])))
		})
	case 1:
		mergeFixed[uint8](c)
	case 2:
		mergeFixed[uint16](c)
	case 4:
		mergeFixed[uint32](c)
	case 8:
		mergeFixed[uint64](c)
	case 16:
		mergeFixed[batch.Int128](c)
	default:
		mergeFixed[batch.Int256](c)
	}
}

func (c *chooser) mergeNulls() {
	for source, column := range c.sources {
		if !column.MayHaveNulls() {
			continue
		}
		for position, which := range c.which {
			if int(which) == source && column.IsNull(int(c.at[position])) {
				c.out.SetNull(position)
			}
		}
	}
}

func mergeFixed[T batch.Fixed](c *chooser) {
	var few [8][]T
	sources := few[:0]
	for _, column := range c.sources {
		sources = append(sources, batch.Values[T](column))
	}
	out := batch.Values[T](&c.out)
	for position, which := range c.which {
		out[position] = sources[which][c.at[position]]
	}
}
