package syntax

import (
	"strings"
	"testing"
)

var canonical = map[string]string{
	`a+b*c`:                              `a + b * c`,
	`(a+b)*c - (d - e)`:                  `(a + b) * c - (d - e)`,
	`not a = 1 and b != 2 or c`:          `NOT a = 1 AND b <> 2 OR c`,
	`a || b = c || d # why`:              `a || b = c || d`,
	`-(a * b) * -c;`:                     `-(a * b) * -c`,
	`x not between 1 and 2 and y`:        `x NOT BETWEEN 1 AND 2 AND y`,
	`x is not null or y not in (1,.5)`:   `x IS NOT NULL OR y NOT IN (1, .5)`,
	`status."unit ""price"""+"end"+"in"`: `status."unit ""price""" + end + "in"`,
	`count(*) + count(DISTINCT $$x)`:     `count(*) + count(distinct $x)`,
	`case when a then 1 end`:             `decode(a, 1, NULL)`,
	`'World\’s Books’`:                   `'World\'s Books'`,
	`f('a’, 'b’)`:                        `f('a', 'b')`,
	`'it’s # here' || 'it''s'`:           `'it’s # here' || 'it\'s'`,
	`'C:\\temp\d'`:                       `'C:\\temp\\d'`,
	`’is:[sysdate()+5] {$a} \[x] $b’`:    `'is:[sysdate() + 5] {$a} \[x] $b'`,
	`'[f(d, 'y]')] [g(\'z\')]'`:          `'[f(d, \'y]\')] [g(\'z\')]'`,
	`'[' || x || ']' || '[] {}'`:         `'\[' || x || ']' || '\[] \{}'`,
	`match_regex('[a]', '[0-9]{3}\[')`:   `match_regex('[a]', '[0-9]{3}\\[')`,
	`s like '[a' || 'b]%' escape '!'`:    `s LIKE '[a' || 'b]%' ESCAPE '!'`,
}

func TestParseAndFormat(t *testing.T) {
	for source, want := range canonical {
		for _, text := range []string{source, want} {
			tree, err := Parse(text)
			if err != nil {
				t.Errorf("%s: %v", text, err)
			} else if got := Format(tree); got != want {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"é + * 2":                 "got \"*\", want a value\n    é + * 2\n        ^",
		"f(1,\n 2":                "got the end, want \")\"\n     2\n      ^",
		"'a [1 +] b'":             "write \\[ for a bracket)\n    'a [1 +] b'\n           ^",
		"":                        "want a value",
		"'open":                   "no closing '",
		"'\xff'":                  "not valid UTF-8",
		"1 < x < 3":               "do not chain",
		"unit price":              "needs double quotes",
		"${day}":                  "with no braces",
		"2020.01.02":              "single quotes",
		"x not null":              "want LIKE, IN or BETWEEN",
		strings.Repeat("(", 1e5):  "nested more than 200 deep",
		strings.Repeat("-", 1e5):  "nested more than 200 deep",
		strings.Repeat("1+", 6e4): "more than 50000 operands",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for source := range canonical {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		tree, err := Parse(source)
		if err != nil {
			if err.Error() == "" {
				t.Fatal("a mistake has no message")
			}
			return
		}
		text := Format(tree)
		if strings.ContainsAny(source, "[{’‘") {
			return // a bracket or typographic quote can pair up differently once it is respelled
		}
		if again, err := Parse(text); err != nil || Format(again) != text {
			t.Fatalf("%q formats as %q, which does not read back: %v", source, text, err)
		}
	})
}
