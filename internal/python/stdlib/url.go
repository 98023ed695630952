package stdlib

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

// Go's net/url refuses what Python lets through, and escapes other characters, so it cannot serve.

func quoteURL(text, safe string) string {
	var out []byte
	for _, c := range []byte(text) {
		if c < 0x80 && (py.IsAlnum(rune(c)) || strings.IndexByte("_.-~"+safe, c) >= 0) {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

func quotePlus(text, safe string) string {
	return strings.ReplaceAll(quoteURL(text, safe+" "), " ", "+")
}

func unquoteURL(text string) py.Value {
	parts := strings.Split(text, "%")
	for i, part := range parts[1:] {
		if decoded, _ := hex.DecodeString(part[:min(2, len(part))]); len(decoded) == 1 {
			parts[i+1] = string(decoded) + part[2:]
		} else {
			parts[i+1] = "%" + part
		}
	}
	return py.Str(py.Decode(strings.Join(parts, ""), "utf-8", "replace"))
}

func unquotePlus(text string) py.Value { return unquoteURL(strings.ReplaceAll(text, "+", " ")) }

// queryPairs reads the parameters (qs, keep_blank_values=).
func queryPairs(a py.Args) (pairs []py.Value) {
	for field := range strings.SplitSeq(a.StrOr(0, ""), "&") {
		if name, value, _ := strings.Cut(field, "="); value != "" || field != "" && a.Flag(1) {
			pairs = append(pairs, py.Tuple{unquotePlus(name), unquotePlus(value)})
		}
	}
	return pairs
}

func encodeQuery(a py.Args) py.Value {
	pairs := a.V[0]
	if py.IsMapping(pairs) {
		pairs = py.Special(pairs, "items")
	}
	quoted := func(v py.Value) string {
		if py.IsBytes(v) {
			return quotePlus(py.AsBytes(v), "")
		}
		return quotePlus(py.ToStr(v), "")
	}
	var fields []string
	for item := range py.Each(pairs) {
		pair := py.Unpack(item, 2, -1).(py.Tuple)
		values, several := py.AsSequence(pair[1])
		if !several || !a.Flag(1) {
			values = pair[1:]
		}
		for _, v := range values {
			fields = append(fields, quoted(pair[0])+"="+quoted(v))
		}
	}
	return py.Str(strings.Join(fields, "&"))
}

func defineURLResult(name string, fields []string) *py.Type {
	t := py.NewRecordType(name, fields, nil)
	t.Lacks += " encode geturl password username"
	address := func(r *py.Record) (host, port string) {
		location := py.AsStr(r.Items[1])
		if strings.Contains(location, "[") {
			panic(py.Unsupported("IPv6 addresses in URLs"))
		}
		host, port, _ = strings.Cut(location[strings.LastIndexByte(location, '@')+1:], ":")
		return strings.ToLower(host), port
	}
	get := py.Getters[*py.Record](t)
	get("hostname", func(r *py.Record) py.Value {
		if host, _ := address(r); host != "" {
			return py.Str(host)
		}
		return py.None
	})
	get("port", func(r *py.Record) py.Value {
		if _, port := address(r); port != "" {
			return py.ToInt(py.Str(port))
		}
		return py.None
	})
	return t
}

func defineURLParse(m *py.Module) {
	m.Func("quote(string, safe=)", func(a py.Args) py.Value { return py.Str(quoteURL(textOrBytes(a.V[0]), a.StrOr(1, "/"))) })
	m.Func("quote_plus(string, safe=)", func(a py.Args) py.Value { return py.Str(quotePlus(textOrBytes(a.V[0]), a.StrOr(1, ""))) })
	m.Func("unquote(string)", func(a py.Args) py.Value { return unquoteURL(textOrBytes(a.V[0])) })
	m.Func("unquote_plus(string)", func(a py.Args) py.Value { return unquotePlus(a.Str(0)) })
	m.Func("urlencode(query, doseq=)", encodeQuery)
	m.Func("parse_qsl(qs, keep_blank_values=)", func(a py.Args) py.Value { return py.NewList(queryPairs(a)) })
	m.Func("parse_qs(qs, keep_blank_values=)", func(a py.Args) py.Value {
		query := &py.Dict{}
		for _, item := range queryPairs(a) {
			pair := item.(py.Tuple)
			if query.Get(pair[0]) == nil {
				query.Set(pair[0], &py.List{})
			}
			query.Get(pair[0]).(*py.List).Append(pair[1])
		}
		return query
	})
	pattern := regexp.MustCompile(`(?s)^[\x00- ]*(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?`)
	split := func(a py.Args) []string {
		if py.TypeOf(a.V[0]) != py.StrType {
			panic(py.Unsupported("URLs that are not str"))
		}
		parts := pattern.FindStringSubmatch(strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(a.Str(0)))[1:]
		parts[0] = strings.ToLower(parts[0])
		return parts
	}
	splitResult := defineURLResult("SplitResult", strings.Fields("scheme netloc path query fragment"))
	parseResult := defineURLResult("ParseResult", strings.Fields("scheme netloc path params query fragment"))
	m.Func("urlsplit(url)", func(a py.Args) py.Value { return &py.Record{Of: splitResult, Items: py.StrList(split(a)).Items} })
	m.Func("urlparse(url)", func(a py.Args) py.Value {
		parts, params := split(a), ""
		if last := strings.LastIndexByte(parts[2], '/') + 1; slices.Contains([]string{"", "ftp", "http", "https", "sftp"}, parts[0]) {
			var name string
			name, params, _ = strings.Cut(parts[2][last:], ";")
			parts[2] = parts[2][:last] + name
		}
		return &py.Record{Of: parseResult, Items: py.StrList([]string{parts[0], parts[1], parts[2], params, parts[3], parts[4]}).Items}
	})
}
