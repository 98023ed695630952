//go:build !amd64

package delimited

var useKernel = false

func (s *scanner) runKernel(at, _ int) int { return at }

func (set *specials) find(data []byte) int { return set.findPortably(data) }
