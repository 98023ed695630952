package stages

import (
	"errors"

	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/fixedwidth"
	"github.com/penstock-etl/penstock/internal/tabular"
	"github.com/penstock-etl/penstock/stage"
)

func (s SequentialFile) planFixedWidth(p *stage.Planning, isSource bool) (*stage.Plan, error) {
	switch {
	case !s.FixedWidth:
		return nil, errors.New("record_length and width_unit need fixed_width")
	case s.Delimiter != "" || s.Escape != "" || s.QuoteAll || s.SkipAfterHeader != 0:
		return nil, errors.New("fixed_width cannot go with delimiter, escape, quote_all or skip_after_header")
	case s.RecordLength != 0 && (s.LineEnd != "" || s.WidthUnit == "characters"):
		return nil, errors.New("record_length counts bytes in a file without line ends, so it cannot go with line_end or width_unit")
	case isSource:
		return s.planFixedSource(p)
	}
	return s.planFixedTarget(p)
}

func (s SequentialFile) fixedOptions(o delimited.Options) fixedwidth.Options {
	return fixedwidth.Options{RecordLength: s.RecordLength, Unit: s.WidthUnit, Encoding: o.Encoding, Null: o.Null, Spelling: o.Spelling}
}

func (s SequentialFile) planFixedSource(p *stage.Planning) (*stage.Plan, error) {
	options, err := s.readOptions()
	if err != nil {
		return nil, err
	}
	declared := p.Outputs[0].Schema
	if declared == nil {
		return nil, errors.New("nothing in a fixed-width file tells where its fields are; give the link a schema with their widths")
	}
	fields := declared.Clone()
	for _, f := range declared.Fields {
		if options.Places().Has(f) {
			fields.RemoveField(f.Name)
		}
	}
	layout, err := fixedwidth.NewLayout(fields, s.fixedOptions(options.Options))
	if err != nil {
		return nil, err
	}
	format := &fixedwidth.Format{Layout: layout, Header: options.Header, Skip: s.Skip, Footer: s.Footer, MaxRecord: options.MaxRecord}
	return tabular.Source{
		Format: format, Path: s.Path, AllowNone: s.AllowNoFiles, Spelling: options.Spelling, Places: options.Places(),
		NoNulls: s.NullValue == nil, Sequential: true,
	}.Plan(p)
}

func (s SequentialFile) planFixedTarget(p *stage.Planning) (*stage.Plan, error) {
	options, err := s.writeOptions()
	if err != nil {
		return nil, err
	}
	layout, err := fixedwidth.NewLayout(p.Inputs[0].Schema, s.fixedOptions(options.Options))
	if err != nil {
		return nil, err
	}
	target, err := fixedwidth.NewTarget(layout, options.CRLF)
	if err != nil {
		return nil, err
	}
	file := files.Target{Path: s.Path, Ending: ".txt", Compression: s.Compression, Append: s.Append, Split: s.Split, Section: target.Section}
	return file.PlanContinued(p, target.Continue, target.Start)
}
