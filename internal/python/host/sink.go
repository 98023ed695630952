package host

import (
	"context"
	"io"
	"log/slog"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Console is where a script's words go.
type Console struct {
	Stdout io.Writer
	Log    *slog.Logger
}

// Sink takes all that one worker's script gives off.
type Sink struct {
	Console Console
	Outputs []*Output
	// Faults are the bad input rows or, when the script runs once, the bad rows of an output.
	Faults []batch.Fault
	// Rejecting is whether bad rows have a link to go down, so that the script goes on after one.
	Rejecting bool

	script  *Script
	holding bool
	notes   []note
}

// note is printed text, or with logged set a message for the log.
type note struct {
	text   []byte
	logged bool
	level  slog.Level
}

// NewSink returns an empty sink. It fails if a field's options are wrong, or one cannot pass through.
func NewSink(script *Script, console Console) (*Sink, error) {
	s := &Sink{script: script, Console: console}
	var mistakes mistake.List
	for _, link := range script.Outputs {
		s.Outputs = append(s.Outputs, newOutput(s, link, &mistakes))
	}
	return s, mistakes.Err()
}

// Output returns the index of the output link, or the stage behind it, that a script named. It raises if there is none.
func (s *Sink) Output(name string) int {
	var names []string
	for i, link := range s.script.Outputs {
		if strings.EqualFold(link.Name[strings.LastIndexByte(link.Name, '/')+1:], name) {
			return i
		}
		names = append(names, link.Name, link.Stage)
	}
	for i, link := range s.script.Outputs {
		if strings.EqualFold(link.Stage[strings.LastIndexByte(link.Stage, '/')+1:], name) {
			return i
		}
	}
	panic(py.ValueError.Errorf("%s", mistake.Unknown("output link", name, names)))
}

// Begin empties the sink for a batch of rows, and holds the script's words back until [Sink.Speak].
func (s *Sink) Begin() {
	s.Faults, s.holding = s.Faults[:0], true
	for _, out := range s.Outputs {
		out.reset()
	}
}

// Raise reports that the script failed on an input row, and returns whether to go on with the next.
func (s *Sink) Raise(row int, f *Failure) bool {
	fault := batch.Fault{Row: row, Reason: f.Brief(), Cause: f}
	if !s.Rejecting {
		fault.Reason = f.Error()
	}
	s.Faults = append(s.Faults, fault)
	return s.Rejecting
}

// Print takes text that the script printed.
func (s *Sink) Print(text string) {
	if last := len(s.notes) - 1; last >= 0 && !s.notes[last].logged {
		s.notes[last].text = append(s.notes[last].text, text...)
		s.speakIfDue()
		return
	}
	s.notes = append(s.notes, note{text: []byte(text)})
	s.speakIfDue()
}

var levels = map[string]slog.Level{
	"TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo,
	"WARN": slog.LevelWarn, "WARNING": slog.LevelWarn, "ERROR": slog.LevelError,
}

// Log takes a message for the log. It raises if the level is unknown.
func (s *Sink) Log(level, message string) {
	known, ok := levels[strings.ToUpper(level)]
	if !ok {
		panic(py.ValueError.Errorf("unknown log level %q; want DEBUG, INFO, WARNING or ERROR", level))
	}
	s.notes = append(s.notes, note{text: []byte(message), logged: true, level: known})
	s.speakIfDue()
}

// speakIfDue gives up on input order for a script that says so much that holding it would take too much memory.
func (s *Sink) speakIfDue() {
	const mostNotes, mostBytes = 1 << 18, 32 << 20
	if !s.holding || len(s.notes) > mostNotes || len(s.notes[len(s.notes)-1].text) > mostBytes {
		s.Speak()
	}
}

// HasWords reports whether any are held back.
func (s *Sink) HasWords() bool { return len(s.notes) > 0 }

// Speak writes the words that were held back.
func (s *Sink) Speak() {
	for _, n := range s.notes {
		if n.logged {
			s.Console.Log.Log(context.Background(), n.level, string(n.text))
		} else if _, err := s.Console.Stdout.Write(n.text); err != nil {
			s.Console.Log.Warn("what the script printed is lost", "error", err)
		}
	}
	s.notes = s.notes[:0]
}
