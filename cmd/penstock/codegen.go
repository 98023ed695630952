package main

import (
	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/codegen"
)

func codegenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "codegen FILE",
		Short: "Print the Go program that builds and runs a flow or job",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := codegen.File(args[0])
			if err != nil {
				return invalid(err)
			}
			_, err = cmd.OutOrStdout().Write(source)
			return err
		},
	}
}
