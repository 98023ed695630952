package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

// sourceTypes maps a file's ending to the stage that reads it. Any other is delimited text.
var sourceTypes = map[string]string{
	".parquet": "Parquet File", ".json": "JSON File", ".jsonl": "JSON File", ".ndjson": "JSON File",
	".xlsx": "Excel File", ".xlsm": "Excel File", ".arrow": "Data Set", ".ds": "Data Set",
}

func inferCommand() *cobra.Command {
	var typeName, name string
	var options []string
	cmd := &cobra.Command{
		Use:     "infer FILE",
		Short:   "Print a data definition that holds every value of a file",
		Example: "  penstock infer orders.csv > order.yaml\n  penstock infer old.txt -o encoding=windows-1252 -o header=false",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			base := filepath.Base(strings.TrimSuffix(strings.TrimSuffix(args[0], ".gz"), ".zst"))
			ending := filepath.Ext(base)
			f := flow.New("infer")
			source := f.AddStage(cmp.Or(typeName, sourceTypes[strings.ToLower(ending)], "Sequential File"), "source")
			source.Set("path", strings.ReplaceAll(args[0], "${", "$${"))
			for _, assignment := range options {
				key, value, ok := strings.Cut(assignment, "=")
				if !ok {
					return invalid(fmt.Errorf("-o %s: want option=value", assignment))
				}
				source.Set(key, value)
			}
			l := source.ConnectOutputTo(f.AddStage("Copy", "end"))
			inferred, err := runtime.Schema(cmd.Context(), f, l.Name, runtime.Logger(newScreen(false, false).logger()))
			if mistakes, ok := errors.AsType[flow.Mistakes](err); ok {
				for i := range mistakes {
					mistakes[i].At = args[0] // in place of a line of this program
				}
			}
			if err != nil {
				return err
			}
			return printDefinition(cmd, datadef.Export(inferred, cmp.Or(name, strings.TrimSuffix(base, ending))))
		},
	}
	cmd.Flags().StringVar(&typeName, "type", "", "the stage `type` that reads the file (default: by its ending)")
	cmd.Flags().StringVar(&name, "name", "", "the definition's `name` (default: the file's)")
	cmd.Flags().StringArrayVarP(&options, "option", "o", nil, "set an option of that stage, as `option=value`")
	return cmd
}
