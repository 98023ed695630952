package mistake

import "strings"

// Nearest returns the known name that name is most likely a slip for, or "".
func Nearest(name string, known []string) string {
	const longest = 200 // beyond this it is not a name, and comparing is slow
	if len(name) > longest {
		return ""
	}
	typed := []rune(strings.ToLower(name))
	best, bestDistance := "", min(3, (len(typed)+2)/3)+1
	for _, candidate := range known {
		if d := editDistance(typed, []rune(strings.ToLower(candidate))); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	beforeLast, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitute := last[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], beforeLast[j-1]+1)
			}
		}
		beforeLast, last, row = last, row, beforeLast
	}
	return last[len(b)]
}
