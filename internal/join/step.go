package join

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/narrow"
	"github.com/penstock-etl/penstock/internal/record"
	"github.com/penstock-etl/penstock/internal/spill"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// indexShare leaves little for the stages that follow a join, since they lose far less by spilling.
const indexShare = 0.95

// step is a Step during a run. A right row's record holds the marker, which is its
// row number if that is needed, its Columns and, with a range, its two bounds as keys.
type step struct {
	Step
	env              stage.Env
	leftKinds, kinds []schema.Kind
	unread           []bool        // by Columns
	numbers          *record.Codec // only for the row numbers
	allowance        *spill.Allowance

	rightRows int64
	longest   int // of the right records
	index     *index
	disk      *disk // in place of the index, if that did not fit
	unmatched *spill.Spool
}

func newStep(env stage.Env, spec Step, left []schema.Kind, unread []bool) *step {
	s := &step{
		Step: spec, env: env, leftKinds: left, unread: unread,
		allowance: spill.NewAllowance(env, indexShare), unmatched: spill.NewSpool(env),
		kinds: slices.Concat([]schema.Kind{schema.KindInt64}, spec.Columns, spec.boundKinds()),
	}
	s.numbers, s.index = record.NewCodec(s.kinds), newIndex(s)
	return s
}

func (s *Step) boundKinds() []schema.Kind {
	if s.Range == nil {
		return nil
	}
	return []schema.Kind{schema.KindBytes, schema.KindBytes}
}

func (s *Step) wantsUnmatched() bool { return s.KeepRight || s.Leftovers }

func (s *Step) needsNumbers() bool { return s.wantsUnmatched() || s.Pick == Only }

// keyer encodes the keys and bounds of one side.
type keyer struct {
	equal    *key.Encoder
	bounds   []*key.Encoder
	required []int
	encoded  []*batch.Column
}

func (s *Step) newKeyer(left bool) *keyer {
	k := &keyer{equal: key.NewEncoder(s.Right)}
	if left {
		k = &keyer{equal: key.NewEncoder(s.Left), required: slices.Clone(s.Requires)}
	}
	if s.Range != nil {
		bounds := s.Range.Right
		if left {
			bounds = s.Range.Left
		}
		for _, bound := range []key.Part{bounds.Low, bounds.High} {
			var parts []key.Part
			if bound.Field != nil {
				parts, k.required = []key.Part{bound}, append(k.required, bound.Column)
			}
			k.bounds = append(k.bounds, key.NewEncoder(parts))
		}
	}
	return k
}

func (k *keyer) encode(b *batch.Batch) (keys *batch.Column, bounds []*batch.Column) {
	k.encoded = k.encoded[:0]
	for _, bound := range k.bounds {
		k.encoded = append(k.encoded, bound.Encode(b))
	}
	return k.equal.EncodeForJoin(b, k.required...), k.encoded
}

func (s *step) newBuilder() stage.Processor {
	keyer, codec := s.newKeyer(false), record.NewCodec(s.kinds)
	mark := new(record.Numbered).Blank
	if s.needsNumbers() {
		mark = new(record.Numbered).Of
	}
	zeros := make([]batch.Column, len(s.Columns))
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		keys, bounds := keyer.encode(in)
		columns := slices.Concat(in.Columns[:len(s.Columns)], bounds)
		for i, kind := range s.Columns {
			if !s.holds(i) {
				columns[i] = &zeros[i]
				zeros[i].ResetToZeros(kind, in.Len)
			}
		}
		return codec.PackInOrder(t, keys, mark(in.Len, columns...), s.addRight)
	})
}

// holds reports whether a right record needs its value in one of the Columns. A key may go into a message, or a left column.
func (s *step) holds(column int) bool {
	isKey := slices.ContainsFunc(s.Right, func(p key.Part) bool { return p.Column == column })
	return !s.unread[column] || s.Leftovers || isKey && s.needsNumbers()
}

func (s *step) addRight(records *batch.Column) error {
	if s.needsNumbers() {
		s.numbers.Renumber(records, s.rightRows)
	}
	s.rightRows += int64(records.Len)
	s.longest = max(s.longest, narrow.Longest(records))
	if s.disk == nil {
		if !s.index.full() && s.allowance.Covers(s.index.sizeWith(records)) {
			s.index.add(records)
			return nil
		}
		store := s.index.store
		s.index, s.disk = nil, newDisk(s)
		s.allowance.Release()
		if err := store.Drain(spill.BlockSize(s.env), s.disk.addRight); err != nil {
			return err
		}
	}
	return s.disk.addRight(records)
}

