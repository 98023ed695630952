package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/reportpage"
)

// jobFlags are the flags of run that only a job takes.
type jobFlags struct {
	resume, restart bool
	stateDir        string
}

func (j *jobFlags) addJobFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&j.resume, "resume", false, "continue a job's unfinished run at the step that failed")
	cmd.Flags().BoolVar(&j.restart, "restart", false, "abandon a job's unfinished run, even where that misses or repeats rows")
	cmd.Flags().StringVar(&j.stateDir, "state-dir", "", "keep a job's state in this `folder` (default: .penstock beside its file)")
	cmd.MarkFlagsMutuallyExclusive("resume", "restart")
}

func (j *jobFlags) refuseJobFlags() error {
	if *j == (jobFlags{}) {
		return nil
	}
	return invalid(errors.New("--resume, --restart and --state-dir are for jobs; a flow that failed has changed nothing, so just run it again"))
}

func (r *runFlags) runJob(cmd *cobra.Command, job *flow.Job, options []runtime.Option, screen *screen) error {
	options = append(options, runtime.StateDir(r.stateDir))
	if r.resume {
		options = append(options, runtime.Resume())
	}
	if r.restart {
		options = append(options, runtime.Restart())
	}
	report, err := runtime.RunJob(cmd.Context(), job, options...)
	screen.close()
	if !r.quiet && report.State != runtime.Invalid {
		fmt.Fprintln(os.Stderr, report)
	}
	if report.State == runtime.Canceled {
		err = errors.New("the job was interrupted; --resume continues it")
	}
	if r.report != "" {
		err = errors.Join(err, reportpage.SaveJob(r.report, report))
	}
	return err
}
