package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/runtime/reportpage"
)

// checkReportName keeps a slip, such as swapped arguments, from replacing a flow or data with a report.
func (r *runFlags) checkReportName() error {
	ending := strings.ToLower(filepath.Ext(r.report))
	if r.report == "-" || ending == ".yaml" || ending == ".yml" || !strings.HasPrefix(ending, ".htm") && holdsOtherThanAReport(r.report) {
		return invalid(fmt.Errorf("--report %s: want a file for the report alone, such as run.html or run.json", r.report))
	}
	return nil
}

func holdsOtherThanAReport(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	return !regexp.MustCompile(`^\{\s*"version": ?\d+,\s*"(flow|job)": ?"`).MatchReader(bufio.NewReader(file))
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
