package main

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/diagram"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

// TestManualPicture holds the README's picture to the example's stages, links and rows.
// To renew it, take the svg element from the example's report.
func TestManualPicture(t *testing.T) {
	f, err := flow.Load(filepath.Join(checkout, "examples", "orders", "flow.yaml"))
	must(t, err)
	report, err := runtime.Run(t.Context(), f, runtime.Param("out", t.TempDir()), runtime.Stdout(io.Discard), runtime.Logger(slog.New(slog.DiscardHandler)))
	must(t, err)
	shown, err := os.ReadFile(filepath.Join(checkout, "docs", "orders.svg"))
	must(t, err)
	texts := func(svg string) string {
		return strings.Join(regexp.MustCompile(`>[^<]+</text>`).FindAllString(svg, -1), "\n")
	}
	compare(t, "docs/orders.svg", texts(string(shown)), texts(diagram.OfRun(report).SVG()))
}
