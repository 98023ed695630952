package files

import (
	"slices"
	"strings"
	"unicode/utf8"

	py "github.com/penstock-etl/penstock/internal/python/object"
)

var (
	csvError       = py.NewType("_csv.Error", py.ExceptionType)
	readerType     = py.NewType("_csv.reader", py.ObjectType)
	writerType     = py.NewType("_csv.writer", py.ObjectType)
	dictReaderType = py.NewType("csv.DictReader", readerType)
	dictWriterType = py.NewType("csv.DictWriter", writerType)
)

// The values of quoting.
const (
	quoteMinimal = iota
	quoteAll
	quoteNonNumeric
	quoteNone
)

// none stands for a quote or escape character that is not set.
const none rune = -1

type dialect struct {
	delimiter, quote, escape       rune
	doubleQuote, skipSpace, strict bool
	terminator                     string
	quoting                        int
}

func character(name string, v py.Value) rune {
	if py.IsNone(v) && name != "delimiter" {
		return none
	}
	if py.TypeOf(v) != py.StrType || py.Len(v) != 1 {
		panic(py.TypeError.Errorf(`"%s" must be a 1-character string`, name))
	}
	r, _ := utf8.DecodeRuneInString(py.AsStr(v))
	return r
}

// dialectOf reads the last two parameters, (dialect=, **options).
func dialectOf(a py.Args) dialect {
	d := dialect{delimiter: ',', quote: '"', escape: none, doubleQuote: true, terminator: "\r\n"}
	switch name := a.StrOr(len(a.V)-2, "excel"); name {
	case "excel":
	case "excel-tab":
		d.delimiter = '\t'
	case "unix":
		d.terminator, d.quoting = "\n", quoteAll
	default:
		panic(csvError.Errorf("unknown dialect"))
	}
	for key, v := range a.Keywords().All() {
		switch name := py.AsStr(key); name {
		case "delimiter":
			d.delimiter = character(name, v)
		case "quotechar":
			d.quote = character(name, v)
		case "escapechar":
			d.escape = character(name, v)
		case "doublequote":
			d.doubleQuote = bool(v.Truth())
		case "skipinitialspace":
			d.skipSpace = bool(v.Truth())
		case "strict":
			d.strict = bool(v.Truth())
		case "lineterminator":
			d.terminator = py.AsStr(v)
		case "quoting":
			d.quoting = py.AsIndex(v)
		default:
			panic(py.TypeError.Errorf("'%s' is an invalid keyword argument for this function", name))
		}
	}
	if d.quote == none || d.quoting == quoteNone {
		d.quoting = quoteNone
	}
	return d
}

// reader is csv.reader, and with fields set csv.DictReader. The module's leniency with stray quotes
// is part of what scripts expect, so Go's reader cannot stand in.
type reader struct {
	py.Base
	dialect
	class                    *py.Type
	lines                    *py.Iterator
	lineNumber               int
	fields, restKey, restVal py.Value
}

func (r *reader) Class() *py.Type { return r.class }

// record is a row being read.
type record struct {
	values                          []py.Value
	field                           []byte
	started, quoted, inside, escape bool // of the field; inside means within its quotes
	closed                          bool // the last character closed the quotes
}

func (r *reader) endField(rec *record) {
	var v py.Value = py.Str(rec.field)
	if r.quoting == quoteNonNumeric && !rec.quoted && len(rec.field) > 0 {
		v = py.FloatType.Call(nil, []py.Value{v}, nil)
	}
	*rec = record{values: append(rec.values, v), field: rec.field[:0]}
}

