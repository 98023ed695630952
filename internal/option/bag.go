package option

import (
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tree"
)

// Bag holds what a user said of a stage or link until validation reads it.
// Public types embed it under an unexported name, which keeps it out of their
// API and lets the SDK's other packages reach it through [Of].
type Bag struct {
	// Options is a mapping, whose place is that of the stage or link.
	Options *tree.Node
}

// NewBag returns an empty bag placed at the user's calling line.
func NewBag() Bag {
	return Bag{Options: &tree.Node{Kind: tree.Map, At: mistake.Caller()}}
}

func (b *Bag) bag() *Bag { return b }

// Of returns the bag that holder embeds.
func Of(holder interface{ bag() *Bag }) *Bag { return holder.bag() }

// Put sets an option, or unsets it if the value is nil.
func Put(b *Bag, name string, value any) {
	if value == nil {
		b.Options = b.Options.Without(name)
		return
	}
	b.Options.Put(name, Encode(value, mistake.Caller()))
}

// Get returns an option as it is written: a string, a []any, a map[string]any,
// a Go value that has no written form, or nil.
func Get(b *Bag, name string) any { return plain(b.Options.Get(name)) }

func plain(node *tree.Node) any {
	if node == nil {
		return nil
	}
	switch node.Kind {
	case tree.Scalar:
		return node.Text
	case tree.List:
		items := make([]any, len(node.Items))
		for i, item := range node.Items {
			items[i] = plain(item)
		}
		return items
	case tree.Map:
		members := make(map[string]any, len(node.Items))
		for _, item := range node.Items {
			members[item.Key] = plain(item)
		}
		return members
	default:
		return node.Value
	}
}
