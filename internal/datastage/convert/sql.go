package convert

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

var (
	// sqlParts matches a string, or a reference with the word or dot on either side of it.
	sqlParts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)--.*|(?:'[^']*')+|(?:\b(?:from|join|into|table|update)\s+|[\w."]+)?(?:` + references().String() + `[\w."]*)+`)
	})
	// beforeValue matches the end of a statement's start if a value comes next, which may then be an expression.
	beforeValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:[=<>,(|]|\b(?:like|between|and|select|when|then|else))\s*$`)
	})
	// beforeConstant matches the type that makes a constant of a string, as in DATE '2020-01-31'.
	beforeConstant = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(?:date|time|timestamp|interval)\s*$`) })
	// beforeOperand is like beforeValue, for where nothing but one value can come next.
	beforeOperand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:[=<>]|\b(?:between|limit|offset))\s*$`) })
)

// sql rewrites a statement's references. DataStage pastes their text in, but
// ours are bound as values, so one that is part of a name or of the SQL takes its default.
func (c *conversion) sql(option, statement string) string {
	if design.IsSecretValue(statement) {
		c.refuse(option, "the statement seems to hold a password, so it is not copied")
		return ""
	}
	c.differs(option, "the SQL is copied as it is, in the dialect of %s", c.stage.Op)
	var out strings.Builder
	from := 0
	for _, at := range sqlParts().FindAllStringIndex(statement, -1) {
		const enough = 200 // of what comes before a part to tell its role
		out.WriteString(literal(statement[from:at[0]]))
		out.WriteString(c.sqlPart(option, statement[max(0, at[0]-enough):at[0]], statement[at[0]:at[1]]))
		from = at[1]
	}
	return out.String() + literal(statement[from:])
}

func (c *conversion) sqlPart(option, before, part string) string {
	isString := part[0] == '\''
	switch inner := strings.TrimSuffix(strings.TrimPrefix(part, "'"), "'"); {
	case !references().MatchString(part) || strings.HasPrefix(part, "--") && !c.isOurs():
		return literal(part)
	case c.isOurs() && !isString && c.isNumber(References(part)[0]):
		return c.scope.expand(part)
	case design.IsReference(inner) && (isString && !beforeConstant().MatchString(before) || !isString && c.isValue(References(part)[0], before)):
		return c.scope.expand(inner)
	case isString && beforeValue().MatchString(before):
		return c.joinedString(inner)
	}
	return references().ReplaceAllStringFunc(literal(part), func(reference string) string {
		if value, ok := c.scope.macro(strings.Trim(reference, "#")); ok {
			return literal(value)
		}
		p := c.scope.require(strings.Trim(reference, "#"))
		if p.written == "" || strings.HasPrefix(p.written, "$") {
			c.refuse(option, "%s is part of a name or of the SQL, and has no default to put there", reference)
			return reference
		}
		c.pin(option, reference, p)
		return literal(p.written)
	})
}

func (c *conversion) isNumber(reference string) bool {
	p := c.scope.find(reference)
	return p != nil && p.Kind().IsNumber()
}

// isValue reports whether a reference that stands alone is one value, rather than a list, a name or a clause.
func (c *conversion) isValue(reference, before string) bool {
	if _, isMacro := c.scope.macro(reference); isMacro {
		return false
	}
	p := c.scope.require(reference)
	if p.written == "" || strings.HasPrefix(p.written, "$") {
		return p.Kind().IsNumber() || beforeOperand().MatchString(before)
	}
	_, err := strconv.ParseFloat(p.written, 64)
	return err == nil && (p.Kind().IsNumber() || beforeOperand().MatchString(before))
}

// joinedString returns the expression that makes a string of its text and its parameters, which stay bound values.
func (c *conversion) joinedString(written string) string {
	var parts []string
	for i, text := range references().Split(written, -1) {
		if i > 0 {
			reference := References(written)[i-1]
			if value, isMacro := c.scope.macro(reference); isMacro {
				text = strings.ReplaceAll(value, "'", "''") + text
			} else {
				parts = append(parts, c.asText(reference))
			}
		}
		if text != "" {
			parts = append(parts, "'"+literal(text)+"'")
		}
	}
	if op := strings.ToLower(c.stage.Op); strings.Contains(op, "mysql") || strings.Contains(op, "mariadb") { // whose || is OR
		return "CONCAT(" + strings.Join(parts, ", ") + ")"
	}
	return "(" + strings.Join(parts, " || ") + ")"
}

// asText returns a reference to a parameter's text.
func (c *conversion) asText(reference string) string {
	p := c.scope.require(reference)
	if p.Kind() == schema.KindText || p.Type == flow.Path || p.Type == flow.Secret {
		return "${" + p.Name + "}"
	}
	return "${" + c.scope.follower(p, "_text").Name + "}"
}

// pin keeps a run from giving another value to a parameter whose default is written into a statement.
func (c *conversion) pin(option, reference string, p *parameter) {
	switch {
	case p.varies:
		c.refuse(option, "%s is part of a name or of the SQL, so its default is written in, but a value set changes it", reference)
	case p.Default == nil:
		c.refuse(option, "%s is part of a name or of the SQL, and has no default to put there", reference)
	case p.inSet: // which other jobs may change
		pinned := c.scope.follower(p, "_in_sql")
		pinned.Choices, pinned.Description = []string{p.written}, "A statement has this value written in."
		c.differs(option, "%s is part of a name or of the SQL, so its default is written in, and %s fails a run that gives it another value", reference, pinned.Name)
	default:
		p.Choices = []string{*p.Default}
		c.differs(option, "%s is part of a name or of the SQL, so its default is written in and is its only choice", reference)
	}
}

// follower returns a parameter of the job that has the text of another.
func (s *scope) follower(p *parameter, suffix string) *parameter {
	top := s.top.scope
	if found := top.find(p.Name + " " + suffix); found != nil {
		return found
	}
	field := schema.Field{Name: top.taken.take(p.Name + suffix), Type: schema.VarChar, Default: new("${" + p.Name + "}")}
	top.parameters = append(top.parameters, &parameter{Parameter: &flow.Parameter{Field: field}, reference: p.Name + " " + suffix})
	return top.parameters[len(top.parameters)-1]
}
