// Package drivers links the libraries for SQLite, PostgreSQL and MySQL, and
// registers them with package sqldb. For PostgreSQL it also speaks COPY.
package drivers

import (
	"strings"
	"time"
)

const connectTimeout = 30 * time.Second

// isAboutData reports whether a SQLSTATE is a data exception or a violated constraint.
func isAboutData(state string) bool {
	return strings.HasPrefix(state, "22") || strings.HasPrefix(state, "23")
}
