package lower

import (
	"math/big"
	"slices"

	"go.starlark.net/syntax"

	"github.com/penstock-etl/penstock/internal/python/ast"
	"github.com/penstock-etl/penstock/internal/python/object"
)

func (l *lowerer) exprs(nodes []ast.Expr) []syntax.Expr {
	lowered := make([]syntax.Expr, len(nodes))
	for i, node := range nodes {
		lowered[i] = l.expr(node)
	}
	return lowered
}

func (l *lowerer) exprOrNone(node ast.Expr) syntax.Expr {
	if node == nil {
		return l.constant(object.None)
	}
	return l.expr(node)
}

func (l *lowerer) expr(node ast.Expr) syntax.Expr {
	defer l.enter(node)()
	switch e := node.(type) {
	case *ast.Name:
		return l.load(e.ID)
	case *ast.Const:
		return l.constant(l.literal(e, ""))
	case *ast.FString:
		return l.formatted(e)
	case *ast.Collection:
		return l.display(e.Kind, e.Items)
	case *ast.Dict:
		return l.dict(e)
	case *ast.Comprehension:
		return l.comprehension(e)
	case *ast.Unary:
		return l.unary(e)
	case *ast.Binary:
		return l.binary(e)
	case *ast.Compare:
		return l.compare(e)
	case *ast.Conditional:
		return l.conditional(l.expr(e.Test), l.expr(e.Then), l.expr(e.Else))
	case *ast.Walrus:
		return l.walrus(e)
	case *ast.Attribute:
		if member := l.moduleMember(e); member != nil {
			return l.constant(member)
		}
		return l.getAttribute(l.expr(e.Value), e.Name)
	case *ast.Subscript:
		if s, ok := e.Index.(*ast.Slice); ok {
			return l.apply(func(_ *object.Interp, v []value) value {
				return object.GetSlice(v[0], object.Slice{Start: v[1], Stop: v[2], Step: v[3]})
			}, l.expr(e.Value), l.exprOrNone(s.Low), l.exprOrNone(s.High), l.exprOrNone(s.Step))
		}
		return l.getItem(l.expr(e.Value), l.expr(e.Index))
	case *ast.Slice:
		return l.apply(func(_ *object.Interp, v []value) value {
			return &object.Slice{Start: v[0], Stop: v[1], Step: v[2]}
		}, l.exprOrNone(e.Low), l.exprOrNone(e.High), l.exprOrNone(e.Step))
	case *ast.Call:
		return l.call(e)
	case *ast.Function:
		return l.function(e)
	case *ast.Class:
		return l.class(e)
	case *ast.Yield:
		return l.yield(e)
	}
	l.invalid("can't use starred expression here")
	return l.constant(object.None)
}

// literal returns a constant's value. See [Unit.Splice] for special.
func (l *lowerer) literal(c *ast.Const, special string) value {
	switch v := c.Value.(type) {
	case bool:
		return object.Bool(v)
	case int64:
		return object.Int(v)
	case *big.Int:
		return object.BigInt{N: v}
	case float64:
		return object.Float(v)
	case ast.Bytes:
		return object.Bytes(l.unit.Splice(string(v), ""))
	case string:
		return object.Str(l.unit.Splice(v, special))
	}
	return object.None
}

// format lowers an expression that is about to serve as a format.
func (l *lowerer) format(node ast.Expr, special string) syntax.Expr {
	if c, ok := node.(*ast.Const); ok {
		return l.constant(l.literal(c, special))
	}
	return l.expr(node)
}

func (l *lowerer) formatted(e *ast.FString) syntax.Expr {
	// Fields can wait to be turned into text, unless a call might change one in the meantime.
	calls := false
	ast.Walk(func(n ast.Node) bool {
		_, isCall := n.(*ast.Call)
		calls = calls || isCall
		return !calls
	}, e.Parts[min(2, len(e.Parts)):]...)
	var parts []syntax.Expr
	for _, part := range e.Parts {
		switch field, isField := part.(*ast.Field); {
		case !isField:
			parts = append(parts, l.expr(part))
		case field.Spec == nil && field.Conversion == 0 && !calls:
			parts = append(parts, l.expr(field.Value))
		default:
			parts = append(parts, l.field(field))
		}
	}
	if len(parts) == 1 && l.constants[parts[0]] != nil {
		return parts[0]
	}
	return l.apply(concatenate, parts...)
}

func concatenate(_ *object.Interp, parts []value) value {
	text := make([]byte, 0, 128)
	for _, part := range parts {
		switch part.(type) {
		case object.Str, object.Int, object.Float:
			text = object.AppendStr(text, part)
		default:
			text = append(text, object.Format(part, "")...)
		}
	}
	object.CheckBytes(len(text))
	return object.StrOf(text)
}

