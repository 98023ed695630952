package export

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
	"github.com/penstock-etl/penstock/internal/tree"
)

// Original returns the flow whose file a document holds, or nil unless that flow
// exports to this very document with nothing left out. Anyone can write the file,
// so it may choose only how the document's stages are spelt.
func Original(job *design.Job) *flow.Flow {
	if !standsAlone(job.Original) {
		return nil
	}
	f, err := flow.Read(strings.NewReader(job.Original), job.Name)
	if err != nil {
		return nil
	}
	again, _, err := Flow(f)
	if err != nil || again.Original == "" || !pipeline.Matches(again, job.Digest) {
		return nil
	}
	return f
}

// standsAlone reports whether a flow's file names no other design file, no address,
// no password and no subflow that it does not use, as a document shows none of those.
func standsAlone(file string) bool {
	root, err := tree.Parse("", file)
	if err != nil || root == nil || design.IsSecretValue(file) {
		return false
	}
	fromEnvironment := regexp.MustCompile(`^\$\{env\.\w+\}$`)
	alone, defined, used := true, []string{}, []string{}
	root.Walk(func(n *tree.Node) {
		switch strings.ToLower(n.Key) {
		case "definitions", "definition", "schema_file", "parameter_sets":
			alone = false
		case "datastores":
			alone = alone && !slices.ContainsFunc(n.Items, func(store *tree.Node) bool { return !fromEnvironment.MatchString(store.Text) })
		case "subflows":
			for _, subflow := range n.Items {
				defined = append(defined, subflow.Key)
			}
		}
	})
	// Only a use that the flow's own stages lead to counts.
	var follow func(*tree.Node)
	follow = func(graph *tree.Node) {
		for _, s := range member(graph, "stages").Items {
			if name := member(s, "flow").Text; name != "" && !slices.Contains(used, name) {
				used = append(used, name)
				follow(member(member(root, "subflows"), name))
			}
		}
	}
	follow(root)
	slices.Sort(defined)
	slices.Sort(used)
	return alone && slices.Equal(defined, used)
}

func member(of *tree.Node, key string) *tree.Node {
	return cmp.Or(of.Get(key), &tree.Node{})
}
