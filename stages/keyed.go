package stages

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/unify"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// holder is an operator that holds rows back.
type holder interface {
	stage.Consumer
	stage.Finisher
	stage.Producer
	io.Closer
}

// converting passes each input through its mapping on the way to a holder.
type converting struct {
	holder
	mappings []unify.Mapping
}

func (c converting) NewProcessor(input int) (stage.Processor, error) {
	next, err := c.holder.NewProcessor(input)
	if err != nil {
		return nil, err
	}
	return convertBefore(c.mappings[input], next)
}

func convertBefore(mapping unify.Mapping, next stage.Processor) (stage.Processor, error) {
	converter, err := mapping.NewConverter()
	return stage.ProcessorFunc(func(t stage.Task, in *batch.Batch) error {
		converted, err := converter.Convert(in)
		if err != nil {
			return err
		}
		return next.Process(t, converted)
	}), err
}

// withNewColumns returns a copy of a schema with more fields, whose names an option gave.
func withNewColumns(s *schema.Schema, option string, fields ...*schema.Field) (*schema.Schema, error) {
	extended := s.Downstream()
	for _, f := range fields {
		if extended.Index(f.Name) >= 0 {
			return nil, fmt.Errorf("option %s: there is a column %q already; choose another name", option, f.Name)
		}
		extended.Fields = append(extended.Fields, f)
	}
	return extended, nil
}

// sideBySide returns a batch that shares the columns of rows, and has more after them.
func sideBySide(rows *batch.Batch, more ...*batch.Column) *batch.Batch {
	return &batch.Batch{Len: rows.Len, Columns: append(rows.Columns[:len(rows.Columns):len(rows.Columns)], more...)}
}

// listedColumns finds the columns that an option names.
func listedColumns(s *schema.Schema, option string, names []string) ([]int, error) {
	var columns []int
	var mistakes []error
	for _, name := range names {
		column, err := s.Find(name)
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("option %s: %w", option, err))
			continue
		}
		columns = append(columns, column)
	}
	return columns, errors.Join(mistakes...)
}

// columnsExcept returns all columns of a schema but some.
func columnsExcept(s *schema.Schema, except []int) []int {
	var columns []int
	for column := range s.Fields {
		if !slices.Contains(except, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// fieldsAt returns a schema of copies of some fields.
func fieldsAt(s *schema.Schema, columns []int) *schema.Schema {
	picked := schema.New()
	for _, column := range columns {
		picked.Fields = append(picked.Fields, s.Fields[column].Downstream())
	}
	return picked
}

// columnsAt returns a batch that shares some columns of rows.
func columnsAt(rows *batch.Batch, columns []int) *batch.Batch {
	picked := &batch.Batch{Len: rows.Len}
	for _, column := range columns {
		picked.Columns = append(picked.Columns, rows.Columns[column])
	}
	return picked
}

// atLeast reports an option that is too small.
func atLeast(option string, value, least int) error {
	if value < least {
		return fmt.Errorf("option %s: got %d, want %d or more", option, value, least)
	}
	return nil
}
