package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/schema"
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
	w.loader, w.loaded = w.tx.loader(scratch, w.columns), scratch

	compared, err := w.comparedKeys(ctx)
	if err != nil {
		return err
	}
	if d == SQLite {
		w.indexKeys(ctx, scratch+"_target", compared(""))
	}

	matches, theirs := compared("t."), compared("s.")
	for i := range matches {
		matches[i] += " = " + theirs[i]
	}
	match := strings.Join(matches, " AND ")
	insert := d.insertInto(table, all) + "SELECT s.* FROM " + scratch + " AS s"
	switch w.mode {
	case Insert, Replace:
		w.apply = []string{insert}
	case Delete:
		keys := strings.Join(compared(""), ", ")
		w.apply = []string{d.pick("",
			"DELETE FROM "+table+" WHERE ("+keys+") IN (SELECT "+keys+" FROM "+scratch+")",
			"DELETE FROM "+table+" AS t USING "+scratch+" AS s WHERE "+match,
			"DELETE t FROM "+table+" AS t JOIN "+scratch+" AS s ON "+match)}
	case Merge, Update:
		if others := w.others(); others != nil {
			update := "UPDATE " + table + " AS t SET " + w.each(others, "% = s.%", ", ") + " FROM " + scratch + " AS s WHERE " + match
			w.apply = []string{d.pick("", update, update,
				"UPDATE "+table+" AS t JOIN "+scratch+" AS s ON "+match+" SET "+w.each(others, "t.% = s.%", ", "))}
		}
	}
	if w.mode == Merge || w.mode == InsertNew {
		first := d.Quote(w.names(w.keys)[0])
		w.apply = append(w.apply, insert+" LEFT JOIN "+table+" AS t ON "+match+" WHERE t."+first+" IS NULL")
	}
	w.apply = append(w.apply, d.pick("", "DELETE FROM ", "TRUNCATE ", "DELETE FROM ")+scratch)
	return nil
}

// insertInto returns what stands before a query whose rows are added as a load's are.
func (d Dialect) insertInto(table, columns string) string {
	return "INSERT INTO " + table + " (" + columns + ") " + d.pick("", "", "OVERRIDING SYSTEM VALUE ", "")
}

// indexKeys gives a SQLite table an index on the keys for the length of the
// transaction, if the planner finds none. Each batch would scan the table otherwise.
func (w *Writer) indexKeys(ctx context.Context, name string, keys []string) {
	var plan string
	probe := "EXPLAIN QUERY PLAN SELECT 1 FROM " + w.table.quoted + " WHERE " + strings.Join(keys, " = 0 AND ") + " = 0"
	if w.tx.tx.QueryRowContext(ctx, probe).Scan(new(int), new(int), new(int), &plan) != nil || !strings.HasPrefix(plan, "SCAN") {
		return
	}
	// A view cannot have one, and is only slower for it.
	if w.tx.exec(ctx, "CREATE INDEX "+name+" ON "+w.table.quoted+" ("+strings.Join(keys, ", ")+")") == nil {
		w.tx.finish = append(w.tx.finish, "DROP INDEX "+name)
	}
}

// sqliteMoment gives one text for all spellings of the date or time in the column %.
const sqliteMoment = "coalesce(datetime(%) || ' ' || CAST(iif(instr(%, '.'), substr(%, instr(%, '.')), 0) AS REAL), %)"

// comparedKeys returns what gives the terms by which keys match, in a table with a prefix such as "t.".
// SQLite compares dates as text, and other programs write a T, a Z or more zeros than we do.
func (w *Writer) comparedKeys(ctx context.Context) (func(prefix string) []string, error) {
	d := w.tx.Store.Dialect
	respelled := make([]bool, len(w.keys))
	for i, key := range w.keys {
		if f := w.columns[key].Field; d == SQLite && f.Kind().IsTemporal() {
			probe := "SELECT EXISTS (SELECT 1 FROM " + w.table.quoted + " WHERE NOT (" + ownSpelling(f) + "))"
			if err := w.tx.tx.QueryRowContext(ctx, probe).Scan(&respelled[i]); err != nil {
				return nil, err
			}
		}
	}
	return func(prefix string) []string {
		terms := w.names(w.keys)
		for i, name := range terms {
			if terms[i] = prefix + d.Quote(name); respelled[i] {
				terms[i] = strings.ReplaceAll(sqliteMoment, "%", terms[i])
			}
		}
		return terms
	}, nil
}

// ownSpelling returns the condition that a date or time in SQLite is written as we write it.
func ownSpelling(f *schema.Field) string {
	whole := map[schema.Kind]string{schema.KindDate: "????-??-??", schema.KindTime: "??:??:??", schema.KindTimestamp: "????-??-?? ??:??:??"}[f.Kind()]
	zone := ""
	if f.Timezone {
		zone = "+00:00"
	}
	return fmt.Sprintf("%[1]s GLOB '%[2]s%[3]s' OR %[1]s GLOB '%[2]s.*[1-9]%[3]s'", SQLite.Quote(f.Name), whole, zone)
}
