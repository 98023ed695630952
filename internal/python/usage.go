package python

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/schema"
)

// mention is a column that a script names on _input or output.
type mention struct {
	column, at string
	// certain is false where the script allows for the column's absence.
	certain bool
}

// usage is how a script's text uses the host's names.
type usage struct {
	source   host.Source
	guarded  bool // within a try or a branch that may test for the column
	mentions map[string][]mention
	// escapes has the names that are used other than to reach a fixed column, or are bound anew.
	escapes, rebound map[string]bool
}

// findUsage works out which input columns the script can reach, so that no others are converted,
// and reports the columns that it names and its links lack.
func findUsage(script *host.Script, parsed bool) error {
	u := &usage{mentions: map[string][]mention{}, escapes: map[string]bool{}, rebound: map[string]bool{}}
	for _, u.source = range []host.Source{script.Setup, script.Body} {
		ast.Walk(u.visit, u.source.Tree...)
	}
	reflective := !parsed || u.escapes["eval"] || u.escapes["exec"] || u.escapes["globals"]
	script.WantsRows, script.WantsItem = reflective || u.escapes["INPUT_DATA"], reflective || u.escapes["_input"]
	script.Mute = !reflective && !u.escapes["output"] && !u.escapes["_ctx"] && len(u.mentions["output"]) == 0 && !returns(script.Body.Tree)
	if script.Input != nil {
		input, named := byname.Of(script.Input), map[int]bool{}
		for _, m := range u.mentions["_input"] {
			named[input.Index(m.column)] = true
		}
		for column := range script.Input.Fields {
			if named[column] || script.WantsRows || script.WantsItem || u.escapes["INPUT_TABLE"] {
				script.Reads = append(script.Reads, column)
			}
		}
	}
	errs := u.missing("output", "the output", script.OutputSchema())
	if script.PerRow {
		errs = append(u.missing("_input", "the input", script.Input), errs...)
	}
	return errors.Join(errs...)
}

// returns reports whether the script itself, and not just a function in it, may return rows.
func returns(body []ast.Stmt) (found bool) {
	ast.Walk(func(node ast.Node) bool {
		switch node.(type) {
		case *ast.Function:
			return false
		case *ast.Return, *ast.Yield:
			found = true
		}
		return true
	}, body...)
	return found
}

func (u *usage) missing(item, owner string, fields *schema.Schema) (errs []error) {
	if fields == nil || u.rebound[item] {
		return nil
	}
	columns := byname.Of(fields)
	for _, m := range u.mentions[item] {
		if m.certain && columns.Index(m.column) < 0 {
			errs = append(errs, fmt.Errorf("%s: %s has no column %q%s", m.at, owner, m.column, mistake.Hint(m.column, fields.Names())))
		}
	}
	return errs
}

// column notes owner.name or owner["name"], and reports whether that was one fixed column of an item.
func (u *usage) column(owner ast.Expr, name string, certain bool) bool {
	item, ok := owner.(*ast.Name)
	if !ok || item.ID != "_input" && item.ID != "output" || strings.ContainsAny(name, "#*") || strings.Contains(name, "_penstock_variable_") {
		return false
	}
	u.mentions[item.ID] = append(u.mentions[item.ID], mention{column: name, at: u.source.At(item.Line()), certain: certain && !u.guarded})
	return true
}

func constantText(e ast.Expr) (text string, ok bool) {
	if c, isConst := e.(*ast.Const); isConst {
		text, ok = c.Value.(string)
	}
	return text, ok
}

func (u *usage) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.Name:
		u.escapes[n.ID] = true
	case *ast.Const:
		if text, _ := constantText(n); strings.EqualFold(text, "_input") { // as in _ctx["_input"]
			u.escapes["_input"] = true
		}
	case *ast.Attribute:
		u.escapes["_input"] = u.escapes["_input"] || strings.EqualFold(n.Name, "_input")
		return slices.Contains(host.ItemMethods, n.Name) || !u.column(n.Value, n.Name, true)
	case *ast.Subscript:
		name, fixed := constantText(n.Index)
		return !fixed || !u.column(n.Value, name, true)
	case *ast.Call:
		return !u.get(n)
	case *ast.Try:
		u.guard(true, n)
		return false
	case *ast.If, *ast.Conditional, *ast.Binary:
		u.guard(testsForColumn(ast.Children(n)[0]), n)
		return false
	default:
		u.noteBindings(node)
	}
	return true
}

// get notes item.get("name") and item.get("name", default).
func (u *usage) get(call *ast.Call) bool {
	method, ok := call.Func.(*ast.Attribute)
	if !ok || method.Name != "get" || len(call.Args) == 0 || len(call.Keywords) > 0 {
		return false
	}
	name, fixed := constantText(call.Args[0])
	if !fixed || !u.column(method.Value, name, len(call.Args) == 1) {
		return false
	}
	ast.Walk(u.visit, call.Args[1:]...)
	return true
}

func (u *usage) guard(guards bool, n ast.Node) {
	outer := u.guarded
	u.guarded = outer || guards
	ast.Walk(u.visit, ast.Children(n)...)
	u.guarded = outer
}

// testsForColumn reports whether a condition uses an item as a whole, as "x" in _input and hasattr do.
func testsForColumn(test ast.Expr) (found bool) {
	ast.Walk(func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Name:
			found = found || n.ID == "_input" || n.ID == "output"
		case *ast.Attribute:
			return slices.Contains(host.ItemMethods, n.Name)
		case *ast.Subscript:
			return false
		}
		return true
	}, test)
	return found
}

func (u *usage) noteBindings(node ast.Node) {
	var targets []ast.Expr
	switch n := node.(type) {
	case *ast.Function:
		for _, p := range n.Params {
			u.rebound[p.Name] = true
		}
	case *ast.Comprehension:
		for _, c := range n.Clauses {
			targets = append(targets, c.Target)
		}
	}
	for _, target := range append(targets, ast.Targets(node)...) {
		ast.NamesIn(target, func(name string) { u.rebound[name] = true })
	}
}
