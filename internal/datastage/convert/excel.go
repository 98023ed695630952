package convert

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

// cellRange matches Sheet1!A1:F100, with or without its sheet.
var cellRange = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:'?([^:]*?)'?!)?\$?([A-Za-z]+)\$?(\d{1,7}):\$?[A-Za-z]+\$?(\d{1,7})$`)
})

func (c *conversion) excel() {
	path := c.settings.Text("file_name")
	if path == "" {
		c.refuse("file_name", "it names no file")
	} else if strings.HasSuffix(strings.ToLower(path), ".xls") && !c.isOurs() {
		path += "x"
		c.differs("file_name", "the old .xls format is neither read nor written, so the name ends in .xlsx; save a source's workbook as that")
	}
	c.set("path", c.dataPath(path))
	c.settings.All("doc_type", "heap_size", "use_template_file_for_design_time", "sheet_number", "auto_size_columns", "file_update_mode")
	if c.isSource() {
		c.readSheet()
		return
	}
	if c.settings.Text("write_mode") != "1" {
		c.refuse("write_mode", "a workbook can be made, but not changed")
	}
	c.setUnless("Sheet1", "sheet", "write_mode_create_sheet_name")
	if c.settings.Text("target_write_mode_create_column_header") != "1" {
		c.put("header", false)
	}
}

func (c *conversion) readSheet() {
	area := cellRange().FindStringSubmatch(c.settings.Text("area_expression"))
	if area == nil {
		c.refuse("area_expression", "only one range, such as Sheet1!A1:F100, can be read")
		c.declareOutputs()
		return
	}
	c.settings.All("template_data_area")
	first, _ := strconv.Atoi(area[3]) // the pattern lets only digits through
	last, _ := strconv.Atoi(area[4])
	header := !c.settings.On("source_column_header")
	c.set("sheet", c.scope.expand(strings.ReplaceAll(area[1], "''", "'")))
	if first > 1 {
		c.set("skip", first-1)
	}
	if !header {
		c.put("header", false)
	}
	titles := c.sheetColumns(header, strings.EqualFold(area[2], "A"))
	c.declareEach(func(column *design.Column, f *schema.Field) bool {
		if title := titles[f.Name]; title != f.Name {
			f.Source = title
		}
		c.textForm(column, f)
		return true
	})
	c.lossy = c.settings.On("error_action")
	c.differs("area_expression", "empty rows are passed over, and a link with no columns gets all of the sheet's")
	c.settings.All("skip_null_row")
	if c.settings.On("area_type") { // the range is all of the data, not just where it starts
		c.set("last_row", max(first, last))
	}
}

// sheetColumns returns the title in the sheet of each column that the stage maps.
func (c *conversion) sheetColumns(header, inPlace bool) map[string]string {
	titles := map[string]string{}
	for i, mapped := range c.settings.All("col_map") {
		name := mapped.Below.Text("datastage_column_name")
		for _, cell := range mapped.Below.All("excel_column") {
			if cell.Below.Text("name") != "EXL.COLUMN" {
				c.refuse(name, "only a cell's value can be read")
			} else if header {
				titles[name] = cell.Below.Text("first_row_cell_value")
			}
			inPlace = inPlace && cell.Below.Text("excel_col_position") == "@"+strconv.Itoa(i+1)
			cell.Below = nil
		}
	}
	if !header && !inPlace {
		c.refuse("col_map", "with no header, the columns must be the sheet's first ones, in order")
	}
	return titles
}
