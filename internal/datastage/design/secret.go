package design

import (
	"regexp"
	"strings"
	"sync"
)

// passwordCue matches what leads up to a password in a statement or a connection string.
const passwordCue = `(?:(?:password|passwd|pwd|secret(?:_access)?(?:_?key)?|(?:sas|session|access)_token)\s*=\s*|\bidentified\s+by\s+|\bconnect\s+to\s+\S+\s+user\s+\S+\s+using\s+)`

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)passw|passphrase|pwd|psw|secret|token|credential|(api|access|private)_?key|(^|[^a-z])(pass|pw)($|[^a-z])|(?-i:[a-z](Pass|Pw|PW)$)`)
	})
	secretValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\{[a-z0-9]*enc[a-z0-9]*\}|://[^/\s:]*:[^/\s]*@|\b(connect\s|thin:)\s*[\w#.$]+/[^\s#]|` +
			passwordCue + `['"]?[^\s#'"]|\b(password|identified by)\s+['"][^#'"]`)
	})
	passwordReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`:#[^#]+#@`) })
	secretReference   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:` + passwordCue + `|\b(?:password|passwd|pwd)\s+|(?:user(?:_?name|_?id)?|uid|login)#/)['"]?#([\pL\d_.$ ]+)#`)
	})
)

// IsSecretName reports whether a parameter or setting is named as passwords are.
func IsSecretName(name string) bool { return secretName().MatchString(name) }

// IsSecretValue reports whether text is encrypted, or is a statement or a connection string with a password.
func IsSecretValue(value string) bool { return secretValue().MatchString(value) }

// SpellsPassword is like [IsSecretValue] for text of a flow, where a reference may stand for the password of a URL.
func SpellsPassword(ours string) bool {
	return IsSecretValue(passwordReference().ReplaceAllString(WithHashes(ours), "@"))
}

// SecretReferences returns the names of the parameters that text uses as passwords.
func SecretReferences(text string) (names []string) {
	for _, match := range secretReference().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// IsReference reports whether a value is nothing but one #parameter#.
func IsReference(value string) bool {
	return len(value) > 2 && value[0] == '#' && strings.IndexByte(value[1:], '#') == len(value)-2
}
