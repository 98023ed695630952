package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/diagram"
	"github.com/penstock-etl/penstock/flow"
)

func init() { commands = append(commands, graphCommand) }

// diagramFormats are keyed by the format's name, and by the endings of its files.
var diagramFormats = map[string]func(*diagram.Diagram) string{
	"svg": (*diagram.Diagram).SVG,
	"dot": (*diagram.Diagram).DOT, "gv": (*diagram.Diagram).DOT,
	"mermaid": (*diagram.Diagram).Mermaid, "mmd": (*diagram.Diagram).Mermaid,
}

func graphCommand() *cobra.Command {
	var format, output string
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
			d, err := loadDiagram(args[0])
			if err != nil {
				return invalid(err)
			}
			drawn := write(d)
			if output != "" {
				return os.WriteFile(output, []byte(drawn), 0o666)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), drawn)
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "svg, dot or mermaid (default: by the output's ending, or svg)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file` (default: standard output)")
	return cmd
}

func loadDiagram(path string) (*diagram.Diagram, error) {
	f, job, err := flow.LoadAny(path)
	switch {
	case err != nil:
		return nil, err
	case job != nil:
		return diagram.OfJob(job), nil
	}
	return diagram.OfFlow(f), nil
}
