package script

import (
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// The statements, as they were written.
type (
	statement = syntax.Node

	assignment struct {
		syntax.Pos
		name  string
		value syntax.Node
	}
	call  struct{ syntax.Node }
	block struct {
		syntax.Pos
		body []statement
	}
	conditional struct {
		syntax.Pos
		condition       syntax.Node
		then, otherwise statement
	}
	loop struct {
		syntax.Pos
		condition syntax.Node
		body      statement
	}
	attempt struct {
		syntax.Pos
		body    statement
		catches []catch
	}
	exit struct {
		syntax.Pos
		value syntax.Node
	}
)

type catch struct {
	groups []Group // none means all
	body   statement
}

// declaration is a function's parameter or local variable.
type declaration struct {
	syntax.Pos
	field *schema.Field
	out   bool
}

type definition struct {
	syntax.Pos
	source     *Source
	name       string
	parameters []declaration
	locals     []declaration
	result     *schema.Field // nil if it returns nothing
	body       statement
}

// parser stops at its first mistake, after which every method returns at once.
type parser struct {
	*syntax.Parser
	source *Source
	depth  int
	err    error
}

// parse returns a script's statements and the functions that it defines.
func parse(source *Source) (*block, []*definition, error) {
	tokens, err := syntax.NewParser(source.Text)
	if err != nil {
		return &block{}, nil, err
	}
	p := &parser{Parser: tokens, source: source}
	whole := &block{}
	var functions []*definition
	for p.err == nil && p.Peek().Kind != syntax.End {
		if p.Peek().Is("CREATE") {
			functions = append(functions, p.function())
		} else {
			whole.body = append(whole.body, p.statement())
		}
	}
	return whole, functions, p.err
}

func (p *parser) fail(at syntax.Pos, format string, args ...any) {
	if p.err == nil {
		p.err = syntax.Errorf(p.source.Text, int(at), format, args...)
	}
}

func (p *parser) accept(text string) bool { return p.err == nil && p.Accept(text) }

func (p *parser) expect(text string) {
	if p.err == nil {
		p.err = p.Expect(text)
	}
}

func (p *parser) expression() (node syntax.Node) {
	if p.err == nil {
		node, p.err = p.Expression()
	}
	return node
}

// take returns the text of the next token, which must be of a kind.
func (p *parser) take(kind syntax.TokenKind, wanted string) string {
	t := p.Next()
	if t.Kind != kind {
		p.fail(t.Pos, "got %s, want %s", t, wanted)
	}
	return t.Text
}

// endStatement lets the last statement of a script go without its semicolon.
func (p *parser) endStatement() {
	if p.Peek().Kind != syntax.End {
		p.expect(";")
	}
}

func (p *parser) statement() statement {
	t := p.Peek()
	if p.depth++; p.depth > syntax.MaxDepth {
		p.fail(t.Pos, "statements are nested more than %d deep", syntax.MaxDepth)
	}
	defer func() { p.depth-- }()
	switch {
	case p.err != nil, p.accept(";"):
		return &block{Pos: t.Pos}
	case p.accept("BEGIN"):
		return p.block(t.Pos)
	case p.accept("IF"):
		s := &conditional{Pos: t.Pos, condition: p.expression()}
		p.accept("THEN")
		if s.then = p.statement(); p.accept("ELSE") {
			s.otherwise = p.statement()
		}
		return s
	case p.accept("WHILE"):
		return &loop{t.Pos, p.expression(), p.statement()}
	case p.accept("TRY"):
		return p.attempt(t.Pos)
	case p.accept("RETURN"):
		s := &exit{Pos: t.Pos}
		if !p.Peek().Is(";") {
			s.value = p.expression()
		}
		p.endStatement()
		return s
	case t.Kind == syntax.VariableName:
		p.Next()
		p.expect("=")
		s := &assignment{t.Pos, t.Text, p.expression()}
		p.endStatement()
		return s
	case t.Kind == syntax.Word && p.PeekAt(1).Is("(") && !t.Is("CATCH"):
		s := &call{p.expression()}
		p.endStatement()
		return s
	case t.Kind == syntax.Word && p.PeekAt(1).Is("="):
		p.fail(t.Pos, "got %s, want a variable, which starts with a dollar sign: $%s", t, t.Text)
	default:
		p.fail(t.Pos, "got %s, want an assignment, a call, IF, WHILE, BEGIN or TRY", t)
	}
	return nil
}

func (p *parser) block(at syntax.Pos) statement {
	s := &block{Pos: at}
	for p.err == nil && !p.accept("END") {
		if p.Peek().Kind == syntax.End {
			p.fail(at, "this BEGIN has no END")
		}
		s.body = append(s.body, p.statement())
	}
	p.accept(";")
	return s
}

func (p *parser) attempt(at syntax.Pos) statement {
	s := &attempt{Pos: at, body: p.statement()}
	for p.accept("CATCH") {
		var c catch
		if p.accept("(") {
			c.groups = p.groups()
		}
		c.body = p.statement()
		s.catches = append(s.catches, c)
	}
	if len(s.catches) == 0 {
		p.fail(p.Peek().Pos, "got %s, want CATCH; put several statements between BEGIN and END", p.Peek())
	}
	return s
}

func (p *parser) groups() (groups []Group) {
	for more := !p.accept("ALL"); more; more = p.accept(",") {
		t := p.Next()
		group, err := parseGroup(t.Text)
		if err != nil {
			p.fail(t.Pos, "%s", err)
		}
		groups = append(groups, group)
	}
	p.expect(")")
	return groups
}

func (p *parser) function() *definition {
	p.expect("CREATE")
	p.expect("FUNCTION")
	d := &definition{Pos: p.Peek().Pos, source: p.source}
	d.name = p.take(syntax.Word, "the function's name")
	p.expect("(")
	for more := !p.Peek().Is(")"); more; more = p.accept(",") {
		parameter := p.declaration()
		p.accept("IN")
		parameter.out = p.accept("OUT") || p.accept("INOUT")
		d.parameters = append(d.parameters, parameter)
	}
	p.expect(")")
	if p.accept("RETURNS") {
		d.result = p.dataType(d.name)
	}
	for p.accept("DECLARE") || p.err == nil && p.Peek().Kind == syntax.VariableName {
		if p.Peek().Kind == syntax.VariableName {
			d.locals = append(d.locals, p.declaration())
			p.expect(";")
		}
	}
	at := p.Peek().Pos
	p.expect("BEGIN")
	d.body = p.block(at)
	return d
}

func (p *parser) declaration() declaration {
	at := p.Peek().Pos
	return declaration{Pos: at, field: p.dataType(p.take(syntax.VariableName, "a variable such as $name"))}
}

// scriptTypes are the language's own names for types.
var scriptTypes = map[string]schema.Type{"INT": schema.BigInt, "DATETIME": schema.Timestamp, "LONG": schema.VarChar}

func (p *parser) dataType(name string) *schema.Field {
	at := p.Peek().Pos
	written := strings.ToUpper(p.take(syntax.Word, "a type"))
	f := &schema.Field{Name: name, Type: schema.Type(written), Nullable: true}
	if own, ok := scriptTypes[written]; ok {
		f.Type = own
	}
	if p.accept("(") {
		f.Length, _ = strconv.Atoi(p.take(syntax.Numeral, "a length"))
		if p.accept(",") {
			f.Scale, _ = strconv.Atoi(p.take(syntax.Numeral, "a scale"))
		}
		p.expect(")")
	}
	if err := f.Validate(); err != nil {
		p.fail(at, "%s", err)
	}
	return f
}
