package object

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AsStr returns v, which must be a str.
func AsStr(v Value) string {
	s, ok := v.(Str)
	if !ok {
		panic(TypeError.Errorf("must be str, not %s", TypeName(v)))
	}
	return string(s)
}

// IsSpace is str.isspace for one character.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// StrList returns a list of str.
func StrList(parts []string) *List {
	items := make([]Value, len(parts))
	for i, part := range parts {
		items[i] = Str(part)
	}
	return NewList(items)
}

// window applies the optional start and end parameters that follow the first. It reports false
// if start is past the end, where not even the empty string is found.
func window(s Str, a Args) (part string, offset int, ok bool) {
	if !a.Has(1) && !a.Has(2) {
		return string(s), 0, true
	}
	length := CharCount(string(s))
	start, stop, _ := (&Slice{Start: a.V[1], Stop: a.V[2]}).bounds(length)
	if start > stop || a.Has(1) && a.Int(1) > length {
		return "", 0, false
	}
	return string(s[ByteOffset(string(s), start):ByteOffset(string(s), stop)]), start, true
}

func finder(search func(s, part string) int, mustFind bool) func(Str, Args) Value {
	return func(s Str, a Args) Value {
		part, offset, ok := window(s, a)
		if i := search(part, a.Str(0)); ok && i >= 0 {
			return Int(offset + CharCount(part[:i]))
		}
		if mustFind {
			panic(ValueError.Errorf("substring not found"))
		}
		return Int(-1)
	}
}

func affixTest(name string, has func(s, affix string) bool) func(Str, Args) Value {
	return func(s Str, a Args) Value {
		part, _, ok := window(s, a)
		switch affix := a.V[0].(type) {
		case Str:
			return Bool(ok && has(part, string(affix)))
		case Tuple:
			for _, choice := range affix {
				if ok && has(part, AsStr(choice)) {
					return True
				}
			}
			return False
		}
		panic(TypeError.Errorf("%s first arg must be str or a tuple of str, not %s", name, TypeName(a.V[0])))
	}
}

func separator(a Args) string {
	sep := a.Str(0)
	if sep == "" {
		panic(ValueError.Errorf("empty separator"))
	}
	return sep
}

func split(self Str, a Args) Value {
	s, limit := string(self), a.IntOr(1, -1)
	if a.Has(0) {
		return Split(s, separator(a), limit)
	}
	found := make([]Str, 0, 16)
	for s = strings.TrimLeftFunc(s, IsSpace); s != ""; s = strings.TrimLeftFunc(s, IsSpace) {
		end := strings.IndexFunc(s, IsSpace)
		if end < 0 || len(found) == limit {
			end = len(s)
		}
		found, s = append(found, Str(s[:end])), s[end:]
	}
	list, parts := listOfParts(len(found))
	copy(parts, found)
	return list
}

// Split is s.split(sep, limit), for a separator that is not empty.
func Split(s, sep string, limit int) Value {
	if len(sep) == 1 && limit < 0 && 8 <= len(s) && len(s) <= 64 {
		return splitShort(s, sep[0])
	}
	count := strings.Count(s, sep)
	if limit >= 0 {
		count = min(count, limit)
	}
	list, parts := listOfParts(count + 1)
	for i := range count {
		at := strings.Index(s, sep)
		parts[i], s = Str(s[:at]), s[at+len(sep):]
	}
	parts[count] = Str(s)
	return list
}

// splitShort finds all separators in one pass, eight bytes at a time.
func splitShort(s string, sep byte) Value {
	const ones, lows, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	var found uint64
	for next := 0; next < len(s); next += 8 {
		at := min(next, len(s)-8)
		differs := binary.LittleEndian.Uint64([]byte(s[at:at+8])) ^ ones*uint64(sep)
		equal := ^(differs&lows + lows | differs) >> 7 & ones
		found |= equal * gather >> 56 << (at & 63)
	}
	list, parts := listOfParts(bits.OnesCount64(found) + 1)
	from := 0
	for i := range parts {
		to := min(bits.TrailingZeros64(found), len(s))
		parts[i], from, found = Str(s[from:to]), to+1, found&(found-1)
	}
	return list
}

