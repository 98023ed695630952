package pivot

import (
	"bytes"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/hashtable"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/sorter"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// ToColumns makes the wide form: the keys, for each of the Values a column for
// each label, and the index.
type ToColumns struct {
	Schema *schema.Schema
	Keys   []key.Part
	Values []int
	Labels []string
	// Label is the column that names a row's place, or -1 if rows take them in order.
	Label int
	Index bool
}

// widener sorts only what it needs of a row: the keys, the values and, if labels name them, the place.
type widener struct {
	ToColumns
	*sorter.Operator
	sorted []int // the input columns of a sorted row
	// labels numbers the labels, and slots has the place of each number.
	labels *hashtable.Table
	slots  []int32

	// The last output row of a morsel may go on in the next. The readers pass it on in turn.
	carried batch.Batch
	index   int32
	ended   bool
}

// labelKey is the key of a batch of labels.
var labelKey = key.Of(schema.Of("label VARCHAR NULL"), 0)

// Start returns the operator.
func (c ToColumns) Start(env stage.Env) stage.Operator {
	w := &widener{ToColumns: c, sorted: append(key.Columns(c.Keys), c.Values...), labels: hashtable.New(), slots: make([]int32, len(c.Labels))}
	labels := &batch.Batch{Len: len(c.Labels), Columns: []*batch.Column{textColumn(c.Labels)}}
	for slot, number := range w.labels.Insert(key.NewEncoder(labelKey).Encode(labels), &hashtable.Probe{}) {
		w.slots[number] = int32(slot)
	}
	sorted, keys := schema.New(), slices.Clone(c.Keys)
	for _, column := range w.sorted {
		sorted.Fields = append(sorted.Fields, c.Schema.Fields[column])
	}
	if c.Label >= 0 {
		sorted.Fields = append(sorted.Fields, &schema.Field{Name: "place", Type: schema.Integer})
	}
	for i := range keys {
		keys[i].Column = i
	}
	w.Operator = sorter.NewOperator(env, sorted, keys, 1)
	return w
}

// NewProcessor returns a processor that rejects the rows whose label names no column.
func (w *widener) NewProcessor(input int) (stage.Processor, error) {
	sort, err := w.Operator.NewProcessor(input)
	var needed, sound batch.Batch
	labels := placer{widener: w, encoder: key.NewEncoder(labelKey), recent: hashtable.NewRecent(labelKey)}
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		needed.Len, needed.Columns = in.Len, needed.Columns[:0]
		for _, column := range w.sorted {
			needed.Columns = append(needed.Columns, in.Columns[column])
		}
		if w.Label < 0 {
			return sort.Process(t, &needed)
		}
		needed.Columns = append(needed.Columns, &labels.places)
		faults := labels.place(in.Columns[w.Label])
		if len(faults) == 0 {
			return sort.Process(t, &needed)
		}
		t.Reject(faults...)
		if sound.Take(&needed, batch.Without(nil, in.Len, faults)); sound.Len == 0 {
			return nil
		}
		return sort.Process(t, &sound)
	}), err
}

// placer is one worker's reader of labels.
type placer struct {
	*widener
	encoder       *key.Encoder
	recent        *hashtable.Recent
	probe         hashtable.Probe
	texts, places batch.Column
}

// place fills places with the one that each label names.
func (p *placer) place(labels *batch.Column) (faults []batch.Fault) {
	field, texts := p.Schema.Fields[p.Label], labels
	if labels.Kind != schema.KindText {
		texts = &p.texts
		texts.Reset(schema.KindText, 0)
		for row := range labels.Len {
			if labels.IsNull(row) {
				texts.AppendNull()
				continue
			}
			texts.Data = text.AppendValue(texts.Data, field, labels, row)
			texts.EndValue()
		}
	}
	p.places.Reset(schema.KindInt32, labels.Len)
	places := batch.Values[int32](&p.places)
	numbers, _ := p.recent.Find(p.labels, &batch.Batch{Len: texts.Len, Columns: []*batch.Column{texts}}, func(some *batch.Batch) []int32 {
		return p.labels.Find(p.encoder.Encode(some), &p.probe)
	})
	for row, number := range numbers {
		if number != hashtable.None {
			places[row] = p.slots[number]
			continue
		}
		label := []byte("NULL")
		if !texts.IsNull(row) {
			label = bytes.TrimRight(texts.Bytes(row), " ")
		}
		reason := "got " + text.Quote(label) + ", which names no column" + mistake.Hint(string(label), p.Labels)
		faults = append(faults, batch.Fault{Row: row, Column: field.Name, Reason: reason})
	}
	return faults
}
