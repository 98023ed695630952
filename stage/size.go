package stage

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Size is a number of bytes. As an option it is written like 64MiB or 2GB.
type Size int64

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// UnmarshalText reads a number with an optional unit.
func (s *Size) UnmarshalText(text []byte) error {
	lower := strings.ToLower(strings.TrimSpace(string(text)))
	number := strings.TrimRight(lower, "bikmgt")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	value *= sizeUnits[lower[len(number):]]
	if err != nil || !(value >= 1 && value < math.MaxInt64) {
		return fmt.Errorf("got %q, want a size such as 512MiB", text)
	}
	*s = Size(value)
	return nil
}

// MarshalText writes what [Size.String] does.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// String uses the largest binary unit that divides the size.
func (s Size) String() string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if s == 0 || s%1024 != 0 {
			break
		}
		s, unit = s/1024, larger
	}
	return strconv.FormatInt(int64(s), 10) + unit
}
