// Package database is the Database stage, which reads and writes the tables of
// SQLite, PostgreSQL, MySQL and any database/sql handle.
//
// Importing it registers the stage and links the three drivers, which the
// sql() function and the file mappings of jobs need too:
//
//	import _ "github.com/penstock-etl/penstock/stages/database"
//
// All that a flow writes to one datastore is one transaction, which commits with
// the flow. What a flow reads is the database as it was when the flow started.
package database
