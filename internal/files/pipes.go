package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/penstock-etl/penstock/internal/commit"
	"github.com/penstock-etl/penstock/stage"
)

// pipes are the named pipes of one run, and its standard input. One program may fill or empty
// them in any order, so if there are several, each is served at all times through a [relay].
// A pipe that the shell has made, as for <(command), has a program to itself and is not among them.
type pipes struct {
	// foreseen keeps the files of a pattern until its source asks for them.
	foreseen map[string][]File
	relays   map[string]*relay
	// pumps connect the pipes to their relays. They all start when the first is needed.
	pumps   []func()
	started sync.Once

	unfinished atomic.Int32 // targets
	emptying   errgroup.Group
}

func pipesOf(env stage.Env) *pipes {
	shared, _ := env.Shared((*pipes)(nil), func() (any, error) { // which cannot fail
		return &pipes{foreseen: map[string][]File{}, relays: map[string]*relay{}}, nil
	})
	return shared.(*pipes)
}

// ForeseeSource notes the pipes among a source's files. A run calls it, and
// [ForeseeTarget], for all its file stages before it plans the first.
func ForeseeSource(env stage.Env, pattern string) error {
	if scheme(pattern) != "" {
		return nil
	}
	p := pipesOf(env)
	delete(p.foreseen, pattern)            // another source's
	found, _ := Expand(env, pattern, true) // the source will report what is wrong, in its turn
	for i, f := range found {
		if pattern != Standard && (!f.pipe || commit.NamesDescriptor(f.Name)) {
			continue
		}
		r, err := p.add(env, f.Name)
		if err != nil {
			return err
		}
		p.pumps = append(p.pumps, func() { go p.fill(r, f) })
		found[i].stream = func() (io.ReadCloser, error) {
			if !p.start() {
				return f.stream()
			}
			return r, nil
		}
	}
	if len(found) > 0 {
		p.foreseen[pattern] = found
	}
	return nil
}

// ForeseeTarget notes a target's path, if that is a named pipe.
func ForeseeTarget(env stage.Env, path string) error {
	if !isPipe(path) || commit.NamesDescriptor(path) {
		return nil
	}
	p := pipesOf(env)
	r, err := p.add(env, path)
	if err != nil {
		return err
	}
	p.unfinished.Add(1)
	p.pumps = append(p.pumps, func() {
		p.emptying.Go(func() error { return r.emptyInto(func() (io.WriteCloser, error) { return openToWrite(env, path) }) })
	})
	return nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return IsLocal(path) && err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a) // nil, if it fails, is the same as no file
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

func (p *pipes) add(env stage.Env, name string) (*relay, error) {
	for other := range p.relays {
		if other == name || isSameFile(other, name) {
			return nil, fmt.Errorf("another stage of this flow uses %s too, and a stream can serve only one; a Copy stage can share its rows", name)
		}
	}
	p.relays[name] = newRelay(env)
	return p.relays[name], nil
}

// start reports whether the pipes go through their relays.
func (p *pipes) start() bool {
	if len(p.relays) < 2 {
		return false
	}
	p.started.Do(func() {
		for _, pump := range p.pumps {
			pump()
		}
	})
	return true
}

// fill fails every pipe if it fails, since their program may then never come to the others.
func (p *pipes) fill(r *relay, from File) {
	pipe, err := from.stream()
	if err == nil {
		defer pipe.Close()
		err = copyLarge(r, pipe)
	}
	if err == nil || errors.Is(err, io.ErrClosedPipe) { // by a source that has had enough
		r.end()
		return
	}
	r.abandon(err)
	for _, other := range p.relays {
		other.abandon(readError(from.Name, err))
	}
}

func createPipe(env stage.Env, path string) (io.WriteCloser, error) {
	if p := pipesOf(env); p.relays[path] != nil && p.start() {
		return relayedTarget{p.relays[path], p}, nil
	}
	return openToWrite(env, path)
}

type relayedTarget struct {
	*relay
	all *pipes
}

// Close leaves it to the last target to wait until all is delivered, since the reader may want that one first.
func (t relayedTarget) Close() error {
	if t.end(); t.all.unfinished.Add(-1) > 0 {
		return nil
	}
	return t.all.emptying.Wait()
}

// pipeEnd is an open pipe, on which nothing waits past the end of the run.
type pipeEnd struct {
	ctx context.Context
	io.Closer
}

func openToWrite(env stage.Env, path string) (io.WriteCloser, error) {
	return openPipe(env.Context(), path, func() (io.Closer, error) { return env.CreateFile(path, true) })
}

func openPipe(ctx context.Context, path string, open func() (io.Closer, error)) (pipeEnd, error) {
	opened := make(chan struct{})
	defer close(opened)
	// Opening waits for the other end, and nothing but that can interrupt it.
	defer context.AfterFunc(ctx, func() {
		if other, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			<-opened
			other.Close()
		}
	})()
	file, err := open()
	if err == nil {
		context.AfterFunc(ctx, func() { file.Close() })
	}
	return pipeEnd{ctx, file}, cmp.Or(context.Cause(ctx), err)
}

func (e pipeEnd) Read(p []byte) (int, error) {
	n, err := e.Closer.(io.Reader).Read(p)
	return n, cmp.Or(context.Cause(e.ctx), err)
}

func (e pipeEnd) Write(p []byte) (int, error) {
	n, err := e.Closer.(io.Writer).Write(p)
	return n, cmp.Or(context.Cause(e.ctx), err)
}
