package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/runtime"
)

func init() { commands = append(commands, validateCommand) }

func validateCommand() *cobra.Command {
	var flags parameterFlags
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "List every mistake in a flow or a job, without opening its data",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var mistakes []error
			for _, path := range paths {
				f, job, options, err := flags.loadAny(path)
				if err == nil && job != nil {
					err = runtime.ValidateJob(job, options...)
				} else if err == nil {
					err = runtime.Validate(f, options...)
				}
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
