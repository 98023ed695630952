package text

import (
	"unicode/utf8"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var useVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI2 && cpu.X86.HasFMA

// Both kernels take 4 to 64 cells, in fours. They return a bit for each that
// they read and for each that is empty, the last cell's being the highest of the word.

//go:noescape
func readNumbers(v *vector, data, bounds unsafe.Pointer, step, gap, n int, out unsafe.Pointer) (read, empty uint64)

//go:noescape
func readDates(v *vector, data, bounds unsafe.Pointer, step, gap, n int, out unsafe.Pointer) (read, empty uint64)

// validBlocks checks whole blocks of 32 bytes, but not whether the last character ends in them.
//
//go:noescape
func validBlocks(data []byte) bool

// readNumerals fills one numeral for each of one or more rows.
//
//go:noescape
func readNumerals(cells *cursor, mark byte, rows []int32, out *numeral)

// gatherWide is [gatherWhileRoom] in wide blocks.
//
//go:noescape
func gatherWide(to unsafe.Pointer, size, room int, from cursor, ends []int32, row int) (next, filled, signs, longest int)

// spellFigures is [spellFiguresPortably] for one figure or more.
//
//go:noescape
func spellFigures(figures []figure)

func (v *vector) read(cells cursor, start, n int, out unsafe.Pointer) (read, empty uint64) {
	bounds := unsafe.Add(cells.bounds, start*cells.step)
	if v.dates {
		read, empty = readDates(v, cells.data, bounds, cells.step, cells.gap, n, out)
	} else {
		read, empty = readNumbers(v, cells.data, bounds, cells.step, cells.gap, n, out)
	}
	return read >> (64 - n), empty >> (64 - n)
}

// Valid is [utf8.Valid], but several times as fast for much text.
func Valid(data []byte) bool {
	whole := len(data) &^ 31
	if !useVectors || whole == 0 {
		return utf8.Valid(data)
	}
	last := whole - 1
	for last > whole-utf8.UTFMax && !utf8.RuneStart(data[last]) {
		last--
	}
	return validBlocks(data[:whole]) && utf8.Valid(data[last:])
}
