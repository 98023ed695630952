package join

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Layout tells which columns of a chain's rows a stage emits, and by what names.
type Layout struct {
	columns []Column
	width   int // of the chain's rows so far
	// read has the place of each emitted column, or -1 if nothing downstream reads it.
	read []int
}

// Column is a column that an output link may name.
type Column struct {
	Link  string
	Field *schema.Field
	// At is its place in the chain's rows.
	At int
	// Hidden leaves it to be named as Link.COLUMN, as for a key that both sides have.
	Hidden bool
	// Rank, where it differs, orders the emitted columns.
	Rank int
}

// Add appends the columns of an input, behind a marker if it is a right one. It
// returns them for editing, until the next call.
func (l *Layout) Add(link string, s *schema.Schema) (marker int, added []Column) {
	if marker = l.width; len(l.columns) > 0 {
		l.width++
	}
	link = link[strings.LastIndex(link, "/")+1:] // without the subflows around it
	for _, f := range s.Fields {
		l.columns = append(l.columns, Column{Link: link, Field: f.Downstream(), At: l.width})
		l.width++
	}
	return marker, l.columns[len(l.columns)-len(s.Fields):]
}

// Skip passes over columns that no link may name.
func (l *Layout) Skip(n int) { l.width += n }

// Columns returns the columns so far, for editing.
func (l *Layout) Columns() []Column { return l.columns }

// Insert puts a column before the one at a place in [Layout.Columns].
func (l *Layout) Insert(before int, c Column) { l.columns = slices.Insert(l.columns, before, c) }

func (c Column) qualified() string { return c.Link + "." + c.Field.Name }

// Plan fills in the plan's output, and returns the projection that makes its batches.
func (l *Layout) Plan(plan *stage.Plan, declared *schema.Schema) (Projection, error) {
	var projection Projection
	var mistakes []error
	emitted := schema.New()
	slices.SortStableFunc(l.columns, func(a, b Column) int { return a.Rank - b.Rank })
	for _, c := range l.columns {
		f := c.Field.Clone()
		twin := slices.IndexFunc(l.columns, func(other Column) bool { return !other.Hidden && other.Field.Name == f.Name })
		switch {
		case c.Hidden && declared == nil:
			continue
		case !c.Hidden && l.columns[twin].At == c.At:
		case declared == nil:
			mistakes = append(mistakes, fmt.Errorf("column %q is on links %s and %s; give the output link a schema "+
				"that picks one with source: %s, or rename it on an input link", f.Name, l.columns[twin].Link, c.Link, c.qualified()))
		default:
			f.Name = c.qualified()
		}
		emitted.Fields, projection.columns = append(emitted.Fields, f), append(projection.columns, c.At)
	}
	plan.Outputs, l.read = []*schema.Schema{emitted}, slices.Clone(projection.columns)
	plan.Omit = func(output int, columns []int) {
		for i := 0; output == 0 && i < len(columns); i++ {
			l.read[columns[i]] = -1
		}
	}
	if declared != nil {
		plan.Columns = func(_ int, name string) (int, error) { return l.find(name) }
		l.read = slices.Repeat([]int{-1}, len(l.read))
		for _, f := range declared.Fields {
			if column, err := l.find(cmp.Or(f.Source, f.Name)); err == nil {
				l.read[column] = projection.columns[column]
			}
		}
	}
	return projection, errors.Join(mistakes...)
}

// Read returns, once the run starts, the places in the chain's rows whose values matter downstream.
func (l *Layout) Read() []int { return l.read }

func (l *Layout) find(name string) (int, error) {
	for _, matches := range []func(Column) bool{
		func(c Column) bool { return !c.Hidden && c.Field.Name == name },
		func(c Column) bool { return c.qualified() == name },
		func(c Column) bool { return !c.Hidden && strings.EqualFold(c.Field.Name, name) },
		func(c Column) bool { return strings.EqualFold(c.qualified(), name) },
	} {
		first := slices.IndexFunc(l.columns, matches)
		if first < 0 {
			continue
		}
		if second := slices.IndexFunc(l.columns[first+1:], matches); second >= 0 {
			return -1, mistake.Ambiguous(fmt.Sprintf("column %q is on two links; set the field's source to %s or %s",
				name, l.columns[first].qualified(), l.columns[first+1+second].qualified()))
		}
		return first, nil
	}
	var names []string
	for _, c := range l.columns {
		if c.Hidden || strings.Contains(name, ".") {
			names = append(names, c.qualified())
		} else {
			names = append(names, c.Field.Name)
		}
	}
	return -1, errors.New(mistake.Unknown("column", name, names))
}

// Projection picks the emitted columns of a chain's rows. Each worker needs its own copy.
type Projection struct {
	columns []int
	out     batch.Batch
	some    batch.Batch
	from    []int32
}

func (p *Projection) of(rows *batch.Batch) *batch.Batch {
	p.out.Len, p.out.Columns = rows.Len, p.out.Columns[:0]
	for _, at := range p.columns {
		p.out.Columns = append(p.out.Columns, rows.Columns[at])
	}
	return &p.out
}

// Emit is a [Sink] that emits every row.
func (p *Projection) Emit(t stage.Task, rows *batch.Batch, from []int32) error {
	t.Emit(0, p.of(rows), from)
	return nil
}

// EmitSome emits the listed rows.
func (p *Projection) EmitSome(t stage.Task, rows *batch.Batch, from, kept []int32) {
	if len(kept) == rows.Len {
		t.Emit(0, p.of(rows), from)
		return
	}
	p.some.Take(p.of(rows), kept)
	if from != nil {
		p.from = p.from[:0]
		for _, row := range kept {
			p.from = append(p.from, from[row])
		}
		from = p.from
	}
	t.Emit(0, &p.some, from)
}

// HideKeys hides those of a right input's columns that are keys with the left key's name.
func (s *Step) HideKeys(added []Column) {
	for i, part := range s.Right {
		if strings.EqualFold(part.Field.Name, s.Left[i].Field.Name) {
			added[part.Column].Hidden = true
		}
	}
}

// AllowNulls makes columns nullable.
func AllowNulls(columns []Column) {
	for _, c := range columns {
		c.Field.Nullable = true
	}
}
