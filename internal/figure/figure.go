// Package figure writes counts and times for people, alike in a summary, a picture and a page.
package figure

import (
	"fmt"
	"time"
)

// Count writes a count with commas between thousands.
func Count(n int64) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

// Duration writes a time to about three digits.
func Duration(d time.Duration) string {
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit).String()
}