// seal ends the right input.
func (s *step) seal() (err error) {
	var duplicate []byte
	if s.disk != nil {
		duplicate, err = s.disk.seal()
	} else if duplicate = s.index.seal(); duplicate == nil {
		s.index.unpack()
	}
	if err == nil && duplicate != nil {
		return s.duplicateError(duplicate)
	}
	return err
}

const pickAdvice = "set duplicates to first, last or all"

func (s *step) duplicateError(duplicate []byte) error {
	records := batch.NewColumn(schema.KindBytes)
	records.AppendBytes(duplicate)
	rows := record.NewCodec(s.kinds).Unpack(records)
	return fmt.Errorf("row %d of link %s has a duplicate key, %s; %s", s.numbers.Number(duplicate)+1, s.Link,
		key.Describe(s.Right, &batch.Batch{Columns: rows.Columns[1:]}, 0), pickAdvice)
}

func (s *step) overlapError(left *batch.Batch, row int) error {
	return fmt.Errorf("several rows of link %s match %s; %s", s.Link, s.DescribeLeft(left, row), pickAdvice)
}

// DescribeLeft words what a left row looks for, for a message.
func (s *Step) DescribeLeft(left *batch.Batch, row int) string {
	parts := slices.Clone(s.Left)
	if s.Range != nil {
		parts = append(parts, s.Range.Left.Low, s.Range.Left.High)
		parts = slices.DeleteFunc(parts, func(p key.Part) bool { return p.Field == nil })
		parts = slices.CompactFunc(parts, func(a, b key.Part) bool { return a.Column == b.Column })
	}
	return key.Describe(parts, left, row)
}

// A page is the joined rows that are made at once.
const (
	blocksInPage = 16
	mostPageRows = 1 << 14
	// fewPageRows is where a page by the longest row gets too small to be efficient.
	fewPageRows = 256
)

func (s *step) pageBytes() int { return blocksInPage * spill.BlockSize(s.env) }

// pageRows returns how many joined rows surely fit a page, given the longest left row.
func (s *step) pageRows(longestLeft int) int {
	return min(mostPageRows, max(1, s.pageBytes()/(1+s.longest+longestLeft)))
}

// joiner puts left rows and right records side by side, for one worker.
type joiner struct {
	*step
	codec *record.Codec
	// lefts has the left row for each of the records.
	lefts   []int32
	records batch.Column
	taken   batch.Batch
	joined  batch.Batch
}

func (s *step) newJoiner() joiner { return joiner{step: s, codec: record.NewCodec(s.kinds)} }

func (j *joiner) join(left, right *batch.Batch) *batch.Batch {
	rowForRow := len(j.lefts) == left.Len
	for i := 0; rowForRow && i < left.Len; i++ {
		rowForRow = j.lefts[i] == int32(i)
	}
	if !rowForRow {
		j.taken.Take(left, j.lefts)
		left = &j.taken
	}
	j.joined.Len, j.joined.Columns = len(j.lefts), append(append(j.joined.Columns[:0], left.Columns...), right.Columns[:1+len(j.Columns)]...)
	return &j.joined
}

// finish ends the left input.
func (s *step) finish() error {
	codec := record.NewCodec(s.kinds)
	keep := func(records *batch.Column) error { return s.unmatched.Add(codec.Unpack(records)) }
	if s.disk != nil {
		return s.disk.probePiles(keep)
	}
	err := s.index.eachUnmatched(keep)
	s.index = nil
	s.allowance.Release()
	return err
}

// newSources returns one worker's readers of the rows that the step held back.
func (s *step) newSources() []source {
	var sources []source
	if s.disk != nil {
		sources = append(sources, &zipper{joiner: s.newJoiner()})
	}
	if s.KeepRight {
		sources = append(sources, &rightOnly{Cursor: s.unmatched.NewCursor(), step: s})
	}
	return sources
}

// rightOnly reads unmatched right rows as joined ones.
type rightOnly struct {
	*spill.Cursor
	step *step
}

func (r *rightOnly) Rows() (*batch.Batch, error) {
	right, err := r.Cursor.Rows()
	if err != nil {
		return nil, err
	}
	joined := &batch.Batch{Len: right.Len}
	for _, kind := range r.step.leftKinds {
		joined.Columns = append(joined.Columns, batch.Nulls(kind, right.Len))
	}
	for i, part := range r.step.Left {
		joined.Columns[part.Column] = right.Columns[1+r.step.Right[i].Column]
	}
	joined.Columns = append(joined.Columns, right.Columns...)
	return joined, nil
}

// release frees all but the unmatched rows.
func (s *step) release() error {
	s.index = nil
	s.allowance.Release()
	if s.disk == nil {
		return nil
	}
	return s.disk.close()
}
