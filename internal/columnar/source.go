// Package columnar is the source side of the formats that store typed columns.
//
// A format says which columns a file has, and gives their values as Arrow
// arrays. This package finds the files, settles one schema for them, matches
// each file's columns to it by name, and checks and converts every value.
package columnar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/byname"
	"github.com/penstock-etl/penstock/internal/cast"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/guard"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Column is a column of one file.
type Column struct {
	*schema.Field
	// Refusal, if not nil, says why it cannot be read; the field then has only its name.
	Refusal error
}

// Source is the files that a stage reads.
type Source struct {
	Path      string
	AllowNone bool
	// Describe returns a file's columns.
	Describe func(files.File) ([]Column, error)
	// Start returns the [stage.Producer] of the rows.
	Start func(*Scan) stage.Operator
	// Divisible says that the producer heeds [Scan.Includes], so that parts may share a file.
	Divisible bool
}

// Scan is what a run reads: every row of the files, as the schema.
type Scan struct {
	Env    stage.Env
	Files  []files.File
	Schema *schema.Schema

	part     files.Part
	streamed bool // a file is a copy of a stream, which no other process has
	first    int  // the index of Files[0] among all files
}

// Includes reports whether the scan reads one of the pieces, such as row groups, that a file has.
func (s *Scan) Includes(file, piece, pieces int) bool {
	from, to := s.part.Within(s.first + file)
	at := s.Files[file].Size * int64(piece) / int64(pieces)
	return at >= from.Offset && (to.Offset == 0 || at < to.Offset)
}

// cutAnywhere serves a format whose pieces each go to the part that their share of the file starts in.
func cutAnywhere(_ files.File, offsets []int64) (positions []stage.Position, _ error) {
	for _, offset := range offsets {
		positions = append(positions, stage.Position{Offset: offset})
	}
	return positions, nil
}

func (s Source) parts(all *Scan) *stage.Parts {
	var cut files.Cutter
	if s.Divisible {
		cut = cutAnywhere
	}
	return files.Parts(all.Files, cut, func(part files.Part) (stage.Operator, error) {
		first, end := part.Files(len(all.Files))
		return s.Start(&Scan{Env: all.Env, Files: all.Files[first:end], Schema: all.Schema, part: part, first: first}), nil
	})
}

// Plan returns the plan of the stage. Without a declared schema it describes
// every file; with one, only the first.
func (s Source) Plan(p *stage.Planning) (*stage.Plan, error) {
	scan := &Scan{Env: p.Env, Schema: p.Outputs[0].Schema}
	if p.Env != nil {
		if err := s.settle(scan); err != nil {
			return nil, err
		}
	}
	start := func() (stage.Operator, error) { return s.Start(scan), nil }
	plan := &stage.Plan{Outputs: []*schema.Schema{scan.Schema}, Start: start}
	if !scan.streamed {
		plan.Parts = s.parts(scan)
	}
	return plan, nil
}

func (s Source) settle(scan *Scan) (err error) {
	if scan.Files, err = files.Expand(scan.Env, s.Path, s.AllowNone); err != nil {
		return err
	}
	declared, described := scan.Schema != nil, scan.Files
	if declared {
		described = described[:min(len(described), 1)]
	}
	for i, f := range described {
		scan.streamed = scan.streamed || f.Size < 0
		if described[i], err = f.Rereadable(); err != nil {
			return err
		}
	}
	var last []Column
	for some := range slices.Chunk(described, 16*scan.Env.Workers()) {
		columns, errs := s.describeAll(some, scan.Env.Workers())
		for i, f := range some {
			switch {
			case errs[i] != nil:
				return errs[i]
			case declared:
				_, err = scan.Bind(columns[i])
			case last == nil || !slices.EqualFunc(columns[i], last, func(a, b Column) bool { return a.Field == b.Field }):
				err = scan.merge(columns[i])
			}
			if last = columns[i]; err != nil {
				return fmt.Errorf("%s: %w", f.Name, err)
			}
		}
	}
	if scan.Schema == nil {
		return fmt.Errorf("no file matches %s, so the link needs a schema", s.Path)
	}
	return nil
}

