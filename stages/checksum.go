package stages

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Checksum{}) }

// Checksum adds a digest of each row's values.
type Checksum struct {
	Columns    []string `option:"columns" help:"The columns to digest; all of them if not given."`
	Exclude    []string `option:"exclude" help:"The columns to leave out."`
	Name       string   `option:"name" default:"checksum" help:"The name of the new column."`
	Algorithm  string   `option:"algorithm" default:"md5" choices:"md5,sha256" help:"The digest, which is written in hexadecimal."`
	TextColumn string   `option:"text_column" help:"The name of a further column for the text that was digested."`
	Plain      bool     `option:"plain" help:"Whether NULL is empty text and nothing is escaped, as in DataStage. Rows that differ can then have one checksum."`
}

// Info describes the stage type.
func (Checksum) Info() stage.Info {
	return stage.Info{
		Name:    "Checksum",
		Summary: "Adds a digest of each row's values.",
		Doc: "The digest is of the columns as text, in the order of their names, each followed by `|`. " +
			"NULL is written as `\\N`, and a `|` or `\\` in a value gets a `\\` before it, so that different rows give different texts.",
		Inputs: stage.One, Outputs: stage.One, Rejects: stage.Optional,
	}
}

// Plan gives the output the input's columns and the checksum.
func (c Checksum) Plan(p *stage.Planning) (*stage.Plan, error) {
	in := p.Inputs[0].Schema
	columns, columnsErr := listedColumns(in, "columns", c.Columns)
	excluded, excludeErr := listedColumns(in, "exclude", c.Exclude)
	out, err := withNewColumns(in, "name", &schema.Field{Name: c.Name, Type: schema.VarChar, Length: 2 * c.newHash().Size()})
	if err == nil && c.TextColumn != "" {
		out, err = withNewColumns(out, "text_column", &schema.Field{Name: c.TextColumn, Type: schema.VarChar})
	}
	if err := errors.Join(columnsErr, excludeErr, err); err != nil {
		return nil, err
	}
	if len(columns) == 0 {
		columns = columnsExcept(in, nil)
	}
	if columns = slices.DeleteFunc(columns, func(column int) bool { return slices.Contains(excluded, column) }); len(columns) == 0 {
		return nil, errors.New("option exclude: no column is left")
	}
	slices.SortFunc(columns, func(a, b int) int { return strings.Compare(in.Fields[a].Name, in.Fields[b].Name) })
	return &stage.Plan{
		Outputs: p.EmitOnAll(out),
		Start: func() (stage.Operator, error) {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) {
				texts, err := newColumnTexts(in, columns)
				return &checksummer{Checksum: c, texts: texts, hash: c.newHash()}, err
			}), nil
		},
	}, nil
}

func (c Checksum) newHash() hash.Hash {
	if c.Algorithm == "sha256" {
		return sha256.New()
	}
	return md5.New()
}

type checksummer struct {
	Checksum
	texts          *columnTexts
	hash           hash.Hash
	digest         []byte
	special        []bool // whether a column has anything to escape
	lines, digests batch.Column
}

func (c *checksummer) Process(t stage.Task, in *batch.Batch) error {
	values := c.texts.of(in)
	c.special = c.special[:0]
	for _, column := range values {
		c.special = append(c.special, !c.Plain && (bytes.IndexByte(column.Data, '|') >= 0 || bytes.IndexByte(column.Data, '\\') >= 0))
	}
	c.lines.Reset(schema.KindText, 0)
	c.digests.Reset(schema.KindText, 0)
	for row := range in.Len {
		for i := range values {
			c.lines.Data = append(c.appendValue(c.lines.Data, &values[i], row, c.special[i]), '|')
		}
		c.lines.EndValue()
		c.hash.Reset()
		c.hash.Write(c.lines.Bytes(row))
		c.digest = c.hash.Sum(c.digest[:0])
		c.digests.Data = hex.AppendEncode(c.digests.Data, c.digest)
		c.digests.EndValue()
	}
	if c.TextColumn == "" {
		t.Emit(0, sideBySide(in, &c.digests), nil)
	} else {
		t.Emit(0, sideBySide(in, &c.digests, &c.lines), nil)
	}
	return nil
}

func (c *checksummer) appendValue(line []byte, values *batch.Column, row int, special bool) []byte {
	switch {
	case values.IsNull(row) && c.Plain:
		return line
	case values.IsNull(row):
		return append(line, `\N`...)
	}
	if !special {
		return typed.Append(line, values.Bytes(row))
	}
	for _, b := range values.Bytes(row) {
		if b == '|' || b == '\\' {
			line = append(line, '\\')
		}
		line = append(line, b)
	}
	return line
}

// columnTexts writes some columns as text, on one worker.
type columnTexts struct {
	columns    []int
	formatters []*text.Formatter
	texts      []batch.Column
}

func newColumnTexts(s *schema.Schema, columns []int) (*columnTexts, error) {
	c := &columnTexts{columns: columns, texts: make([]batch.Column, len(columns))}
	for _, column := range columns {
		formatter, err := text.NewFormatter(s.Fields[column].Downstream(), text.Spelling{})
		if err != nil {
			return nil, err
		}
		c.formatters = append(c.formatters, formatter)
	}
	return c, nil
}

// of returns the texts, borrowed until the next call.
func (c *columnTexts) of(rows *batch.Batch) []batch.Column {
	for i, column := range c.columns {
		c.formatters[i].Format(&c.texts[i], rows.Columns[column])
	}
	return c.texts
}
