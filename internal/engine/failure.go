package engine

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// RowError is the failure of a run on one row.
type RowError struct {
	// File and Line tell where the row was read. For a source that is no file,
	// they are the stage and the row's number. File is empty if the row has been
	// through a stage that holds rows, such as Sort.
	File string
	Line int64
	// Stage and Column tell where it failed. Column may be empty.
	Stage, Column string
	// Reason gives the value and the cause.
	Reason string
	// Row has the row's values, shortened if they are many.
	Row string

	cause error
}

func (e *RowError) Error() string { return e.describe("stage " + e.Stage + ": ") }

func (e *RowError) describe(stage string) string {
	message := stage + batch.Fault{Column: e.Column, Reason: e.Reason}.String()
	if e.File != "" {
		message = fmt.Sprintf("%s:%d: %s", e.File, e.Line, message)
	}
	switch {
	case e.Row != "" && strings.Contains(e.Reason, "\n"): // a traceback, which shows no values
		return message + "\nthe row is " + e.Row
	case e.Row != "" && e.File == "":
		return message + "; the row is " + e.Row
	}
	return message
}

// Unwrap returns the error that a stage rejected the row with, if any.
func (e *RowError) Unwrap() error { return e.cause }

// hide masks secrets as soon as the error is whole, since it reaches programs and a task's result as it is.
func (e *RowError) hide(secrets secret.List) *RowError {
	e.File, e.Reason, e.Row = secrets.Hide(e.File), secrets.Hide(e.Reason), secrets.Hide(e.Row)
	return e
}

// rowFailure is a RowError on its way back to the source. Each station that it
// passes puts in its own input row, or -1 if it cannot tell.
type rowFailure struct {
	row int
	*RowError
}

func (s *station) newFailure(fault batch.Fault, rows *batch.Batch, of *schema.Schema) *rowFailure {
	row := shorten(describeRow(rows, of, fault.Row))
	return &rowFailure{fault.Row, &RowError{
		Stage: s.node.Name, Column: fault.Column, Reason: fault.Reason, Row: row, cause: fault.Cause,
	}}
}

func shorten(row string) string {
	const longest = 300
	if len(row) > longest {
		return strings.ToValidUTF8(row[:longest], "") + "…"
	}
	return row
}

func describeRow(rows *batch.Batch, of *schema.Schema, row int) string {
	if rows == nil || row >= rows.Len || len(rows.Columns) != len(of.Fields) {
		return ""
	}
	values := make([]string, len(of.Fields))
	for i, f := range of.Fields {
		value := "NULL"
		if c := rows.Columns[i]; f.Secret {
			value = secret.Mask
		} else if !c.IsNull(row) {
			value = string(text.AppendValue(nil, f, c, row))
		}
		values[i] = f.Name + ":" + value
	}
	return validText(strings.Join(values, " "))
}

// validText spells out bytes that are not UTF-8, so that a text column can show them.
func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			fmt.Fprintf(&out, `\x%02x`, s[i])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// locate, at the root of a pipeline, puts a failed row's file and line in its error.
func (s *station) locate(err error) error {
	failure, onRow := errors.AsType[*rowFailure](err)
	if !onRow || s.input >= 0 {
		return err
	}
	if failure.row >= 0 && (s.origin != nil || s.node.IsSource()) {
		origin, err := s.rowOrigin()
		if err != nil {
			return err
		}
		failure.File, failure.Line = origin.Place(failure.row)
	}
	return failure.hide(s.graph.Secrets)
}

// numberRows counts the rows that a source has in hand and, if it gives them no
// origin, has their numbers worked out in turn.
func (s *station) numberRows() {
	if !s.node.IsSource() {
		return
	}
	var rows int64
	if s.in != nil {
		rows = int64(s.in.Len)
	}
	for _, e := range s.emitted {
		rows = max(rows, int64(s.inputRow(e, e.batch.Len-1))+1)
	}
	for _, fault := range s.rejects.faults { // a source with no good row need emit nothing
		rows = max(rows, int64(fault.Row)+1)
	}
	s.node.Read.Add(rows)
	if s.origin == nil && rows > 0 {
		first := new(int64)
		s.firstRow = first
		s.deferred = append(s.deferred, func() error {
			*first = s.node.numbered
			s.node.numbered += rows
			return nil
		})
	}
}

// rowOrigin returns the origin that the reader gave, or else one that numbers the rows.
func (s *station) rowOrigin() (stage.Origin, error) {
	if s.origin != nil {
		return s.origin, nil
	}
	if s.passedIn == s.morsel {
		return numberedRows{s}, s.turnstile.await(s.morsel + 1)
	}
	return numberedRows{s}, s.takeTurn()
}

type numberedRows struct{ *station }

func (n numberedRows) Place(row int) (string, int64) {
	return n.node.Name, *n.firstRow + int64(row) + 1
}
func (n numberedRows) Record(row int) string { return describeRow(n.in, n.rowSchema(), row) }
