package convert

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
)

// hooks converts what a job runs beside its stages. A command before or after
// them becomes a step, so that the flow is saved inside a Penstock job.
func (j *job) hooks(first *node) (before, after []*flow.Step) {
	convert := func(setting string) []*flow.Step {
		written := j.source.Settings.Text(setting)
		if written == "" {
			return nil
		}
		script, err := j.command(written)
		if err != nil {
			AddNote(&j.result.Unsupported, "", setting, "%s", err)
			first.unsupported = append(first.unsupported, setting+": "+err.Error())
			return nil
		}
		AddNote(&j.result.Differences, "", setting, "its command is a step of the job, and runs with no shell; read it before you run the job: %s", script)
		if setting == "AfterSubr" {
			AddNote(&j.result.Differences, "", setting, "its command runs only if the flow succeeds")
		}
		if j.project.files != "" {
			AddNote(&j.result.Differences, "", setting, "the paths in its command are not moved with the data files")
		}
		return []*flow.Step{flow.Script(script)}
	}
	convert("JobControlCode")
	return convert("BeforeSubr"), convert("AfterSubr")
}

// wrap puts the finished flow into a job, between other steps.
func (s *scope) wrap(before, after []*flow.Step) *flow.Job {
	j := flow.NewJob(s.top.flow.Name).Add(before...).Add(flow.Run(s.top.flow)).Add(after...)
	for _, p := range s.top.flow.Parameters {
		j.Variables = append(j.Variables, &flow.Variable{Parameter: *p})
		p.Default, p.Description = nil, "" // the job gives it its value
	}
	for _, path := range s.setFiles {
		j.UseParameterSet(path)
	}
	return j
}

var (
	// commandWords matches a word of a command line that needs no shell to read it.
	commandWords = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:'[^'\"]*'|\"[^'\"$`]*\"|" + references().String() + "|[^\\s'\"|&;<>()`$*?\\\\~\\[\\]{}])+")
	})
	// harmlessWord matches an argument that is plainly no password: a flag, a path, or a file's name.
	harmlessWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(-\w|--[a-z-]+|[.']*/[^@]*|[\w.-]*\.[a-z]{2,4}|[_.-]*)$`)
	})
)

// shellWords are commands that only a shell has.
var shellWords = []string{".", "source", "cd", "export", "set", "unset", "umask", "ulimit", "exit", "eval", "exec", "alias"}

// mayBePassword reports whether a word that looks like a file's name stands where a password does.
func mayBePassword(previous, word string) bool {
	if user, rest, _ := strings.Cut(word, "#/"); rest != "" && !design.IsReference(rest) && strings.Contains(strings.ToLower(user), "user") {
		return true
	}
	if design.IsReference(strings.Trim(word, `'"`)) || !strings.HasPrefix(previous, "-") {
		return false
	}
	return design.IsSecretName(previous) || slices.Contains([]string{"-p", "-P", "-w"}, previous) && !strings.ContainsAny(word, "/#")
}

// command returns the script for a subroutine that runs a command. It never quotes one that it refuses, which may hold a password.
func (j *job) command(subroutine string) (string, error) {
	name, line, _ := strings.Cut(subroutine, `\`)
	words := commandWords().FindAllString(line, -1)
	switch {
	case !strings.HasPrefix(name, "DSU.ExecSH") || len(words) == 0:
		return "", errors.New("the job runs code of its own; write that as a step of a Penstock job")
	case strings.TrimSpace(commandWords().ReplaceAllString(line, "")) != "", strings.ContainsAny(strings.TrimSpace(line), "\r\n"),
		strings.Contains(words[0], "="), slices.Contains(shellWords, words[0]):
		return "", errors.New("the job's command needs a shell; write it as a step of a Penstock job")
	}
	for i, word := range words {
		path := references().ReplaceAllString(word, "/") // a parameter's value is no part of the job
		if design.IsSecretValue(word) || i > 0 && (!harmlessWord().MatchString(path) || mayBePassword(words[i-1], word)) {
			return "", errors.New("the job's command may hold a password, so it is not copied; write it as a step of a Penstock job")
		}
	}
	unquote := strings.NewReplacer("'", "", `"`, "")
	arguments := strings.ReplaceAll(strings.Join(words[1:], " "), "'", `"`)
	return syntax.Format(&syntax.Call{Name: "exec", Args: []syntax.Node{j.template(unquote.Replace(words[0])), j.template(arguments)}}) + ";", nil
}

// template returns a string of our language in which each reference stands for its value.
func (j *job) template(written string) syntax.Node {
	t, from := &syntax.Template{}, 0
	for _, at := range references().FindAllStringIndex(written, -1) {
		reference := written[at[0]+1 : at[1]-1]
		value := syntax.Part{}
		if text, ok := j.scope.macro(reference); ok {
			value.Text = text
		} else {
			value.Expr = &syntax.Variable{Name: j.scope.require(reference).Name}
		}
		t.Parts, from = append(t.Parts, syntax.Part{Text: written[from:at[0]]}, value), at[1]
	}
	t.Parts = append(t.Parts, syntax.Part{Text: written[from:]})
	return t
}
