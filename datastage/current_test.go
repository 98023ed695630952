package datastage_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datastage"
	"github.com/penstock-etl/penstock/flow"
)

// canvas builds flow JSON as current DataStage spells it.
type canvas struct{ nodes, schemas []string }

// port is the settings of one end of a link, and at the sending end its columns as name:TYPE.
type port struct{ settings, columns string }

// add adds a node. Its inputs map the names of earlier nodes to settings, and it has at most one output.
func (c *canvas) add(name, op, members string, output port, inputs ...[2]string) {
	var fields, ports []string
	for column := range strings.FieldsSeq(output.columns) {
		column, kind, _ := strings.Cut(column, ":")
		fields = append(fields, fmt.Sprintf(`{"name": %q, "app_data": {"odbc_type": %q}}`, column, kind))
	}
	for _, in := range inputs {
		ports = append(ports, fmt.Sprintf(`{"id": %q, "parameters": {%s}, "links": [{"link_name": %[1]q, "node_id_ref": %[1]q}]}`, in[0], in[1]))
	}
	c.schemas = append(c.schemas, fmt.Sprintf(`{"id": %q, "fields": [%s]}`, name, strings.Join(fields, ",")))
	c.nodes = append(c.nodes, fmt.Sprintf(`{"id": %q, "op": %q, %s "app_data": {"ui_data": {"label": %[1]q}}, "inputs": [%[4]s],
		"outputs": [{"id": "out", "schema_ref": %[1]q, "parameters": {%[5]s}}]}`, name, op, members, strings.Join(ports, ","), output.settings))
}

func (c *canvas) document() []byte {
	return fmt.Appendf(nil, `{"name": "Job", "pipelines": [{"id": "p", "nodes": [%s]}], "schemas": [%s]}`, strings.Join(c.nodes, ","), strings.Join(c.schemas, ","))
}

// rowsOf writes a node's output to a file, runs the job, and returns the file with the report.
func (c *canvas) rowsOf(t *testing.T, dir, node string) (rows, report string) {
	c.add("write", "PxSequentialFile", "", port{}, [2]string{node, `"file": ["out.txt"], "quote": "none"`})
	report = imported(t, dir, datastage.Options{}, c.document()).String()
	if run(t, filepath.Join(dir, "Job.yaml")); strings.Contains(report, "not known") {
		t.Error(report)
	}
	return read(t, dir, "out.txt"), report
}

func (c *canvas) source(t *testing.T, dir, name, columns, rows string) {
	write(t, dir, name+".txt", rows)
	c.add(name, "PxSequentialFile", "", port{`"file +": ["` + name + `.txt"]`, columns})
}

func TestAMergeDropsMastersAfterTheSortOnItsLink(t *testing.T) {
	c, dir := &canvas{}, t.TempDir()
	c.source(t, dir, "masters", "k:INTEGER", "1\n2\n3\n")
	c.source(t, dir, "updates", "k:INTEGER v:VARCHAR", "1,a\n3,c\n")
	c.add("merge", "PxMerge", `"parameters": {"keyProperties": [{"key": "k"}], "dropBadMasters-keepBadMasters": "dropBadMasters"},`, port{columns: "k:INTEGER v:VARCHAR"},
		[2]string{"masters", `"perform_sort": true, "keyColsNone": [{"keyCol": "k", "asc-desc": "desc"}]`}, [2]string{"updates"})
	c.add("spare", "db2", "", port{})
	rows, report := c.rowsOf(t, dir, "merge")
	if wantIn(t, report, "spare: it has no links, so it is left out"); rows != "3,c\n1,a\n" {
		t.Errorf("got %q", rows)
	}
}

func TestAPivotAndKeysWithNoInput(t *testing.T) {
	c, dir := &canvas{}, t.TempDir()
	c.add("keys", "PxSurrogateKeyGeneratorN", `"parameters": {"records": 2, "output_key": "a", "start_value": 7},`, port{columns: "a:BIGINT"})
	c.add("twice", "CTransformerStage", "", port{`"valueDerivation": [{"columnName": "b", "parsedExpression": "keys.a * 2"}]`, "a:BIGINT b:BIGINT"}, [2]string{"keys"})
	c.add("pivot", "PxPivot", `"parameters": {"pivotProperties": [{"name": "i", "isPivotIndex": true}, {"name": "n", "derivation": "b|a"}]},`,
		port{`"valueDerivation": [{"columnName": "value", "parsedExpression": "Pivot(n)"}]`, "i:BIGINT value:BIGINT"}, [2]string{"twice"})
	if rows, _ := c.rowsOf(t, dir, "pivot"); rows != "0,14\n1,7\n0,16\n1,8\n" {
		t.Errorf("got %q", rows)
	}
}

func TestARangeOfAWorkbook(t *testing.T) {
	dir := folderOf(t, "orders.csv")
	write(t, dir, "make.yaml", "version: 1\nstages: {r: {type: Sequential File, path: orders.csv}, w: {type: Excel File, path: in.xlsx, sheet: All Ann's}}\nlinks: [{from: r, to: w}]")
	run(t, filepath.Join(dir, "make.yaml"))
	c := &canvas{}
	c.add("sheet", "UnstructuredDataConnectorPX", `"parameters": {"file_name": "in.xls"},`, port{`"area_expression": "'All Ann''s'!A1:C3", "area_type": 1,
		"col_map": [{"datastage_column_name": "town", "excel_column": {"name": "EXL.COLUMN", "first_row_cell_value": "city"}}]`, "town:VARCHAR"})
	if rows, _ := c.rowsOf(t, dir, "sheet"); rows != "Oslo\nbergen\n" {
		t.Errorf("got %q", rows)
	}
}

func TestALineAsOneColumn(t *testing.T) {
	c, dir := &canvas{}, t.TempDir()
	write(t, dir, "in.txt", "a,\"b\n")
	c.add("read", "PxSequentialFile", "", port{`"file +": ["in.txt"], "delim": "none", "quote": "none"`, "line:VARCHAR"})
	c.add("count", "CTransformerStage", "", port{`"valueDerivation": [{"columnName": "n", "parsedExpression": "Len(read.line)"}]`, "n:INTEGER"}, [2]string{"read"})
	if rows, _ := c.rowsOf(t, dir, "count"); rows != "4\n" {
		t.Errorf("got %q", rows)
	}
}

func TestTheSettingsOfCurrentConnectors(t *testing.T) {
	c, dir := &canvas{}, t.TempDir()
	c.add("read", "DB2ConnectorPX", `"connection": {"name": "dw", "properties": {"table_name": "a", "sql.select_statement": "SELECT n FROM b"}},`, port{columns: "n:INTEGER"})
	c.add("store", "SnowflakeConnectorPX", `"connection": {"name": "dw", "properties": {"_table_name": "c", "_table_action": "_truncate", "_session._batch_size": 9}},`,
		port{}, [2]string{"read"})
	wantIn(t, imported(t, dir, datastage.Options{}, c.document()).String(), "0 need an edit")
	wantIn(t, saved(t, must[*flow.Flow](t)(flow.Load(filepath.Join(dir, "Job.yaml")))), "query: SELECT n FROM b", "table: c, mode: replace")
}
