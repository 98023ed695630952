// Package generate makes up the values of a field, as its [schema.Generator] asks.
//
// A value is a pure function of the field and the row's number, so any worker
// can fill any range of rows. A cycle is computed from the row number, and a
// random value is a hash of it with the seed.
package generate

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// Rows generates the columns of some fields. It is safe for concurrent use.
type Rows struct {
	columns []column
	width   int
}

// filler replaces a column's rows with n values, for the rows from first on.
type filler func(out *batch.Column, first int64, n int)

type column struct {
	fill      filler
	nullShare float64
	nulls     stream
}

// New checks the generator options of the fields, and returns every mistake at once.
func New(fields []*schema.Field) (*Rows, error) {
	rows := &Rows{}
	var mistakes mistake.List
	for _, f := range fields {
		s := &spec{Field: f, kind: f.Kind(), width: f.Kind().Width(), random: newStream(f.RandomSeed, "values", f.Name)}
		fill := s.filler()
		mistakes.Absorb(f.At, "field "+f.Name+": ", errors.Join(s.errs...))
		rows.columns = append(rows.columns, column{fill, f.PercentNull / 100, newStream(f.NullSeed, "nulls", f.Name)})
		rows.width += s.width
	}
	return rows, mistakes.Err()
}

// Width returns the most bytes that the values of one row take.
func (r *Rows) Width() int { return r.width }

// Fill replaces the rows of the columns, one for each field, with n rows from
// the number first on. The first row of all is 0.
func (r *Rows) Fill(columns []*batch.Column, first int64, n int) {
	for i, c := range r.columns {
		c.fill(columns[i], first, n)
		for row := 0; c.nullShare > 0 && row < n; row++ {
			if c.nulls.fraction(first+int64(row)) < c.nullShare {
				columns[i].SetNull(row)
			}
		}
	}
}

// spec is a field while its options are read. A filler that it returns is
// usable only if it recorded no error.
type spec struct {
	*schema.Field
	kind     schema.Kind
	isRandom bool
	random   stream
	width    int
	errs     []error
}

func (s *spec) failf(format string, args ...any) {
	s.errs = append(s.errs, fmt.Errorf(format, args...))
}

func (s *spec) filler() filler {
	s.chooseMethod()
	switch {
	case len(s.errs) > 0:
		return nil
	case len(s.CycleValues) > 0:
		return s.listed()
	case s.kind.IsVariable():
		return s.letters()
	case s.kind.IsFloat():
		return s.floats()
	case s.isRandom:
		return s.randomDigits()
	}
	return s.cycledDigits()
}

// chooseMethod settles between cycle and random, and refuses options that would have no effect.
func (s *spec) chooseMethod() {
	used := option.Used(s.Generator)
	s.isRandom = s.GenerateType == "random" ||
		s.GenerateType == "" && slices.ContainsFunc(used, func(name string) bool { return strings.HasPrefix(name, "random_") })
	for _, name := range used {
		stepping := slices.Contains([]string{"cycle_initial_value", "cycle_increment", "cycle_limit"}, name)
		switch {
		case len(s.CycleValues) > 0 && (stepping || slices.Contains([]string{"alphabet", "random_limit", "random_signed"}, name)):
			s.failf("it has both cycle_values and %s; want one", name)
		case s.isRandom && stepping:
			s.failf("%s does not apply to random values", name)
		case !s.isRandom && strings.HasPrefix(name, "random_"):
			s.failf("%s does not apply to a cycle", name)
		}
	}
}

// parse reads an option's text as values of a field. It returns nil if one does not fit.
func (s *spec) parse(name string, as *schema.Field, texts ...string) *batch.Column {
	values := batch.NewColumn(as.Kind())
	for _, written := range texts {
		value, err := text.ParseValue(as, written)
		if err != nil {
			s.failf("%s: %w", name, err)
			return nil
		}
		values.AppendRange(value, 0, 1)
	}
	return values
}

// stream is random numbers that can be read at any position: SplitMix64.
type stream uint64

// newStream makes fields with no seed differ from each other by their names.
func newStream(seed int64, purpose, name string) stream {
	if seed != 0 {
		name = ""
	}
	hash := fnv.New64a()
	fmt.Fprintln(hash, seed, purpose, name)
	return stream(hash.Sum64())
}

func (s stream) at(position int64) uint64 {
	z := uint64(s) + uint64(position)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// below returns a number from 0 to n-1, or any number if n is 0.
func (s stream) below(position int64, n uint64) uint64 {
	if n == 0 {
		return s.at(position)
	}
	scaled, _ := bits.Mul64(s.at(position), n)
	return scaled
}

// fraction returns a number from 0 up to, but not including, 1.
func (s stream) fraction(position int64) float64 {
	return float64(int64(s.at(position)>>11)) / (1 << 53)
}
