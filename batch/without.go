package batch

import "slices"

// Without appends to rows the numbers from 0 to n-1 that no fault names.
func Without(rows []int32, n int, faults []Fault) []int32 {
	had := len(rows)
	rows = Sequence(rows, 0, n)
	for _, fault := range faults {
		rows[had+fault.Row] = -1
	}
	return rows[:had+len(slices.DeleteFunc(rows[had:], func(row int32) bool { return row < 0 }))]
}