// listOfParts returns a list of str, and their places for the caller to fill. A short one is a single allocation.
func listOfParts(count int) (list *List, parts []Str) {
	const few = 7
	if count > few {
		list, parts = NewList(make([]Value, count)), make([]Str, count)
	} else {
		block := new(struct {
			list  List
			items [few]Value
			parts [few]Str
		})
		list, parts = &block.list, block.parts[:count]
		list.Items = block.items[:count:count]
	}
	for i := range parts {
		list.Items[i] = Box(&parts[i])
	}
	return list, parts
}

// splitFromRight splits the mirror image.
func splitFromRight(s Str, a Args) Value {
	backwards := Slice{Step: Int(-1)}
	sep := a.V[0]
	if a.Has(0) {
		sep = GetSlice(Str(a.Str(0)), backwards)
	}
	parts := split(GetSlice(s, backwards).(Str), Args{V: []Value{sep, a.V[1]}}).(*List)
	for i, part := range parts.Items {
		parts.Items[i] = GetSlice(part, backwards)
	}
	return GetSlice(parts, backwards)
}

func splitLines(s, breaks string, keepEnds bool) (lines []string) {
	for s != "" {
		end := strings.IndexAny(s, breaks)
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
	}
	return lines
}

func join(sep Str, a Args) Value {
	it := a.V[0]
	if _, ok := AsSequence(it); !ok {
		if it = tryIter(it); it == (*Iterator)(nil) {
			panic(TypeError.Errorf("can only join an iterable"))
		}
	}
	items, size := Items(it), 0
	for i, item := range items {
		s, ok := item.(Str)
		if !ok {
			panic(TypeError.Errorf("sequence item %d: expected str instance, %s found", i, TypeName(item)))
		}
		size += len(s) + len(sep)
	}
	CheckBytes(size)
	joined, text := newStr(max(size-len(sep), 0))
	for i, item := range items {
		if i > 0 {
			text = text[copy(text, sep):]
		}
		text = text[copy(text, item.(Str)):]
	}
	return joined
}

func stripper(byFunc func(string, func(rune) bool) string, bySet func(s, set string) string) func(Str, Args) Value {
	return func(s Str, a Args) Value {
		if a.Has(0) {
			return Str(bySet(string(s), a.Str(0)))
		}
		return Str(byFunc(string(s), IsSpace))
	}
}

// padder fills to a width; left says how much of the gap goes on the left.
func padder(left func(gap, width int) int) func(Str, Args) Value {
	return func(s Str, a Args) Value {
		fill, gap := a.StrOr(1, " "), max(a.Int(0)-CharCount(string(s)), 0)
		if CharCount(fill) != 1 {
			panic(TypeError.Errorf("The fill character must be exactly one character long"))
		}
		before := left(gap, a.Int(0))
		return Str(repeatText(fill, before) + string(s) + repeatText(fill, gap-before))
	}
}

func zfill(s Str, a Args) Value {
	zeros, sign := Str(repeatText("0", a.Int(0)-CharCount(string(s)))), 0
	if s != "" && (s[0] == '+' || s[0] == '-') {
		sign = 1
	}
	return s[:sign] + zeros + s[sign:]
}

func expandTabs(s Str, a Args) Value {
	var out strings.Builder
	size, column := a.IntOr(0, 8), 0
	for _, r := range s {
		text := string(r)
		if r == '\t' {
			text = repeatText(" ", size-column%max(size, 1))
		}
		if column += CharCount(text); r == '\n' || r == '\r' {
			column = 0
		}
		out.WriteString(text)
	}
	return Str(out.String())
}

func makeTrans(a Args) Value {
	mapping := &Dict{}
	if a.V[1] == nil {
		mapping.Update(a.V[0])
		byCode := &Dict{}
		for key, value := range mapping.All() {
			if !IsInt(key) {
				key = ord(key)
			}
			byCode.Set(key, value)
		}
		return byCode
	}
	from, to := []rune(a.Str(0)), []rune(a.Str(1))
	if len(from) != len(to) {
		panic(ValueError.Errorf("the first two maketrans arguments must have equal length"))
	}
	for i, r := range from {
		mapping.Set(Int(r), Int(to[i]))
	}
	for _, r := range a.StrOr(2, "") {
		mapping.Set(Int(r), None)
	}
	return mapping
}

