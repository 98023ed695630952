package tabular

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/penstock-etl/penstock/internal/infer"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// finding is what one column's cells have in common.
type finding struct {
	name string
	// claim and index tell where the column was first seen.
	claim, index int
	kinds        Kind
	values       int64
	// blanks says that some text is only spaces, which is NULL to all but a text field.
	blanks bool
	// typed has seen the cells of that kind, and texts the others.
	typed, texts *infer.Column
}

func (f *finding) compare(other *finding) int {
	return cmp.Or(cmp.Compare(f.claim, other.claim), cmp.Compare(f.index, other.index))
}

func (f *finding) merge(other *finding) {
	if other.compare(f) < 0 {
		f.claim, f.index = other.claim, other.index
	}
	f.kinds, f.values, f.blanks = f.kinds|other.kinds, f.values+other.values, f.blanks || other.blanks
	f.typed.Merge(other.typed)
	f.texts.Merge(other.texts)
}

// field returns the column's field, and the spelling of its texts.
func (f *finding) field(rows int64, numbersInText bool) (*schema.Field, text.Spelling, error) {
	typed, _, typedErr := f.typed.Field(f.name)
	field, form, err := f.texts.Field(f.name)
	if !numbersInText && f.typed.Empty() && f.texts.Numeric() {
		err = nil // the strings stay text, however they might be read
	}
	switch kind := field.Kind(); {
	case f.kinds&Text == 0, f.texts.Empty() && !f.typed.Empty():
		field = typed
	case !f.typed.Empty():
		field = widen(typed, field)
	case !numbersInText && (kind.IsNumber() || kind == schema.KindBool):
		field = &schema.Field{Name: f.name, Type: schema.VarChar}
	}
	field.Nullable = f.values < rows || f.values == 0 || f.blanks && field.Kind() != schema.KindText
	return field, form, cmp.Or(err, typedErr)
}

// widen returns the field that holds the values of two inferred ones, which may be text.
func widen(a, b *schema.Field) *schema.Field {
	const bigIntDigits = 19
	isExact := func(f *schema.Field) bool { return f.Type == schema.BigInt || f.Type == schema.Decimal }
	isDay := func(f *schema.Field) bool {
		return (f.Type == schema.Date || f.Type == schema.Timestamp) && !f.Timezone
	}
	switch {
	case a.TypeName() == b.TypeName():
		return a
	case isDay(a) && isDay(b):
		return &schema.Field{Name: a.Name, Type: schema.Timestamp}
	case isExact(a) && isExact(b):
		scale := max(a.Scale, b.Scale)
		digits := scale + max(cmp.Or(a.Length, bigIntDigits)-a.Scale, cmp.Or(b.Length, bigIntDigits)-b.Scale)
		if digits <= schema.MaxPrecision {
			return &schema.Field{Name: a.Name, Type: schema.Decimal, Length: max(digits, schema.DefaultPrecision), Scale: scale}
		}
	}
	return &schema.Field{Name: a.Name, Type: schema.VarChar}
}

// surveyor is one worker's share of the findings.
type surveyor struct {
	worker
	view
	findings []*finding
	rows     int64
}

func (s *surveyor) observe(claim int, given spelling.Given) {
	for i := len(s.findings); i < len(s.Columns); i++ {
		f := &finding{name: s.Columns[i].Name, claim: claim, index: i}
		f.typed, f.texts = infer.NewColumn(spelling.Given{Decimal: '.'}), infer.NewColumn(given)
		s.findings = append(s.findings, f)
	}
	if s.rows += int64(s.Rows()); s.Rows() == 0 {
		return
	}
	for i, f := range s.findings {
		cells, kinds := s.cells(s.Table, s.Columns[i], Typed)
		if f.kinds |= kinds; kinds&Typed != 0 {
			f.typed.Observe(cells)
			f.values += int64(bytes.Count(s.Columns[i].Kinds, []byte{Typed}))
		}
		if kinds&Text == 0 {
			continue
		}
		cells, _ = s.cells(s.Table, s.Columns[i], Text)
		f.texts.Observe(cells)
		f.values += int64(bytes.Count(s.Columns[i].Kinds, []byte{Text}))
		for row := 0; row < cells.Len && !f.blanks; row++ {
			f.blanks = !cells.IsNull(row) && len(text.TrimSpace(cells.At(row))) == 0
		}
	}
}

// infer reads every row, and settles on the schema that holds them all.
func (s *scan) infer() error {
	surveyors, err := s.survey()
	if err != nil {
		return err
	}
	var rows int64
	merged := map[string]*finding{}
	for _, each := range surveyors {
		rows += each.rows
		for _, f := range each.findings {
			if merged[f.name] == nil {
				merged[f.name] = f
			} else {
				merged[f.name].merge(f)
			}
		}
	}
	if len(merged) == 0 && rows > 0 {
		return fmt.Errorf("%s has no record with a named value, such as an object with a key", s.name())
	} else if len(merged) == 0 {
		return fmt.Errorf("%s has nothing to infer a schema from; declare one", s.name())
	}
	s.schema = schema.New()
	findings := slices.SortedFunc(maps.Values(merged), (*finding).compare)
	texts := make([]*infer.Column, len(findings))
	for i, each := range findings {
		texts[i] = each.texts
	}
	infer.Share(texts)
	for _, each := range findings {
		f, form, err := each.field(rows, s.NumbersInText)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name(), err)
		}
		s.schema.Fields, s.inferred = append(s.schema.Fields, f), append(s.inferred, form)
	}
	return s.Places.AddTo(s.schema)
}

// survey shows all cells to the findings, on all workers.
func (s *scan) survey() (surveyors []*surveyor, _ error) {
	feed := s.newFeed(s.inputs, true)
	defer feed.close()
	given := s.Spelling
	given.CommaLikely = s.NumbersInText // a number that is text often has the spelling of another country
	var parts []infer.Surveyor
	for range s.env.Workers() {
		w := &surveyor{worker: feed.newWorker()}
		surveyors = append(surveyors, w)
		parts = append(parts, infer.Surveyor{Claim: w.claim, Read: func(claim int) error {
			err := w.read(func() error {
				w.observe(claim, given)
				return nil
			})
			if err == nil {
				w.observe(claim, given) // a header names columns even with no rows
			}
			return err
		}})
	}
	return surveyors, infer.Survey(s.env.Context(), parts)
}

// name is what messages about all the files call them.
func (s *scan) name() string {
	if len(s.inputs) == 1 {
		return s.inputs[0].Name
	}
	return s.Path
}
