// Package place fills the fields that tell where a source's row came from: the
// options file_column and line_column.
package place

import (
	"fmt"
	"slices"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Columns names the fields that take a row's file and line. Either may be empty.
type Columns struct{ File, Line string }

// Has reports whether a field is one of them.
func (c Columns) Has(f *schema.Field) bool { return f.Name == c.File || f.Name == c.Line }

// Check returns the mistakes in reading a declared schema from text, with these columns.
func (c Columns) Check(declared *schema.Schema) error {
	var mistakes mistake.List
	mistakes.Absorb("", "", c.checkApart())
	for _, place := range []stage.Pair{{Name: "file_column", Value: c.File}, {Name: "line_column", Value: c.Line}} {
		if place.Value != "" && !slices.Contains(declared.Names(), place.Value) {
			mistakes.Addf("", "%s: %s", place.Name, mistake.Unknown("field", place.Value, declared.Names()))
		}
	}
	if !slices.ContainsFunc(declared.Fields, func(f *schema.Field) bool { return !c.Has(f) }) {
		mistakes.Addf("", "the schema has no field for the file's columns")
	}
	for _, f := range declared.Fields {
		if _, err := text.NewParser(f, text.Spelling{}); err != nil {
			mistakes.Addf(f.At, "field %s: %s", f.Name, err)
		}
	}
	return mistakes.Err()
}

func (c Columns) checkApart() error {
	if c.File != "" && c.File == c.Line {
		return fmt.Errorf("file_column and line_column are both %q", c.File)
	}
	return nil
}

// AddTo appends the fields to an inferred schema.
func (c Columns) AddTo(inferred *schema.Schema) error {
	if err := c.checkApart(); err != nil {
		return err
	}
	for _, f := range []*schema.Field{{Name: c.File, Type: schema.VarChar}, {Name: c.Line, Type: schema.BigInt}} {
		if slices.Contains(inferred.Names(), f.Name) {
			return fmt.Errorf("the file has a column %q of its own; give file_column and line_column other names", f.Name)
		}
		if f.Name != "" {
			inferred.Fields = append(inferred.Fields, f)
		}
	}
	return nil
}

// Filler fills the fields on one worker.
type Filler struct {
	fields       []field
	formatter    *text.Formatter
	plain, texts batch.Column
}

type field struct {
	output int
	isLine bool
	parser *text.Parser
}

// NewFiller returns a filler for batches of a schema.
func (c Columns) NewFiller(s *schema.Schema) (*Filler, error) {
	formatter, err := text.NewFormatter(&schema.Field{Type: schema.BigInt}, text.Spelling{})
	filler := &Filler{formatter: formatter}
	for i, f := range s.Fields {
		if c.Has(f) && err == nil {
			var parser *text.Parser
			parser, err = text.NewParser(f, text.Spelling{})
			filler.fields = append(filler.fields, field{i, f.Name == c.Line, parser})
		}
	}
	return filler, err
}

// Fill sets the fields of rows from one file, and appends a fault for each value that does not fit.
func (f *Filler) Fill(out *batch.Batch, origin stage.Origin, faults []batch.Fault) []batch.Fault {
	for _, each := range f.fields {
		dst := out.Columns[each.output]
		switch {
		case !each.isLine:
			file, _ := origin.Place(0)
			f.plain.Reset(schema.KindText, 0)
			f.plain.AppendText(file)
			f.texts.Repeat(&f.plain, 0, out.Len)
		case dst.Kind == schema.KindInt64:
			fillLines(dst, out.Len, origin)
			continue
		default:
			fillLines(&f.plain, out.Len, origin)
			f.formatter.Format(&f.texts, &f.plain)
		}
		faults = each.parser.Parse(dst, text.CellsOf(&f.texts), faults)
	}
	return faults
}

func fillLines(dst *batch.Column, rows int, origin stage.Origin) {
	dst.Reset(schema.KindInt64, rows)
	lines := batch.Values[int64](dst)
	for row := range lines {
		_, lines[row] = origin.Place(row)
	}
}