// feed takes one line, and reports whether that ended the row.
func (r *reader) feed(rec *record, line string) bool {
	for i, c := range line {
		wasClosed := rec.closed
		rec.closed = false
		switch isQuote := c == r.quote && r.quoting != quoteNone; {
		case rec.escape:
			rec.field, rec.escape = utf8.AppendRune(rec.field, c), false
			if c == '\n' && i == len(line)-1 {
				return false
			}
		case c == r.escape && !wasClosed:
			rec.started, rec.escape = true, true
		case isQuote && rec.inside:
			rec.inside, rec.closed = false, r.doubleQuote
		case rec.inside:
			rec.field = utf8.AppendRune(rec.field, c)
		case isQuote && wasClosed:
			rec.field, rec.inside = utf8.AppendRune(rec.field, c), true
		case isQuote && !rec.started:
			rec.started, rec.quoted, rec.inside = true, true, true
		case c == '\n' || c == '\r':
			if strings.Trim(line[i:], "\r\n") != "" {
				panic(csvError.Errorf("new-line character seen in unquoted field - do you need to open the file with newline=''?"))
			}
			return true
		case c == ' ' && r.skipSpace && !rec.started:
		case c == r.delimiter:
			r.endField(rec)
		case wasClosed && r.strict:
			panic(csvError.Errorf("'%c' expected after '%c'", r.delimiter, r.quote))
		default:
			rec.field, rec.started = utf8.AppendRune(rec.field, c), true
		}
	}
	if rec.escape { // the end of the line is what it escapes
		rec.field, rec.escape = append(rec.field, '\n'), false
		return false
	}
	return !rec.inside
}

// row returns the next row, or nil at the end.
func (r *reader) row() *py.List {
	var rec record
	for first := true; ; first = false {
		v := r.lines.Step()
		line, isText := v.(py.Str)
		switch {
		case v == nil && first:
			return nil
		case v == nil && r.strict:
			panic(csvError.Errorf("unexpected end of data"))
		case v != nil && !isText:
			panic(csvError.Errorf("iterator should return strings, not %s (the file should be opened in text mode)", py.TypeName(v)))
		case v != nil:
			if r.lineNumber++; first && strings.Trim(string(line), "\r\n") == "" {
				return &py.List{}
			}
			if !r.feed(&rec, string(line)) {
				continue
			}
		}
		r.endField(&rec)
		return py.NewList(rec.values)
	}
}

func (r *reader) fieldNames() py.Value {
	if py.IsNone(r.fields) {
		if header := r.row(); header != nil {
			r.fields = header
		}
	}
	return r.fields
}

func (r *reader) next() py.Value {
	if r.class == readerType {
		if row := r.row(); row != nil {
			return row
		}
		return nil
	}
	fields, row := r.fieldNames(), r.row()
	for row != nil && len(row.Items) == 0 {
		row = r.row()
	}
	if row == nil {
		return nil
	}
	names := py.Items(fields)
	d := py.NewDict(len(names))
	for i, name := range names {
		if i < len(row.Items) {
			d.Set(name, row.Items[i])
		} else {
			d.Set(name, r.restVal)
		}
	}
	if len(row.Items) > len(names) {
		d.Set(r.restKey, py.NewList(row.Items[len(names):]))
	}
	return d
}

func (r *reader) GetAttr(name string) py.Value {
	if name == "fieldnames" && r.class == dictReaderType {
		return r.fieldNames()
	}
	return nil
}

func (r *reader) SetAttr(name string, v py.Value) {
	if name != "fieldnames" || v == nil {
		panic(py.Unsupported("changing a reader's %s", name))
	}
	r.fields = v
}

// writer is csv.writer, and with fields set csv.DictWriter.
type writer struct {
	py.Base
	dialect
	class           *py.Type
	write           py.Value
	fields, restVal py.Value
	ignoreExtras    bool
}

func (w *writer) Class() *py.Type { return w.class }

func (w *writer) appendField(line []byte, v py.Value, alone bool) []byte {
	text := ""
	if !py.IsNone(v) {
		text = py.ToStr(v)
	}
	number := py.IsInt(v) || py.TypeOf(v) == py.FloatType || py.TypeOf(v).Lookup("__float__") != nil
	quoted := w.quoting == quoteAll || w.quoting == quoteNonNumeric && !number || alone && text == ""
	if quoted && w.quoting == quoteNone {
		panic(csvError.Errorf("single empty field record must be quoted"))
	}
	start := len(line)
	for _, c := range text {
		special := c == w.delimiter || c == w.quote || c == '\n' || c == '\r' || strings.ContainsRune(w.terminator, c)
		switch {
		case c == w.escape || special && (w.quoting == quoteNone || c == w.quote && !w.doubleQuote):
			if w.escape == none {
				panic(csvError.Errorf("need to escape, but no escapechar set"))
			}
			line = utf8.AppendRune(line, w.escape)
		case c == w.quote:
			line, quoted = utf8.AppendRune(line, c), true
		case special:
			quoted = true
		}
		line = utf8.AppendRune(line, c)
	}
	if quoted {
		line = utf8.AppendRune(slices.Insert(line, start, []byte(string(w.quote))...), w.quote)
	}
	return line
}

