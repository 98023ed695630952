package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/stage"
	_ "github.com/penstock-etl/penstock/stages/all"
)

func stagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "stages [TYPE]",
		Short:             "List the stage types, or show one's options",
		ValidArgsFunction: completeStageType,
		RunE: func(cmd *cobra.Command, words []string) error {
			if len(words) > 0 {
				page, err := flow.StageReference(strings.Join(words, " "))
				if err != nil {
					return invalid(err)
				}
				_, err = fmt.Fprint(cmd.OutOrStdout(), page)
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, name := range stage.Names() {
				t, _, _ := stage.Lookup(name) // the name is a registered one
				fmt.Fprintf(table, "%s\t%s\n", name, t.Info().Summary)
			}
			return table.Flush()
		},
	}
}

// completeStageType offers what is left of each name after the words so far.
func completeStageType(_ *cobra.Command, words []string, _ string) (rests []string, _ cobra.ShellCompDirective) {
	typed := strings.Join(append(words, ""), " ")
	for _, name := range stage.Names() {
		if len(name) > len(typed) && strings.EqualFold(name[:len(typed)], typed) {
			rests = append(rests, name[len(typed):])
		}
	}
	return rests, cobra.ShellCompDirectiveNoFileComp
}
