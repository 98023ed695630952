package runtime

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// File mappings are flows between Database and Sequential File stages, so they
// stream, check every value and commit as any flow does.

// literal keeps an option whose references were replaced from being read for them again.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func addTable(f *flow.Flow, name string, options job.PythonOptions, m job.FileMapping) *stage.Stage {
	table := f.AddStage("Database", name).Set("datastore", literal(options.Datastore))
	if m.Query != "" {
		return table.Set("query", m.Query)
	}
	return table.Set("table", literal(m.Table))
}

func addFile(f *flow.Flow, name, path string) *stage.Stage {
	return f.AddStage("Sequential File", name).Set("path", literal(path)).Set("delimiter", ",")
}

// exportFlow returns the flow that writes a step's inputs to its folder.
func exportFlow(options job.PythonOptions, dir string, variables stage.Variables) *flow.Flow {
	f := flow.New("inputs")
	for _, v := range variables { // for the queries
		f.Parameters = append(f.Parameters, &flow.Parameter{Field: *v.Field.Downstream()})
	}
	for _, m := range options.Inputs {
		f.Chain(addTable(f, "for "+m.Filename, options, m), addFile(f, m.Filename, filepath.Join(dir, m.Filename)))
	}
	return f
}

// importFlow returns the flow that loads a step's outputs, or nil if there is nothing to load.
func importFlow(options job.PythonOptions, dir string) (*flow.Flow, error) {
	f := flow.New("outputs")
	for i, m := range options.Outputs {
		fields, err := headerOf(dir, m.Filename)
		if errors.Is(err, io.EOF) && m.Mode != "replace" {
			continue // a script that has no rows may well write no header
		} else if errors.Is(err, io.EOF) {
			err = errors.New("the file is empty; to empty the table, write the header line")
		}
		if err != nil {
			return nil, fmt.Errorf("output %s: %w", m.Filename, err)
		}
		name := fmt.Sprint("output ", i+1)
		table := addTable(f, name, options, m).Set("mode", cmp.Or(m.Mode, "insert")).Set("keys", m.Keys)
		addFile(f, "read "+name, filepath.Join(dir, m.Filename)).ConnectOutputTo(table).SetSchema(fields).SetName(name)
	}
	if len(f.Stages()) == 0 {
		return nil, nil
	}
	return f, nil
}

// headerOf returns a file's columns as text, so that only the table's types convert them.
func headerOf(dir, filename string) (*schema.Schema, error) {
	file, err := os.Open(filepath.Join(dir, filename))
	if errors.Is(err, fs.ErrNotExist) {
		written, _ := fs.Glob(os.DirFS(dir), "*")
		return nil, fmt.Errorf("the script did not write it%s", strings.Replace(mistake.Hint(filename, written), "want one of", "its folder has", 1))
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.LazyQuotes = true
	names, err := reader.Read()
	if err != nil {
		return nil, err
	}
	names[0] = strings.TrimPrefix(names[0], "\uFEFF")
	if slices.Contains(names, "") {
		return nil, errors.New("a column has no name in the header line; with pandas, pass index=False")
	}
	fields := schema.New()
	for _, name := range names {
		fields.AddField(schema.VarChar, strings.TrimSpace(name), schema.Nullable())
	}
	return fields, nil
}
