package main

import (
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/reference"
	"github.com/penstock-etl/penstock/internal/script"
)

func jobsPage() string {
	var page strings.Builder
	page.WriteString(notice + "# Job reference\n\n[Jobs](jobs.md) explains the steps. " +
		"Their scripts have every function of expressions, and these.\n")
	for _, group := range script.Groups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | What it does |\n|---|---|\n", group.Title)
		for _, f := range group.Functions {
			fmt.Fprintf(&page, "| `%s` | %s |\n", f.Signature, f.Doc)
		}
	}
	page.WriteString("\n## Keys of a python step\n\n" + reference.Options("Key", flow.PythonOptions{}))
	page.WriteString("\n## Keys of mail\n\n" + reference.Options("Key", flow.Mail{}))
	return page.String()
}