func (l *lowerer) field(f *ast.Field) syntax.Expr {
	v, spec := l.expr(f.Value), l.constant(object.Str(""))
	if f.Spec != nil {
		spec = l.expr(f.Spec)
	}
	return l.apply(func(_ *object.Interp, v []value) value {
		shown := v[0]
		if f.Conversion != 0 {
			shown = object.Convert(shown, f.Conversion)
		}
		return object.Str(object.Format(shown, object.AsStr(v[1])))
	}, v, spec)
}

func (l *lowerer) display(kind ast.Kind, items []ast.Expr) syntax.Expr {
	operands, starred := make([]syntax.Expr, len(items)), make([]bool, len(items))
	fixed := object.Tuple{}
	for i, item := range items {
		if star, ok := item.(*ast.Starred); ok {
			starred[i] = true
			operands[i] = l.apply(func(_ *object.Interp, v []value) value { return object.Tuple(object.Collect(v[0])) }, l.expr(star.Value))
		} else if operands[i] = l.expr(item); l.constants[operands[i]] != nil {
			fixed = append(fixed, l.constants[operands[i]])
		}
	}
	if kind == ast.TupleKind && len(fixed) == len(items) {
		return l.constant(fixed)
	}
	if kind == ast.SetKind && len(fixed) == len(items) && len(fixed) > 2 {
		// CPython copies such a display from a set that its compiler has built twice, which sets the order.
		model := object.NewSet(object.Tuple(object.Items(object.NewSet(fixed))))
		return l.apply(func(*object.Interp, []value) value { return object.NewSet(model) })
	}
	return l.apply(func(_ *object.Interp, v []value) value {
		all := make([]value, 0, len(starred))
		for i, star := range starred {
			if star {
				all = append(all, v[i].(object.Tuple)...)
			} else {
				all = append(all, v[i])
			}
		}
		object.CheckItems(len(all))
		switch kind {
		case ast.ListKind:
			return object.NewList(all)
		case ast.SetKind:
			return object.NewSet(object.Tuple(all))
		default:
			return object.Tuple(all)
		}
	}, operands...)
}

func (l *lowerer) dict(e *ast.Dict) syntax.Expr {
	keys, values := make([]syntax.Expr, len(e.Keys)), l.exprs(e.Values)
	model := &object.Dict{}
	var operands []syntax.Expr
	for i, key := range e.Keys {
		if keys[i] = l.constant(unbound); key != nil {
			keys[i] = l.expr(key)
		}
		if name, ok := l.constants[keys[i]].(object.Str); ok {
			model.Set(name, object.None)
		}
		operands = append(operands, keys[i], values[i])
	}
	if count := len(keys); model.Len() == count {
		return l.apply(func(_ *object.Interp, v []value) value { return model.WithValues(v[:count]) }, values...)
	}
	return l.apply(func(_ *object.Interp, v []value) value {
		d := object.NewDict(len(v) / 2)
		for pair := range slices.Chunk(v, 2) {
			if pair[0] != unbound {
				d.Set(pair[0], pair[1])
			} else {
				d.Update(mapping(pair[1]))
			}
		}
		return d
	}, operands...)
}

// mapping checks the operand of **.
func mapping(v value) value {
	if !object.IsMapping(v) {
		panic(object.TypeError.Errorf("'%s' object is not a mapping", object.TypeName(v)))
	}
	return v
}

func (l *lowerer) unary(e *ast.Unary) syntax.Expr {
	operand := l.expr(e.Value)
	if e.Op == "not" {
		return &syntax.UnaryExpr{OpPos: l.pos(), Op: syntax.NOT, X: operand}
	}
	op := map[string]func(value) value{"-": object.Negate, "+": object.Positive, "~": object.Invert}[e.Op]
	if number, ok := l.constants[operand].(object.Int); ok {
		return l.constant(op(number))
	}
	return l.apply(func(_ *object.Interp, v []value) value { return op(v[0]) }, operand)
}

// conditional needs no jump to choose between constants.
func (l *lowerer) conditional(test, then, otherwise syntax.Expr) syntax.Expr {
	if first, second := l.constants[then], l.constants[otherwise]; first != nil && second != nil {
		return l.apply(func(_ *object.Interp, v []value) value {
			if v[0].Truth() {
				return first
			}
			return second
		}, test)
	}
	return &syntax.CondExpr{If: l.pos(), Cond: test, True: then, ElsePos: l.pos(), False: otherwise}
}

func (l *lowerer) logical(op syntax.Token, left, right syntax.Expr) syntax.Expr {
	return &syntax.BinaryExpr{X: left, OpPos: l.pos(), Op: op, Y: right}
}

