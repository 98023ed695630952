package stray

import (
	"slices"
	"strings"
	"unicode"
)

// SampleRows is how many rows [AreUnits] wants to see under the first.
const SampleRows = 20

var (
	unitWords = strings.Fields(`unit units mm cm m km in ft mi m2 m3 km2 ha mg g kg t lb lbs oz ml l ms s sec min h hr hrs hours days years
		k c f deg degc degf pa hpa kpa mbar bar psi v mv ma w kw mw kwh mwh hz rpm mph db ppm ppb pcs pct percent usd eur gbp chf jpy cny inr cad aud`)
	missingWords = strings.Fields("na n/a #n/a n.a. nan null none nil missing unknown tbd ?")
)

// MayBeUnits reports whether the first row under a header is worth showing to [AreUnits].
func MayBeUnits(first Row) bool { return len(first) > 1 && !slices.ContainsFunc(first, isFigure) }

// AreUnits reports whether the first row under a header describes the columns
// of figures below it. Either it has nothing but units, or it has words above
// such columns alone and nothing where a row begins.
func AreUnits(first Row, below []Row) bool {
	if !MayBeUnits(first) {
		return false
	}
	allUnits, onlyAboveFigures, describes := true, first[0] == "" && len(below) > 2 && below[0].at(0) != "", false
	for column, cell := range first {
		if cell == "" {
			continue
		}
		if slices.Contains(missingWords, strings.ToLower(cell)) {
			return false
		}
		aboveFigures := holdsFigures(below, column)
		allUnits, onlyAboveFigures, describes = allUnits && isUnit(cell), onlyAboveFigures && aboveFigures, describes || aboveFigures
	}
	return describes && (allUnits || onlyAboveFigures)
}

// isUnit also takes dashes, which stand for no unit or underline the header.
func isUnit(cell string) bool {
	isSign := func(r rune) bool { return strings.ContainsRune("%‰°℃/²³µ", r) || unicode.Is(unicode.Sc, r) }
	return strings.Trim(cell, "-–=") == "" || strings.ContainsFunc(cell, isSign) && len(cell) <= 16 ||
		strings.ContainsAny(cell[:1], "([") && strings.ContainsAny(cell[len(cell)-1:], ")]") ||
		slices.Contains(unitWords, strings.ToLower(cell))
}

func holdsFigures(rows []Row, column int) bool {
	figures, others := 0, 0
	for _, r := range rows {
		if cell := r.at(column); isFigure(cell) {
			figures++
		} else if cell != "" {
			others++
		}
	}
	return figures > 4*others
}
