package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/bit"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Groups returns the functions that only a job's scripts have, for their reference.
func Groups() []function.Group { return new(machine).groups() }

func (m *machine) groups() []function.Group {
	return []function.Group{
		{Title: "Databases", Functions: databaseFunctions},
		{Title: "Files", Functions: m.fileFunctions()},
		{Title: "Output and mail", Functions: m.outputFunctions()},
		{Title: "The system", Functions: m.systemFunctions()},
		{Title: "Errors", Functions: m.errorFunctions()},
		{Title: "The job and its last flow", Functions: m.contextFunctions()},
	}
}

func (m *machine) functions() (all []function.Function) {
	for _, group := range m.groups() {
		all = append(all, group.Functions...)
	}
	return all
}

// effect returns a node that does something each time it is reached. A script's
// columns have one row. The function may leave the result alone, which is then NULL.
func effect(t schema.Field, args []*typed.Node, do func(c *typed.Call) error) *typed.Node {
	t = typed.TypeOf(&t)
	t.Nullable = true
	return typed.Apply(typed.Spec{Type: t, SeesNulls: true, Effect: typed.Volatile, Kernel: func(c *typed.Call) {
		kind := c.Out.Kind
		c.Out.Reset(kind, 0)
		err := do(c)
		if err != nil {
			c.Out.Reset(kind, 0)
		}
		if c.Out.Len == 0 {
			c.Out.AppendNull()
		}
		if err != nil {
			c.Out.Valid = c.Out.Valid[:0] // only a row that is not NULL can fail
			c.Fail(0, err)
		}
	}}, args...)
}

// arguments are those of one call. One that is NULL or left out is empty, or 0.
type arguments struct{ *typed.Call }

func (a arguments) text(i int) string { return string(a.TextOrEmpty(i, 0)) }

func (a arguments) has(i int) bool { return i < len(a.Args) && !a.Args[i].IsNull(0) }

func (a arguments) integer(i int) int64 {
	if !a.has(i) {
		return 0
	}
	return typed.Arg[int64](a.Call, i)[0]
}

// errNull makes a function's result NULL.
var errNull = errors.New("NULL")

// define declares a function whose result is text, a whole number or a timestamp.
func define[R string | int64 | time.Time](signature, doc string, do func(a arguments) (R, error)) function.Function {
	f := function.Function{Signature: signature, Doc: doc}
	t := schema.VarChar
	switch any(*new(R)).(type) {
	case int64:
		t = schema.BigInt
	case time.Time:
		t = schema.Timestamp
	}
	f.Bind = func(args []*typed.Node) (*typed.Node, error) {
		return effect(operator.Type(t), args, func(c *typed.Call) error {
			result, err := do(arguments{c})
			if errors.Is(err, errNull) {
				return nil
			} else if err != nil {
				return fmt.Errorf("%s: %w", f.Name(), err)
			}
			switch result := any(result).(type) {
			case string:
				c.Out.AppendText(strings.ToValidUTF8(result, "\uFFFD"))
			case int64:
				batch.Append(c.Out, result)
			case time.Time:
				_, offset := result.Zone()
				batch.Append(c.Out, result.UnixMicro()+int64(offset)*1e6)
			}
			return nil
		}), nil
	}
	return f
}

func (m *machine) outputFunctions() []function.Function {
	const mailParameters = "(to text, subject text, body text, [trace_lines integer], [error_lines integer])"
	mail := func(name, doc string) function.Function {
		f := define(name+mailParameters, doc, func(a arguments) (int64, error) {
			body := a.text(2) + m.History.Trace.quote("Last output", int(a.integer(3))) + m.History.Errors.quote("Last errors", int(a.integer(4)))
			m.HadEffect = true
			return 0, m.Mail.send(a.Context(), a.text(0), m.Secrets.Hide(a.text(1)), m.Secrets.Hide(body))
		})
		bind := f.Bind
		f.Bind = func(args []*typed.Node) (*typed.Node, error) {
			m.facts.Mails = true
			return bind(args)
		}
		return f
	}
	return []function.Function{
		define("print(value text)", "Writes a line to standard output, and returns it.", func(a arguments) (string, error) {
			line := "NULL"
			if a.has(0) {
				line = a.text(0)
			}
			m.History.Trace.Add(m.Secrets.Hide(line))
			_, err := io.WriteString(m.Stdout, m.Secrets.Hide(line)+"\n")
			return line, err
		}),
		mail("mail_to", "Mails plain text to addresses parted by commas or semicolons, with that many of the last printed lines and caught errors. Returns 0, or fails."),
		mail("smtp_to", "The same as `mail_to`."),
	}
}

