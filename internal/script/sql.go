package script

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/sqldb"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// databaseFunctions look at how their arguments were written, so the compiler binds them itself.
var databaseFunctions = []function.Function{
	{
		Signature: "sql(datastore text, statement text)",
		Doc:       "Runs a statement and returns the first column of its first row as text, or NULL. `{expr}` in it is a bound value, and `[expr]` is text.",
	},
	{
		Signature: "lookup(table name, result name, default any, cache text, column name, value any, ...)",
		Doc: "The `result` column, as text, of the row of `datastore.table` whose columns have the values; the least if there are several, " +
			"and the default if there is none or it is NULL. `cache` may be left out, and has no effect.",
	},
	{Signature: "total_rows(table name)", Doc: "The number of rows in `datastore.table`."},
}

// role says how a part of a string argument was written.
type role uint8

const (
	written role = iota // as constant text
	spliced             // as [expr], or as an operand of ||
	bound               // as {expr}
)

// parts takes a string argument apart, through any || and substitutions.
func parts(checker *expr.Checker, tree syntax.Node) (nodes []*typed.Node, roles []role, err error) {
	add := func(tree syntax.Node, as role) {
		if err != nil {
			return
		}
		var n *typed.Node
		if n, err = checker.Check(tree); err == nil && (as != bound || n.Untyped()) {
			n, err = operator.ToText(n)
		}
		nodes, roles = append(nodes, n), append(roles, as)
	}
	var visit func(tree syntax.Node)
	visit = func(tree syntax.Node) {
		if joined, ok := tree.(*syntax.Binary); ok && joined.Op == "||" {
			visit(joined.X)
			visit(joined.Y)
			return
		}
		switch n := tree.(type) {
		case *syntax.Text:
			add(n, written)
		case *syntax.Template:
			for _, part := range n.Parts {
				switch {
				case part.Expr == nil:
					add(&syntax.Text{Value: part.Text}, written)
				case part.Quoted:
					add(part.Expr, bound)
				default:
					add(part.Expr, spliced)
				}
			}
		default:
			add(n, spliced)
		}
	}
	visit(tree)
	return nodes, roles, err
}

// boundValue returns a piece that binds a node's value.
func boundValue(n *typed.Node, value *batch.Column) sqldb.Piece {
	f := new(n.Type)
	if n.Loose && f.Kind().IsDecimal() && f.Scale > 0 && !value.IsNull(0) { // its trailing zeros say nothing
		digits := strings.TrimRight(string(text.AppendValue(nil, f, value, 0)), "0")
		f.Scale = len(digits) - strings.Index(digits, ".") - 1
		value, _ = text.ParseValue(f, strings.TrimSuffix(digits, ".")) // it fits, as it has only lost zeros
	}
	return sqldb.Piece{SQL: "{...}", Value: &stage.Variable{Field: f, Value: value}}
}

// useDatastore checks a datastore's name.
func (c *compiler) useDatastore(name string) error {
	if !slices.Contains(c.library.datastores, name) {
		return errors.New(mistake.Unknown("datastore", name, c.library.datastores))
	}
	c.facts.Datastores = append(c.facts.Datastores, name)
	return nil
}

func (c *compiler) callSQL(checker *expr.Checker, call *syntax.Call) (*typed.Node, error) {
	if len(call.Args) != 2 {
		return nil, fmt.Errorf("wrong number of arguments: got %d, want %s", len(call.Args), databaseFunctions[0].Signature)
	}
	datastore, err := checker.Check(call.Args[0])
	if err == nil {
		datastore, err = operator.ToText(datastore)
	}
	if err != nil {
		return nil, err
	}
	if name := datastore.Constant(); name == nil || name.IsNull(0) {
		c.facts.Datastores = append(c.facts.Datastores, c.library.datastores...)
	} else if err := c.useDatastore(name.Text(0)); err != nil {
		return nil, err
	}
	before := len(c.named)
	nodes, roles, err := parts(checker, call.Args[1])
	if err != nil {
		return nil, err
	}
	if loads(nodes) {
		c.facts.Loads, c.facts.Takes = true, append(c.facts.Takes, c.named[before:]...)
	}
	return effect(operator.Type(schema.VarChar), append(nodes, datastore), func(call *typed.Call) error {
		a := arguments{call}
		statement := make(sqldb.Statement, len(roles))
		for i, role := range roles {
			if role == bound {
				statement[i] = boundValue(nodes[i], call.Args[i])
			} else {
				statement[i] = sqldb.Piece{SQL: a.text(i), Computed: role == spliced}
			}
		}
		return c.InDatastore(call.Context(), a.text(len(roles)), func(session *sqldb.Session, store *sqldb.Store) error {
			first, err := session.Run(call.Context(), store, statement, c.Together)
			appendResult(call.Out, first)
			return err
		})
	}), nil
}

// loads reports whether the parts of a statement copy rows that depend on some value.
func loads(parts []*typed.Node) bool {
	var known strings.Builder
	varies := false
	for _, n := range parts {
		if value := n.Constant(); value != nil && n.Kind() == schema.KindText && !value.IsNull(0) {
			known.WriteString(value.Text(0))
		} else {
			known.WriteString(" ? ")
			varies = true
		}
	}
	return varies && sqldb.CopiesRows(known.String())
}

