package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tree"
)

// report adds the mistakes that a stage's type found, each at the line of what it is about.
func (n *Node) report(to *mistake.List, err error) {
	var found mistake.List
	found.Absorb("", "", err)
	for _, m := range found {
		to.Addf(cmp.Or(m.At, n.placeOf(m.Message), n.At), "stage %s: %s", n.Name, m.Message)
	}
}

// placeOf returns the place of the option or link that a message starts with,
// as in "option keys: ", "derive total: " or "link big: ", or "".
func (n *Node) placeOf(message string) string {
	subject, _, _ := strings.Cut(strings.TrimPrefix(message, "option "), ": ")
	key, member, _ := strings.Cut(subject, " ")
	if key == "link" {
		for _, e := range slices.Concat(n.Inputs, n.Leaving()) {
			if e.Name == member {
				return e.At
			}
		}
	}
	if n.Options == nil {
		return ""
	}
	option := cmp.Or(n.Options.Get(key), n.Options.Get(key+"s")) // "variable x" is among the variables
	if option == nil {
		return ""
	}
	if member == "" {
		return option.At
	}
	for _, item := range option.Items {
		if cmp.Or(item.Key, cmp.Or(item.Get("name"), &tree.Node{}).Text) == member {
			return item.At
		}
	}
	return ""
}
