//go:build !amd64

package delimited

var useKernel = false

func (s *scanner) runKernel(at, _ int) int { return at }

func (set *specials) find(data []byte) int { return set.findPortably(data) }

func doubleQuotes(dst, _ []byte, _ byte) []byte { return dst }

func halveQuotes(dst, _ []byte, _ byte) (_ []byte, ok bool) { return dst, false }
