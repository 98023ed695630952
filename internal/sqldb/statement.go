package sqldb

import (
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// Statement is SQL with values in it, which reach the database apart from the text.
type Statement []Piece

// Piece is some SQL or, if Value is set, a value that was written as SQL says.
type Piece struct {
	SQL   string
	Value *stage.Variable
	// Bare marks a value written as $name, which is plain text inside quotes.
	Bare bool
	// Computed marks SQL that a script put together. It may hold values in standard
	// quotes, so a backslash in it is only a backslash, in MySQL too.
	Computed bool
}

// binder writes a statement as one database takes it.
type binder struct {
	store *Store
	out   []byte
	args  []any
	// closer ends the literal, name or comment that is open, and opened is where that starts in out.
	closer string
	opened int
	// literal is the text of an open literal. It is bound as a whole if it holds a value.
	literal           []byte
	holdsValue, empty bool
}

// bind returns the SQL with placeholders and no final semicolon, and the values for them.
func (s *Store) bind(statement Statement) (string, []any, error) {
	b := binder{store: s}
	for i, piece := range statement {
		switch v := piece.Value; {
		case piece.Computed && s.Dialect == MySQL:
			b.scan(strings.ReplaceAll(piece.SQL, `\`, `\\`))
		case v == nil || b.closer == "\n" || b.closer == "*/" || b.closer != "" && piece.Bare:
			b.scan(piece.SQL)
		case b.closer == "'":
			b.holdsValue, b.empty = true, b.empty || v.Value.IsNull(0)
			if !v.Value.IsNull(0) {
				b.literal = text.AppendValue(b.literal, v.Field, v.Value, 0)
			}
		case b.closer != "":
			return "", nil, fmt.Errorf("%s is a bound value, so it cannot be part of a name", piece.SQL)
		default:
			b.value(v, i+1 < len(statement) && firstWord(statement[i+1].SQL) == "IS")
		}
	}
	if b.holdsValue {
		return "", nil, errors.New("the SQL has a quote that is not closed")
	}
	if b.closer == "\n" {
		b.out = b.out[:b.opened]
	}
	return strings.TrimRight(string(b.out), "; \t\r\n"), b.args, nil
}

// scan adds SQL, and follows its quotes and comments. It drops line comments,
// behind which a final semicolon could hide.
func (b *binder) scan(sql string) {
	for sql != "" {
		taken, closed := 1, ""
		switch {
		case b.closer == "":
			taken = b.open(sql)
		case b.closer == "'" && strings.HasPrefix(sql, "''"):
			taken, b.literal = 2, append(b.literal, '\'')
		case b.closer == "'" && sql[0] == '\\' && len(sql) > 1 && b.backslashEscapes():
			taken, b.literal = 2, append(b.literal, unescaped(sql[:2])...)
		case strings.HasPrefix(sql, b.closer):
			taken, closed, b.closer = len(b.closer), b.closer, ""
		default:
			b.literal = append(b.literal, sql[0])
		}
		b.out, sql = append(b.out, sql[:taken]...), sql[taken:]
		switch {
		case closed == "\n":
			b.out = append(b.out[:b.opened], '\n')
		case closed == "'" && b.holdsValue:
			b.bindLiteral()
		}
	}
}

// open starts the literal, name or comment that sql begins with, if any, and returns the length of its opener.
func (b *binder) open(sql string) int {
	b.opened, b.literal = len(b.out), b.literal[:0]
	mysql := b.store.Dialect == MySQL
	switch {
	case sql[0] == '\'' || sql[0] == '"' || sql[0] == '`':
		b.closer = sql[:1]
	case strings.HasPrefix(sql, "--") && (!mysql || len(sql) == 2 || sql[2] <= ' '), mysql && sql[0] == '#':
		b.closer = "\n"
	case strings.HasPrefix(sql, "/*"):
		b.closer = "*/"
		return 2
	case sql[0] == '$' && b.store.Dialect == Postgres:
		if tag, _, ok := strings.Cut(sql[1:], "$"); ok && strings.IndexFunc(tag, isNotWordPart) < 0 {
			b.closer = "$" + tag + "$"
			return len(b.closer)
		}
	}
	return 1
}

func (b *binder) backslashEscapes() bool {
	afterE := b.opened > 0 && b.out[b.opened-1]|0x20 == 'e' && (b.opened == 1 || isNotWordPart(rune(b.out[b.opened-2])))
	return b.store.Dialect == MySQL || b.store.Dialect == Postgres && afterE
}

// unescaped returns what a backslash and the character after it stand for.
func unescaped(pair string) string {
	if i := strings.IndexByte("0bnrtZ", pair[1]); i >= 0 {
		return "\x00\b\n\r\t\x1a"[i : i+1]
	}
	if pair[1] == '%' || pair[1] == '_' {
		return pair
	}
	return pair[1:]
}

// mark returns the placeholder of the latest value.
func (b *binder) mark() string {
	if b.store.Dialect == SQLite { // a bare ? would count from 1 again in each of several statements
		return fmt.Sprint("?", len(b.args))
	}
	return b.store.placeholder(len(b.args))
}

func (b *binder) bindLiteral() {
	var arg any
	if !b.empty {
		arg = string(b.literal)
	}
	b.args = append(b.args, arg)
	b.out = append(b.out[:b.opened], b.mark()...)
	b.holdsValue, b.empty = false, false
}

// value binds a value with its type, so that the database compares it as what it is.
// Text is left open, as a literal would be, unless nothing could tell its type.
func (b *binder) value(v *stage.Variable, testedForNull bool) {
	d, kind := b.store.Dialect, v.Field.Kind()
	var arg any
	if !v.Value.IsNull(0) {
		arg = d.argumentsOf(v.Field)(v.Value, 0)
		if d == SQLite && kind.IsDecimal() {
			arg, _ = sqliteNumber(arg.(string))
		}
	}
	b.args = append(b.args, arg)
	mark := b.mark()
	switch {
	case d == Postgres && (kind != schema.KindText || testedForNull):
		mark = "CAST(" + mark + " AS " + d.columnType(v.Field) + ")"
	case d == MySQL && kind.IsDecimal() && arg != nil:
		if _, fraction, _ := strings.Cut(arg.(string), "."); len(fraction) <= 30 && len(arg.(string)) <= 65 {
			mark = fmt.Sprintf("CAST(? AS DECIMAL(65,%d))", len(fraction))
		}
	}
	b.out = append(b.out, mark...)
}

func isNotWordPart(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
}

// firstWord returns the keyword that sql starts with, in capitals.
func firstWord(sql string) string {
	sql = strings.TrimLeft(sql, "( \t\r\n")
	if _, rest, closed := strings.Cut(sql, "*/"); closed && strings.HasPrefix(sql, "/*") {
		return firstWord(rest)
	}
	if end := strings.IndexFunc(sql, isNotWordPart); end >= 0 {
		sql = sql[:end]
	}
	return strings.ToUpper(sql)
}
