package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/runtime"
)

func init() { commands = append(commands, datadefCommand) }

// datadefCommands has a constructor for each subcommand of datadef.
var datadefCommands = []func(*definitionFolder) *cobra.Command{
	listDefinitions, showDefinition, exportDefinition, duplicateDefinition, deleteDefinition,
}

func datadefCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "datadef", Short: "List, show and make data definitions", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	folder := &definitionFolder{}
	cmd.PersistentFlags().StringVar(&folder.dir, "dir", ".", "the `folder` of definitions")
	for _, command := range datadefCommands {
		cmd.AddCommand(command(folder))
	}
	return cmd
}

type definitionFolder struct{ dir string }

func (f *definitionFolder) library() *datadef.Library { return datadef.Open(f.dir) }

// get reads a definition by its name in the folder, or from a file.
func (f *definitionFolder) get(nameOrFile string) (*datadef.Definition, error) {
	if datadef.IsFileName(nameOrFile) || datadef.IsDataStageFile(nameOrFile) {
		return datadef.Load(nameOrFile)
	}
	return f.library().Get(nameOrFile)
}

// keep saves a new definition in the folder if asked to, and else prints it.
func (f *definitionFolder) keep(cmd *cobra.Command, d *datadef.Definition, save bool) error {
	if save {
		return f.library().Create(d)
	}
	return printDefinition(cmd, d)
}

func printDefinition(cmd *cobra.Command, d *datadef.Definition) error {
	content, err := d.Marshal()
	if err == nil {
		_, err = cmd.OutOrStdout().Write(content)
	}
	return err
}

func listDefinitions(folder *definitionFolder) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the definitions in the folder", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			definitions, err := folder.library().List()
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, d := range definitions {
				summary, _, _ := strings.Cut(d.Description, "\n")
				fmt.Fprintln(table, strings.TrimSpace(fmt.Sprintf("%s\t%d fields\t%s", d.Name, len(d.Fields), summary)))
			}
			table.Flush()
			return err
		},
	}
}

func showDefinition(folder *definitionFolder) *cobra.Command {
	return &cobra.Command{
		Use: "show NAME|FILE", Short: "Print a definition", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := folder.get(args[0])
			if err != nil {
				return invalid(err)
			}
			return printDefinition(cmd, d)
		},
	}
}

func exportDefinition(folder *definitionFolder) *cobra.Command {
	var flags parameterFlags
	var name string
	var fields []string
	var save bool
	cmd := &cobra.Command{
		Use: "export FLOW LINK", Short: "Make a definition of a link's schema, declared or computed", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			f, options, err := flags.load(args[0])
			if err != nil {
				return err
			}
			options = append(options, runtime.Logger(newScreen(true, false).logger()))
			carried, err := runtime.Schema(cmd.Context(), f, args[1], options...)
			if err != nil {
				return err
			}
			for _, field := range fields {
				if _, err := carried.Find(field); err != nil {
					return invalid(fmt.Errorf("--fields: %w", err))
				}
			}
			if name == "" {
				name = args[1]
			}
			return folder.keep(cmd, datadef.Export(carried, name, fields...), save)
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&name, "name", "", "the definition's `name` (default: the link's)")
	cmd.Flags().StringSliceVar(&fields, "fields", nil, "export only these `fields`")
	cmd.Flags().BoolVar(&save, "save", false, "save it in the folder instead of printing it")
	return cmd
}

func duplicateDefinition(folder *definitionFolder) *cobra.Command {
	return &cobra.Command{
		Use: "duplicate NAME NEW_NAME", Short: "Copy a definition under another name", Args: cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			_, err := folder.library().Duplicate(args[0], args[1])
			return err
		},
	}
}

func deleteDefinition(folder *definitionFolder) *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME", Short: "Delete a definition", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return folder.library().Delete(args[0]) },
	}
}
