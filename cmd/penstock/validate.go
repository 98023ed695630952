package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/runtime"
)

func init() { commands = append(commands, validateCommand) }

func validateCommand() *cobra.Command {
	var flags parameterFlags
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "List every mistake in flows, jobs and the files that they share, without opening data",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var mistakes []error
			for _, path := range paths {
				err := flags.validate(path)
				if err == nil {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s: valid\n", path)
				}
				mistakes = append(mistakes, err)
			}
			return errors.Join(mistakes...)
		},
	}
	flags.addTo(cmd)
	return cmd
}

// validate takes any kind of file, so that it can be given a whole folder's.
func (p *parameterFlags) validate(path string) error {
	f, job, options, err := p.loadAny(path)
	switch {
	case err == nil && job != nil:
		return runtime.ValidateJob(job, options...)
	case err == nil:
		return runtime.Validate(f, options...)
	}
	switch doc, unread := document.Read(path); {
	case unread != nil:
	case doc.Kind == document.Definition:
		_, err = datadef.Load(path)
	case doc.Kind == document.ParameterSet:
		_, err = flow.LoadParameterSet(path)
	}
	return invalid(err)
}
