// Package reportpage writes the report of a run as one self-contained HTML page,
// or as JSON. The page loads nothing and runs no script, and all data in it is
// escaped as text.
package reportpage

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/diagram"
	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/figure"
	"github.com/penstock-etl/penstock/runtime"
)

//go:embed page.html
var pageSource string

// Write writes the page of a run.
func Write(w io.Writer, report *runtime.Report) error { return write(w, "page", report) }

// WriteJob writes the page of a job's run, which has those of its flows in it.
func WriteJob(w io.Writer, report *runtime.JobReport) error { return write(w, "job", report) }

func write(w io.Writer, name string, report any) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"number":   figure.Count,
		"duration": figure.Duration,
		"base":     filepath.Base,
		"picture":  func(r *runtime.Report) template.HTML { return template.HTML(diagram.OfRun(r).SVG()) },
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	return page.ExecuteTemplate(w, name, report)
}

// Save writes a report to a file, whole or not at all: as a page if the name
// ends in .html or .htm, and else as JSON.
func Save(path string, report *runtime.Report) error { return save(path, "page", report) }

// SaveJob is like [Save] for a job's run.
func SaveJob(path string, report *runtime.JobReport) error { return save(path, "job", report) }

func save(path, name string, report any) (err error) {
	var content bytes.Buffer
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
		err = write(&content, name, report)
	} else {
		encoder := json.NewEncoder(&content)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	}
	if err != nil {
		return err
	}
	return document.Save(path, content.Bytes())
}
