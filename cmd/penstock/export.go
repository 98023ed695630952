package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datastage"
	"github.com/penstock-etl/penstock/flow"
)

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export FLOW",
		Short: "Print a flow as DataStage's pipeline-flow JSON",
		Long:  "Print a flow as DataStage's pipeline-flow JSON. What DataStage will do differently is listed on standard error.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := flow.Load(args[0])
			if err != nil {
				return invalid(err)
			}
			document, notes, err := datastage.Export(f)
			if err != nil {
				return invalid(err)
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), note)
			}
			_, err = cmd.OutOrStdout().Write(document)
			return err
		},
	}
}
