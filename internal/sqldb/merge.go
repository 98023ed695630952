package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// others returns the written columns that are not keys.
func (w *Writer) others() (columns []int) {
	for i := range w.columns {
		if !slices.Contains(w.keys, i) {
			columns = append(columns, i)
		}
	}
	return columns
}

// each fills a pattern with the quoted name of each column, and joins the results.
func (w *Writer) each(columns []int, pattern, between string) string {
	terms := w.names(columns)
	for i, name := range terms {
		terms[i] = strings.ReplaceAll(pattern, "%", w.tx.Store.Dialect.Quote(name))
	}
	return strings.Join(terms, between)
}

// useScratchTable loads rows in bulk beside the table and applies them as a
// set. Unlike an upsert, that needs no unique index, and heeds no key but ours.
func (w *Writer) useScratchTable(ctx context.Context) error {
	d, table := w.tx.Store.Dialect, w.table.quoted
	w.tx.scratch++
	scratch := fmt.Sprint("penstock_scratch_", w.tx.scratch)
	all := d.quoteAll(schemaOf(w.columns).Names(), ", ")
	create := "CREATE TEMPORARY TABLE " + scratch + " %s AS SELECT " + strings.ReplaceAll(all+" FROM "+table, "%", "%%") + " WHERE 1 = 0"
	// Keys that differ to us may be the same to a collation. The index then refuses
	// the rows together, and they are applied apart. Not every type can have one.
	unique := w.each(w.keys, "%", ", ")
	indexed := w.mode.changesByKey() && d == MySQL && w.tx.exec(ctx, fmt.Sprintf(create, "(UNIQUE ("+unique+"))")) == nil
	if !indexed {
		if err := w.tx.exec(ctx, fmt.Sprintf(create, "")); err != nil {
			return err
		}
	}
	if w.mode.changesByKey() && d != MySQL {
		_ = w.tx.attempt(ctx, func() error {
			return w.tx.exec(ctx, "CREATE UNIQUE INDEX "+scratch+"_keys ON "+scratch+" ("+w.each(w.keys, d.pick("", "% COLLATE NOCASE", "%", ""), ", ")+")")
		})
	}
	w.tx.finish = append(w.tx.finish, d.pick("", "DROP TABLE ", "DROP TABLE ", "DROP TEMPORARY TABLE ")+scratch)
	w.loader = w.tx.loader(scratch, w.columns)

	if d == SQLite {
		w.indexKeys(ctx, scratch+"_target", unique)
	}

	match := w.each(w.keys, "t.% = s.%", " AND ")
	if w.mode == Delete {
		w.apply = []string{d.pick("",
			"DELETE FROM "+table+" WHERE ("+unique+") IN (SELECT "+unique+" FROM "+scratch+")",
			"DELETE FROM "+table+" AS t USING "+scratch+" AS s WHERE "+match,
			"DELETE t FROM "+table+" AS t JOIN "+scratch+" AS s ON "+match)}
	} else {
		if others := w.others(); others != nil && w.mode != InsertNew {
			update := "UPDATE " + table + " AS t SET " + w.each(others, "% = s.%", ", ") + " FROM " + scratch + " AS s WHERE " + match
			w.apply = []string{d.pick("", update, update,
				"UPDATE "+table+" AS t JOIN "+scratch+" AS s ON "+match+" SET "+w.each(others, "t.% = s.%", ", "))}
		}
	}
	if w.mode == Merge || w.mode == InsertNew {
		first := d.Quote(w.names(w.keys)[0])
		w.apply = append(w.apply, "INSERT INTO "+table+" ("+all+") "+d.pick("", "", "OVERRIDING SYSTEM VALUE ", "")+
			"SELECT s.* FROM "+scratch+" AS s LEFT JOIN "+table+" AS t ON "+match+" WHERE t."+first+" IS NULL")
	}
	w.apply = append(w.apply, d.pick("", "DELETE FROM ", "TRUNCATE ", "DELETE FROM ")+scratch)
	return nil
}

// indexKeys gives a SQLite table an index on the keys for the length of the
// transaction, if the planner finds none. Each batch would scan the table otherwise.
func (w *Writer) indexKeys(ctx context.Context, name, keys string) {
	var plan string
	probe := "EXPLAIN QUERY PLAN SELECT 1 FROM " + w.table.quoted + " WHERE " + w.each(w.keys, "% = 0", " AND ")
	if w.tx.tx.QueryRowContext(ctx, probe).Scan(new(int), new(int), new(int), &plan) != nil || !strings.HasPrefix(plan, "SCAN") {
		return
	}
	// A view cannot have one, and is only slower for it.
	if w.tx.exec(ctx, "CREATE INDEX "+name+" ON "+w.table.quoted+" ("+keys+")") == nil {
		w.tx.finish = append(w.tx.finish, "DROP INDEX "+name)
	}
}
