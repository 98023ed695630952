// Package sqldb reads and writes the tables of SQL databases, a batch at a time.
//
// It knows dialects but links no driver: package drivers fills [Register], and
// only a program that imports stages/database has that. So jobs can use this
// package without every program paying for three databases.
//
// A [Pool] opens each [Store] once. A [Session] is one run's use of the pool; it
// holds one [Tx] for each store that the run writes to. Rows leave a store
// through a [Source] and enter it through a [Writer], on a cluster by way of
// a [Staging] table.
//
// The database is never trusted to refuse a value that does not fit, since all
// of them round and some cut. Each [Column] is described as a field, and values
// are converted to that field before they are sent.
package sqldb
