package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
)

// The names of a connector's settings, in classic exports and in flow JSON.
var (
	tableSettings     = []string{"Usage/TableName", "table_name", "table"}
	querySettings     = []string{"Usage/SQL/SelectStatement", "select_statement", "sql.select_statement", "query"}
	writingStatements = []string{
		"sql.insert_statement", "sql.update_statement", "sql.delete_statement", "update_statement", "static_statement",
		"Usage/SQL/InsertStatement", "Usage/SQL/UpdateStatement", "Usage/SQL/DeleteStatement", "Usage/SQL/UserDefinedSQL",
	}
	serverSettings = []string{"Connection/Database", "Connection/DataSource", "Connection/Server", "dbname", "server"}
)

// writeModes maps how a connector writes to our modes. Classic exports number the ways.
var writeModes = map[string]string{
	"": "insert", "0": "insert", "insert": "insert", "6": "insert", "bulk_load": "insert", "load": "insert", "insert_only": "insert",
	"1": "update", "update": "update", "9": "insert_new", "insert_new_rows_only": "insert_new", "2": "delete", "delete": "delete",
	"3": "merge", "4": "merge", "5": "merge", "merge": "merge", "upsert": "merge", "insert_update": "merge", "update_insert": "merge", "delete_insert": "merge",
	"insert_then_update": "merge", "update_then_insert": "merge", "delete_then_insert": "merge",
}

var tableActions = map[string]string{"": "append", "0": "append", "1": "create", "2": "replace", "3": "truncate"}

// databases matches the types of the connectors, beside any that names a table.
var databases = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)oracle|db2|dashdb|odbc|jdbc|teradata|netezza|postgres|mysql|mariadb|sqlserver|snowflake|greenplum|informix|sybase|redshift|^DRS`)
})

func isDatabase(s *design.Stage) bool {
	return databases().MatchString(s.Op) || s.Connection != "" && s.Settings.On("table_name", "select_statement")
}

// hasStatements reports whether a stage has SQL to run beside what moves its rows.
func hasStatements(s *design.Stage) bool {
	statement := regexp.MustCompile(`(?i)(/(Before|After)SQL(Node)?|before_after\.(before|after)(_node)?|_statements?)$`)
	return slices.ContainsFunc(s.Settings, func(each *design.Setting) bool { return statement.MatchString(each.Name) && each.Value != "" })
}

// tuning matches a connector's settings that bear only on how it talks to the database.
var tuning = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(Usage/(Session|Transaction|Logging|Reconnect|Disconnect|ApplicationFailover|EnablePartitioned|EnableQuoted|BulkLoad|LoadControl|BeforeAfter$|TableName/|TableAction/)` +
		`|Usage/SQL/\w+/(Columns|Tables|WhereClause|Parameters)|.*/FailOnError$|.*fail_on_error|session\.|transaction\.|batch_size|default_max_string|decimal_rounding_mode|generate_unicode|sampling_type` +
		`|sql\.\w+\.(columns|tables|where_clause|parameters)|sql\.direct_insert|table_action\.(generate_|table_action_first)|(auto_commit|lock_wait)_mode|end_of_wave|isolation_level|record_count|heap_size` +
		`|enable_quoted|prefix_for_expression|re_optimization|reject_uses|startCountAfter|(command|query)_timeout|auth|(advanced\.)?port$|host$|ssl$|database$|dsn_type|client_instance|before_after$|use_et_source)`)
})

func (c *conversion) database() {
	isSource := len(c.in) == 0
	if !isSource {
		c.isSource()
	}
	c.datastore()
	for _, s := range c.settings {
		if tuning().MatchString(s.Name) {
			c.settings.All(s.Name)
		} else if strings.Contains(s.Name, "ReadFromFile") || strings.HasSuffix(s.Name, "from_file") {
			c.refuseIfOn("the statement is in a file that the export lacks", s.Name)
		}
	}
	table := c.value(tableSettings...)
	if owner := c.value("schema_name"); owner != "" && table != "" {
		table = owner + "." + table
	}
	ownSQL := c.settings.Has("Usage/GenerateSQL") || c.settings.Text("read_mode") == "select" || c.settings.On("sql.select_statement") || c.settings.On(writingStatements[:3]...)
	generated := c.settings.On("Usage/GenerateSQL", "generate_sql") || !ownSQL
	if query := c.settings.Text(querySettings...); isSource && query != "" && (!generated || table == "") {
		c.set("query", c.sql("query", query))
	} else if table == "" {
		c.refuse("", "it names no table and no query")
	} else {
		c.set("table", table)
	}
	c.statements(isSource)
	if !isSource {
		c.writeMode(table, generated)
		return
	}
	if mode := c.settings.Text("Usage/ReadMode", "read_mode"); !slices.Contains([]string{"", "0", "general", "select"}, mode) {
		c.refuse("read_mode", "only a table or a query can be read")
	}
	c.settings.All("write_mode", "table_action") // the editor's defaults
	c.declareOutputs()
	if limit := c.value("row_limit", "Usage/LimitRows/Limit"); limit != "" && (c.settings.On("Usage/LimitRows") || c.settings.On("row_limit")) {
		for _, e := range c.out {
			c.insert(e, "Head", c.name+"_first").set("count", limit)
		}
	}
}