func pause(ctx context.Context, milliseconds int64) error {
	const longest = 1 << 40 // a Duration of more would overflow
	select {
	case <-time.After(time.Duration(min(milliseconds, longest)) * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *machine) systemFunctions() []function.Function {
	return []function.Function{
		define("get_env(name text)", "An environment variable, or NULL.", func(a arguments) (string, error) {
			if value, set := os.LookupEnv(a.text(0)); set {
				return value, nil
			}
			return "", errNull
		}),
		define("is_set_env(name text)", "1 if an environment variable is set, and else 0.", func(a arguments) (int64, error) {
			_, set := os.LookupEnv(a.text(0))
			return int64(bit.Of(set)), nil
		}),
		define("set_env(name text, value text)", "Sets an environment variable of the process, or with NULL unsets it. A resumed run does not have it.",
			func(a arguments) (int64, error) {
				if !a.has(1) {
					return 1, os.Unsetenv(a.text(0))
				}
				return 1, os.Setenv(a.text(0), a.text(1))
			}),
		define("sleep(milliseconds integer)", "Waits, and returns 1.", func(a arguments) (int64, error) { return 1, pause(a.Context(), a.integer(0)) }),
		define("host_name()", "The machine's name.", func(arguments) (string, error) { return os.Hostname() }),
		define("system_user_name()", "The account that runs the job.", func(arguments) (string, error) {
			account, err := user.Current()
			if err != nil {
				return "", err
			}
			return account.Username, nil
		}),
		execFunction,
	}
}

// ofCaught gives NULL outside a catch.
func ofCaught[R any](m *machine, part func(*Exception) R) func(arguments) (R, error) {
	return func(arguments) (result R, err error) {
		if m.Caught == nil {
			return result, errNull
		}
		return part(m.Caught), nil
	}
}

func (m *machine) errorFunctions() []function.Function {
	return []function.Function{
		define("error_message()", "In a catch, what went wrong. Elsewhere it is NULL, as the next three are.", ofCaught(m, func(e *Exception) string { return e.Message })),
		define("error_number()", "The code given to `raise_exception_ext`, or else the number of the error's group.", ofCaught(m, func(e *Exception) int64 {
			if e.Code > 0 {
				return int64(e.Code)
			}
			return int64(e.Group)
		})),
		define("error_context()", "The step that failed.", ofCaught(m, func(e *Exception) string { return e.Context })),
		define("error_timestamp()", "When it failed, in local time.", ofCaught(m, func(e *Exception) time.Time { return e.Time })),
	}
}

// ofLastFlow gives NULL until a flow has run.
func ofLastFlow[R any](m *machine, part func(RowCounts) R) func(arguments) (R, error) {
	return func(arguments) (result R, err error) {
		if m.Rows.Flow == "" {
			return result, errNull
		}
		return part(m.Rows), nil
	}
}

func (m *machine) contextFunctions() []function.Function {
	return []function.Function{
		define("job_name()", "The name of the job that was started.", func(arguments) (string, error) { return m.Job, nil }),
		define("workflow_name()", "The name of the job that has the script, which may be a called one.", func(arguments) (string, error) { return m.Workflow, nil }),
		define("job_run_id()", "A number for the run, which a resumed run keeps.", func(arguments) (int64, error) { return m.RunID, nil }),
		define("dataflow_name()", "The name of the last flow. Before the first it is NULL, as the counts are.", ofLastFlow(m, func(c RowCounts) string { return c.Flow })),
		define("rows_read()", "The rows that the last flow's sources read.", ofLastFlow(m, func(c RowCounts) int64 { return c.Read })),
		define("rows_written()", "The rows that its targets took, but for those behind reject links; 0 if it failed.", ofLastFlow(m, func(c RowCounts) int64 { return c.Written })),
		define("rows_rejected()", "The rows that went down its reject links.", ofLastFlow(m, func(c RowCounts) int64 { return c.Rejected })),
		define("link_rows(link text)", "The rows that one of its links carried.", func(a arguments) (int64, error) {
			rows, ok := m.Rows.Links[a.text(0)]
			if m.Rows.Flow == "" {
				return 0, errNull
			} else if !ok {
				return 0, errors.New(mistake.Unknown("link", a.text(0), slices.Sorted(maps.Keys(m.Rows.Links))))
			}
			return rows, nil
		}),
	}
}
