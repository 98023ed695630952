package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/runtime"
)

func datadefCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "datadef", Short: "List, show and make data definitions"}
	folder := &definitionFolder{}
	cmd.PersistentFlags().StringVar(&folder.dir, "dir", ".", "the `folder` of definitions")
	cmd.AddCommand(
		listDefinitions(folder), showDefinition(folder), duplicateDefinition(folder), deleteDefinition(folder),
		exportDefinition(folder), importDefinition(folder), saveDefinition(folder), definitionOfTable(folder), definitionAsDDL(folder),
	)
	return cmd
}

type definitionFolder struct{ dir string }

func (f *definitionFolder) library() *datadef.Library { return datadef.Open(f.dir) }

// get reads a definition from a file, or else by its name in the folder.
func (f *definitionFolder) get(nameOrFile string) (*datadef.Definition, error) {
	if info, err := os.Stat(nameOrFile); err == nil && !info.IsDir() && filepath.Ext(nameOrFile) != "" {
		return datadef.Load(nameOrFile)
	}
	return f.library().Get(nameOrFile)
}

// making completes a command that makes a definition, which it prints or saves in the folder.
func (f *definitionFolder) making(cmd *cobra.Command, usualName string, definition func(args []string) (*datadef.Definition, error)) *cobra.Command {
	name := cmd.Flags().String("name", "", "the definition's `name` (default: "+usualName+")")
	save := cmd.Flags().Bool("save", false, "save it in the folder instead of printing it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := definition(args)
		if err != nil {
			return err
		}
		if d.Name = cmp.Or(*name, d.Name); *save {
			return f.library().Create(d)
		}
		return printDefinition(cmd, d)
	}
	return cmd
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
	cmd := &cobra.Command{Use: "export FLOW LINK", Short: "Make a definition of a link's schema, declared or computed", Args: cobra.ExactArgs(2)}
	var flags parameterFlags
	flags.addTo(cmd)
	fields := cmd.Flags().StringSlice("fields", nil, "export only these `fields`")
	return folder.making(cmd, "the link's", func(args []string) (*datadef.Definition, error) {
		f, options, err := flags.load(args[0])
		if err != nil {
			return nil, err
		}
		options = append(options, runtime.Logger(newScreen(true, false).logger()))
		carried, err := runtime.Schema(cmd.Context(), f, args[1], options...)
		if err != nil {
			return nil, err
		}
		for _, field := range *fields {
			if _, err := carried.Find(field); err != nil {
				return nil, invalid(fmt.Errorf("--fields: %w", err))
			}
		}
		return datadef.Export(carried, args[1], *fields...), nil
	})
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
