package syntax

import (
	"fmt"
	"strings"
)

// Error is a mistake at a place in an expression or script. It prints as the
// message, the line at fault and a caret under the place.
type Error struct {
	Source  string
	Offset  int
	Message string
}

// Errorf returns a mistake at a byte offset of the source.
func Errorf(source string, offset int, format string, args ...any) *Error {
	return &Error{Source: source, Offset: min(offset, len(source)), Message: fmt.Sprintf(format, args...)}
}

// Line returns the number of the line at fault, counted from 1.
func (e *Error) Line() int { return 1 + strings.Count(e.Source[:e.Offset], "\n") }

func (e *Error) Error() string {
	if strings.TrimSpace(e.Source) == "" {
		return e.Message
	}
	const shown = 60 // characters on each side of the place
	head := e.Source[:e.Offset]
	tail, _, _ := strings.Cut(e.Source[e.Offset:], "\n")
	before, after := []rune(head[strings.LastIndexByte(head, '\n')+1:]), []rune(strings.TrimRight(tail, "\r"))
	if len(before) > shown {
		before = append([]rune("..."), before[len(before)-shown:]...)
	}
	if len(after) > shown {
		after = append(after[:shown], []rune("...")...)
	}
	line := strings.ReplaceAll(string(before)+string(after), "\t", " ")
	return fmt.Sprintf("%s\n    %s\n    %s^", e.Message, line, strings.Repeat(" ", len(before)))
}
