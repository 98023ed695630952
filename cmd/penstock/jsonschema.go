package main

import (
	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
)

func jsonSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "jsonschema",
		Short: "Print a JSON Schema of flow and job files, for editors",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(flow.JSONSchema())
			return err
		},
	}
}
