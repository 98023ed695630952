package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// outputColumns returns those of the stage's one output.
func (c *conversion) outputColumns() []*design.Column {
	if len(c.out) == 0 {
		return nil
	}
	return c.out[0].design.Columns
}

// pivotColumn is a column of the long form with those of the wide one, as an entry of an ordered mapping.
type pivotColumn struct {
	Name  string
	Value []string
}

func (c *conversion) pivot() {
	var columns []pivotColumn
	made := map[string]*schema.Field{}
	derivations := map[string]string{}
	for _, s := range c.settings.All("derive", "pivotProperties") {
		from := strings.Join(s.Below.Values("from", "derivation"), ",")
		derivations[cmp.Or(s.Value, s.Below.Text("name", "columnName"))], s.Below = from, nil
	}
	vertical := c.settings.Text("pivot_type", "pivottype") == "verticalpivot"
	c.settings.All("array_size", "arraysize", "pivot_index", "index")
	var keys []string
	for _, column := range c.outputColumns() {
		var wide []string
		if vertical {
			wide = c.numberedColumns(column.Name)
		} else {
			wide = c.namedColumns(cmp.Or(derivations[column.Name], column.Derivation))
		}
		switch _, isWide := made[column.Name]; {
		case strings.EqualFold(column.Name, "Pivot_index"):
			c.set("index", column.Name)
			made[column.Name] = &schema.Field{Name: column.Name}
		case len(wide) > 1:
			columns = append(columns, pivotColumn{column.Name, wide})
			for _, name := range map[bool][]string{true: wide, false: {column.Name}}[vertical] {
				made[name] = &schema.Field{Name: name}
			}
		case !isWide:
			keys = append(keys, c.inputColumn(cmp.Or(column.Derivation, column.Name)).name)
		}
	}
	if len(columns) == 0 {
		c.refuse("", "no output column says which columns it is pivoted from")
	}
	if c.set("columns", columns); vertical {
		c.set("to", "columns")
		c.set("keys", keys)
	}
	c.mapOutputs(mapping{made: made, closed: true})
}

// namedColumns returns the input's columns that a derivation lists.
func (c *conversion) namedColumns(derivation string) (names []string) {
	for name := range strings.FieldsFuncSeq(derivation, func(r rune) bool { return strings.ContainsRune("(), ", r) }) {
		if from := c.inputColumn(name); from.field != nil {
			names = append(names, from.name)
		}
	}
	return names
}

// numberedColumns returns the output's columns that a vertical pivot fills from one of the input: NAME, NAME_1, NAME_2 and so on.
func (c *conversion) numberedColumns(name string) (names []string) {
	numbered := regexp.MustCompile(`^` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `(_\d+)?$`)
	for _, column := range c.outputColumns() {
		if numbered.MatchString(column.Name) {
			names = append(names, column.Name)
		}
	}
	return names
}

func (c *conversion) columnImport() {
	c.refuseIfOn("the columns are in a file that the export lacks", "schemafile")
	c.settings.All("selection", "saveRejects", "failRejects", "rejects")
	listed := c.settings.Values("schema")
	columns := slices.DeleteFunc(slices.Clone(c.outputColumns()), func(column *design.Column) bool { return !slices.Contains(listed, column.Name) })
	slices.SortStableFunc(columns, func(a, b *design.Column) int { return slices.Index(listed, a.Name) - slices.Index(listed, b.Name) })
	var fields []*schema.Field
	made := map[string]*schema.Field{}
	for _, column := range columns {
		f := c.field(column)
		c.readAs(column, f)
		fields, made[f.Name] = append(fields, f), f
	}
	c.set("column", c.settings.Text("field"))
	c.set("fields", fields)
	c.set("keep", c.settings.On("keepField"))
	c.layout(columns, ",")
	c.lossy = true
	c.mapOutputs(mapping{made: made, closed: true})
}

func (c *conversion) columnExport() {
	c.refuseIfOn("the columns are in a file that the export lacks", "schemafile")
	c.settings.All("selection", "type", "saveRejects", "failRejects", "rejects")
	name := c.settings.Text("field")
	c.set("column", name)
	c.set("columns", c.settings.Values("schema"))
	c.set("keep", c.settings.On("keepExportedFields"))
	if layout := c.layout(c.in[0].design.Columns, ","); layout.Quote != "none" {
		c.differs("quote", "only the values that need it are quoted")
	}
	c.mapOutputs(mapping{made: map[string]*schema.Field{name: {Name: name}}, closed: true})
}

func (c *conversion) matchFrequency() {
	c.setUnless("100", "max_values", "maxfreq")
	if !c.settings.On("notUseSpecfile") {
		c.differs("", "every column is counted, as the match specification is not read")
	}
	c.differs("", "the rows have Penstock's layout, which QualityStage cannot read")
}
