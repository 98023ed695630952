package stray

import (
	"slices"
	"strings"
	"unicode"
)

// SampleRows is how many rows [CheckFirst] wants to see under the first.
const SampleRows = 20

var (
	unitWords = strings.Fields(`mm cm m km in ft mi m2 m3 km2 ha mg g kg t lb lbs oz ml l ms s sec min h hr hrs hours days years
		k c f deg degc degf pa hpa kpa mbar bar psi v mv ma w kw mw kwh mwh hz rpm mph db ppm ppb pcs pct percent usd eur gbp chf jpy cny inr cad aud`)
	missingWords = strings.Fields("na n/a #n/a n.a. nan null none nil blank empty missing unknown tbd ?")
)

// MayBeHeading reports whether the first row under a header is worth showing to [CheckFirst].
func MayBeHeading(first Row) bool { return len(first) > 1 && !slices.ContainsFunc(first, isFigure) }

// CheckFirst returns why the first row under a header is not data, or nil. A
// column without a name is empty in header.
func CheckFirst(header, first Row, below []Row) error {
	switch {
	case !MayBeHeading(first):
	case areNames(header, first, below):
		return ErrNames
	case areUnits(first, below):
		return ErrUnits
	}
	return nil
}

// areNames reports whether a row has a word in every column, also above figures
// that the header leaves unnamed, as one does whose names span several columns.
func areNames(header, first Row, below []Row) bool {
	for column := 1; column < len(first); column++ {
		if header.at(column) == "" && holdsFigures(below, column) {
			return !slices.ContainsFunc(first[1:], func(cell string) bool { return cell == "" || isMissing(cell) })
		}
	}
	return false
}

func isMissing(cell string) bool {
	return slices.Contains(missingWords, strings.ToLower(strings.Trim(cell, "()[]<>")))
}

// areUnits reports whether a row describes the columns of figures below it.
// Either it has nothing but units, or it has words above such columns alone and
// nothing where a row begins.
func areUnits(first Row, below []Row) bool {
	allUnits, onlyAboveFigures, describes := true, first[0] == "" && len(below) > 2 && below[0].at(0) != "", false
	for column, cell := range first {
		if cell == "" {
			continue
		}
		if isMissing(cell) || isValue(cell, below, column) {
			return false
		}
		aboveFigures := holdsFigures(below, column)
		allUnits, onlyAboveFigures, describes = allUnits && isUnit(cell), onlyAboveFigures && aboveFigures, describes || aboveFigures
	}
	return describes && (allUnits || onlyAboveFigures)
}

// isValue reports whether a cell is like the data of its column: it comes again,
// has a number as <0.5 does, or is a word among words, as M is above F.
func isValue(cell string, below []Row, column int) bool {
	hasWords := slices.ContainsFunc(below, func(r Row) bool { return r.at(column) != "" }) && !holdsFigures(below, column)
	return slices.ContainsFunc(below, func(r Row) bool { return r.at(column) == cell }) ||
		digitsOf(cell) != "" && !isUnit(cell) ||
		hasWords && !isAside(cell)
}

// isAside reports whether a cell is no value above any column: brackets, the word
// "units", or dashes, which stand for no unit or underline the header.
func isAside(cell string) bool {
	return strings.Trim(cell, "-–=") == "" || strings.TrimSuffix(strings.ToLower(cell), "s") == "unit" ||
		strings.ContainsAny(cell[:1], "([") && strings.ContainsAny(cell[len(cell)-1:], ")]")
}

func isUnit(cell string) bool {
	isSign := func(r rune) bool { return strings.ContainsRune("%‰°℃/²³µ", r) || unicode.Is(unicode.Sc, r) }
	return isAside(cell) || strings.ContainsFunc(cell, isSign) && len(cell) <= 16 || slices.Contains(unitWords, strings.ToLower(cell))
}

func holdsFigures(rows []Row, column int) bool {
	figures, others := 0, 0
	for _, r := range rows {
		if cell := r.at(column); isFigure(cell) && !isWordy(cell) {
			figures++
		} else if cell != "" {
			others++
		}
	}
	return figures > 4*others
}

// isWordy reports whether a cell has more letters than digits, as an address has.
func isWordy(cell string) bool {
	surplus := 0
	for _, r := range cell {
		if unicode.IsLetter(r) {
			surplus++
		} else if unicode.IsDigit(r) {
			surplus--
		}
	}
	return surplus > 0
}
