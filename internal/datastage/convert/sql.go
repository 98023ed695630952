package convert

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	declared "github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/schema"
)

var (
	// sqlParts matches a comment, a string with any letter that marks its kind, or a reference with the word or dot on either side of it.
	sqlParts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)--.*|/\*(?s:.*?)\*/|(?:\b[benx])?(?:'[^']*')+|(?:\b(?:from|join|into|table|update)\s+|[\w."]+)?(?:` + references().String() + `[\w."]*)+`)
	})
	// beforeValue matches the end of a statement's start if a value comes next, which may then be an expression.
	beforeValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(?:[=<>,(|]|\b(?:like|between|and|select|when|then|else))\s*$`)
	})
	// beforeConstant matches the type that makes a constant of a string, as in DATE '2020-01-31'.
	beforeConstant = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\b(?:date|time|timestamp|interval)\s*$`) })
	// beforePosition matches where a number stands for a column, as in ORDER BY 2, which a bound one would not.
	beforePosition = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:order|group)\s+by\s+(?:[\w."#]+(?:\s+(?:asc|desc))?\s*,\s*)*$`)
	})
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
		out.WriteString(declared.Literal(statement[from:at[0]]))
		out.WriteString(c.sqlPart(option, statement[max(0, at[0]-enough):at[0]], statement[at[0]:at[1]]))
		from = at[1]
	}
	return out.String() + declared.Literal(statement[from:])
}

func (c *conversion) sqlPart(option, before, part string) string {
	named, isComment := References(part), strings.HasPrefix(part, "--") || strings.HasPrefix(part, "/*")
	// A string is no one value if it is marked, as N'text' is, or if a default has quotes of its own, as a','b has.
	isString := part[0] == '\'' && !beforeConstant().MatchString(before) && !slices.ContainsFunc(named, c.hasQuotes)
	switch inner := strings.TrimSuffix(strings.TrimPrefix(part, "'"), "'"); {
	case len(named) == 0 || isComment && !c.isOurs():
		return declared.Literal(part)
	case isComment:
		for _, name := range named { // an export quotes them there too
			part = strings.ReplaceAll(part, "'#"+name+"#'", "#"+name+"#")
		}
		return c.scope.expand(part)
	case design.IsReference(part) && (c.isOurs() && c.isNumber(named[0]) || c.isValue(named[0], before)):
		return c.scope.expand(part)
	case isString && design.IsReference(inner) && !c.isMacro(named[0]) && c.isNumber(named[0]): // MySQL finds any word equal to the number 0
		return c.asText(named[0])
	case isString && design.IsReference(inner) && !c.isMacro(named[0]):
		return c.scope.expand(inner)
	case isString && beforeValue().MatchString(before) && !design.IsReference(inner):
		return c.joinedString(option, inner)
	}
	return references().ReplaceAllStringFunc(declared.Literal(part), func(reference string) string {
		if value, ok := c.scope.macro(strings.Trim(reference, "#")); ok {
			return declared.Literal(value)
		}
		p := c.scope.require(strings.Trim(reference, "#"))
		if p.written == "" || strings.HasPrefix(p.written, "$") {
			c.refuse(option, "%s is part of a name or of the SQL, and has no default to put there", reference)
			return reference
		}
		c.pin(option, reference, p)
		return declared.Literal(p.written)
	})
}

func (c *conversion) isMacro(reference string) bool {
	_, is := c.scope.macro(reference)
	return is
}

// hasQuotes reports whether a parameter's default was written to be pasted between quotes.
func (c *conversion) hasQuotes(reference string) bool {
	p := c.scope.find(reference)
	return p != nil && !p.restored && strings.Contains(p.written, "'")
}

func (c *conversion) isNumber(reference string) bool {
	p := c.scope.find(reference)
	return p != nil && p.Kind().IsNumber()
}

// isValue reports whether a reference that stands alone is one value, rather than a list, a name or a clause.
func (c *conversion) isValue(reference, before string) bool {
	if c.isMacro(reference) || beforePosition().MatchString(before) {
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
func (c *conversion) joinedString(option, written string) string {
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
			parts = append(parts, "'"+declared.Literal(text)+"'")
		}
	}
	op := strings.ToLower(c.stage.Op)
	if strings.Contains(op, "mysql") || strings.Contains(op, "mariadb") { // whose || is OR
		return "CONCAT(" + strings.Join(parts, ", ") + ")"
	}
	if strings.Contains(op, "odbc") || strings.Contains(op, "jdbc") || strings.HasPrefix(op, "drs") {
		c.differs(option, "a parameter is joined to the rest of its string with ||; if the database is MySQL, for which that means OR, write CONCAT")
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
	field := schema.Field{Name: top.taken.Take(p.Name + suffix), Type: schema.VarChar, Default: new("${" + p.Name + "}")}
	top.parameters = append(top.parameters, &parameter{Parameter: &flow.Parameter{Field: field}, reference: p.Name + " " + suffix})
	return top.parameters[len(top.parameters)-1]
}
