package compile

import (
	"slices"

	"github.com/penstock-etl/penstock/internal/python/ast"
)

// checkStateless refuses a script that could carry something from one row to the next through the
// setup's names. It reads all the code, since a row that is given up runs parts that are never compiled.
func (c *compiler) checkStateless() {
	if c.script.Setup.Tree == nil {
		return
	}
	for _, s := range c.script.Setup.Tree {
		ast.Walk(func(n ast.Node) bool {
			f, isFunction := n.(*ast.Function)
			if isFunction {
				ast.Walk(c.checkNode, f)
			}
			return !isFunction
		}, s)
	}
	c.source = c.script.Body
	ast.Walk(c.checkNode, c.script.Body.Tree...)
	for name := range newFrame(c.script.Body.Tree, nil).names {
		if c.setup.has(name) {
			c.line = c.script.Body.Tree[0].Line()
			c.refuse("binding a name of the setup again")
		}
	}
}

// checkNode lets a collection or function of the setup be used only in ways that cannot change it.
func (c *compiler) checkNode(n ast.Node) bool {
	c.line = n.Line()
	for _, target := range ast.Targets(n) {
		ast.Walk(func(part ast.Node) bool {
			if name, ok := part.(*ast.Name); ok && c.setup.has(name.ID) {
				c.refuse("changing %s, which the setup made", name.ID)
			}
			return true
		}, target)
	}
	var read ast.Node // a child that is only read
	switch n := n.(type) {
	case *ast.Declare:
		c.refuse("global or nonlocal")
	case *ast.Name:
		if slices.ContainsFunc(c.setup.names[n.ID], variant.mutable) {
			c.refuse("a use of %s that may change it", n.ID)
		}
	case *ast.Function:
		for _, p := range n.Params {
			if _, constant := p.Default.(*ast.Const); p.Default != nil && !constant {
				c.refuse("a default that is not a literal")
			}
		}
	case *ast.Subscript:
		read = n.Value
	case *ast.For:
		read = n.Iter
	case *ast.Compare:
		read = n.Operands[len(n.Operands)-1]
	case *ast.Attribute:
		if n.Name == "get" {
			read = n.Value
		}
	case *ast.Call:
		read = n.Func
	}
	name, ok := read.(*ast.Name)
	if !ok || slices.ContainsFunc(c.setup.names[name.ID], variant.holdsMutable) {
		return true
	}
	ast.Walk(c.checkNode, slices.DeleteFunc(slices.Clone(ast.Children(n)), func(child ast.Node) bool { return child == read })...)
	return false
}

func (x variant) mutable() bool {
	return x.kind == kindList || x.kind == kindSet || x.kind == kindDict || x.kind == kindSplit || x.kind == kindFunction || x.holdsMutable()
}

func (x variant) holdsMutable() bool {
	return slices.ContainsFunc(x.items, func(item value) bool { return slices.ContainsFunc(item, variant.mutable) })
}
