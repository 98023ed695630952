package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/klauspost/pgzip"
)

// The compressions of a whole file. Auto, like "", goes by the name's ending.
const (
	Auto = "auto"
	None = "none"
	Gzip = "gzip"
	Zstd = "zstd"
)

const magicBytes = 4

var compressionEndings = map[string]string{".gz": Gzip, ".gzip": Gzip, ".zst": Zstd, ".zstd": Zstd}

// Ending returns the lower-case ending of a name that tells its format: .csv for orders.CSV.gz.
func Ending(name string) string {
	name = strings.ToLower(name)
	if compressionNamed(name) != None {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(strings.ReplaceAll(name, `\`, "/"))
}

func compressionNamed(name string) string {
	if compression, ok := compressionEndings[strings.ToLower(path.Ext(name))]; ok {
		return compression
	}
	return None
}

func compressionOf(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		return Gzip
	case string(head) == "\x28\xb5\x2f\xfd", string(head) == "\x50\x2a\x4d\x18": // a frame, or pzstd's index
		return Zstd
	}
	return None
}

// content is an open file, unpacked.
type content struct {
	name    string
	reader  io.Reader
	stored  io.Closer
	release func()
}

func unpack(stored io.ReadCloser, name string) (*content, error) {
	head := make([]byte, magicBytes)
	n, err := io.ReadFull(stored, head)
	if err != nil && (compressionNamed(name) != None || !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)) {
		return nil, err
	}
	c := &content{name: name, reader: bytes.NewReader(head[:n]), stored: stored, release: func() {}}
	if err == nil {
		c.reader = io.MultiReader(c.reader, stored)
	}
	switch compressionOf(head[:n]) {
	case Gzip:
		c.reader, err = gzip.NewReader(bufio.NewReaderSize(c.reader, 128<<10))
		return c, err
	case Zstd:
		decoder, err := zstd.NewReader(c.reader)
		if err != nil {
			return nil, err
		}
		c.reader, c.release = decoder, decoder.Close
	}
	return c, nil
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
		err = readError(c.name, err)
	}
	return n, err
}

func (c *content) Close() error {
	err := c.stored.Close()
	c.release()
	return err
}

// packer writes one packed stream, and after Close and Reset another.
type packer interface {
	io.WriteCloser
	Reset(io.Writer)
}

// compressor returns a writer that packs blocks on several goroutines, or nil for None.
func compressor(w io.Writer, compression string, workers int) (packer, error) {
	workers = max(workers, 2) // with one, zstd would cut its blocks differently
	switch compression {
	case Gzip:
		packer := pgzip.NewWriter(w)
		return packer, packer.SetConcurrency(1<<20, 2*workers)
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(min(workers, 8)), zstd.WithConcurrentBlocks(true),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	}
	return nil, nil
}