func translate(s Str, a Args) Value {
	mapping, ok := a.V[0].(*Dict)
	if !ok || mapping.Missing != nil {
		panic(Unsupported("str.translate with a %s", TypeName(a.V[0])))
	}
	var out strings.Builder
	for _, r := range s {
		switch to := mapping.Get(Int(r)); {
		case to == nil:
			out.WriteRune(r)
		case IsInt(to):
			out.WriteString(AsStr(chr(AsIndex(to))))
		case !IsNone(to):
			out.WriteString(AsStr(to))
		}
		CheckBytes(out.Len())
	}
	return Str(out.String())
}

func init() {
	StrType.Constructor("(object=, encoding=, errors=)", func(a Args) Value {
		if a.V[1] != nil || a.V[2] != nil {
			return Str(Decode(AsBytes(a.V[0]), a.StrOr(1, "utf-8"), a.StrOr(2, "strict")))
		}
		if _, ok := a.V[0].(Str); ok {
			return a.V[0]
		}
		return Str(ToStr(a.Or(0, Str(""))))
	})
	StrType.Static("maketrans(x, y=, z=)", makeTrans)
	method := Methods[Str](StrType)
	method("find(sub, start=, end=)", finder(strings.Index, false))
	method("rfind(sub, start=, end=)", finder(strings.LastIndex, false))
	method("index(sub, start=, end=)", finder(strings.Index, true))
	method("rindex(sub, start=, end=)", finder(strings.LastIndex, true))
	method("startswith(prefix, start=, end=)", affixTest("startswith", strings.HasPrefix))
	method("endswith(suffix, start=, end=)", affixTest("endswith", strings.HasSuffix))
	method("count(sub, start=, end=)", func(s Str, a Args) Value {
		if part, _, ok := window(s, a); ok {
			return Int(strings.Count(part, a.Str(0)))
		}
		return Int(0)
	})
	method("replace(old, new, count=)", func(s Str, a Args) Value {
		old, replacement := a.Str(0), a.Str(1)
		if growth := len(replacement) - len(old); growth*(len(s)+1) > maxBytes {
			CheckBytes(growth * strings.Count(string(s), old))
		}
		return Str(strings.Replace(string(s), old, replacement, a.IntOr(2, -1)))
	})
	method("split(sep=, maxsplit=)", split)
	method("rsplit(sep=, maxsplit=)", splitFromRight)
	method("splitlines(keepends=)", func(s Str, a Args) Value {
		return StrList(splitLines(string(s), "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", a.Flag(0)))
	})
	method("partition(sep)", func(s Str, a Args) Value {
		if before, after, found := strings.Cut(string(s), separator(a)); found {
			return Tuple{Str(before), a.V[0], Str(after)}
		}
		return Tuple{s, Str(""), Str("")}
	})
	method("rpartition(sep)", func(s Str, a Args) Value {
		if i := strings.LastIndex(string(s), separator(a)); i >= 0 {
			return Tuple{s[:i], a.V[0], s[i+len(a.Str(0)):]}
		}
		return Tuple{Str(""), Str(""), s}
	})
	method("join(iterable)", join)
	method("strip(chars=)", stripper(strings.TrimFunc, strings.Trim))
	method("lstrip(chars=)", stripper(strings.TrimLeftFunc, strings.TrimLeft))
	method("rstrip(chars=)", stripper(strings.TrimRightFunc, strings.TrimRight))
	method("removeprefix(prefix)", func(s Str, a Args) Value { return Str(strings.TrimPrefix(string(s), a.Str(0))) })
	method("removesuffix(suffix)", func(s Str, a Args) Value { return Str(strings.TrimSuffix(string(s), a.Str(0))) })
	method("ljust(width, fillchar=)", padder(func(int, int) int { return 0 }))
	method("rjust(width, fillchar=)", padder(func(gap, _ int) int { return gap }))
	method("center(width, fillchar=)", padder(func(gap, width int) int { return gap/2 + gap&width&1 }))
	method("zfill(width)", zfill)
	method("expandtabs(tabsize=)", expandTabs)
	method("translate(table)", translate)
	method("encode(encoding=, errors=)", func(s Str, a Args) Value {
		return Bytes(Encode(string(s), a.StrOr(0, "utf-8"), a.StrOr(1, "strict")))
	})
	method("format(*args, **kwargs)", func(s Str, a Args) Value { return braceFormat(string(s), a.Rest(0), a.Keywords()) })
	method("format_map(mapping)", func(s Str, a Args) Value { return braceFormat(string(s), nil, a.V[0]) })
}
