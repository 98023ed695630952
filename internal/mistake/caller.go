package mistake

import (
	"path"
	"runtime"
	"strconv"
	"strings"
)

const module = "github.com/penstock-etl/penstock/"

// Caller returns the place of the user's code that called into the SDK.
func Caller() string {
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters[:])])
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, module) || strings.HasSuffix(frame.File, "_test.go") {
			return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
		if !more {
			return ""
		}
	}
}