// appendResult gives bytes that are not text in hexadecimal, as a file would.
func appendResult(out *batch.Column, value *string) {
	switch {
	case value == nil:
	case utf8.ValidString(*value):
		out.AppendText(*value)
	default:
		out.AppendText(hex.EncodeToString([]byte(*value)))
	}
}

// appendWithoutNoise adds a number for a variable with a scale. SQLite sums decimals as floats,
// so one that is too fine only by a float's last digits, as 0.30000000000000004 is, loses those.
func appendWithoutNoise(out, number []byte, scale int) []byte {
	const trustedDigits, cleanDigits = 15, 13
	_, fraction, _ := strings.Cut(string(number), ".")
	value, err := strconv.ParseFloat(string(number), 64)
	if err == nil && len(fraction) > scale && strconv.FormatFloat(value, 'f', -1, 64) == string(number) {
		trusted, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', trustedDigits, 64), 64)
		if clean, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', cleanDigits, 64), 64); clean == trusted {
			return strconv.AppendFloat(out, clean, 'f', -1, 64)
		}
	}
	return append(out, number...)
}

// nameOf returns a name that was written bare or as a constant string.
func nameOf(tree syntax.Node) (string, bool) {
	switch n := tree.(type) {
	case *syntax.Column:
		return strings.TrimPrefix(n.Link+"."+n.Name, "."), true
	case *syntax.Text:
		return n.Value, true
	}
	return "", false
}

// tableAction is done with a table that has been looked up.
type tableAction func(session *sqldb.Session, store *sqldb.Store, table *sqldb.Table) error

// table reads an argument of the form datastore.table or datastore.schema.table.
func (c *compiler) table(tree syntax.Node) (func(context.Context, tableAction) error, error) {
	name, _ := nameOf(tree)
	datastore, table, ok := strings.Cut(name, ".")
	if !ok {
		return nil, errors.New("want a table as datastore.table or datastore.schema.table")
	}
	return func(ctx context.Context, do tableAction) error {
		return c.InDatastore(ctx, datastore, func(session *sqldb.Session, store *sqldb.Store) error {
			found, err := session.Table(ctx, store, strings.TrimPrefix(table, "."))
			if err != nil {
				return err
			}
			return do(session, store, found)
		})
	}, c.useDatastore(datastore)
}

func (c *compiler) callTotalRows(call *syntax.Call) (*typed.Node, error) {
	if len(call.Args) != 1 {
		return nil, fmt.Errorf("wrong number of arguments: got %d, want %s", len(call.Args), databaseFunctions[2].Signature)
	}
	withTable, err := c.table(call.Args[0])
	return effect(operator.Type(schema.BigInt), nil, func(call *typed.Call) error {
		return withTable(call.Context(), func(session *sqldb.Session, store *sqldb.Store, table *sqldb.Table) error {
			count, err := session.Run(call.Context(), store, sqldb.Statement{{SQL: "SELECT count(*) FROM " + table.Quoted()}}, false)
			if err != nil {
				return err
			}
			rows, err := strconv.ParseInt(*count, 10, 64)
			batch.Append(call.Out, rows)
			return err
		})
	}), err
}

func (c *compiler) callLookup(checker *expr.Checker, call *syntax.Call) (*typed.Node, error) {
	if len(call.Args) < 5 {
		return nil, fmt.Errorf("wrong number of arguments: got %d, want %s", len(call.Args), databaseFunctions[1].Signature)
	}
	withTable, err := c.table(call.Args[0])
	if err != nil {
		return nil, err
	}
	// The result's name and the default are a pair like those of the keys.
	pairs := slices.Concat(call.Args[1:3], call.Args[4-len(call.Args)%2:])
	var names []string
	var values []*typed.Node
	for pair := range slices.Chunk(pairs, 2) {
		name, ok := nameOf(pair[0])
		if !ok {
			return nil, syntax.Errorf(c.source.Text, pair[0].Position(), "want the name of a column")
		}
		value, err := checker.Check(pair[1])
		if err == nil && (names == nil || value.Untyped()) {
			value, err = operator.ToText(value)
		}
		if err != nil {
			return nil, err
		}
		names, values = append(names, name), append(values, value)
	}
	return effect(operator.Type(schema.VarChar), values, func(call *typed.Call) error {
		return withTable(call.Context(), func(session *sqldb.Session, store *sqldb.Store, table *sqldb.Table) error {
			var statement sqldb.Statement
			for i, name := range names {
				at, err := table.Schema().Find(name)
				if err != nil {
					return err
				}
				column := store.Dialect.Quote(table.Columns[at].Field.Name)
				if i == 0 {
					statement = append(statement, sqldb.Piece{SQL: "SELECT " + column + " FROM " + table.Quoted() + " WHERE " + column + " IS NOT NULL"})
				} else {
					statement = append(statement, sqldb.Piece{SQL: " AND " + column + " = "}, boundValue(values[i], call.Args[i]))
				}
			}
			first, err := session.Run(call.Context(), store, append(statement, sqldb.Piece{SQL: " ORDER BY 1"}), false)
			if first == nil {
				call.Out.AppendRange(call.Args[0], 0, 1)
			}
			appendResult(call.Out, first)
			return err
		})
	}), nil
}
