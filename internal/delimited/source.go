package delimited

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/infer"
	"github.com/penstock-etl/penstock/internal/place"
	"github.com/penstock-etl/penstock/internal/spelling"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Source reads delimited files as one run of rows. It is a [stage.Producer].
type Source struct {
	env     stage.Env
	files   []files.File
	part    files.Part
	options ReadOptions
	// streamed says that some file was a stream, though inference has copied it since.
	streamed bool

	schema *schema.Schema
	// fields are those of the schema that come from cells, and outputs their places in it.
	fields  []*schema.Field
	outputs []int
	omitted []int // places in the schema
	matcher *header.Matcher
	// required counts the fields up to the last that has no default.
	required    int
	allNullable bool
	padding     int // bytes that a row takes whatever the file holds

	inferring, inferred bool
	spellings           []text.Spelling // of inferred fields

	feed  feed
	peers func() []*spelling.Settler
	said  sync.Map
}

// NewSource returns a source of the declared schema. With none it reads the
// files through once, to infer one.
func NewSource(env stage.Env, found []files.File, declared *schema.Schema, options ReadOptions) (*Source, error) {
	options.MaxRecord = cmp.Or(options.MaxRecord, DefaultMaxRecord)
	s := &Source{env: env, files: found, options: options}
	s.feed.source, s.peers = s, sync.OnceValue(s.samplePeers)
	s.streamed = slices.ContainsFunc(found, func(f files.File) bool { return f.Size < 0 })
	var err error
	if s.inferred = declared == nil; options.Findings != nil {
		declared, s.spellings, err = infer.Unpack(options.Findings, options.Spelling)
	} else if s.inferred {
		declared, err = s.infer()
	}
	if err != nil {
		return nil, err
	}
	if err := options.Check(declared); err != nil {
		return nil, err
	}
	s.schema = declared
	var fields []*schema.Field
	for i, f := range declared.Fields {
		if !options.Places().Has(f) {
			fields, s.outputs = append(fields, f), append(s.outputs, i)
		}
	}
	s.expect(fields)
	return s, nil
}

// Places returns the fields that take a row's place.
func (o *ReadOptions) Places() place.Columns {
	return place.Columns{File: o.FileColumn, Line: o.LineColumn}
}

// Check returns the mistakes in reading a declared schema with these options.
func (o *ReadOptions) Check(declared *schema.Schema) error { return o.Places().Check(declared) }

func (s *Source) expect(fields []*schema.Field) {
	s.fields, s.matcher, s.allNullable = fields, header.NewMatcher(fields), true
	s.padding = text.FilledBytes(fields)
	for i, f := range fields {
		s.allNullable = s.allNullable && f.Nullable
		if f.Default == nil {
			s.required = i + 1
		}
	}
}

// Schema returns the schema of the rows.
func (s *Source) Schema() *schema.Schema { return s.schema }

// Omit names the columns that need only be checked, since nothing reads them.
func (s *Source) Omit(_ int, columns []int) { s.omitted = columns }

// Start opens the first file, so that a wrong header shows before any row moves.
func (s *Source) Start() (stage.Operator, error) {
	if s.feed.next, s.feed.end = s.part.Files(len(s.files)); s.feed.next < s.feed.end {
		if err := s.feed.openNext(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// NewReader returns one worker's reader.
func (s *Source) NewReader() (stage.Reader, error) { return newReader(s) }

// Close closes the file that was being read, if the run ended early.
func (s *Source) Close() error {
	s.feed.close()
	return nil
}

// blockSize keeps a block and what is made of it in the processor's cache, yet
// gives each column of a wide file enough rows to be worth a call.
func (s *Source) blockSize(width int) int {
	return cmp.Or(s.options.BlockSize, min(max(256<<10, width<<9), 2<<20))
}

// maxRows bounds the memory of a batch whose rows are far larger than their records.
func (s *Source) maxRows(width int) int { return max((8<<20)/(s.padding+8*width), 1) }

// samplePeers returns what the start of each file says of its spellings.
func (s *Source) samplePeers() (settlers []*spelling.Settler) {
	var o opener
	for _, file := range s.files {
		if len(s.files) == 1 || file.Size < 0 || s.env.Context().Err() != nil {
			continue
		}
		if in, err := s.open(file, &o); err == nil { // a fault is reported in the file's turn
			settlers = append(settlers, in.settler)
			in.release()
		}
	}
	return settlers
}

func (s *Source) countSkipped(t *table) {
	if t.blankLines > 0 && !s.inferring {
		s.env.Count("blank lines", t.blankLines)
	}
	if t.emptyRows > 0 && !s.inferring {
		s.env.Count("empty rows", t.emptyRows)
	}
	t.blankLines, t.emptyRows = 0, 0
}

func (s *Source) note(file, message string) { s.sayOnce(slog.LevelInfo, file, message) }
func (s *Source) warn(file, message string) { s.sayOnce(slog.LevelWarn, file, message) }

func (s *Source) sayOnce(level slog.Level, file, message string) {
	if _, said := s.said.LoadOrStore(message, true); !said {
		s.env.Log().Log(s.env.Context(), level, file+": "+message)
	}
}

func (s *Source) noteSpelling(file string, field int, settled text.Spelling) {
	given := s.options.Spelling
	if settled.Layout != nil && (settled.Layout == given.Date || settled.Layout == given.Timestamp) ||
		settled.Layout == nil && settled.Decimal == given.Decimal && settled.Thousands == given.Thousands ||
		settled.Thousands == 0 && s.fields[field].Kind().IsInteger() {
		return
	}
	if how := spelling.Describe(settled); how != "" {
		s.note(file, fmt.Sprintf("column %s: %s", s.fields[field].Name, how))
	}
}
