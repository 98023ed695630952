package ast

import "slices"

// Walk calls visit on each node and, where it returns true, on that node's children.
func Walk(visit func(Node) bool, nodes ...Node) {
	for _, n := range nodes {
		if n != nil && visit(n) {
			Walk(visit, Children(n)...)
		}
	}
}

// Children returns the nodes directly below n. Parts that are absent come as nil.
func Children(n Node) []Node {
	switch n := n.(type) {
	case *FString:
		return n.Parts
	case *Field:
		return []Node{n.Value, n.Spec}
	case *Collection:
		return n.Items
	case *Dict:
		return slices.Concat(n.Keys, n.Values)
	case *Comprehension:
		var parts []Node
		for _, c := range n.Clauses {
			parts = append(append(parts, c.Iter, c.Target), c.Ifs...)
		}
		return append(parts, n.Key, n.Value)
	case *Starred:
		return []Node{n.Value}
	case *Unary:
		return []Node{n.Value}
	case *Binary:
		return []Node{n.Left, n.Right}
	case *Compare:
		return n.Operands
	case *Conditional:
		return []Node{n.Test, n.Then, n.Else}
	case *Walrus:
		return []Node{n.Value, n.Target}
	case *Attribute:
		return []Node{n.Value}
	case *Subscript:
		return []Node{n.Value, n.Index}
	case *Slice:
		return []Node{n.Low, n.High, n.Step}
	case *Call:
		parts := append([]Node{n.Func}, n.Args...)
		for _, k := range n.Keywords {
			parts = append(parts, k.Value)
		}
		return parts
	case *Function:
		var parts []Node
		for _, p := range n.Params {
			parts = append(parts, p.Default)
		}
		return append(parts, n.Body...)
	case *Class:
		return slices.Concat(n.Bases, n.Body)
	case *Yield:
		return []Node{n.Value}
	}
	return statementChildren(n)
}

func statementChildren(n Node) []Node {
	switch n := n.(type) {
	case *ExprStmt:
		return []Node{n.Value}
	case *Assign:
		return append([]Node{n.Value}, n.Targets...)
	case *AugAssign:
		return []Node{n.Target, n.Value}
	case *Delete:
		return n.Targets
	case *Return:
		return []Node{n.Value}
	case *Raise:
		return []Node{n.Value, n.Cause}
	case *Assert:
		return []Node{n.Test, n.Message}
	case *If:
		return slices.Concat([]Node{n.Test}, n.Body, n.Else)
	case *While:
		return slices.Concat([]Node{n.Test}, n.Body, n.Else)
	case *For:
		return slices.Concat([]Node{n.Iter, n.Target}, n.Body, n.Else)
	case *With:
		return append([]Node{n.Manager, n.Target}, n.Body...)
	case *Try:
		parts := slices.Clone(n.Body)
		for _, h := range n.Handlers {
			parts = append(append(parts, h.Type), h.Body...)
		}
		return slices.Concat(parts, n.Else, n.Finally)
	}
	return nil
}

// Targets returns what a node assigns to or deletes.
func Targets(node Node) []Expr {
	switch n := node.(type) {
	case *Assign:
		return n.Targets
	case *Delete:
		return n.Targets
	case *AugAssign:
		return []Expr{n.Target}
	case *For:
		return []Expr{n.Target}
	case *With:
		return []Expr{n.Target}
	case *Walrus:
		return []Expr{n.Target}
	}
	return nil
}

// NamesIn calls bind for each variable in a target.
func NamesIn(target Expr, bind func(name string)) {
	switch t := target.(type) {
	case *Name:
		bind(t.ID)
	case *Starred:
		NamesIn(t.Value, bind)
	case *Collection:
		for _, item := range t.Items {
			NamesIn(item, bind)
		}
	}
}
