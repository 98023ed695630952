package stages

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"sync/atomic"
	"unicode"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

func init() { stage.Register(Peek{}) }

// Peek prints some rows to standard output, and passes every row on.
type Peek struct {
	Count   int      `option:"count" default:"10" help:"How many rows to print."`
	All     bool     `option:"all" help:"Whether to print to the end of the input, whatever the count."`
	Skip    int      `option:"skip" help:"How many rows to pass before the first that is printed."`
	Period  int      `option:"period" default:"1" help:"The distance from one printed row to the next."`
	Columns []string `option:"columns" help:"The columns to print, if not all."`
}

// Info describes the stage type.
func (Peek) Info() stage.Info {
	return stage.Info{
		Name:    "Peek",
		Summary: "Prints some rows to standard output, and passes every row on.",
		Doc: "A row is one line, such as `Peek_1: ID:0 NAME:aaaaa`, and lines are in input order. NULL prints as `NULL`. " +
			"Text is put in quotes if it has a control character or is the word NULL.",
		Inputs: stage.One, Outputs: stage.Any, Rejects: stage.Optional,
	}
}

// Plan gives every output the input's columns.
func (o Peek) Plan(p *stage.Planning) (*stage.Plan, error) {
	input := p.Inputs[0].Schema
	shown, err := listedColumns(input, "columns", o.Columns)
	if len(o.Columns) == 0 {
		shown = columnsExcept(input, nil)
	}
	err = errors.Join(atLeast("count", o.Count, 0), atLeast("skip", o.Skip, 0), atLeast("period", o.Period, 1), err)
	if o.All {
		o.Count = math.MaxInt
	}
	return &stage.Plan{
		Outputs: p.EmitOnAll(input.Downstream()),
		Needs:   []stage.Need{{AllRows: o.Skip > 0 || o.Period > 1}},
		Start: func() (stage.Operator, error) {
			k := &peeker{
				name: p.Stage, fields: input.Fields, shown: shown, outputs: len(p.Outputs),
				stdout: p.Env.Stdout(), period: o.Period, skip: o.Skip,
			}
			k.left.Store(int64(o.Count))
			return k, nil
		},
	}, err
}

// peeker serves all workers, which take turns only while it has rows left to print.
type peeker struct {
	name    string
	fields  []*schema.Field
	shown   []int
	outputs int
	stdout  io.Writer
	period  int

	left  atomic.Int64
	skip  int // the rows before the next to print
	lines []byte
}

func (k *peeker) NewProcessor(int) (stage.Processor, error) { return k, nil }

// WantsRows keeps rows coming when the stages downstream need no more.
func (k *peeker) WantsRows() bool { return k.left.Load() > 0 }

func (k *peeker) Process(t stage.Task, in *batch.Batch) error {
	for output := range k.outputs {
		t.Emit(output, in, nil)
	}
	if !k.WantsRows() {
		return nil
	}
	if err := t.AwaitTurn(); err != nil {
		return err
	}
	left, row := k.left.Load(), 0
	for k.lines = k.lines[:0]; left > 0 && k.skip < in.Len-row; left-- {
		row += k.skip
		k.appendLine(in, row)
		row, k.skip = row+1, k.period-1
	}
	k.skip -= in.Len - row
	k.left.Store(left)
	if len(k.lines) == 0 {
		return nil
	}
	_, err := k.stdout.Write(k.lines)
	return err
}

func (k *peeker) appendLine(in *batch.Batch, row int) {
	line := append(append(k.lines, k.name...), ':')
	for _, i := range k.shown {
		line = append(appendPeekText(append(line, ' '), []byte(k.fields[i].Name)), ':')
		switch column := in.Columns[i]; {
		case column.IsNull(row):
			line = append(line, "NULL"...)
		case column.Kind == schema.KindText:
			line = appendPeekText(line, column.Bytes(row))
		default:
			line = text.AppendValue(line, k.fields[i], column, row)
		}
	}
	line = append(line, '\n')
	k.lines = line
}

// appendPeekText keeps text from passing for NULL, another line or a command to the terminal.
func appendPeekText(line, value []byte) []byte {
	if string(value) == "NULL" || bytes.ContainsFunc(value, unicode.IsControl) {
		return strconv.AppendQuote(line, string(value))
	}
	return append(line, value...)
}
