package main

import (
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/reference"
	"github.com/penstock-etl/penstock/stage"
	_ "github.com/penstock-etl/penstock/stages/all"
)

func stagesPage() string {
	var index, sections strings.Builder
	for _, name := range stage.Names() {
		t, _, _ := stage.Lookup(name) // the name is a registered one
		fmt.Fprintf(&index, "| [%s](#%s) | %s |\n", name, strings.ReplaceAll(strings.ToLower(name), " ", "-"), t.Info().Summary)
		sections.WriteString("\n" + reference.Stage(name, t))
	}
	return notice + "# Stages\n\n| Type | What it does |\n|---|---|\n" + index.String() + sections.String()
}

func fieldsPage() string {
	return notice + "# Field options\n\nThe keys of a field in a schema or data definition, and of a parameter. " +
		"[Schemas](schemas.md) explains the types.\n\n" + reference.Options("Key", flow.Parameter{})
}
