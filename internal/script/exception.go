package script

import (
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/sqldb"
)

// Group is a class of failures that a catch can choose. It is also their error_number().
type Group int

// The groups that failures fall in.
const (
	Execution Group = 1001 + iota
	DatabaseAccess
	DatabaseConnection
	FlatFile
	FileAccess
	// lastGroup ends those of the vendor's that are accepted, though nothing here falls in them.
	lastGroup Group = 1013
)

var groupNames = []string{"execution", "database_access", "database_connection", "flat_file", "file_access"}

// parseGroup reads a group's name or number.
func parseGroup(text string) (Group, error) {
	for i, name := range groupNames {
		if strings.EqualFold(name, text) {
			return Execution + Group(i), nil
		}
	}
	if n, err := strconv.Atoi(text); err == nil && Execution <= Group(n) && Group(n) <= lastGroup {
		return Group(n), nil
	}
	return 0, errors.New(mistake.Unknown("group of errors", text, groupNames))
}

// UnmarshalText reads what [parseGroup] does.
func (g *Group) UnmarshalText(text []byte) (err error) {
	*g, err = parseGroup(string(text))
	return err
}

// Exception is a failure as a catch sees it.
type Exception struct {
	Group Group
	// Code is that of a raise_exception_ext, or 0.
	Code             int
	Message, Context string
	Time             time.Time
}

// ExitCode is the status of a job that the exception ends.
func (e *Exception) ExitCode() int { return max(e.Code, 1) }

// Classify describes a failure.
func Classify(err error) *Exception {
	e := &Exception{Group: Execution, Message: err.Error(), Time: time.Now()}
	if placed, ok := errors.AsType[*runError](err); ok {
		e.Message = placed.cause.Error()
	}
	var raised *function.Raised
	switch {
	case errors.As(err, new(sqldb.ConnectionError)):
		e.Group = DatabaseConnection
	case errors.As(err, new(sqldb.Error)):
		e.Group = DatabaseAccess
	case errors.As(err, new(*fs.PathError)), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrExist):
		e.Group = FileAccess
	case errors.As(err, &raised):
		e.Code = raised.Code
	}
	return e
}
