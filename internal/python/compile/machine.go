package compile

import (
	"context"
	"errors"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

// errUnsure is what a kernel fails a row with. Nobody reads it, since the interpreter has the last word.
var errUnsure = errors.New("left to the interpreter")

// machine runs a program on one worker.
type machine struct {
	*program
	ctx   context.Context
	steps []func(*machine, bitmap)

	in *batch.Batch
	// registers have a row for each of the input's, which means something only if its instruction ran for it.
	registers []batch.Column
	view      batch.Batch // of the registers
	words     int         // in each bitmap
	bitmaps   []uint64

	givenUp bitmap
	current int
	// losses counts the rows that each instruction gave up.
	losses []int64
}

func newMachine(ctx context.Context, p *program) *machine {
	m := &machine{program: p, ctx: ctx, registers: make([]batch.Column, p.columns), losses: make([]int64, len(p.instructions))}
	for i := range m.registers {
		m.view.Columns = append(m.view.Columns, &m.registers[i])
	}
	for _, instruction := range p.instructions {
		m.steps = append(m.steps, instruction.start())
	}
	return m
}

func (m *machine) set(s rowSet) bitmap { return m.bitmaps[int(s)*m.words:][:m.words] }

func (m *machine) run(in *batch.Batch) {
	m.in, m.view.Len, m.words = in, in.Len, (in.Len+63)/64
	size := (m.sets + 2) * m.words
	m.bitmaps = slices.Grow(m.bitmaps[:0], size)[:size]
	clear(m.bitmaps)
	clear(m.losses)
	all, rows := m.set(allRows), m.set(rowSet(m.sets))
	m.givenUp = m.set(rowSet(m.sets + 1))
	for i := range all {
		all[i] = ^uint64(0) >> max(64*(i+1)-in.Len, 0)
	}
	for m.current = range m.steps {
		for i, word := range m.set(m.instructions[m.current].on) {
			rows[i] = word &^ m.givenUp[i]
		}
		if !rows.empty() {
			m.steps[m.current](m, rows)
		}
	}
}

func (m *machine) giveUp(row int) {
	if !m.givenUp.has(row) {
		m.givenUp.add(row)
		m.losses[m.current]++
	}
}

// column returns the register or the one row that holds an operand, and what to mask a row number with to read it.
func (m *machine) column(n *typed.Node) (column *batch.Column, mask int) {
	if constant := n.Constant(); constant != nil {
		return constant, 0
	}
	return &m.registers[n.ColumnIndex()], -1
}

// register returns the operand for a new register.
func (c *compiler) register(t schema.Field) *typed.Node {
	c.columns++
	t.Nullable = true
	return typed.Column(&t, c.columns-1)
}

// compute evaluates an expression of operands for the current rows, and returns the result as an
// operand: a constant or a register. Its kernels skip all other rows, which they see as NULL.
func (c *compiler) compute(n *typed.Node, err error) *typed.Node {
	if err != nil {
		c.refuse("%v", err)
	}
	if constant := n.Constant(); constant != nil && len(constant.Data) > longestConstant {
		c.refuse("so long a constant")
	}
	if n.Constant() != nil || n.ColumnIndex() >= 0 {
		return n
	}
	var reads []int
	n.VisitColumns(func(column int) { reads = append(reads, column) })
	result := c.register(n.Type)
	c.emit(c.on, func() func(*machine, bitmap) {
		evaluator := typed.NewEvaluator(n)
		return func(m *machine, rows bitmap) {
			valid := rows.bytes(m.in.Len)
			if slices.Equal(rows, m.set(allRows)) {
				valid = nil
			}
			for _, column := range reads {
				m.registers[column].Valid = valid
			}
			column, failures := evaluator.Eval(m.ctx, &m.view)
			m.registers[result.ColumnIndex()] = *column
			for _, f := range failures {
				if rows.has(f.Row) {
					m.giveUp(f.Row)
				}
			}
		}
	})
	return result
}

// apply computes a kernel.
func (c *compiler) apply(t schema.Type, kernel typed.Kernel, args ...*typed.Node) *typed.Node {
	return c.compute(typed.Apply(typed.Spec{Type: schema.Field{Type: t}, Kernel: kernel}, args...), nil)
}

// where returns the current rows for which a condition holds.
func (c *compiler) where(condition *typed.Node) rowSet {
	if constant := condition.Constant(); constant != nil {
		if constant.Data[0] == 0 {
			return noRows
		}
		return c.on
	}
	return c.subset(c.on, func(m *machine, rows, out bitmap) {
		holds := m.registers[condition.ColumnIndex()].Data
		for i := range out {
			out[i] = pack(holds[64*i:min(64*i+64, len(holds))]) & rows[i]
		}
	})
}

// merge returns one operand for variants that are held alike, and the rows of them all.
func (c *compiler) merge(variants value) (*typed.Node, rowSet) {
	when := c.rowsOf(variants)
	if len(variants) == 1 {
		return variants[0].node, when
	}
	result := c.register(variants[0].node.Type)
	c.emit(when, func() func(*machine, bitmap) {
		merger := &merger{variants: variants}
		return func(m *machine, rows bitmap) { m.registers[result.ColumnIndex()] = *merger.run(m, rows) }
	})
	return result, when
}

type merger struct {
	variants value
	rows     bitmap
	texts    [][]byte
	out      batch.Column
}

func (g *merger) run(m *machine, rows bitmap) *batch.Column {
	kind := g.variants[0].node.Kind()
	if g.out.Reset(kind, m.in.Len); kind.IsVariable() {
		g.texts = slices.Grow(g.texts[:0], m.in.Len)[:m.in.Len]
		clear(g.texts)
	}
	for _, x := range g.variants {
		g.rows = append(g.rows[:0], rows...)
		for i, word := range m.set(x.when) {
			g.rows[i] &= word
		}
		if g.rows.empty() {
			continue
		}
		from, mask := m.column(x.node)
		if mask != 0 && slices.Equal(g.rows, rows) {
			return from
		}
		switch kind.Width() {
		case 0:
			for row := range g.rows.all() {
				g.texts[row] = from.Bytes(row & mask)
			}
		case 8:
			to, values := batch.Values[uint64](&g.out), batch.Values[uint64](from)
			for row := range g.rows.all() {
				to[row] = values[row&mask]
			}
		default:
			width := kind.Width()
			for row := range g.rows.all() {
				copy(g.out.Data[row*width:][:width], from.Data[(row&mask)*width:])
			}
		}
	}
	if kind.IsVariable() {
		(&typed.Call{Out: &g.out}).EachText(func(out []byte, row int) []byte { return typed.Append(out, g.texts[row]) })
	}
	return &g.out
}
