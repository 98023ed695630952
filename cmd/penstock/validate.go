package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/runtime"
)

func validateCommand() *cobra.Command {
	var flags parameterFlags
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "List every mistake in flows, jobs and the files that they share, without opening data",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			options, err := flags.options()
			if err != nil {
				return err
			}
			var mistakes []error
			for _, path := range paths {
				err := runtime.ValidateFile(path, options...)
				if err == nil {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s: valid\n", path)
				}
				mistakes = append(mistakes, err)
			}
			return invalid(errors.Join(mistakes...))
		},
	}
	flags.addTo(cmd)
	return cmd
}
