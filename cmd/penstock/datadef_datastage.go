package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
)

func importDefinition(folder *definitionFolder) *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Make a definition of DataStage's: an OSH schema (.schema) or JSON (.json)", Args: cobra.ExactArgs(1),
	}
	return folder.making(cmd, "its own, or the file's", func(args []string) (*datadef.Definition, error) {
		ending := filepath.Ext(args[0])
		if strings.EqualFold(ending, ".dsx") || strings.EqualFold(ending, ".zip") {
			return nil, invalid(fmt.Errorf("%s: want a .schema, .osh or .json file; penstock import reads any other export", args[0]))
		}
		file, err := os.Open(args[0])
		if err != nil {
			return nil, invalid(err)
		}
		defer file.Close()
		d, err := datadef.ReadDataStage(file, strings.TrimSuffix(filepath.Base(args[0]), ending))
		if err != nil {
			return nil, invalid(fmt.Errorf("%s: %w", args[0], err))
		}
		return d, nil
	})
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
