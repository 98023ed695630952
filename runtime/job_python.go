package runtime

import (
	"context"
	"errors"

	"github.com/penstock-etl/penstock/internal/job"
)

func (t *thread) pythonStep(context.Context, *job.Step, *StepReport) error {
	return errors.New("this build has no Python engine")
}
