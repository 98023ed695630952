// Package guard keeps a panic in a stage from ending the program that runs it.
package guard

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Call runs a function, and returns its panic as an error that names the line.
func Call(do func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic at %s: %v", panicPlace(), value)
		}
	}()
	return do()
}

// panicPlace returns the innermost frame of a panicking stack outside Go's runtime.
func panicPlace() string {
	var counters [32]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}
