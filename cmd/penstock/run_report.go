package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/reportpage"
)

// checkReportName keeps a slip, such as swapped arguments, from replacing a flow's file with a report.
func (r *runFlags) checkReportName(flowPath string) error {
	flowFile, _ := os.Stat(flowPath) // one that is not there is the same as no other
	reportFile, _ := os.Stat(r.report)
	if r.report == "-" || os.SameFile(flowFile, reportFile) || slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(r.report))) {
		return invalid(fmt.Errorf("--report %s: want a file for the report alone, such as run.html or run.json", r.report))
	}
	return nil
}

// reportUnstarted writes why no run began, or else an earlier run's report would pass for this one's.
func (r *runFlags) reportUnstarted(path string, err error) error {
	state := runtime.Failed
	if exitStatus(err) == exitInvalid {
		state = runtime.Invalid
	}
	return errors.Join(err, r.writeReport(runtime.Unstarted(path, state, err)))
}

func (r *runFlags) writeReport(report *runtime.Report) error {
	if r.report == "" {
		return nil
	}
	return reportpage.Save(r.report, report)
}
