package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datastage"
)

func importCommand() *cobra.Command {
	var options datastage.Options
	var dir string
	var force bool
	cmd := &cobra.Command{
		Use:   "import FILE... -o DIR",
		Short: "Convert DataStage exports to flows, and report what differs",
		Long: "Convert DataStage exports to flows: classic .dsx files, flow JSON, the zips of flows and projects, or folders of them.\n" +
			"A job with a part that has no counterpart is still written, and fails validation at that place.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			project, err := datastage.Import(options, paths...)
			if err != nil {
				return invalid(err)
			}
			if edited := project.Conflicts(dir); len(edited) > 0 && !force {
				return invalid(fmt.Errorf("these files are there already and differ; --force replaces them:\n  %s", strings.Join(edited, "\n  ")))
			}
			err = project.Save(dir)
			fmt.Fprintln(cmd.OutOrStdout(), project)
			return err
		},
	}
	cmd.Flags().StringVarP(&dir, "output", "o", "", "the `folder` to write the flows to")
	cmd.Flags().StringVar(&options.Files, "files", "", "point each data file's path to its base name in this `folder`")
	cmd.Flags().BoolVar(&force, "force", false, "replace files that are there already and differ")
	_ = cmd.MarkFlagRequired("output") // the flag is there
	return cmd
}