// addressSettings matches those that tell one database or account from another.
var addressSettings = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(Connection/)?(database|datasource|server|instance|url|host(name)?|port|dbname|sid|service_name|account_name|schema|user(name)?)$`)
})

// datastore names the database after the connection, and leaves its address to the environment.
func (c *conversion) datastore() {
	name := cmp.Or(c.project.Connections[c.stage.Connection], c.stage.Connection)
	if c.isOurs() && name != "" { // which its flow declares, or a run gives
		c.set("datastore", name)
		return
	}
	address := []string{name}
	if name == "" {
		address = []string{c.stage.Op}
		for _, s := range c.settings {
			if addressSettings().MatchString(s.Name) && s.Value != "" {
				address = append(address, strings.ToLower(s.Name)+"="+s.Value)
			}
		}
		slices.Sort(address)
		var parts []string
		user, _, _ := strings.Cut(c.settings.Text("Connection/Username"), "/") // Oracle takes user/password
		for _, part := range []string{c.settings.Text(serverSettings...), user} {
			if design.IsReference(part) {
				part = part[strings.LastIndex(part, ".")+1:]
			}
			if !strings.ContainsAny(part, "=@;") { // a connection string may hold a password
				parts = append(parts, part)
			}
		}
		name = strings.Join(parts, " ")
	}
	name = strings.ToLower(strings.TrimSuffix(Identifier(name), "_"))
	key := strings.Join(address, "\x00")
	if c.project.datastores[key] == "" { // two databases never share a name
		c.project.datastores[key] = c.project.datastoreNames.Take(cmp.Or(strings.TrimPrefix(name, "_"), "database"))
	}
	name = Identifier(c.project.datastores[key])
	variable := strings.ToUpper(name) + "_URL"
	c.set("datastore", name)
	c.scope.top.flow.AddDatastore(name, "${env."+variable+"}")
	AddNote(&c.result.Converted, c.prefix+c.name, "", "its connection became the datastore %s", name)
	AddNote(&c.result.Differences, "", "datastore "+name, "no address or password is copied; set the environment variable %s to its URL", variable)
}

// statements converts the SQL that runs before and after the rows.
func (c *conversion) statements(isSource bool) {
	for _, when := range []string{"Before", "After"} {
		lower := strings.ToLower(when)
		statements := c.settings.Values("Usage/BeforeAfter/"+when+"SQL", "Usage/BeforeAfter/"+when+"SQLNode", "before_after."+lower, "before_after."+lower+"_node")
		switch {
		case len(statements) == 0 || c.settings.Has("Usage/BeforeAfter") && !c.settings.On("Usage/BeforeAfter"):
		case isSource && when == "After":
			c.refuse(lower, "a source runs no statement after its rows; make it a step of a job")
		default:
			for i, statement := range statements {
				statements[i] = c.sql(lower, statement)
			}
			c.set(lower, statements)
			if isSource {
				c.differs(lower, "each statement commits as the run starts, and stays even if the flow then fails")
			} else {
				c.differs(lower, "the statements are in the flow's transaction, and are undone if it fails")
			}
			for _, s := range c.settings {
				if name := strings.ToLower(s.Name); strings.HasSuffix(strings.ReplaceAll(name, "_", ""), "failonerror") &&
					(strings.Contains(name, "/"+lower+"sql") || strings.Contains(name, "."+lower)) && !c.settings.On(s.Name) {
					c.differs(lower, "a statement that fails ends the run, where DataStage goes on")
				}
			}
		}
	}
}

func (c *conversion) writeMode(table string, generated bool) {
	written := c.settings.Text("Usage/WriteMode", "write_mode")
	mode := writeModes[written]
	if mode == "" {
		c.refuse("write_mode", "rows can be inserted, updated, merged or deleted, but not written in the mode %s", written)
	}
	if written == "5" || strings.HasPrefix(written, "delete_") {
		c.differs("write_mode", "rows are merged, not deleted and inserted, so a key keeps one row and the columns that the link lacks keep their values")
	}
	if custom := c.settings.On(writingStatements...); custom && !generated {
		c.refuse("write_mode", "rows cannot be written by a statement of your own")
	}
	action := c.settings.Text("Usage/TableAction", "table_action")
	action = cmp.Or(tableActions[action], action)
	if empties := action == "replace" || action == "truncate"; empties && mode == "insert" {
		mode = "replace"
	} else if empties {
		c.emptyFirst(table)
	}
	if action == "replace" {
		c.differs("table_action", "table %s is emptied, not dropped and made again", table)
	}
	if mode != "insert" {
		c.set("mode", mode)
	}
	c.set("create", action == "create" || action == "replace" && mode == "replace")
	if mode != "insert" && mode != "replace" {
		keys := strings.FieldsFunc(c.settings.Text("key_column_names"), func(r rune) bool { return r == ',' || r == ' ' })
		for _, column := range c.columns() {
			if column.Key && !c.settings.On("key_column_names") {
				keys = append(keys, column.Name)
			}
		}
		c.set("keys", keys)
	}
}

// emptyFirst adds to the statements before the rows one that deletes the table's.
func (c *conversion) emptyFirst(table string) {
	if strings.Contains(table, "${") {
		c.refuse("table_action", "a table that a parameter names cannot be emptied before a merge; use mode replace")
	}
	var before []string
	if i := slices.IndexFunc(c.options, func(o option) bool { return o.name == "before" }); i >= 0 {
		before = c.options[i].value.([]string)
	}
	c.set("before", append(before, "DELETE FROM "+table))
}
