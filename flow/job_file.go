package flow

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/penstock-etl/penstock/internal/document"
	"github.com/penstock-etl/penstock/internal/job"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/script"
	"github.com/penstock-etl/penstock/internal/tree"
)

// jobFile is a job as it is written.
type jobFile struct {
	Name          string      `option:"name"`
	Description   string      `option:"description"`
	ParameterSets []string    `option:"parameter_sets"`
	Variables     []*Variable `option:"variables"`
	ValueSets     []ValueSet  `option:"value_sets,mapping"`
	Datastores    []datastore `option:"datastores,mapping"`
	Mail          Mail        `option:"mail"`
	Functions     string      `option:"functions"`
	Steps         *tree.Node  `option:"steps"`
}

// LoadAny reads a file that holds a flow or a job, and returns the one that it is.
func LoadAny(path string) (*Flow, *Job, error) {
	doc, err := document.Read(path)
	if err != nil {
		return nil, nil, err
	}
	if doc.Kind == document.Job {
		j, err := checkedJob(jobFromDocument(doc, path))
		return nil, j, err
	}
	f, err := checked(fromDocument(doc, path))
	return f, nil, err
}

// LoadJob reads a job file. If the file is not laid out as a job, the error
// lists that together with all that [Job.Validate] finds.
func LoadJob(path string) (*Job, error) { return checkedJob(loadJob(path)) }

// ReadJob is like [LoadJob] for a job's text. The path is what messages call it,
// and where its relative paths start.
func ReadJob(r io.Reader, path string) (*Job, error) {
	doc, err := document.Parse(path, r)
	if err != nil {
		return nil, err
	}
	return checkedJob(jobFromDocument(doc, path))
}

func checkedJob(j *Job, err error) (*Job, error) {
	if err == nil && len(j.mistakes) > 0 {
		return nil, j.Validate()
	}
	return j, err
}

func loadJob(path string) (*Job, error) {
	doc, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	return jobFromDocument(doc, path)
}

func jobFromDocument(doc *document.Document, path string) (*Job, error) {
	if err := doc.Expect(document.Job); err != nil {
		return nil, err
	}
	return jobFromNode(doc.Body, document.Stem(path), filepath.Clean(path)), nil
}

// jobFromNode builds as much of a job as the node holds, and keeps its mistakes.
func jobFromNode(node *tree.Node, name, path string) *Job {
	j, w := NewJob(name), jobFile{Name: name}
	j.at, j.path = node.At, path
	j.mistakes.Absorb(node.At, "", keys.Decode(node, &w))
	j.Name, j.Description, j.Variables, j.datastores, j.Mail = w.Name, w.Description, w.Variables, placedDatastores(w.Datastores, node), w.Mail
	j.ValueSets = parameterSetFile{ValueSets: w.ValueSets}.set().ValueSets
	for _, shared := range w.ParameterSets {
		j.sharedSets = append(j.sharedSets, reference{shared, node.Get("parameter_sets").At})
	}
	if w.Functions != "" {
		j.functions = []script.Source{{Text: w.Functions, At: node.Get("functions").At}}
	}
	j.steps = j.readSteps(w.Steps)
	return j
}

// readSteps returns nil if the key is missing. One step stands for a list of one.
func (j *Job) readSteps(node *tree.Node) []*Step {
	if node == nil {
		return nil
	}
	items := node.Items
	if node.Kind != tree.List && node.Kind != tree.Null {
		items = []*tree.Node{node}
	}
	steps := []*Step{}
	for _, item := range items {
		// An empty step stands in for one that cannot be read, so that the others keep their numbers.
		steps = append(steps, cmp.Or(j.readStep(item), newStep(job.Sequence, "")))
	}
	return steps
}

