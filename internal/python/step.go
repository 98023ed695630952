package python

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/internal/python/object"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Attribute is one named value of an item. It is plain data that encoding/json can store, and its
// Text method gives the value as text.
type Attribute = host.Attribute

// TextAttribute returns an attribute whose value is a str.
func TextAttribute(name, value string) Attribute { return host.NewAttribute(name, object.Str(value)) }

// Step is one run of a script that has no links, as a job makes it.
type Step struct {
	Config
	// Input is what _input holds. Names ignore letter case, a later attribute replaces an earlier
	// one, and one that is missing reads as None.
	Input []Attribute
	// Variables are those of ${LocalVariable.Name}.
	Variables stage.Variables
	// Schema, if set, types what the script emits, and no other names may be emitted.
	Schema *schema.Schema
	// Dir, if set, is the only folder that open reaches on the embedded engine, and the working
	// directory on CPython. Every file in it is closed by the time Run returns.
	Dir string
	// Stdout takes what the script prints, and Log what it logs. Run needs both.
	Stdout io.Writer
	Log    *slog.Logger
}

// Result is what a step's script pushed and returned, in that order.
type Result struct {
	// Items has each row's attributes as the script gave them, ready to be a later step's Input.
	Items [][]Attribute
	// Rows has the same rows in the step's Schema, and is nil without one.
	Rows *batch.Batch
}

func (s Step) prepare() (*host.Script, host.Engine, *host.Sink, error) {
	script := &host.Script{Attributes: append([]Attribute{}, s.Input...), Outputs: []host.Link{{Schema: s.Schema}}, Dir: s.Dir}
	engine, err := s.Config.prepare(script, s.Variables)
	sink, fieldErr := host.NewSink(script, host.Console{Stdout: s.Stdout, Log: s.Log})
	return script, engine, sink, errors.Join(err, fieldErr)
}

// Check returns the mistakes that can be found without running the script. It needs only the
// Config, the Schema and the Variables, whose values may be NULL.
func (s Step) Check() error {
	_, _, _, err := s.prepare()
	return err
}

// Run runs the script. If that raises, the error has its line and a traceback.
func (s Step) Run(ctx context.Context) (*Result, error) {
	script, engine, sink, err := s.prepare()
	if err != nil {
		return nil, err
	}
	worker, err := engine.Start(ctx, sink)
	if err != nil {
		return nil, err
	}
	outputs, err := (&runner{Worker: worker, sink: sink}).once(script)
	if err = errors.Join(err, worker.Close()); err != nil {
		return nil, err
	}
	result := &Result{Items: sink.Outputs[0].Items}
	if s.Schema != nil {
		result.Rows = outputs[0]
	}
	return result, nil
}
