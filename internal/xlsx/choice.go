package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/header"
	"github.com/penstock-etl/penstock/internal/tabular"
)

var errEmptySheet = errors.New("it is empty")

// chooseSheet opens the first of the candidates that has the table, and finds its header.
func (in *input) chooseSheet(r *tabular.Request) error {
	candidates, err := in.book.candidates(in.Sheet)
	if err != nil {
		return err
	}
	tried := candidates
	if (r.Fields == nil || r.Inferred) && len(candidates) > 1 {
		if tried, err = in.chooseByLooks(candidates); err != nil {
			return err
		}
	}
	var misfit error
	for _, info := range tried {
		if err := in.begin(info); err != nil {
			return err
		}
		err := in.findHeader(r)
		if err == nil {
			in.reportChoice(r, info, candidates)
			return nil
		}
		if misfit == nil || errors.Is(misfit, errEmptySheet) && !errors.Is(err, errEmptySheet) {
			misfit = fmt.Errorf("sheet %q: %w", info.Name, err)
		}
	}
	if errors.Is(misfit, errEmptySheet) && (r.Several || !in.Header) {
		r.Warn(in.name, misfit.Error())
		return nil
	}
	return misfit
}

// chooseByLooks returns the first sheet of more than one cell, or else the first
// of one. It fails if that may be only a cover for a later sheet.
func (in *input) chooseByLooks(candidates []sheetInfo) ([]sheetInfo, error) {
	chosen, cells, width, named := 0, 0, 0, false
	for i, info := range candidates {
		if err := in.begin(info); err != nil {
			return nil, err
		}
		found := len(in.head.cells)
		switch {
		case cells > 1 && (found > 2*cells || len(in.head.rows) > 1 && in.head.width() > width || found > 1 && named && !isCoverName(info.Name)):
			return nil, fmt.Errorf("the sheet %q looks like notes, and %q like the data; set sheet to the one to read", candidates[chosen].Name, info.Name)
		case cells <= 1 && found > cells:
			chosen, cells, width, named = i, found, in.head.width(), isCoverName(info.Name)
			if cells > 1 && !named && !in.head.looksLikeNotes() {
				return candidates[i : i+1], nil
			}
		}
	}
	return candidates[chosen : chosen+1], nil
}

func isCoverName(name string) bool {
	return slices.Contains([]string{"about", "contents", "cover", "coverpage", "coversheet", "info", "instructions", "metadata", "notes", "readme", "tableofcontents"},
		strings.ToLower(strings.ReplaceAll(name, " ", "")))
}

// looksLikeNotes reports whether a sheet is a few lines, or pairs of a label and
// a value, of which fewer than half have anything but text.
func (b *block) looksLikeNotes() bool {
	valued := 0
	for _, r := range b.rows {
		if slices.ContainsFunc(b.cellsOf(r), func(c cell) bool { return c.content != holdsText }) {
			valued++
		}
	}
	return b.width() <= 2 && len(b.rows) <= maxTitleRows && 2*valued < len(b.rows)
}

// width returns the most cells that a row has.
func (b *block) width() (most int) {
	for _, r := range b.rows {
		most = max(most, r.to-r.from)
	}
	return most
}

func (in *input) reportChoice(r *tabular.Request, chosen sheetInfo, candidates []sheetInfo) {
	var others []string
	for _, info := range candidates {
		if info != chosen {
			others = append(others, info.Name)
		}
	}
	if len(others) > 0 {
		r.Warn(in.name, fmt.Sprintf("the sheet %q is read, and not %s; set sheet to choose", chosen.Name, header.List(others)))
	}
}