func (j *Job) readStep(node *tree.Node) *Step {
	if node.Kind == tree.List {
		return &Step{kind: job.Sequence, options: option.Bag{Options: &tree.Node{Kind: tree.Map, At: node.At}}, body: j.readSteps(node)}
	}
	var kinds, found []string
	for _, shape := range job.Shapes {
		if kinds = append(kinds, string(shape.Kind)); node.Get(string(shape.Kind)) != nil {
			found = append(found, string(shape.Kind))
		}
	}
	switch {
	case len(found) == 2 && found[1] == string(job.Sequence) && job.Kind(found[0]).Shape().Body != "":
		j.mistakes.Addf(node.Get(found[1]).At, "got the key steps, want those of %s under %s", found[0], job.Kind(found[0]).Shape().Body)
		return nil
	case len(found) > 1:
		j.mistakes.Addf(node.At, "one step has the keys %s; start each step with a dash", strings.Join(found, " and "))
		return nil
	case len(found) == 0 && node.Kind == tree.Map && len(node.Without("name").Items) > 0:
		j.mistakes.Addf(node.At, "%s", mistake.Unknown("kind of step", node.Without("name").Items[0].Key, kinds))
		return nil
	case len(found) == 0:
		j.mistakes.Addf(node.At, "want a step with one of the keys %s", strings.Join(kinds, ", "))
		return nil
	}
	shape := job.Kind(found[0]).Shape()
	s := &Step{kind: shape.Kind, options: option.Bag{Options: node.Without(found[0], shape.Body, shape.Other)}}
	s.body, s.other = j.readSteps(node.Get(shape.Body)), j.readSteps(node.Get(shape.Other))
	switch value := node.Get(found[0]); {
	case shape.Body == found[0]:
	case value.Kind == tree.Map && s.kind == job.Flow:
		s.flow = fromNode(value, "flow")
		s.flow.path = j.path
	case value.Kind == tree.Map && s.kind == job.Call:
		s.job = jobFromNode(value, "job", j.path)
	case value.Kind == tree.Scalar:
		s.text = value.Text
	default:
		j.mistakes.Addf(value.At, "key %s: got %s, want text", s.kind, value.Kind)
		return nil
	}
	return s
}

// Marshal returns the job as the text of a job file, with the flows and jobs
// that were given as Go values inside it. It refuses what [Flow.Marshal] does.
func (j *Job) Marshal() ([]byte, error) {
	var mistakes mistake.List
	body := j.toNode(&mistakes, 0)
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return document.Format(document.Job, body)
}

// Save writes what [Job.Marshal] returns to a file, whole or not at all.
func (j *Job) Save(path string) error {
	content, err := j.Marshal()
	if err != nil {
		return err
	}
	return document.Save(path, content)
}

func (j *Job) toNode(mistakes *mistake.List, depth int) *tree.Node {
	mistakes.Absorb("", "", j.mistakes.Err())
	w := jobFile{
		Name: j.Name, Description: j.Description, Variables: j.Variables, Mail: j.Mail,
		ValueSets:  j.parameterSet().written(mistakes).ValueSets,
		Datastores: writtenDatastores(j.datastores, mistakes),
		Steps:      stepsNode(j.steps, mistakes, depth),
	}
	if j.Mail.Password != "" && !isReference(j.Mail.Password) {
		mistakes.Addf(j.at, "cannot save the mail server's password; refer to it as ${env.NAME}")
	}
	for _, shared := range j.sharedSets {
		w.ParameterSets = append(w.ParameterSets, shared.path)
	}
	var functions []string
	for _, source := range j.functions {
		functions = append(functions, source.Text)
	}
	w.Functions = strings.Join(functions, "\n")
	return option.EncodeOptions(w, j.at)
}

func stepsNode(steps []*Step, mistakes *mistake.List, depth int) *tree.Node {
	list := &tree.Node{Kind: tree.List}
	for _, s := range steps {
		if depth > maxStepDepth {
			mistakes.Addf(s.at(), "the step contains itself")
			break
		}
		list.Items = append(list.Items, s.toNode(mistakes, depth+1))
	}
	return list
}

func (s *Step) toNode(mistakes *mistake.List, depth int) *tree.Node {
	mistakes.Absorb("", "", s.mistakes.Err())
	node, shape := &tree.Node{Kind: tree.Map, At: s.at()}, s.kind.Shape()
	if name := s.options.Options.Get("name"); name != nil {
		node.Put("name", name)
	}
	value := tree.Text(s.text)
	if s.flow != nil {
		value = s.flow.toNode(mistakes, 0)
	} else if s.job != nil {
		value = s.job.toNode(mistakes, depth)
	}
	node.Put(string(s.kind), value)
	if shape.Body != "" {
		node.Put(shape.Body, stepsNode(s.body, mistakes, depth))
	}
	if s.other != nil {
		node.Put(cmp.Or(shape.Other, "else"), stepsNode(s.other, mistakes, depth))
	}
	node.Items = append(node.Items, s.options.Options.Without("name").Items...)
	return node
}