func (s Source) describeAll(some []files.File, workers int) ([][]Column, []error) {
	columns, errs := make([][]Column, len(some)), make([]error, len(some))
	var describers sync.WaitGroup
	for first := range min(workers, len(some)) {
		describers.Go(func() {
			for i := first; i < len(some); i += workers {
				errs[i] = guard.Call(func() (err error) { columns[i], err = s.Describe(some[i]); return err })
			}
		})
	}
	describers.Wait()
	return columns, errs
}

const declareHint = "declare the link's schema to say what to read"

// merge widens the schema to hold one more file, where that changes no value.
func (s *Scan) merge(columns []Column) error {
	own := schema.New()
	for _, c := range columns {
		if c.Refusal != nil {
			return fmt.Errorf("column %s: %w; declare the link's schema without it to read the rest", c.Name, c.Refusal)
		}
		own.Fields = append(own.Fields, c.Clone())
	}
	if len(columns) == 0 {
		return errors.New("it has no columns")
	}
	if err := own.Validate(); err != nil {
		return err
	}
	if s.Schema == nil {
		s.Schema = own
		return nil
	}
	inFile, inSchema := byname.Of(own), byname.Of(s.Schema)
	for _, f := range s.Schema.Fields {
		if inFile.Index(f.Name) < 0 {
			return fmt.Errorf("it lacks the column %s of %s; %s", f.Name, s.Files[0].Name, declareHint)
		}
	}
	for column, f := range own.Fields {
		i := inSchema.Index(f.Name)
		if i < 0 || inFile.Index(s.Schema.Fields[i].Name) != column {
			return fmt.Errorf("it has a column %s that %s lacks; %s", f.Name, s.Files[0].Name, declareHint)
		}
		earlier := s.Schema.Fields[i]
		wider := *earlier
		switch {
		case holds(earlier, f):
		case holds(f, earlier):
			wider = *f
		default:
			return fmt.Errorf("column %s: got %s, but earlier files have %s; %s", f.Name, f.TypeName(), earlier.TypeName(), declareHint)
		}
		wider.Name, wider.Nullable = earlier.Name, earlier.Nullable || f.Nullable
		*earlier = wider
	}
	return nil
}

// holds reports whether every value of one field is a value of another, as it is.
func holds(wide, narrow *schema.Field) bool {
	switch w, n := wide.Kind(), narrow.Kind(); {
	case wide.TypeName() == narrow.TypeName(), narrow.Type == schema.Unknown && w != schema.KindText: // a column of only NULLs
		return true
	case w.IsInteger() && n.IsInteger():
		return w.Width() > n.Width() && (n.IsUnsigned() || !w.IsUnsigned())
	case w.IsDecimal() && n.IsDecimal():
		return wide.Scale >= narrow.Scale && wide.Size()-wide.Scale >= narrow.Size()-narrow.Scale
	case w.IsVariable() && w == n:
		return !wide.Padded() && (wide.Size() == 0 || narrow.Size() > 0 && wide.Size() >= narrow.Size())
	default:
		return w == schema.KindFloat64 && n.IsFloat()
	}
}

// Bind returns for each field of the schema its column in a file, or -1 for one
// that the file lacks and that has a default.
func (s *Scan) Bind(columns []Column) ([]int, error) {
	own := schema.New()
	for _, c := range columns {
		own.Fields = append(own.Fields, c.Field)
	}
	inFile, doubled := byname.Of(own), map[int]bool{}
	for i, f := range own.Fields {
		if first := inFile.Exact(f.Name); first != i {
			doubled[first] = true
		}
	}
	bound := make([]int, len(s.Schema.Fields))
	for i, f := range s.Schema.Fields {
		name := cmp.Or(f.Source, f.Name)
		at, err := inFile.Index(name), error(nil)
		switch bound[i] = at; {
		case f.Default != nil && inFile.Lacks(name):
			continue
		case at < 0:
			_, err = own.Find(name)
			return nil, err
		case doubled[at]:
			err = errors.New("the file has two columns of that name")
		case columns[at].Refusal != nil:
			err = columns[at].Refusal
		default:
			_, err = cast.New(columns[at].Field, f)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", name, err)
		}
	}
	return bound, nil
}
