package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/expression"
)

func evalCommand() *cobra.Command {
	var assignments []string
	var showType bool
	cmd := &cobra.Command{
		Use:     "eval EXPR",
		Short:   "Print the value of an expression",
		Example: `  penstock eval "add_months('2024.01.31', 1)"` + "\n" + `  penstock eval -p name=ada 'upper($name)'`,
		// An expression may start with a minus, so the flags are told apart below.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			sources, err := parseAroundExpression(cmd, args)
			if help, _ := cmd.Flags().GetBool("help"); help {
				return cmd.Help()
			}
			if err == nil && len(sources) != 1 {
				err = fmt.Errorf("got %d arguments, want one expression; put it in quotes", len(sources))
			}
			if err != nil {
				return invalid(err)
			}
			return evaluate(cmd, sources[0], assignments, showType)
		},
	}
	cmd.Flags().StringArrayVarP(&assignments, "param", "p", nil, "give $name a text, as `name=value`")
	cmd.Flags().BoolVar(&showType, "type", false, "print the value's type after it")
	return cmd
}

// parseAroundExpression parses the flags, and returns the other arguments. One
// that starts with a single minus is an expression, unless it is -p or -h.
func parseAroundExpression(cmd *cobra.Command, args []string) (sources []string, err error) {
	flags := slices.DeleteFunc(args, func(arg string) bool {
		negative := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && arg != "-p" && arg != "-h"
		if negative {
			sources = append(sources, arg)
		}
		return negative
	})
	err = cmd.Flags().Parse(flags)
	return append(sources, cmd.Flags().Args()...), err
}

func evaluate(cmd *cobra.Command, source string, assignments []string, showType bool) error {
	var variables []expression.Variable
	for _, assignment := range assignments {
		name, value, err := splitAssignment(assignment)
		if err != nil {
			return err
		}
		variables = append(variables, expression.With(name, value))
	}
	result, err := expression.Eval(cmd.Context(), source, variables...)
	if _, wrong := errors.AsType[*expression.Mistake](err); wrong {
		return invalid(err)
	} else if err != nil {
		return err
	}
	if showType {
		result.Text += "\t" + result.Type
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), result.Text)
	return err
}
