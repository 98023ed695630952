package expr_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/schema"
)

// A large expression is computed in slices, which must not show.
func TestALargeExpressionAgreesWithItsSmallTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	s := newSample(t, schema.Of("x TINYINT NULL", "y TINYINT NULL"), 500, func(f *schema.Field) string { return exactValue(random, f) })
	const small = "'q' || (x % y)"
	want := s.evaluate(t, s.compile(t, small), 500)
	large := s.compile(t, "'q' || (x % y"+strings.Repeat(" + (y - y)", 100)+")")
	for _, size := range []int{1, 70, 500} {
		if got := s.evaluate(t, large, size); !slices.Equal(got, want) || !slices.Contains(got, failed) {
			t.Errorf("in batches of %d: got %v, want %v", size, got, want)
		}
	}
}
