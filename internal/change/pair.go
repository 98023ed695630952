// Package change compares images of the same rows.
//
// Two inputs are brought to one schema and sorted together, so that the rows of
// a key are neighbours with the first input's in front. A [Pairing] hands them
// on in pairs, and a [Dimension] replays them as a history. Where rows that
// have not changed are of no interest, a sieve drops them before the sort.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/unify"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Pairing pairs the rows of two inputs whose keys are unique.
type Pairing struct {
	// Schema has one input's columns, in types that hold the other's too.
	Schema *schema.Schema
	// Keys are in Schema.
	Keys []key.Part
	// Mappings make rows of Schema from each input, followed by its number.
	Mappings []unify.Mapping
	Needs    []stage.Need

	inputs [2]stage.Port
}

// Pair plans a pairing whose schema has the columns of the input model, 0 or 1.
func Pair(before, after stage.Port, keys []string, model int) (*Pairing, error) {
	var parts [2][]key.Part
	var err error
	if parts[0], parts[1], err = key.ParseMatch(before, after, keys); err != nil {
		return nil, err
	}
	p := &Pairing{Schema: schema.New(), Keys: slices.Clone(parts[model]), inputs: [2]stage.Port{before, after}}
	other := 1 - model
	var sources [2][]int
	var mistakes []error
	for column, f := range p.inputs[model].Schema.Fields {
		twin := p.inputs[other].Schema.Index(f.Name)
		if k := slices.Index(key.Columns(parts[model]), column); k >= 0 {
			twin = parts[other][k].Column
		}
		common := f.Downstream()
		if twin < 0 {
			common.Nullable = true
		} else if common, err = unify.Field(f, p.inputs[other].Schema.Fields[twin]); err != nil {
			mistakes = append(mistakes, err)
		}
		p.Schema.Fields = append(p.Schema.Fields, common)
		sources[model], sources[other] = append(sources[model], column), append(sources[other], twin)
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	for i, part := range p.Keys {
		p.Keys[i].Field = p.Schema.Fields[part.Column]
	}
	for i, input := range p.inputs {
		mapping := unify.Mapping{From: input.Schema, To: p.Schema.Clone(), Sources: sources[i]}
		mapping.Add(&schema.Field{Name: "input", Type: schema.TinyInt, Default: new(strconv.Itoa(i))}, -1)
		p.Mappings, p.Needs = append(p.Mappings, mapping), append(p.Needs, key.Need(parts[i], true))
	}
	p.Needs[0].Emits = stage.InKeyOrder
	return p, nil
}

// Has fails unless an input has these columns of the schema.
func (p *Pairing) Has(input int, columns []int) error {
	for _, column := range columns {
		if p.Mappings[input].Sources[column] < 0 {
			return fmt.Errorf("link %s lacks column %q", p.inputs[input].Link, p.Schema.Fields[column].Name)
		}
	}
	return nil
}

// NoneLeftOut fails unless the schema has every column of an input.
func (p *Pairing) NoneLeftOut(input int) error {
	for column, f := range p.inputs[input].Schema.Fields {
		if !slices.Contains(p.Mappings[input].Sources, column) {
			return fmt.Errorf("link %s lacks column %q", p.inputs[1-input].Link, f.Name)
		}
	}
	return nil
}

// Rows are the rows of one key in each input, or -1.
type Rows struct{ Before, After int }

// Emitter takes pairs on one worker.
type Emitter func(t stage.Task, rows *batch.Batch, pairs []Rows) error

// Start returns an operator that takes rows as the mappings make them.
func (p *Pairing) Start(env stage.Env, newEmitter func() Emitter) *sorter.Operator {
	operator := sorter.NewOperator(env, p.Mappings[0].To, p.Keys, len(p.inputs))
	operator.Together = len(p.inputs) // enough to keep a pair together, and to see a third row
	operator.NewEmitter = func() sorter.Emitter {
		emit := newEmitter()
		var pairs []Rows
		return func(t stage.Task, m *sorter.Morsel) (err error) {
			rows, order := m.Loose()
			pairs, err = p.pairUp(pairs[:0], rows, order, m.Starts())
			return cmp.Or(emit(t, rows, pairs), err)
		}
	}
	return operator
}

// Sifted is the operator of a pairing that may leave out equal pairs.
type Sifted struct {
	*sorter.Operator
	keys  []key.Part
	sieve *sieve
}

// StartSifted is like Start, for a stage that has no use for pairs that are equal in some columns.
func (p *Pairing) StartSifted(env stage.Env, compared []int, newEmitter func() Emitter) *Sifted {
	sorted := p.Start(env, newEmitter)
	return &Sifted{sorted, p.Keys, newSieve(env, sorted, record.Kinds(p.Mappings[0].To), compared, untouched)}
}

// NewProcessor returns one worker's processor for an input.
func (s *Sifted) NewProcessor(input int) (stage.Processor, error) {
	encoder, sifter := key.NewEncoder(s.keys), s.sieve.newSifter()
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		keys := encoder.Encode(in)
		if input == 0 {
			return sifter.takeOld(t, keys, in, func(past []bool) { clear(past) })
		}
		return sifter.takeNew(t, keys, in)
	}), nil
}

// Finish sorts once the second input has ended.
func (s *Sifted) Finish(ctx context.Context, input int) error {
	if input == 0 {
		return s.sieve.endOld()
	}
	if err := s.sieve.finish(); err != nil {
		return err
	}
	return s.Operator.Finish(ctx, input)
}

// Close frees the memory and the disk space.
func (s *Sifted) Close() error { return errors.Join(s.sieve.close(), s.Operator.Close()) }

// pairUp returns with an error the pairs before it, so that the first failure counts wherever a morsel ends.
func (p *Pairing) pairUp(pairs []Rows, rows *batch.Batch, order, starts []int32) ([]Rows, error) {
	inputs := batch.Values[int8](rows.Columns[len(p.Schema.Fields)])
	for i, row := range order {
		if len(starts) > 0 && int(starts[0]) == i {
			pairs, starts = append(pairs, Rows{-1, -1}), starts[1:]
		} else if i == 0 {
			pairs = append(pairs, Rows{-1, -1})
		}
		place := &pairs[len(pairs)-1].Before
		if inputs[row] == 1 {
			place = &pairs[len(pairs)-1].After
		}
		if *place >= 0 {
			return pairs[:len(pairs)-1], fmt.Errorf("link %s has two rows with %s; add a column to keys, or put Remove Duplicates before this stage",
				p.inputs[inputs[row]].Link, key.Describe(p.Keys, rows, int(row)))
		}
		*place = int(row)
	}
	return pairs, nil
}
