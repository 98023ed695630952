package script

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"unicode"

	"github.com/penstock-etl/penstock/internal/child"
	"github.com/penstock-etl/penstock/internal/expr"
	"github.com/penstock-etl/penstock/internal/expr/function"
	"github.com/penstock-etl/penstock/internal/expr/operator"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/internal/expr/typed"
	"github.com/penstock-etl/penstock/schema"
)

var execFunction = function.Function{
	Signature: "exec(program text, arguments text, [flag integer])",
	Doc: "Runs a program in the job's folder, with no shell, and returns its output. Arguments part at spaces outside double quotes, but never inside a value. " +
		"It fails if the program does, unless flag is 8, which puts the status in front: `      1: output`.",
}

// withStatus is the flag that returns a failure instead of raising it.
const withStatus = 8

func (c *compiler) callExec(checker *expr.Checker, call *syntax.Call) (*typed.Node, error) {
	if len(call.Args) != 2 && len(call.Args) != 3 {
		return nil, fmt.Errorf("wrong number of arguments: got %d, want %s", len(call.Args), execFunction.Signature)
	}
	nodes, roles, err := parts(checker, call.Args[1])
	if err != nil {
		return nil, err
	}
	program, err := checker.Check(call.Args[0])
	if err != nil {
		return nil, err
	}
	nodes = append(nodes, program)
	for i := range nodes {
		if nodes[i], err = operator.ToText(nodes[i]); err != nil {
			return nil, err
		}
	}
	flag := "0"
	if len(call.Args) == 3 {
		flag = syntax.Format(call.Args[2])
	}
	if flag != "0" && flag != fmt.Sprint(withStatus) {
		return nil, fmt.Errorf("got flag %s, want 0 or %d", flag, withStatus)
	}
	return effect(operator.Type(schema.VarChar), nodes, func(call *typed.Call) error {
		a := arguments{call}
		command := exec.CommandContext(call.Context(), a.text(len(roles)), splitArguments(a, roles)...)
		command.Dir, c.HadEffect = c.Dir, true
		bytes, err := child.CombinedOutput(command)
		output := strings.TrimRight(strings.ToValidUTF8(string(bytes), "\uFFFD"), "\r\n")
		if flag != "0" && (err == nil || errors.As(err, new(*exec.ExitError))) {
			output, err = fmt.Sprintf("%7d: %s", command.ProcessState.ExitCode(), output), nil
		}
		if err != nil {
			return errors.New(strings.TrimSuffix("exec: "+a.text(len(roles))+": "+err.Error()+": "+output, ": "))
		}
		call.Out.AppendText(output)
		return nil
	}), nil
}

func splitArguments(a arguments, roles []role) (words []string) {
	open, quoted := false, false
	extend := func(text string) {
		if !open {
			words, open = append(words, ""), true
		}
		words[len(words)-1] += text
	}
	for i, role := range roles {
		if role != written {
			extend(a.text(i))
			continue
		}
		for _, r := range a.text(i) {
			switch {
			case r == '"':
				quoted = !quoted
				extend("")
			case unicode.IsSpace(r) && !quoted:
				open = false
			default:
				extend(string(r))
			}
		}
	}
	return words
}
