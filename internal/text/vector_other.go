//go:build !amd64

package text

import (
	"unicode/utf8"
	"unsafe"
)

var useVectors = false

func (*vector) read(cursor, int, int, unsafe.Pointer) (read, empty uint64) { return 0, 0 }

func readNumerals(*cursor, byte, []int32, *numeral) {}

var gatherWide = gatherWhileRoom

func spellFigures(figures []figure) { spellFiguresPortably(figures) }

func setDoubles(figures []figure, values []float64) { setFloats(figures, values) }

// Valid is [utf8.Valid].
func Valid(data []byte) bool { return utf8.Valid(data) }
