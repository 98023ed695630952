package pipeline

import (
	"encoding/json"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
)

// definition is the entity of a data definition.
type definition struct {
	DataAsset struct {
		MimeType string        `json:"mime_type"`
		Dataset  flag          `json:"dataset"`
		Columns  []tableColumn `json:"columns"`
	} `json:"data_asset"`
	ColumnInfo     struct{} `json:"column_info"`
	DataDefinition struct{} `json:"data_definition"`
	Info           struct {
		RecordLevel   object `json:"record_level,omitempty"`
		FieldDefaults object `json:"field_defaults,omitempty"`
	} `json:"ds_info"`
}

type tableColumn struct {
	Name string `json:"name"`
	Type struct {
		Type     string `json:"type"`
		Length   number `json:"length"`
		Scale    number `json:"scale"`
		Nullable flag   `json:"nullable"`
		Signed   *flag  `json:"signed"`
	} `json:"type"`
	Properties struct {
		Key          flag   `json:"primary_key"`
		Description  string `json:"description"`
		Extended     any    `json:"extended"`
		ExtendedType any    `json:"extended_type,omitempty"`
		Level        number `json:"level_no"`
		Occurs       number `json:"occurs"`
		APT          any    `json:"APTFieldProperties,omitempty"`
	} `json:"properties"`
}

func tableOf(entity []byte) (*design.Table, error) {
	var d definition
	if err := decode(entity, &d); err != nil {
		return nil, err
	}
	table := &design.Table{Format: append(settingsOf(d.Info.RecordLevel), settingsOf(d.Info.FieldDefaults)...)}
	for _, w := range d.DataAsset.Columns {
		t, p := w.Type, w.Properties
		extended := strings.ToLower(scalar(p.Extended) + scalar(p.ExtendedType))
		table.Columns = append(table.Columns, &design.Column{
			Name: w.Name, Description: p.Description, Type: design.TypeOf(t.Type), Length: int(t.Length), Scale: int(t.Scale),
			Nullable: bool(t.Nullable), Key: bool(p.Key), Timezone: strings.Contains(extended, "timezone"),
			Unsigned:   t.Signed != nil && !bool(*t.Signed) || strings.Contains(extended, "unsigned"),
			Nested:     p.Occurs > 1 || p.Level != d.DataAsset.Columns[0].Properties.Level,
			Properties: fieldProperties(p.APT),
		})
	}
	return table, nil
}

// extendedType names what extends a time or timestamp, or is nil.
func extendedType(c *design.Column) any {
	switch {
	case c.Timezone:
		return "microseconds_timezone"
	case c.Microseconds:
		return "microseconds"
	}
	return nil
}

func writtenProperties(c *design.Column) any {
	if len(c.Properties) == 0 {
		return nil
	}
	return osh.FormatProperties(c.Properties)
}

// WriteTable returns a table as a data definition.
func WriteTable(table *design.Table) ([]byte, error) {
	var d definition
	d.DataAsset.MimeType, d.DataAsset.Dataset = "application/json", true
	d.Info.FieldDefaults = membersOf(table.Format)
	d.DataAsset.Columns = make([]tableColumn, len(table.Columns))
	for i, c := range table.Columns {
		w := &d.DataAsset.Columns[i]
		t, p := &w.Type, &w.Properties
		w.Name, t.Type, t.Length, t.Scale = c.Name, string(c.Type), number(c.Length), number(c.Scale)
		t.Nullable, t.Signed = flag(c.Nullable), new(flag(!c.Unsigned))
		p.Key, p.Description, p.Extended, p.ExtendedType, p.APT = flag(c.Key), c.Description, "", extendedType(c), writtenProperties(c)
	}
	return indented(object{"metadata": object{"name": table.Name, "description": table.Description}, "entity": d})
}

func indented(v any) ([]byte, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return []byte(out.String()), err
}
