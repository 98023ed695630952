package infer

import (
	"regexp"
	"sync"
)

// isSerial reports whether a number is what a spreadsheet stores for a moment in the years 1990 to 2059.
func isSerial(cell []byte) bool {
	const first, last = "32874", "58440"
	n := len(first)
	return (len(cell) == n || len(cell) > n && (cell[n] == '.' || cell[n] == ',')) &&
		first <= string(cell[:n]) && string(cell[:n]) <= last && min(cell[1], cell[2], cell[3], cell[4]) >= '0'
}

// dateName matches such names as day, Order Date, dueDate, date_of_birth and created_at, but not update or sales_per_day.
var dateName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i:^day$|^date[ _]of|(^|[ _-])(date|datum|datetime|timestamp)$|ed[ _](at|on)$)|[a-z]Date$`)
})
