package runtime

import (
	"context"
	"time"

	"github.com/penstock-etl/penstock/internal/job"
)

// checkpoint is a state that takes effect with a commit.
type checkpoint struct {
	*jobRun
	next *job.State
	// before is above the sequence of every earlier save, and below that of this one.
	before int64
}

// begin returns the state after a step, and holds off all other changes until end.
func (c *checkpoint) begin(step *job.Step, outcome job.Outcome) *job.State {
	c.mu.Lock()
	c.next, c.before = c.state.Clone(), c.ledger.Sequence()
	c.next.Complete(c.plan, step, outcome)
	return c.next
}

// end adopts the state if its commit happened. A commit can report failure after
// it has taken effect, as when a connection is cut, so then the ledger is asked.
func (c *checkpoint) end(ctx context.Context, err error) {
	if c.next == nil {
		return
	}
	defer c.mu.Unlock()
	if err == nil {
		c.state = c.next
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	saved, unknown := c.ledger.Read(ctx)
	c.inDoubt = c.inDoubt || unknown != nil || saved.Sequence > c.before
}
