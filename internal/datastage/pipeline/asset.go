package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/penstock-etl/penstock/internal/datastage/design"
)

// Asset is one JSON document of an export. At most one of its pointers is set.
type Asset struct {
	// ID, Name and Type are what its metadata say, if it has any.
	ID, Name, Type string

	Job, Subflow *design.Job
	Set          *design.ParameterSet
	Table        *design.Table
}

// envelope is every way in which an asset is wrapped.
type envelope struct {
	Metadata struct {
		ID          string `json:"asset_id"`
		Name        string `json:"name"`
		Description string `json:"description"`
		Type        string `json:"asset_type"`
	} `json:"metadata"`
	Name        any             `json:"name"`
	Entity      json.RawMessage `json:"entity"`
	Attachments json.RawMessage `json:"attachments"`
	Pipelines   json.RawMessage `json:"pipelines"`
	Set         *writtenSet     `json:"parameter_set"`
	Definition  json.RawMessage `json:"data_definition"`
	DataAsset   json.RawMessage `json:"data_asset"`
}

// Is reports whether a file that starts with these bytes is JSON.
func Is(start []byte) bool {
	start = bytes.TrimSpace(start)
	return bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("["))
}

// Read reads a flow, a subflow, a parameter set or a data definition, or else
// only the name and type of another asset.
func Read(content []byte) (*Asset, error) { return read(content, &Asset{}, "", 0) }

func read(content []byte, a *Asset, description string, depth int) (*Asset, error) {
	const mostWrappers = 3
	if depth > mostWrappers {
		return a, nil
	}
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("[")) { // an asset's revisions, the latest first
		var revisions []json.RawMessage
		if err := decode(content, &revisions); err != nil || len(revisions) == 0 {
			return a, err
		}
		return read(revisions[0], a, description, depth+1)
	}
	var e envelope
	err := decode(content, &e)
	a.ID, a.Name, a.Type = cmp.Or(a.ID, e.Metadata.ID), cmp.Or(a.Name, e.Metadata.Name, scalar(e.Name)), cmp.Or(a.Type, e.Metadata.Type)
	switch description = cmp.Or(description, e.Metadata.Description); {
	case err != nil:
	case e.Pipelines != nil:
		err = a.readFlow(content)
	case e.Set != nil:
		a.Set = e.Set.set()
	case e.DataAsset != nil && (e.Definition != nil || a.Type == "" || a.Type == "data_definition"):
		if a.Table, err = tableOf(content); err == nil {
			a.Table.Name, a.Table.Description = a.Name, description
		}
	case bytes.HasPrefix(e.Attachments, []byte("{")):
		return read(e.Attachments, a, description, depth+1)
	case bytes.HasPrefix(e.Entity, []byte("{")):
		return read(e.Entity, a, description, depth+1)
	}
	return a, err
}

func (a *Asset) readFlow(content []byte) error {
	var d document
	if err := decode(content, &d); err != nil {
		return err
	}
	for _, g := range d.Pipelines {
		if g != nil && g.ID == d.Primary && g.Runtime != "" && g.Runtime != "pxOsh" && len(d.Schemas) == 0 {
			a.Type = "orchestration_flow"
			return nil
		}
	}
	job, err := jobOf(&d)
	if d.DocType == "subpipeline" {
		a.Subflow = job
	} else {
		a.Job = job
	}
	return err
}
