package infer

import (
	"context"
	"errors"
	"sync"

	"github.com/penstock-etl/penstock/internal/guard"
)

// Surveyor is one worker's part in reading a whole source.
type Surveyor struct {
	// Claim takes the source's next piece, if there is one. Calls never overlap.
	Claim func() bool
	// Read observes the piece that was claimed, which is the source's nth.
	Read func(n int) error
}

// Survey runs the surveyors side by side to the source's end. Of several
// failures it returns the earliest piece's, so that their number cannot matter.
func Survey(ctx context.Context, surveyors []Surveyor) error {
	var (
		mu               sync.Mutex
		group            sync.WaitGroup
		claims, failedAt int
		failure          error
	)
	for _, s := range surveyors {
		group.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for failure == nil && ctx.Err() == nil {
				var more bool
				if failure = guard.Call(func() error { more = s.Claim(); return nil }); !more {
					return
				}
				claims++
				claim := claims
				mu.Unlock()
				err := guard.Call(func() error { return s.Read(claim) })
				if mu.Lock(); err != nil && (failure == nil || claim < failedAt) {
					failure, failedAt = err, claim
				}
			}
		})
	}
	group.Wait()
	return errors.Join(failure, ctx.Err())
}
