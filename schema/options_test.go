package schema_test

import (
	"testing"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
)

func TestOptionsAreThoseOfTheLongForm(t *testing.T) {
	for written, options := range map[string][]schema.Option{
		"start: 3, width: 8, storage: zoned, sign: none": {schema.Start(3), schema.Width(8), schema.Stored("zoned"), schema.Signed("none")},
		"cycle_increment: 2, alphabet: abc":              {schema.CycleIncrement(2), schema.Alphabet("abc")},
		"random_signed: true, null_seed: 7":              {schema.RandomSigned(), schema.NullSeed(7)},
	} {
		node, err := tree.Parse("field", "{name: n, type: INTEGER, "+written+"}")
		if err != nil {
			t.Fatal(err)
		}
		var want schema.Field
		err = option.Decoder{}.Decode(node, &want)
		if got := schema.NewField(schema.Integer, "n", options...); err != nil || !got.Equal(&want) {
			t.Errorf("%s: got %#v, %v", written, got, err)
		}
	}
}
