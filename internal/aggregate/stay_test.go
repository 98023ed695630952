package aggregate

import (
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/key"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// largeHost grants any memory.
type largeHost struct{ stage.Env }

type largeMemory struct{ stage.Memory }

func (largeHost) Workers() int         { return 8 }
func (largeHost) BatchRows() int       { return 1024 }
func (largeHost) Memory() stage.Memory { return largeMemory{} }
func (largeMemory) Limit() int64       { return 1 << 40 }
func (largeMemory) Reserve(int64) bool { return true }
func (largeMemory) Release(int64)      {}

func TestGroupsStayOnlyIfOneTableCanAddressThem(t *testing.T) {
	g := New(largeHost{}, key.Of(schema.Of("k VARBINARY"), 0), nil, 1)
	untouched := make([]byte, 0, mostBytes/4)
	for tables := 1; tables <= 8; tables++ {
		g.NewTable().firsts.Columns[0] = &batch.Column{Kind: schema.KindBytes, Data: untouched}
		if got, want := g.mayStay(), tables < 4; got != want {
			t.Errorf("%d tables of a quarter of the most bytes: got %t, want %t", tables, got, want)
		}
	}
}
