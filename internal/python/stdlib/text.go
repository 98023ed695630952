package stdlib

import (
	"html"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

type stringTemplate struct {
	py.Base
	text string
}

var templateType = py.NewType("string.Template", py.ObjectType)

func (*stringTemplate) Class() *py.Type { return templateType }

func defineTemplate() {
	placeholder := regexp.MustCompile(`\$(?:\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})?`)
	templateType.Lacks = "delimiter get_identifiers is_valid pattern"
	templateType.Constructor("(template)", func(a py.Args) py.Value { return &stringTemplate{text: a.Str(0)} })
	py.Getters[*stringTemplate](templateType)("template", func(t *stringTemplate) py.Value { return py.Str(t.text) })
	for method, safe := range map[string]bool{"substitute": false, "safe_substitute": true} {
		py.Methods[*stringTemplate](templateType)(method+"(mapping=, /, **values)", func(t *stringTemplate, a py.Args) py.Value {
			values := new(py.Dict).Fill(a, 0)
			return py.Str(placeholder.ReplaceAllStringFunc(t.text, func(found string) string {
				switch name := py.Str(strings.Trim(found, "${}")); {
				case found == "$$":
					return "$"
				case safe && values.Get(name) == nil:
					return found
				case name == "":
					panic(py.ValueError.Errorf("Invalid placeholder in string"))
				default:
					return py.ToStr(values.GetItem(name))
				}
			}))
		})
	}
}

func defineString(m *py.Module) {
	const (
		lower, upper, digits    = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
		punctuation, whitespace = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " \t\n\r\v\f"
	)
	for name, text := range map[string]py.Str{
		"ascii_lowercase": lower, "ascii_uppercase": upper, "ascii_letters": lower + upper, "digits": digits,
		"hexdigits": digits + "abcdefABCDEF", "octdigits": "01234567", "punctuation": punctuation, "whitespace": whitespace,
		"printable": digits + lower + upper + punctuation + whitespace,
	} {
		m.Members[name] = text
	}
	m.Func("capwords(s, sep=)", func(a py.Args) py.Value {
		var words []string
		for word := range py.Each(a.In.Call(py.GetAttr(a.V[0], "split"), a.Or(1, py.None))) {
			words = append(words, py.Capitalize(py.AsStr(word)))
		}
		return py.Str(strings.Join(words, a.StrOr(1, " ")))
	})
	m.Types(templateType)
	defineTemplate()
}

func defineHTML(m *py.Module) {
	markup := []string{"&", "&amp;", "<", "&lt;", ">", "&gt;"}
	plain, quoted := strings.NewReplacer(markup...), strings.NewReplacer(append(markup, `"`, "&quot;", "'", "&#x27;")...)
	m.Func("escape(s, quote=)", func(a py.Args) py.Value {
		if a.V[1] == nil || a.Flag(1) {
			return py.Str(quoted.Replace(a.Str(0)))
		}
		return py.Str(plain.Replace(a.Str(0)))
	})
	m.Func("unescape(s)", func(a py.Args) py.Value { return py.Str(html.UnescapeString(a.Str(0))) })
}

func characterArg(a py.Args) rune {
	r, size := utf8.DecodeRuneInString(a.Str(0))
	if size == 0 || size != len(a.Str(0)) {
		panic(py.TypeError.Errorf("argument must be a unicode character, not str"))
	}
	return r
}

func defineUnicodeData(m *py.Module) {
	forms := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}
	m.Func("normalize(form, text)", func(a py.Args) py.Value {
		form, ok := forms[a.Str(0)]
		if !ok {
			panic(py.ValueError.Errorf("invalid normalization form"))
		}
		return py.Str(form.String(a.Str(1)))
	})
	m.Func("combining(character)", func(a py.Args) py.Value { return py.Int(norm.NFD.PropertiesString(string(characterArg(a))).CCC()) })
	categories := strings.Fields("Ll Lu Zs Nd Po Mn Lo Lt Lm Mc Me Nl No Pc Pd Ps Pe Pi Pf Sm Sc Sk So Zl Zp Cc Cf Co")
	m.Func("category(character)", func(a py.Args) py.Value {
		r := characterArg(a)
		for _, name := range categories {
			if unicode.Is(unicode.Categories[name], r) {
				return py.Str(name)
			}
		}
		return py.Str("Cn")
	})
}
