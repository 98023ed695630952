package tabular

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/infer"
	"github.com/penstock-etl/penstock/internal/place"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Source is the files that a stage reads.
type Source struct {
	Format    Format
	Path      string
	AllowNone bool
	Spelling  spelling.Given
	Places    place.Columns
	// NoNulls says that the format cannot tell NULL from empty text, so that an
	// absent cell is empty text to a field that has no other use for it.
	NoNulls bool
	// NumbersInText lets inference take a column of texts for numbers or truth values.
	NumbersInText bool
	// Sequential says that the format reads a file from its start, and so can take a stream as it comes.
	Sequential bool
}

// Plan returns the plan of the stage. With no declared schema it reads the
// files through once, to infer one.
func (s Source) Plan(p *stage.Planning) (*stage.Plan, error) {
	declared := p.Outputs[0].Schema
	if declared != nil {
		if err := s.Places.Check(declared); err != nil {
			return nil, err
		}
	}
	if p.Env == nil {
		return &stage.Plan{Outputs: []*schema.Schema{declared}}, nil
	}
	found, err := files.Expand(p.Env, s.Path, s.AllowNone)
	if err != nil {
		return nil, err
	}
	run := &scan{Source: s, env: p.Env, schema: declared}
	if p.Findings != nil {
		if run.schema, run.inferred, err = infer.Unpack(p.Findings, s.Spelling); err != nil {
			return nil, err
		}
	}
	if err := run.prepare(found); err != nil {
		return nil, err
	}
	plan := &stage.Plan{Outputs: []*schema.Schema{run.schema}, Start: func() (stage.Operator, error) { return run.start(files.Part{}) }}
	if plan.Parts = files.Parts(found, run.cut, run.start); plan.Parts != nil && declared == nil {
		plan.Parts.Findings = infer.Pack(run.schema, run.inferred)
	}
	return plan, nil
}

// scan is a source during one run.
type scan struct {
	Source
	env    stage.Env
	inputs []*input
	schema *schema.Schema

	// fields are those of the schema that come from cells, and outputs their places in it.
	fields   []*schema.Field
	outputs  []int
	inferred []text.Spelling // of the fields, unless they were declared

	// backlog is set if the one input is a stream that is read as it comes, and stream once that is open.
	backlog *backlog
	stream  io.Closer

	feed  feed
	peers func() []*spelling.Settler
	// unread counts the claims that have not been read to their end.
	unread atomic.Int64
}

func (s *scan) prepare(found []files.File) (err error) {
	if s.Sequential && s.schema != nil && len(found) == 1 && found[0].Size < 0 {
		s.backlog = &backlog{blocks: map[int]keptBlock{}, parked: files.Copy{Env: s.env}}
	}
	for i, file := range found {
		if s.backlog == nil {
			if file, err = file.Rereadable(); err != nil {
				return err
			}
		}
		s.inputs = append(s.inputs, &input{File: file, scan: s, index: i})
	}
	if s.schema == nil {
		if err := s.infer(); err != nil {
			return err
		}
	}
	for i, f := range s.schema.Fields {
		if !s.Places.Has(f) {
			s.fields, s.outputs = append(s.fields, f), append(s.outputs, i)
		}
	}
	s.peers = sync.OnceValue(s.samplePeers)
	return nil
}

func (s *scan) newFeed(inputs []*input, quiet bool) feed {
	request := &Request{Env: s.env, Fields: s.fields, Inferred: s.inferred != nil, Several: len(s.inputs) > 1, Quiet: quiet, backlog: s.backlog}
	return feed{format: s.Format, request: request, waiting: slices.Clip(inputs)}
}

// start opens the first file, so that a wrong header shows before any row moves.
func (s *scan) start(part files.Part) (stage.Operator, error) {
	first, end := part.Files(len(s.inputs))
	if s.feed = s.newFeed(s.inputs[first:end], false); first == end {
		return s, nil
	}
	s.feed.part = part
	if err := s.feed.openNext(); err != nil {
		return nil, err
	}
	if s.backlog != nil {
		s.stream = s.feed.open
		s.inputs[0].sample() // before any of its blocks is dropped
	}
	return s, nil
}

// NewReader returns one worker's reader.
func (s *scan) NewReader() (stage.Reader, error) { return newReader(s) }

// Close closes the file that was being read, if the run ended early.
func (s *scan) Close() error {
	if s.backlog != nil {
		defer s.backlog.parked.Close()
	}
	defer s.feed.close()
	if reviewer, ok := s.Format.(Reviewer); ok && s.inferred == nil && s.feed.open == nil && len(s.feed.waiting) == 0 && s.unread.Load() == 0 {
		return reviewer.Review(s.feed.request)
	}
	return nil
}

// feed hands out the blocks of some files, in order.
type feed struct {
	format  Format
	request *Request
	part    files.Part
	waiting []*input
	current *input
	open    io.Closer
	// borrowed says that the open file is another feed's to close.
	borrowed bool
}

func (f *feed) openNext() error {
	f.current, f.waiting = f.waiting[0], f.waiting[1:]
	open, err := f.format.Open(f.current.File, f.request)
	if err != nil {
		return err
	}
	from, to := f.part.Within(f.current.index)
	if err := narrow(open, f.current.File, from, to); err != nil {
		return errors.Join(err, open.Close())
	}
	f.open = open
	return nil
}

func (f *feed) close() {
	if f.open != nil && !f.borrowed {
		f.open.Close()
	}
	f.open = nil
}

// worker is a table, and the claim that it is filled from.
type worker struct {
	*Table
	feed  *feed
	input *input
	block int   // the claim's number
	err   error // of the claim; it waits for its turn
}

func (f *feed) newWorker() worker {
	table, _ := NewTable(f.format, f.request)
	return worker{Table: table, feed: f}
}

// claim takes the next block, or reports that none is left.
func (w *worker) claim() bool {
	f := w.feed
	for w.err = nil; w.err == nil; {
		if f.open == nil {
			if len(f.waiting) == 0 {
				return false
			}
			w.err = f.openNext()
			continue
		}
		var more bool
		if more, w.err = w.decoder.Claim(f.open); more && w.err == nil {
			w.input, w.file, w.block = f.current, f.current.Name, f.request.claims
			f.request.claims++
			return true
		}
		f.close()
	}
	f.waiting = nil
	return true
}

// read calls do for the rows of the claim, some at a time.
func (w *worker) read(do func() error) error {
	if w.err != nil {
		return w.err
	}
	return w.Each(do)
}
