package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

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
	// canonical has seen the cells as a typed value is spelled. If options give
	// another spelling, spelled has seen them in that.
	canonical, spelled *infer.Column
}

func (f *finding) compare(other *finding) int {
	return cmp.Or(cmp.Compare(f.claim, other.claim), cmp.Compare(f.index, other.index))
}

func (f *finding) merge(other *finding) {
	if other.compare(f) < 0 {
		f.claim, f.index = other.claim, other.index
	}
	f.kinds, f.values = f.kinds|other.kinds, f.values+other.values
	if f.canonical.Merge(other.canonical); f.spelled != nil {
		f.spelled.Merge(other.spelled)
	}
}

// field keeps a text that looks like a number as text, unless the options say how numbers are spelled.
func (f *finding) field(rows int64, given spelling.Given) (_ *schema.Field, _ text.Spelling, note string) {
	typed, column := f.kinds&Typed != 0, f.canonical
	if !typed && f.spelled != nil {
		column = f.spelled
	}
	field, form, note := column.Field(f.name)
	kind, nulls := field.Kind(), f.values < rows || f.values == 0
	switch {
	case typed && spelling.Describe(form) != "",
		!typed && (kind == schema.KindBool || kind.IsNumber() && given.Decimal == 0 && given.Thousands == 0):
		return &schema.Field{Name: f.name, Type: schema.VarChar, Nullable: nulls}, text.Spelling{}, ""
	case kind == schema.KindText:
		field.Nullable = nulls
	default:
		field.Nullable = field.Nullable || nulls
	}
	return field, form, note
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
		f := &finding{name: s.Columns[i].Name, claim: claim, index: i, canonical: infer.NewColumn(spelling.Given{Decimal: '.'})}
		if given != (spelling.Given{}) {
			f.spelled = infer.NewColumn(given)
		}
		s.findings = append(s.findings, f)
	}
	if s.rows += int64(s.Rows()); s.Rows() == 0 {
		return
	}
	for i, f := range s.findings {
		cells, kinds := s.cells(s.Table, s.Columns[i], Typed|Text)
		if f.kinds |= kinds; kinds&(Typed|Text) == 0 {
			continue
		}
		for _, kind := range s.Columns[i].Kinds[:cells.Len] {
			f.values += int64((kind | kind>>1) & 1)
		}
		if f.canonical.Observe(cells); f.spelled != nil {
			f.spelled.Observe(cells)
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
	if len(merged) == 0 {
		return fmt.Errorf("%s has nothing to infer a schema from; declare one", s.Path)
	}
	s.schema = schema.New()
	for _, each := range slices.SortedFunc(maps.Values(merged), (*finding).compare) {
		f, form, note := each.field(rows, s.Spelling)
		if note != "" {
			s.env.Log().Warn(fmt.Sprintf("%s: column %s is read as text: %s", s.Path, f.Name, note))
		}
		s.schema.Fields, s.inferred = append(s.schema.Fields, f), append(s.inferred, form)
	}
	return s.Places.AddTo(s.schema)
}

// survey shows all cells to the findings, on all workers.
func (s *scan) survey() (surveyors []*surveyor, failure error) {
	var (
		mu               sync.Mutex
		group            sync.WaitGroup
		claims, failedAt int
	)
	feed, ctx := s.newFeed(s.inputs, true), s.env.Context()
	defer feed.close()
	for range s.env.Workers() {
		w := &surveyor{worker: feed.newWorker()}
		surveyors = append(surveyors, w)
		group.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for failure == nil && ctx.Err() == nil && w.claim() {
				claims++
				claim := claims
				mu.Unlock()
				err := w.read(func() error {
					w.observe(claim, s.Spelling)
					return nil
				})
				if err == nil {
					w.observe(claim, s.Spelling) // a header names columns even with no rows
				}
				if mu.Lock(); err != nil && (failure == nil || claim < failedAt) {
					failure, failedAt = err, claim
				}
			}
		})
	}
	group.Wait()
	return surveyors, errors.Join(failure, ctx.Err())
}