func (l *lowerer) binary(e *ast.Binary) syntax.Expr {
	switch e.Op {
	case "and":
		return l.logical(syntax.AND, l.expr(e.Left), l.expr(e.Right))
	case "or":
		return l.logical(syntax.OR, l.expr(e.Left), l.expr(e.Right))
	}
	op, special := object.OpOf(e.Op), ""
	if op == object.Mod {
		special = "%"
	}
	left := l.format(e.Left, special)
	format, isText := l.constants[left].(object.Str)
	if args, ok := e.Right.(*ast.Collection); ok && isText && op == object.Mod &&
		args.Kind == ast.TupleKind && len(args.Items) > 0 && !slices.ContainsFunc(args.Items, isStarred) {
		return l.apply(func(_ *object.Interp, v []value) value { return object.PercentFormat(string(format), v) }, l.exprs(args.Items)...)
	}
	return l.apply(func(_ *object.Interp, v []value) value { return object.Binary(op, v[0], v[1]) }, left, l.expr(e.Right))
}

func comparison(op string) func(a, b value) bool {
	switch op {
	case "==":
		return object.Equal
	case "!=":
		return object.NotEqual
	case "is":
		return object.Is
	case "is not":
		return func(a, b value) bool { return !object.Is(a, b) }
	case "in":
		return func(a, b value) bool { return object.Contains(b, a) }
	case "not in":
		return func(a, b value) bool { return !object.Contains(b, a) }
	}
	order := object.OrderOf(op)
	return func(a, b value) bool { return object.Compare(order, a, b) }
}

// compare lowers a < b < c to (a < b) and (b < c), with b kept in a cell from one to the next.
func (l *lowerer) compare(e *ast.Compare) (result syntax.Expr) {
	left := l.expr(e.Operands[0])
	for i, op := range e.Ops {
		holds := comparison(op)
		var link syntax.Expr
		if right := e.Operands[i+1]; i == len(e.Ops)-1 {
			link = l.apply(func(_ *object.Interp, v []value) value { return object.Bool(holds(v[0], v[1])) }, left, l.comparand(op, right))
		} else {
			kept := l.global(func(*Instance) value { return &Cell{} })
			link = l.apply(func(_ *object.Interp, v []value) value {
				verdict := holds(v[0], v[1])
				v[2].(*Cell).Value = v[1]
				return object.Bool(verdict)
			}, left, l.expr(right), l.ident(kept))
			left = throughCell(l.ident(kept), &variable{lowered: "kept"})
		}
		if result != nil {
			link = l.logical(syntax.AND, result, link)
		}
		result = link
	}
	return result
}

// comparand spares "x in [1, 2]" the building of its list or set.
func (l *lowerer) comparand(op string, node ast.Expr) syntax.Expr {
	if list, ok := node.(*ast.Collection); ok && (op == "in" || op == "not in") {
		items := l.display(ast.TupleKind, list.Items)
		if list.Kind != ast.SetKind {
			return items
		}
		if fixed := l.constants[items]; fixed != nil {
			return l.constant(object.NewSet(fixed))
		}
		return l.apply(func(_ *object.Interp, v []value) value { return object.NewSet(v[0]) }, items)
	}
	return l.expr(node)
}

func (l *lowerer) walrus(e *ast.Walrus) syntax.Expr {
	v := l.enclosing().vars[e.Target.ID]
	if v == nil {
		l.invalid("assignment expression cannot be used here")
		return l.constant(object.None)
	}
	return l.apply(func(_ *object.Interp, v []value) value {
		v[1].(*Cell).Value = v[0]
		return v[0]
	}, l.expr(e.Value), l.cell(v))
}

// knownModule returns the module that an expression is certain to mean, or nil.
func (l *lowerer) knownModule(node ast.Expr) (module *object.Module) {
	switch e := node.(type) {
	case *ast.Name:
		if v := l.find(e.ID); v != nil && v.bindings == v.imports {
			module = v.module
		}
	case *ast.Attribute:
		if outer := l.knownModule(e.Value); outer != nil {
			module, _ = outer.Members[e.Name].(*object.Module)
		}
	}
	return module
}

// moduleMember resolves module.name while compiling, or returns nil.
func (l *lowerer) moduleMember(e *ast.Attribute) value {
	module := l.knownModule(e.Value)
	if module == nil {
		return nil
	}
	member := module.Members[e.Name]
	if member == nil {
		l.report(object.Unsupported("%s.%s", module.Name, e.Name))
		return object.None
	}
	return member
}

func (l *lowerer) getAttribute(owner syntax.Expr, name string) syntax.Expr {
	name = l.private(name)
	return l.applyEach(getNamed(name, func(v value) value { return object.GetAttr(v, name) }), owner)
}

func (l *lowerer) getItem(owner, index syntax.Expr) syntax.Expr {
	if key := l.constants[index]; object.TypeOf(key) == object.StrType {
		return l.applyEach(getNamed(object.AsStr(key), func(v value) value { return object.GetItem(v, key) }), owner)
	}
	return l.apply(func(_ *object.Interp, v []value) value { return object.GetItem(v[0], v[1]) }, owner, index)
}
