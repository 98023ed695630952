package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/stage"
)

type runFlags struct {
	parameterFlags
	workers, batchRows int
	memory             stage.Size
	tempDir            string
	maxRejects         int64
	allowAllRejected   bool
	report             string
	quiet, verbose     bool
	jobFlags
	sparkFlags
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:     "run FILE",
		Short:   "Run a flow or a job",
		Long:    "Run a flow or a job. A flow's outputs appear only if all of it succeeds.\nExit status: 0 done, 1 the run failed, 2 the flow or the call is invalid.",
		Example: "  penstock run orders.yaml -p input=march.csv",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	flags.addTo(cmd)
	flags.addJobFlags(cmd)
	flags.addSparkFlags(cmd)
	set := cmd.Flags()
	set.IntVar(&flags.workers, "workers", 0, "move rows on `N` workers (default: one for each core)")
	set.IntVar(&flags.batchRows, "batch-rows", 0, "give a stage at most `N` rows at once")
	set.Func("memory", "bound the run's memory to a `size` such as 512MiB (default: half of what it may use)",
		func(size string) error { return flags.memory.UnmarshalText([]byte(size)) })
	set.StringVar(&flags.tempDir, "temp-dir", "", "spill rows to this `folder` (default: the system's)")
	set.Int64Var(&flags.maxRejects, "max-rejects", 0, "fail once more than `N` rows are rejected (default: no limit)")
	set.BoolVar(&flags.allowAllRejected, "allow-all-rejected", false, "succeed even if a source rejects its every row")
	set.StringVar(&flags.report, "report", "", "write the run's report to a `file`: a page if it ends in .html, else JSON")
	set.BoolVarP(&flags.quiet, "quiet", "q", false, "show only warnings and errors")
	set.BoolVarP(&flags.verbose, "verbose", "v", false, "also show debug messages")
	return cmd
}

// engineOptions returns the options for the flags that were given.
func (r *runFlags) engineOptions(cmd *cobra.Command) []runtime.Option {
	options := []runtime.Option{runtime.TempDir(r.tempDir), runtime.Workers(spareThread())}
	for name, option := range map[string]runtime.Option{
		"workers":     runtime.Workers(r.workers),
		"batch-rows":  runtime.BatchRows(r.batchRows),
		"memory":      runtime.Memory(int64(r.memory)),
		"max-rejects": runtime.MaxRejects(r.maxRejects),
	} {
		if cmd.Flags().Changed(name) {
			options = append(options, option)
		}
	}
	if r.allowAllRejected {
		options = append(options, runtime.AllowAllRejected())
	}
	return options
}

func (r *runFlags) run(cmd *cobra.Command, path string) error {
	if err := r.checkReportName(); err != nil {
		return err
	}
	f, job, options, err := r.loadAny(path)
	if err == nil && job == nil {
		err = r.refuseJobFlags()
	}
	if err != nil {
		return r.reportUnstarted(path, err)
	}
	limitCollector(cmp.Or(int64(r.memory), runtime.DefaultMemory()))
	session, err := r.connect(cmd, f, options)
	if err != nil {
		return r.reportUnstarted(path, err)
	}
	if session != nil {
		defer session.Close()
		options = append(options, runtime.OnCluster(session))
	}
	screen := newScreen(r.quiet, r.verbose)
	options = append(append(options, r.engineOptions(cmd)...), screen.options()...)
	if job != nil {
		return r.runJob(cmd, job, options, screen)
	}
	report, err := runtime.Run(cmd.Context(), f, options...)
	screen.close()
	if !r.quiet && report.State != runtime.Invalid {
		fmt.Fprintln(os.Stderr, report)
	}
	if report.State == runtime.Canceled {
		err = errors.New("the run was interrupted; its outputs are as they were")
	}
	return errors.Join(err, r.writeReport(report))
}
