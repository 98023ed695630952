package main

import (
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr/function"
)

const functionsIntroduction = `# Functions

These are the functions of the [expression language](expressions.md). Names ignore letter case. A parameter in
brackets is optional. Positions count characters from 1, and a NULL argument gives NULL unless the entry says otherwise.
Each argument is [converted](expressions.md#conversion) to the class after its name; a ` + "`moment`" + ` is a date or a timestamp.
`

func functionsPage() string {
	cell := strings.NewReplacer("|", `\|`).Replace
	var page strings.Builder
	page.WriteString(notice + functionsIntroduction)
	for _, group := range function.Groups() {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | Gives | Example | Result |\n|---|---|---|---|\n", group.Title)
		for _, f := range group.Functions {
			fmt.Fprintf(&page, "| `%s` | %s | `%s` | `%s` |\n", f.Signature, cell(f.Doc), cell(f.Example), cell(f.Result))
		}
	}
	return page.String()
}
