package delimited

import (
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/infer"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/schema"
)

// infer reads every row, and returns the schema that holds them all.
func (s *Source) infer() (_ *schema.Schema, err error) {
	s.inferring = true
	defer func() { s.inferring = false }()
	for i := range s.files {
		if s.files[i], err = s.files[i].Rereadable(); err != nil {
			return nil, err
		}
	}
	first, err := s.firstInput()
	if err != nil {
		return nil, err
	}
	cells := first.form.names
	if !s.options.Header {
		cells = make([]string, first.width)
	}
	names, err := header.Names(cells)
	if err != nil {
		return nil, &placedError{first.file, first.line - 1, err}
	}
	fields := make([]*schema.Field, len(names))
	for i, name := range names {
		fields[i] = &schema.Field{Name: name, Type: schema.VarChar}
	}
	s.expect(fields)

	given := s.options.Spelling
	given.CommaLikely = first.Delimiter == ";"
	if first.Delimiter == "," && given.Decimal == 0 && given.Thousands != '.' {
		given.Decimal = '.' // here a quoted 1,2 is as likely a list
	}
	columns, err := s.survey(given)
	if err != nil {
		return nil, err
	}
	infer.Share(columns)
	result := schema.New()
	for i, c := range columns {
		if s.options.Header && strings.TrimSpace(cells[i]) == "" && c.Empty() && len(cells) > 1 {
			continue // what a spreadsheet leaves beside its table
		}
		f, form, err := c.Field(names[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", first.file, err)
		}
		result.Fields, s.spellings = append(result.Fields, f), append(s.spellings, form)
	}
	return result, s.options.Places().AddTo(result)
}

// firstInput returns the first file that has anything in it, closed.
func (s *Source) firstInput() (*input, error) {
	var o opener
	for _, file := range s.files {
		in, err := s.begin(file, &o)
		if err != nil {
			return nil, err
		}
		if in != nil {
			if in.release(); s.options.Header || len(in.head) > 0 {
				return in, nil
			}
		}
	}
	return nil, errors.New("there is nothing to infer a schema from; declare one")
}

// survey shows all cells to the columns, on all workers.
func (s *Source) survey(given spelling.Given) ([]*infer.Column, error) {
	newColumns := func() []*infer.Column {
		columns := make([]*infer.Column, len(s.fields))
		for i := range columns {
			columns[i] = infer.NewColumn(given)
		}
		return columns
	}
	feed, ctx := &feed{source: s, end: len(s.files)}, s.env.Context()
	defer feed.close()
	surveyors, seen := make([]infer.Surveyor, s.env.Workers()), make([][]*infer.Column, s.env.Workers())
	for n := range surveyors {
		w := &worker{feed: feed}
		surveyors[n] = infer.Surveyor{Claim: w.take, Read: func(int) error {
			if seen[n] == nil {
				seen[n] = newColumns()
			}
			return w.read(ctx, func(in *input, t *table) error {
				if faults := in.strayRows(t); len(faults) > 0 { // which would spoil the types
					return &placedError{in.file, t.lineOf(faults[0].Row), errors.New(faults[0].Reason)}
				}
				for i, c := range seen[n] {
					c.Observe(t.cells(in.columns[i], "", nulls{empty: true}))
				}
				return nil
			})
		}}
	}
	all, err := newColumns(), infer.Survey(ctx, surveyors)
	for _, own := range seen {
		for i, c := range own {
			all[i].Merge(c)
		}
	}
	return all, err
}
