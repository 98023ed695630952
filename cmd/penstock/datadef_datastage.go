package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
)

func init() { datadefCommands = append(datadefCommands, importDefinition, saveDefinition) }

func importDefinition(folder *definitionFolder) *cobra.Command {
	var name string
	var save bool
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Make a definition of DataStage's: an OSH schema (.schema) or JSON (.json)", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !datadef.IsDataStageFile(args[0]) {
				return invalid(fmt.Errorf("%s: want a .schema, .osh or .json file; penstock import reads any other export", args[0]))
			}
			d, err := datadef.Load(args[0])
			if err != nil {
				return invalid(err)
			}
			d.Name = cmp.Or(name, d.Name)
			return folder.keep(cmd, d, save)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the definition's `name` (default: its own, or the file's)")
	cmd.Flags().BoolVar(&save, "save", false, "save it in the folder instead of printing it")
	return cmd
}

func saveDefinition(folder *definitionFolder) *cobra.Command {
	return &cobra.Command{
		Use:   "save NAME|FILE NEW_FILE",
		Short: "Write a definition as an OSH schema (.schema), as DataStage's JSON (.json), or as our own (.yaml)",
		Args:  cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			d, err := folder.get(args[0])
			if err != nil {
				return invalid(err)
			}
			return d.Save(args[1])
		},
	}
}
