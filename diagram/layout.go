package diagram

import (
	"cmp"
	"slices"
)

// A layered layout: boxes go in columns by their distance from the sources, and
// every arrow has a place of its own in each column that it crosses, the first of
// which holds its label. So no arrow runs through a box, and no labels overlap.

// Distances, in pixels.
const (
	margin    = 12
	columnGap = 24
	rowGap    = 16
)

// place is a box, or a stretch of an arrow.
type place struct {
	column        int
	width, height float64
	x, y          float64 // of the centre
	span          float64 // the width of its column
	before, after []*place
}

type layout struct {
	boxes         []*place
	routes        [][]*place // for each arrow, from its tail to its head
	labels        []*place
	width, height float64
}

func (d *Diagram) layOut() *layout {
	l := &layout{}
	var columns [][]*place
	add := func(column int, width, height float64) *place {
		for len(columns) <= column {
			columns = append(columns, nil)
		}
		p := &place{column: column, width: width, height: height}
		columns[column] = append(columns[column], p)
		return p
	}
	ranks := d.ranks()
	for i, box := range d.Boxes {
		width, height := textSize(box.Lines)
		l.boxes = append(l.boxes, add(2*ranks[i], width+2*padding, height+padding))
	}
	for _, arrow := range d.Arrows {
		left, right := l.boxes[arrow.From], l.boxes[arrow.To]
		backward := left.column > right.column
		if backward {
			left, right = right, left
		}
		width, height := textSize(arrow.Lines)
		route := []*place{left, add(left.column+1, width+padding, height)}
		for column := left.column + 2; column < right.column; column++ {
			route = append(route, add(column, 0, 0))
		}
		route = append(route, right)
		for i := 1; i < len(route); i++ {
			route[i-1].after, route[i].before = append(route[i-1].after, route[i]), append(route[i].before, route[i-1])
		}
		l.labels = append(l.labels, route[1])
		if backward {
			slices.Reverse(route)
		}
		l.routes = append(l.routes, route)
	}
	l.spreadColumns(columns)
	l.arrangeRows(columns)
	return l
}

// ranks returns for each box the longest way to it, not counting arrows that close a loop.
func (d *Diagram) ranks() []int {
	const unseen, open, done = 0, 1, 2
	next := make([][]int, len(d.Boxes))
	for _, arrow := range d.Arrows {
		next[arrow.From] = append(next[arrow.From], arrow.To)
	}
	state, forward, fed := make([]int, len(next)), make([][]int, len(next)), make([]bool, len(next))
	var finished []int
	var visit func(box int)
	visit = func(box int) {
		state[box] = open
		for _, to := range next[box] {
			if state[to] == unseen {
				visit(to)
			}
			if state[to] == done {
				forward[box], fed[to] = append(forward[box], to), true
			}
		}
		state[box], finished = done, append(finished, box)
	}
	for box := range next {
		if state[box] == unseen {
			visit(box)
		}
	}
	ranks := make([]int, len(next))
	for _, box := range slices.Backward(finished) {
		for _, to := range forward[box] {
			ranks[to] = max(ranks[to], ranks[box]+1)
		}
	}
	for box, targets := range forward { // a source sits next to what it feeds
		if !fed[box] && len(targets) > 0 {
			ranks[box] = ranks[slices.MinFunc(targets, func(a, b int) int { return ranks[a] - ranks[b] })] - 1
		}
	}
	return ranks
}

func (l *layout) spreadColumns(columns [][]*place) {
	left := float64(margin)
	for _, column := range columns {
		widest := 0.0
		for _, p := range column {
			widest = max(widest, p.width)
		}
		for _, p := range column {
			p.x, p.span = left+widest/2, widest
		}
		left += widest + columnGap
	}
	l.width = left - columnGap + margin
}

// arrangeRows sweeps to and fro, drawing each place level with its neighbours.
func (l *layout) arrangeRows(columns [][]*place) {
	const sweeps = 4
	for range sweeps {
		for _, column := range columns {
			level(column, func(p *place) []*place { return p.before })
		}
		for _, column := range slices.Backward(columns) {
			level(column, func(p *place) []*place { return p.after })
		}
	}
	all := slices.Concat(columns...)
	if len(all) == 0 {
		return
	}
	highest := slices.MinFunc(all, func(a, b *place) int { return cmp.Compare(a.y-a.height/2, b.y-b.height/2) })
	shift := margin - (highest.y - highest.height/2)
	for _, p := range all {
		p.y += shift
		l.height = max(l.height, p.y+p.height/2+margin)
	}
}

// level puts each place at its neighbours' mean height, and then moves them apart.
func level(column []*place, neighbours func(*place) []*place) {
	wanted := 0.0
	for _, p := range column {
		if near := neighbours(p); len(near) > 0 {
			p.y = 0
			for _, n := range near {
				p.y += n.y / float64(len(near))
			}
		}
		wanted += p.y
	}
	slices.SortStableFunc(column, func(a, b *place) int { return cmp.Compare(a.y, b.y) })
	got := 0.0
	for i, p := range column {
		if i > 0 {
			above := column[i-1]
			p.y = max(p.y, above.y+above.height/2+rowGap+p.height/2)
		}
		got += p.y
	}
	for _, p := range column {
		p.y -= (got - wanted) / float64(len(column))
	}
}
