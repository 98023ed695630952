package columnar

import "github.com/penstock-etl/penstock/schema"

// index finds fields as [schema.Schema.Index] does, but an exact name without a search, since
// every column of every file is looked up.
type index struct {
	schema *schema.Schema
	exact  map[string]int
	// doubled has the fields whose name a later one has too.
	doubled map[int]bool
}

func newIndex(s *schema.Schema) index {
	x := index{s, make(map[string]int, len(s.Fields)), map[int]bool{}}
	for i, f := range s.Fields {
		if first, seen := x.exact[f.Name]; seen {
			x.doubled[first] = true
		} else {
			x.exact[f.Name] = i
		}
	}
	return x
}

func (x index) find(name string) int {
	if i, ok := x.exact[name]; ok {
		return i
	}
	return x.schema.Index(name)
}
