package delimited

import (
	"errors"
	"fmt"
	"strings"
	"sync"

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
	var (
		mu               sync.Mutex
		group            sync.WaitGroup
		claims, failedAt int
		failure          error
	)
	feed, all, ctx := &feed{source: s, end: len(s.files)}, newColumns(), s.env.Context()
	defer feed.close()
	for range s.env.Workers() {
		group.Go(func() {
			w := &worker{feed: feed}
			var own []*infer.Column
			mu.Lock()
			defer mu.Unlock()
			for failure == nil && ctx.Err() == nil && w.take() {
				claims++
				claim := claims
				mu.Unlock()
				if own == nil {
					own = newColumns()
				}
				err := w.read(ctx, func(in *input, t *table) error {
					if faults := in.strayRows(t); len(faults) > 0 { // which would spoil the types
						return &placedError{in.file, t.lineOf(faults[0].Row), errors.New(faults[0].Reason)}
					}
					for i, c := range own {
						c.Observe(t.cells(in.columns[i], "", nulls{empty: true}))
					}
					return nil
				})
				if mu.Lock(); err != nil && (failure == nil || claim < failedAt) {
					failure, failedAt = err, claim
				}
			}
			for i, c := range own {
				all[i].Merge(c)
			}
		})
	}
	group.Wait()
	return all, errors.Join(failure, ctx.Err())
}
