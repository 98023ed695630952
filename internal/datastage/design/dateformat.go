package design

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// dateTags pairs DataStage's tags with our codes. Longer ones come first, and
// the first of two tags with one code is the one that is written.
var dateTags = []struct{ tag, code string }{
	{"%yyyy", "YYYY"}, {"%yy", "YY"}, {"%1969yy", "YY"}, {"%mmmm", "Month"}, {"%mmm", "Mon"}, {"%mm", "MM"}, {"%m", "MM"},
	{"%ddd", ""}, {"%dd", "DD"}, {"%d", "DD"}, {"%eeee", "Day"}, {"%eee", "Dy"},
	{"%hh", "HH24"}, {"%h", "HH24"}, {"%HH", "HH12"}, {"%H", "HH12"}, {"%nn", "MI"}, {"%n", "MI"},
	{"%ss.1", "SS.FF1"}, {"%ss.2", "SS.FF2"}, {"%ss.3", "SS.FF3"}, {"%ss.4", "SS.FF4"}, {"%ss.5", "SS.FF5"}, {"%ss.6", "SS.FF6"},
	{"%ss", "SS"}, {"%s", "SS"}, {"%SSSSSS", "FF6"}, {"%SSS", "FF3"}, {"%aa", "AM"},
	{"%(m,s)", "MM"}, {"%(d,s)", "DD"}, {"%(h,s)", "HH24"}, {"%(H,s)", "HH12"}, {"%(n,s)", "MI"}, {"%(s,s)", "SS"},
}

// IsISO reports whether a format is one of DataStage's defaults, which are ours too.
func IsISO(tags string) bool {
	return slices.Contains([]string{"%yyyy-%mm-%dd", "%hh:%nn:%ss", "%yyyy-%mm-%dd %hh:%nn:%ss"}, tags)
}

// Codes turns a format such as %dd/%mm/%yyyy into ours, DD/MM/YYYY.
func Codes(tags string) (string, error) {
	var codes strings.Builder
	for rest := tags; rest != ""; {
		if end := strings.IndexByte(rest+"%", '%'); end > 0 {
			if strings.ContainsFunc(rest[:end], unicode.IsLetter) {
				codes.WriteString(`"` + rest[:end] + `"`)
			} else {
				codes.WriteString(rest[:end])
			}
			rest = rest[end:]
			continue
		}
		i := slices.IndexFunc(dateTags, func(t struct{ tag, code string }) bool { return strings.HasPrefix(rest, t.tag) })
		if i < 0 || dateTags[i].code == "" {
			return "", fmt.Errorf("the format %q has a tag with no counterpart, at %q", tags, rest)
		}
		codes.WriteString(dateTags[i].code)
		rest = rest[len(dateTags[i].tag):]
	}
	return codes.String(), nil
}

// ShortYears is the difference that a format has if [HasShortYear].
const ShortYears = "a two-digit year is read as 1969 to 2068, where DataStage's default is 1900 to 1999"

// HasShortYear reports whether our codes have a year of two digits.
func HasShortYear(codes string) bool {
	return strings.Contains(strings.ReplaceAll(codes, "YYYY", ""), "YY")
}

// Tags is the reverse of [Codes].
func Tags(codes string) string {
	var tags strings.Builder
	for i, part := range strings.Split(codes, `"`) {
		for quoted := i%2 == 1; !quoted && part != ""; {
			tag, length := part[:1], 1
			for _, t := range append(dateTags[:len(dateTags):len(dateTags)], looseCodes...) {
				if len(t.code) > length && strings.HasPrefix(strings.ToUpper(part), strings.ToUpper(t.code)) {
					tag, length = t.tag, len(t.code)
				}
			}
			tags.WriteString(tag)
			part = part[length:]
		}
		tags.WriteString(part)
	}
	return tags.String()
}

// looseCodes are the codes of ours that no tag gives.
var looseCodes = []struct{ tag, code string }{{"%hh", "HH"}, {"%aa", "PM"}, {"%SSSSSS", "FF"}}
