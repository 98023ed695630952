package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/diagram"
	"github.com/penstock-etl/penstock/runtime"
)

// diagramFormats are keyed by the format's name, and by the endings of its files.
var diagramFormats = map[string]func(*diagram.Diagram) string{
	"svg": (*diagram.Diagram).SVG,
	"dot": (*diagram.Diagram).DOT, "gv": (*diagram.Diagram).DOT,
	"mermaid": (*diagram.Diagram).Mermaid, "mmd": (*diagram.Diagram).Mermaid,
}

func graphCommand() *cobra.Command {
	var flags parameterFlags
	var format, output string
	var placed bool
	cmd := &cobra.Command{
		Use:     "graph FILE",
		Short:   "Draw a flow or job as SVG, DOT or Mermaid",
		Example: "  penstock graph orders.yaml -o orders.svg\n  penstock graph orders.yaml --format mermaid",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			format = strings.ToLower(cmp.Or(format, strings.TrimPrefix(filepath.Ext(output), "."), "svg"))
			write, known := diagramFormats[format]
			if !known {
				return invalid(fmt.Errorf("got format %q, want svg, dot or mermaid", format))
			}
			d, err := flags.loadDiagram(cmd, args[0], placed)
			if err != nil {
				return err
			}
			drawn := write(d)
			if output != "" && output != "-" {
				if err := os.MkdirAll(filepath.Dir(output), 0o777); err != nil {
					return err
				}
				return os.WriteFile(output, []byte(drawn), 0o666)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), drawn)
			return err
		},
	}
	flags.addTo(cmd)
	cmd.Flags().BoolVar(&placed, "spark", false, "say where Spark would run each stage")
	cmd.Flags().StringVar(&format, "format", "", "svg, dot or mermaid (default: by the output's ending, or svg)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file` (default: standard output)")
	formats := cobra.FixedCompletions([]string{"svg", "dot", "mermaid"}, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("format", formats) // it fails only for a flag that is not there
	return cmd
}

// loadDiagram draws a file and, if asked, says in each box where Spark would run it.
func (p *parameterFlags) loadDiagram(cmd *cobra.Command, path string, placed bool) (*diagram.Diagram, error) {
	f, job, options, err := p.loadAny(path)
	switch {
	case err != nil:
		return nil, err
	case job != nil && placed:
		return nil, invalid(errors.New("--spark is for a flow; a job's own steps run on the driver"))
	case job != nil:
		return diagram.OfJob(job), nil
	case !placed:
		return diagram.OfFlow(f), nil
	}
	places, err := runtime.Placement(cmd.Context(), f, append(options, runtime.Logger(newScreen(true, false).logger()))...)
	d := diagram.OfFlow(f)
	for i, box := range d.Boxes {
		if place, ok := places[box.Lines[0]]; ok {
			d.Boxes[i].Lines = append(d.Boxes[i].Lines, place)
		}
	}
	return d, err
}
