package design

import (
	"regexp"
	"strings"
	"sync"
)

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)passw|passphrase|pwd|psw|secret|token|credential|(api|access|private)_?key|(^|[^a-z])(pass|pw)($|[^a-z])|(?-i:[a-z](Pass|Pw|PW)$)`)
	})
	secretValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\{[a-z0-9]*enc[a-z0-9]*\}|(password|pwd)\s*=|://[^/\s:]*:[^/\s]*@`)
	})
)

// IsSecretName reports whether a parameter or setting is named as passwords are.
func IsSecretName(name string) bool { return secretName().MatchString(name) }

// IsSecretValue reports whether text is encrypted, or is a connection string with a password.
func IsSecretValue(value string) bool { return secretValue().MatchString(value) }

// IsReference reports whether a value is nothing but one #parameter#.
func IsReference(value string) bool {
	return len(value) > 2 && value[0] == '#' && strings.IndexByte(value[1:], '#') == len(value)-2
}
