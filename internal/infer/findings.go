package infer

import (
	"encoding/json"

	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// findings are an inference on its way to another process of the same program.
type findings struct {
	Fields    []plainField
	Spellings []namedSpelling
}

// plainField has no methods, so that JSON gets its members.
type plainField schema.Field

type namedSpelling struct {
	text.Spelling
	Layout string
}

// Pack returns an inferred schema, and the spellings of its cells, for [Unpack].
func Pack(s *schema.Schema, spellings []text.Spelling) []byte {
	var found findings
	for _, f := range s.Fields {
		found.Fields = append(found.Fields, plainField(*f))
	}
	for _, each := range spellings {
		named := namedSpelling{Spelling: each}
		if each.Layout != nil {
			named.Layout = each.Layout.String()
		}
		found.Spellings = append(found.Spellings, named)
	}
	packed, _ := json.Marshal(found) // it is plain data
	return packed
}

// Unpack returns what [Pack] was given by a source with the same options.
func Unpack(packed []byte, given spelling.Given) (*schema.Schema, []text.Spelling, error) {
	var found findings
	if err := json.Unmarshal(packed, &found); err != nil {
		return nil, nil, err
	}
	s, spellings := schema.New(), make([]text.Spelling, len(found.Spellings))
	for _, f := range found.Fields {
		s.Fields = append(s.Fields, new(schema.Field(f)))
	}
	for i, named := range found.Spellings {
		spellings[i] = named.Spelling
		spellings[i].Layout = given.LayoutNamed(named.Layout)
	}
	return s, spellings, nil
}
