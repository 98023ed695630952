package runtime

import (
	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/document"
)

// Validate is like [flow.Flow.Validate], with the parameters that the options give.
func Validate(f *flow.Flow, options ...Option) error {
	s := newSettings(options)
	s.Incomplete = true
	return s.resolve(f).Check()
}

// ValidateJob is like [flow.Job.Validate], with the variables and datastores that the options give.
func ValidateJob(j *flow.Job, options ...Option) error {
	s := newSettings(options)
	s.Incomplete = true
	p := s.resolveJob(j)
	return p.Secrets.HideIn(p.Mistakes.Err())
}

// ValidateFile returns every mistake in a file of any kind: a flow, a job, a
// data definition or a parameter set. The options are for the first two.
func ValidateFile(path string, options ...Option) error {
	f, j, err := flow.LoadAny(path)
	switch {
	case err == nil && j != nil:
		return ValidateJob(j, options...)
	case err == nil:
		return Validate(f, options...)
	}
	switch doc, unread := document.Read(path); {
	case unread != nil:
	case doc.Kind == document.Definition:
		_, err = datadef.Load(path)
	case doc.Kind == document.ParameterSet:
		_, err = flow.LoadParameterSet(path)
	}
	return err
}
