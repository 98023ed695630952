// Package link is the edge of a flow: it carries rows from one stage to another.
//
// A link knows its ends by name. It has a kind, which tells the stages what the
// rows are for, and may have a schema. Without one it carries the columns that
// its stage computes; with one it selects, orders, renames and converts them.
package link

import (
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/schema"
)

// Kind tells what the rows on a link are for.
type Kind string

// The kinds of link.
const (
	// Primary rows are the ones being worked on.
	Primary Kind = "primary"
	// Reference rows are consulted by the stage that receives them, as by Lookup.
	Reference Kind = "reference"
	// Reject rows are those that the sending stage could not use, with the reason.
	Reject Kind = "reject"
)

type bag = option.Bag

// Link joins two stages. Get one from a stage's ConnectOutputTo or ConnectInputTo.
type Link struct {
	// Name is unique in the flow, and Link_N unless it is set.
	Name string
	// From and To name the stages at the ends.
	From, To string
	Kind     Kind
	// Schema is nil if the link takes the one that its stage computes.
	Schema *schema.Schema
	// Definition names a data definition whose fields come before those of
	// Schema: a file, or a name in the flow's folder of definitions. It is
	// read each time the flow is validated.
	Definition string

	bag
}

// SetName renames the link.
func (l *Link) SetName(name string) *Link {
	l.Name = name
	return l
}

// Primary makes it a primary link.
func (l *Link) Primary() *Link { return l.setKind(Primary) }

// Reference makes it a reference link.
func (l *Link) Reference() *Link { return l.setKind(Reference) }

// Reject makes it a reject link.
func (l *Link) Reject() *Link { return l.setKind(Reject) }

func (l *Link) setKind(kind Kind) *Link {
	l.Kind = kind
	return l
}

// CreateSchema gives the link a new, empty schema in place of any it had.
func (l *Link) CreateSchema() *schema.Schema {
	l.Schema, l.Definition = schema.New(), ""
	return l.Schema
}

// SetSchema gives the link a schema, which it shares with the caller.
func (l *Link) SetSchema(s *schema.Schema) *Link {
	l.Schema = s
	return l
}

// UseDefinition sets [Link.Definition].
func (l *Link) UseDefinition(nameOrPath string) *Link {
	l.Definition = nameOrPath
	return l
}

// Set sets an option that the stage at either end declares for its links, such
// as a Filter's "where". A nil value unsets it.
func (l *Link) Set(name string, value any) *Link {
	option.Put(&l.bag, name, value)
	return l
}

// Get returns an option as a flow file would hold it: a string, a []any, a
// map[string]any, or nil if it is not set.
func (l *Link) Get(name string) any { return option.Get(&l.bag, name) }

// MapToLink names the link inside a subflow that continues this one.
func (l *Link) MapToLink(inner string) *Link { return l.Set("map_to_link", inner) }

// MapFromLink names the link inside a subflow that this one continues.
func (l *Link) MapFromLink(inner string) *Link { return l.Set("map_from_link", inner) }

// String returns the name and the ends, as in Link_1 (src='Row_Generator', dest='Peek').
func (l *Link) String() string { return fmt.Sprintf("%s (src='%s', dest='%s')", l.Name, l.From, l.To) }

// List is links in the order they were connected.
type List []*Link

// Get returns the link of that name, or nil.
func (list List) Get(name string) *Link {
	for _, l := range list {
		if l.Name == name {
			return l
		}
	}
	return nil
}

// From returns the links that leave the named stage.
func (list List) From(stage string) List {
	return list.where(func(l *Link) bool { return l.From == stage })
}

// To returns the links that enter the named stage.
func (list List) To(stage string) List {
	return list.where(func(l *Link) bool { return l.To == stage })
}

func (list List) where(keep func(*Link) bool) List {
	var kept List
	for _, l := range list {
		if keep(l) {
			kept = append(kept, l)
		}
	}
	return kept
}

func (list List) String() string {
	texts := make([]string, len(list))
	for i, l := range list {
		texts[i] = l.String()
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
