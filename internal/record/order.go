package record

import (
	"sync"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/stage"
)

var spareColumns = sync.Pool{New: func() any { return &batch.Column{} }}

// PackInOrder packs rows now, beside other workers, and lends the records to
// take when their turn in the input has come.
func (c *Codec) PackInOrder(t stage.Task, keys *batch.Column, rows *batch.Batch, take func(*batch.Column) error) error {
	records := spareColumns.Get().(*batch.Column)
	c.Pack(keys, rows, records)
	return t.InOrder(func() error {
		defer spareColumns.Put(records)
		return take(records)
	})
}