func (w *writer) writeValues(in *py.Interp, values []py.Value) py.Value {
	var line []byte
	for i, v := range values {
		if i > 0 {
			line = utf8.AppendRune(line, w.delimiter)
		}
		line = w.appendField(line, v, len(values) == 1)
	}
	return in.Call(w.write, py.Str(append(line, w.terminator...)))
}

func (w *writer) writeRow(in *py.Interp, row py.Value) py.Value {
	if w.fields == nil {
		return w.writeValues(in, py.Items(row))
	}
	var extras []string
	for key := range py.Each(in.Call(py.GetAttr(row, "keys"))) {
		if !w.ignoreExtras && !py.Contains(w.fields, key) {
			extras = append(extras, py.Repr(key))
		}
	}
	if extras != nil {
		panic(py.ValueError.Errorf("dict contains fields not in fieldnames: %s", strings.Join(extras, ", ")))
	}
	values, get := py.Collect(w.fields), py.GetAttr(row, "get")
	for i, name := range values {
		values[i] = in.Call(get, name, w.restVal)
	}
	return w.writeValues(in, values)
}

// DefineCSV fills the csv module.
func DefineCSV(m *py.Module) {
	m.Types(csvError, dictReaderType, dictWriterType)
	for i, name := range []string{"QUOTE_MINIMAL", "QUOTE_ALL", "QUOTE_NONNUMERIC", "QUOTE_NONE"} {
		m.Members[name] = py.Int(i)
	}
	readerType.Lacks, writerType.Lacks = "dialect reader restkey restval", "dialect writer restval extrasaction"
	m.Func("reader(lines, dialect=, **options)", func(a py.Args) py.Value {
		return &reader{class: readerType, dialect: dialectOf(a), lines: py.Iter(a.V[0])}
	})
	dictReaderType.Constructor("(f, fieldnames=, restkey=, restval=, dialect=, **options)", func(a py.Args) py.Value {
		return &reader{
			class: dictReaderType, dialect: dialectOf(a), lines: py.Iter(a.V[0]),
			fields: a.Or(1, py.None), restKey: a.Or(2, py.None), restVal: a.Or(3, py.None),
		}
	})
	py.Getters[*reader](readerType)("line_num", func(r *reader) py.Value { return py.Int(r.lineNumber) })
	reads := py.Methods[*reader](readerType)
	reads("__iter__()", func(r *reader, _ py.Args) py.Value { return py.NewIterator(nil, r.next) })
	reads("__next__()", func(r *reader, _ py.Args) py.Value { return nextOf(py.NewIterator(nil, r.next)) })

	m.Func("writer(file, dialect=, **options)", func(a py.Args) py.Value {
		return &writer{class: writerType, dialect: dialectOf(a), write: py.GetAttr(a.V[0], "write")}
	})
	dictWriterType.Constructor("(f, fieldnames, restval=, extrasaction=, dialect=, **options)", func(a py.Args) py.Value {
		return &writer{
			class: dictWriterType, dialect: dialectOf(a), write: py.GetAttr(a.V[0], "write"),
			fields: a.V[1], restVal: a.Or(2, py.Str("")), ignoreExtras: a.StrOr(3, "raise") == "ignore",
		}
	})
	writes := py.Methods[*writer](writerType)
	writes("writerow(row)", func(w *writer, a py.Args) py.Value { return w.writeRow(a.In, a.V[0]) })
	writes("writerows(rows)", func(w *writer, a py.Args) py.Value {
		for row := range py.Each(a.V[0]) {
			w.writeRow(a.In, row)
		}
		return nil
	})
	py.Getters[*writer](dictWriterType)("fieldnames", func(w *writer) py.Value { return w.fields })
	py.Methods[*writer](dictWriterType)("writeheader()", func(w *writer, a py.Args) py.Value { return w.writeValues(a.In, py.Items(w.fields)) })
}
