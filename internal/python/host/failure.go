package host

import (
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/secret"
)

// Frame is one line of a traceback.
type Frame struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function"`
	// Code is filled in for the script's own lines.
	Code string `json:"code"`
}

// Failure is why a run of a script ended early.
type Failure struct {
	// Message is a traceback's last line, such as "KeyError: 'id'".
	Message string
	Frames  []Frame
	// Cause is set if the script did not raise, but met a limit or a gap of the engine. That is never the row's fault.
	Cause error
	at    string
}

// NewFailure returns a failure whose frames show the script's lines as they were written.
func (s *Script) NewFailure(message string, frames []Frame, cause error) *Failure {
	if cause == nil {
		message = s.discreet(message)
	}
	f := &Failure{Message: message, Frames: frames, Cause: cause}
	for i, frame := range frames {
		for _, source := range []Source{s.Setup, s.Body} {
			if frame.File == source.Name && frame.Line > 0 {
				frames[i].Code, f.at = source.line(frame.Line), source.At(frame.Line)+": "
			}
		}
	}
	return f
}

// aboutNames are the exceptions whose words name only parts of the script.
var aboutNames = []string{"NameError", "UnboundLocalError", "ModuleNotFoundError"}

// discreet leaves only the type in the exception of a script that reads a secret, since masking
// would not know a value made from that. Words that the script itself spells out stay.
func (s *Script) discreet(message string) string {
	kind, words, _ := strings.Cut(message, ": ")
	read := slices.IndexFunc(s.Variables, func(v Variable) bool { return v.Secret && s.mayRead(v) })
	if read < 0 || slices.Contains(aboutNames, kind) || strings.Contains(s.Setup.Written+s.Body.Written, strings.Trim(words, "'")) {
		return message
	}
	return fmt.Sprintf("%s: %s (left out, as the script reads the secret %s)", kind, secret.Mask, s.Variables[read].Name)
}

func (s *Script) mayRead(v Variable) bool {
	code := s.Setup.Text + s.Body.Text
	return strings.Contains(code, v.Token) ||
		strings.Contains(code, "localVariable") && strings.Contains(strings.ToLower(code), strings.ToLower(v.Name))
}

// At names a line of the source.
func (s Source) At(line int) string { return fmt.Sprintf("%s line %d", s.Name, line) }

func (s Source) line(number int) string {
	for line := range strings.Lines(s.Written) {
		if number--; number == 0 {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// Brief returns the script's own line and the message.
func (f *Failure) Brief() string { return f.at + f.Message }

// Error adds the traceback to [Failure.Brief].
func (f *Failure) Error() string {
	if len(f.Frames) == 0 {
		return f.Brief()
	}
	return f.Brief() + "\n" + f.Traceback()
}

// Traceback is as Python prints it, with the middle of a very deep one left out.
func (f *Failure) Traceback() string {
	const shownAtEachEnd = 10
	lines := []string{"Traceback (most recent call last):"}
	for i, frame := range f.Frames {
		switch hidden := len(f.Frames) - 2*shownAtEachEnd; {
		case i < shownAtEachEnd || i >= shownAtEachEnd+hidden:
			lines = append(lines, fmt.Sprintf(`  File "%s", line %d, in %s`, frame.File, frame.Line, frame.Function))
			if frame.Code != "" {
				lines = append(lines, "    "+frame.Code)
			}
		case i == shownAtEachEnd:
			lines = append(lines, fmt.Sprintf("  [%d more frames]", hidden))
		}
	}
	if f.Cause == nil {
		lines = append(lines, f.Message)
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Cause }
