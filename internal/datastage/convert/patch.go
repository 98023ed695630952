package convert

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	declared "github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
)

// written returns the options as a flow's file has them.
func (o options) written() *tree.Node {
	members := &tree.Node{Kind: tree.Map}
	for _, each := range o {
		members.Put(each.name, declared.Encode(each.value, ""))
	}
	return members
}

func optionsOf(members *tree.Node) (o options) {
	for _, member := range members.Items {
		o.put(member.Key, member)
	}
	return o
}

func (o options) has(name string) bool {
	return slices.ContainsFunc(o, func(each option) bool { return each.name == name })
}

// YAML writes a mapping for an annotation. An empty one is "".
func YAML(members *tree.Node) string {
	written, _ := tree.Format(members) // a flow that saves has no value that exists only in Go
	return string(written)
}

// membersIn is the reverse of [YAML]. What is no mapping has no members.
func membersIn(written string) *tree.Node {
	if members, err := tree.Parse("", written); err == nil && members != nil && members.Kind == tree.Map {
		return members
	}
	return &tree.Node{Kind: tree.Map}
}

// reduced returns, of a patch that sets all options, just what the converted ones need.
func reduced(whole design.Patch, converted *tree.Node) (p design.Patch) {
	wanted := membersIn(whole.Set)
	for _, member := range converted.Items {
		if wanted.Get(member.Key) == nil {
			p.Unset = append(p.Unset, member.Key)
		}
	}
	wanted.Items = slices.DeleteFunc(wanted.Items, func(member *tree.Node) bool { return member.Equal(converted.Get(member.Key)) })
	p.Set = YAML(wanted)
	return p
}

func patched(converted *tree.Node, p design.Patch) *tree.Node {
	result := converted.Without(p.Unset...)
	for _, member := range membersIn(p.Set).Items {
		result.Put(member.Key, member)
	}
	return result
}

// digest is short, as it only tells an edit from none.
func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(append([]byte(part), 0))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}
