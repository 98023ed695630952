package delimited

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/penstock-etl/penstock/internal/files"
)

// feed hands out the files of a source in order: a small one whole, and a large
// one in blocks. Claims happen one at a time.
type feed struct {
	source    *Source
	next, end int // in the source's files

	current      *input
	offset, stop int64      // in its random content
	carries      chan carry // from the block claimed last
	opener       opener
	failed       bool
}

// worker reads what it claims.
type worker struct {
	feed *feed
	claim
	chunk  chunk
	table  table
	opener opener
}

// claim is a whole file, a block of an open one, or an error that waits for its turn.
type claim struct {
	whole *files.File

	in            *input
	offset        int64
	before, after chan carry

	err error
}

// openNext makes the next file the current one, unless it is to be skipped.
func (f *feed) openNext() error {
	file, begin := f.source.files[f.next], f.source.begin
	from, to := f.source.part.Within(f.next)
	f.next++
	if from.Offset > 0 {
		begin = f.source.open // an earlier part has reported on the file
	}
	in, err := begin(file, &f.opener)
	if in == nil {
		return err
	}
	if err := in.prepare(); err != nil {
		in.release()
		return err
	}
	f.current, f.offset, f.stop, f.carries = in, cmp.Or(from.Offset, in.offset), to.Offset, make(chan carry, 1)
	f.carries <- carry{line: cmp.Or(from.Line, in.line)}
	return nil
}

// begin opens a file to read its rows. It returns nil for one that is to be skipped.
func (s *Source) begin(file files.File, o *opener) (*input, error) {
	in, err := s.open(file, o)
	if s.skipsEmpty(file, err) {
		return nil, nil
	}
	if err == nil && !s.inferring {
		in.report(countLines(o.buffer[:in.form.headerAt]))
	}
	return in, err
}

func (f *feed) close() {
	if f.current != nil {
		f.current.release()
		f.current = nil
	}
}

func (w *worker) take() bool {
	f := w.feed
	w.claim = claim{}
	for f.current == nil && w.err == nil {
		if f.failed || f.next >= f.end {
			return false
		}
		from, to := f.source.part.Within(f.next)
		if file := &f.source.files[f.next]; 0 <= file.Size && file.Size <= sampleSize && from.Offset+to.Offset == 0 {
			w.whole, f.next = file, f.next+1
			return true
		}
		w.err = f.openNext()
	}
	if w.err == nil {
		w.err = w.takeBlock()
	}
	f.failed = w.err != nil
	return true
}

func (w *worker) takeBlock() error {
	f, in := w.feed, w.feed.current
	size := f.source.blockSize(in.width)
	if in.random != nil {
		left := max(cmp.Or(f.stop, in.random.Size())-f.offset, 0)
		w.chunk.block(size)
		w.chunk.filled(int(min(left, int64(size))), left <= int64(size))
		w.offset, f.offset = f.offset, f.offset+int64(size)
	} else if err := w.chunk.fill(in.stream, size); err != nil {
		f.close()
		return err
	}
	in.holders.Add(1)
	w.in, w.before, w.after = in, f.carries, make(chan carry, 1)
	if f.carries = w.after; w.chunk.last {
		f.close()
	}
	return nil
}

// read calls each for the rows of the claim, some at a time.
func (w *worker) read(ctx context.Context, each func(*input, *table) error) error {
	switch {
	case w.err != nil:
		return w.err
	case w.whole != nil:
		return w.readWhole(each)
	}
	defer w.in.release()
	if joined, err := w.joinBlock(ctx); !joined {
		return err
	}
	t := &w.table
	t.reset(&w.in.shape, &w.chunk)
	defer w.feed.source.countSkipped(t)
	for t.advance() {
		if err := each(w.in, t); err != nil {
			return err
		}
	}
	return t.fatal()
}

// joinBlock reports false, and no error, if an earlier block has ended the reading with its own.
func (w *worker) joinBlock(ctx context.Context) (joined bool, err error) {
	out := carry{broken: true}
	defer func() { w.after <- out }()
	if block := w.chunk.buffer[w.chunk.room:]; w.in.random != nil {
		if n, err := w.in.random.ReadAt(block, w.offset); n < len(block) {
			if errors.Is(err, io.EOF) {
				err = errors.New("it shrank while it was being read")
			}
			return false, fmt.Errorf("cannot read %s: %w", w.in.file, err)
		}
	}
	w.chunk.guess(&w.in.Dialect)
	select {
	case in := <-w.before:
		if !in.broken {
			out = w.chunk.join(&w.in.shape, in)
		}
		return !in.broken, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

func (w *worker) readWhole(each func(*input, *table) error) error {
	s, p := w.feed.source, &w.opener.pass
	in, err := s.begin(*w.whole, &w.opener)
	if in == nil {
		return err
	}
	defer in.release()
	p.start(&in.shape, in.from(in.head), in.line, s.blockSize(in.width))
	defer s.countSkipped(&p.table)
	for {
		if more, err := p.next(); !more {
			return err
		}
		if err := each(in, &p.table); err != nil {
			return err
		}
	}
}
