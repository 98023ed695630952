package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/dialect"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

// variable is a stage or loop variable.
type variable struct {
	stages.StageVariable
	written string
	field   *schema.Field
	// isSet is true once the expressions are past its own, and readEarly if one read it before.
	isSet, readEarly bool
}

// expressions translates those of one stage.
type expressions struct {
	*conversion
	variables []*variable
	// rowNumber and key are the names of what stands in for @INROWNUM and NextSurrogateKey(), once they are used.
	rowNumber, key string
	// countsOutput is true while @OUTROWNUM would be evaluated for just the rows of its link.
	countsOutput bool
}

func (x *expressions) dialect(option string) dialect.Scope {
	return dialect.Scope{Resolve: x.resolve, Formats: x.root.Settings, Note: func(difference string) { x.differs(option, "%s", difference) }}
}

func (x *expressions) resolve(name string) (syntax.Node, *schema.Field, error) {
	counter := &schema.Field{Type: schema.BigInt}
	for _, v := range x.variables {
		if strings.EqualFold(v.written, name) {
			v.readEarly = v.readEarly || !v.isSet
			return &syntax.Variable{Name: v.Name}, v.field, nil
		}
	}
	switch upper := strings.ToUpper(name); {
	case upper == "@INROWNUM":
		x.rowNumber = cmp.Or(x.rowNumber, x.freeVariable("row_number"))
		return &syntax.Variable{Name: x.rowNumber}, counter, nil
	case upper == "@OUTROWNUM" && x.countsOutput:
		return &syntax.Call{Name: "gen_row_num"}, nil, nil
	case upper == "@ITERATION":
		return &syntax.Variable{Name: "iteration"}, counter, nil
	case upper == "NEXTSURROGATEKEY()" && x.countsOutput:
		x.key = "next_surrogate_key"
		return &syntax.Column{Name: x.key}, counter, nil
	case upper == "DSSTAGENAME":
		return &syntax.Text{Value: x.stage.Name}, nil, nil
	case strings.HasPrefix(name, "@") || strings.HasSuffix(name, ")"):
		return nil, nil, fmt.Errorf("%s has no counterpart in this place", name)
	}
	if value, ok := x.scope.macro(name); ok {
		return &syntax.Text{Value: value}, nil, nil
	}
	qualifier, _, qualified := strings.Cut(name, ".")
	isLink := slices.ContainsFunc(x.in, func(e *edge) bool { return strings.EqualFold(e.design.Name, qualifier) })
	isSet := slices.ContainsFunc(x.root.Sets, func(set string) bool { return strings.EqualFold(set, qualifier) })
	column := x.inputColumn(name)
	switch p := x.scope.find(name); {
	case column.field != nil && (isLink || p == nil && !isSet):
		return &syntax.Column{Name: column.name}, column.field, nil
	case (isLink || !qualified) && p == nil && !x.knowsInputs():
		return &syntax.Column{Name: column.name}, &schema.Field{Type: schema.VarChar, Nullable: true}, nil
	case p != nil || isSet || strings.HasPrefix(name, "$") || strings.HasPrefix(name, "DS") && !qualified:
		p = x.scope.require(name)
		if !p.restored && (p.Default == nil || strings.HasPrefix(*p.Default, "${env.")) {
			p.Required = true // or the expression would take it for NULL
		}
		value := &schema.Field{Type: p.Type}
		if value.Kind() == schema.KindInvalid { // a path or a secret
			value.Type = schema.VarChar
		}
		return &syntax.Variable{Name: p.Name}, value, nil
	}
	return nil, nil, fmt.Errorf("there is no column, variable or parameter %s", name)
}

// freeVariable returns a name that no parameter or variable has.
func (x *expressions) freeVariable(name string) string {
	name = Identifier(name)
	for x.scope.isTaken(name) || strings.EqualFold(name, "iteration") ||
		slices.ContainsFunc(x.variables, func(v *variable) bool { return strings.EqualFold(v.Name, name) }) {
		name += "_"
	}
	return name
}

var stringLiterals = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|"[^"]*"`) })

// accept returns a translation's text, or refuses the option.
func (x *expressions) accept(option, source string, v dialect.Value, err error) string {
	if slices.ContainsFunc(stringLiterals().FindAllString(source, -1), func(s string) bool { return design.IsSecretValue(s[1 : len(s)-1]) }) {
		x.refuse(option, "its expression seems to hold a password, so it is not copied")
		x.lose("stage %s: an expression seems to hold a password; give that as a SECRET", x.prefix+x.name)
		return ""
	}
	if err != nil {
		if design.IsSecretValue(source) {
			source = "its expression"
		}
		x.refuse(option, "%s, in %.2000s", err, strings.Join(strings.Fields(source), " "))
		return ""
	}
	x.lossy = x.lossy || v.CanFail
	return v.String()
}

func (c *conversion) transformer() {
	x := &expressions{conversion: c}
	ofStage, ofLoop := c.settings.All("StageVariables"), c.settings.All("LoopVariables")
	for _, s := range slices.Concat(ofStage, ofLoop) {
		x.declare(s.Below)
	}
	for i, s := range ofStage {
		x.assign(x.variables[i], s.Below)
	}
	loop := stages.Loop{While: x.condition("LoopCondition", c.settings.Text("LoopCondition", "loop_condition"))}
	for i, s := range ofLoop {
		x.assign(x.variables[len(ofStage)+i], s.Below)
	}
	x.route()
	for _, e := range c.out {
		x.deriveAll(e)
	}

	var variables []stages.StageVariable
	if x.rowNumber != "" {
		variables = append(variables, stages.StageVariable{Name: x.rowNumber, Value: "gen_row_num()"})
	}
	for i, s := range slices.Concat(ofStage, ofLoop) {
		if x.initialise(x.variables[i], s.Below); i < len(ofStage) {
			variables = append(variables, x.variables[i].StageVariable)
		} else {
			loop.Variables = append(loop.Variables, x.variables[i].StageVariable)
		}
	}
	if len(variables) > 0 {
		c.set("variables", variables)
	}
	if loop.While != "" {
		c.set("loop", loop)
	}
	x.addSurrogateKey()
	c.refuseIfOn("a routine cannot be run around the stage", "Triggers")
	if c.settings.On("OldNullHandling") {
		c.differs("OldNullHandling", "NULL spreads through an expression, as it does in DataStage without this setting, and does not cost the row")
	}
}

func (x *expressions) declare(s design.Settings) {
	column := &design.Column{Name: s.Text("Name"), Type: design.TypeOf(cmp.Or(s.Text("SqlType"), "VARCHAR")), Nullable: true}
	column.Length, _ = strconv.Atoi(s.Text("Precision")) // none means no bound
	column.Scale, _ = strconv.Atoi(s.Text("Scale"))
	s.All("Extended", "Description", "Nullable", "id")
	if f, _ := column.Field(); f.Kind().IsVariable() { // DataStage does not hold a variable to its length
		column.Length = 0
	} else if f.Kind().IsDecimal() && column.Length > schema.MaxPrecision {
		column.Length = schema.DefaultPrecision
	}
	v := &variable{written: column.Name, field: x.field(column)}
	v.Name, v.Type = x.freeVariable(column.Name), v.field.TypeName()
	x.variables = append(x.variables, v)
}

func (x *expressions) assign(v *variable, s design.Settings) {
	if source := s.Text("Derivation"); source != "" {
		value, err := x.dialect(v.written).Variable(source, v.field)
		v.Value, v.isSet = x.accept(v.written, source, value, err), true
		x.lossy = x.lossy || mayNotFit(&value.Type, v.field)
		v.field = new(*v.field)
		v.field.Nullable = value.Type.Nullable || value.Type.Type == ""
	}
}

// initialise gives a variable its first value, if anything can see that.
func (x *expressions) initialise(v *variable, s design.Settings) {
	source := s.Text("InitialValue")
	if !v.readEarly {
		return
	}
	if source == "" && v.field.Kind().IsNumber() {
		source = "0"
	} else if source == "" {
		source = "'" + *TypeDefault(v.field) + "'"
	}
	value, err := x.dialect(v.written).Variable(source, v.field)
	v.Initial = x.accept(v.written, source, value, err)
}

func (x *expressions) condition(option, source string) string {
	if source == "" {
		return ""
	}
	value, err := x.dialect(option).Constraint(source)
	return x.accept(option, source, value, err)
}

// route sets the outputs' conditions. DataStage's otherwise link takes the rows that no link before it took.
func (x *expressions) route() {
	var earlier []string
	for i, e := range x.out {
		own := e.design.Output
		where := x.condition("link "+e.name, own.Text("TransformerConstraint"))
		if own.On("RowLimit") {
			x.refuse("link "+e.name, "a run cannot be aborted after a number of rows")
		}
		switch {
		case !own.On("Reject") || len(earlier) == 0:
		case where == "" && i == len(x.out)-1 && !slices.Contains(earlier, "TRUE"):
			e.sent.set("otherwise", true)
		default:
			where = strings.TrimSuffix("NOT ("+strings.Join(earlier, " OR ")+") AND ("+where+")", " AND ()")
		}
		e.sent.set("where", where)
		earlier = append(earlier, cmp.Or(where, "TRUE"))
	}
}

func (x *expressions) deriveAll(e *edge) {
	var used []*schema.Field
	s := x.fields(e, func(column *design.Column, f *schema.Field) bool {
		source, option := cmp.Or(column.Derivation, column.Name), e.name+"."+column.Name
		x.countsOutput = !slices.Contains(strings.Fields(strings.ToLower(source)), "then")
		value, err := x.dialect(option).Expression(source, f)
		if qualifier, name, _ := strings.Cut(source, "."); err != nil && qualifier == x.in[0].design.Name && x.in[0].carried.Index(name) >= 0 {
			value, err = x.dialect(option).Modify(dialect.Change{From: source}, f) // a name that is no word
		}
		x.countsOutput = false
		used = append(used, x.derive(f, option, source, value, err))
		return true
	})
	if e.design.Propagates && len(s.Fields) > 0 && !x.knowsInputs() && x.deriveOnStage(e, s) {
		return
	}
	e.declare(s)
	for _, from := range x.propagated(e, s, used) {
		s.Fields = append(s.Fields, from.field.Downstream())
	}
	e.carried = s
}

// deriveOnStage adds an output's columns to ones that are not known before the
// run. It reports false if the stage's own derive would not mean the same.
func (x *expressions) deriveOnStage(e *edge, s *schema.Schema) bool {
	var derive []stage.Pair
	later := YAML(e.sent.written())
	for _, f := range slices.Backward(s.Fields) {
		if f.Derivation == "" && f.Source == "" {
			continue
		}
		// What follows would see the new value, and a renamed column would stay.
		reads := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(f.Name, "")) + `($|\W)`)
		if reads.MatchString(later) || f.Source != "" || f.Rounding != "" || len(x.out) > 1 {
			return false
		}
		value := f.Derivation
		if f.Kind() != schema.KindText {
			value = "cast(" + value + ", '" + strings.ToLower(f.TypeName()) + "')"
		}
		derive, later = slices.Insert(derive, 0, stage.Pair{Name: f.Name, Value: value}), later+" "+f.Derivation
	}
	x.set("derive", derive)
	return true
}

// derive gives a field its value, and returns the input's field if it is merely that.
func (x *expressions) derive(f *schema.Field, option, source string, value dialect.Value, err error) *schema.Field {
	f.Derivation = x.accept(option, source, value, err)
	x.lossy = x.lossy || mayNotFit(&value.Type, f) || value.Type.Nullable && !f.Nullable
	column, copied := value.Tree.(*syntax.Column)
	if !copied {
		return nil
	}
	if f.Derivation = ""; column.Name != f.Name {
		f.Source = column.Name
	}
	return x.in[0].carried.Field(column.Name)
}

// addSurrogateKey puts the stage that NextSurrogateKey() reads before this one.
func (x *expressions) addSurrogateKey() {
	state, start := x.settings.Text("SKStateFile", "SurKeyStateFile", "StateFile"), x.value("InitialValue")
	x.settings.All("SKKeySourceType", "BlockSize")
	if x.key != "" {
		keys := x.insert(x.in[0], "Surrogate Key", x.name+"_key")
		keys.set("column", x.key)
		x.keepKeys(keys, cmp.Or(state, x.root.Name+"."+x.name), start)
	}
}

func (c *conversion) modify() {
	x := &expressions{conversion: c}
	c.refuseIfOn("the specifications are in a file that the export lacks", "specfile", "file")
	specs := c.settings.All("modifyspec")
	var source []string
	for _, spec := range specs {
		spec.Below.All("specsuffix")
		source = append(source, spec.Value)
	}
	m, err := dialect.ParseModify(strings.Join(source, ";"))
	if err != nil {
		c.refuse("modifyspec", "%s", err)
	}
	for _, e := range c.out {
		s := x.modified(m)
		if declared := c.fields(e, nil); len(declared.Fields) > 0 {
			if e.design.Propagates {
				declared.Fields = append(declared.Fields, slices.DeleteFunc(s.Fields, func(f *schema.Field) bool { return declared.Index(f.Name) >= 0 })...)
			}
			s = declared
		} else if !c.knowsInputs() {
			c.refuse("modifyspec", "neither link declares its columns; write the changes as a Modify stage")
			continue
		}
		for _, f := range s.Fields {
			change := dialect.Change{From: f.Name}
			if i := slices.IndexFunc(m.Changes, func(c dialect.Change) bool { return strings.EqualFold(c.Name, f.Name) }); i >= 0 {
				change = m.Changes[i]
			}
			value, err := x.dialect("modifyspec").Modify(change, f)
			x.derive(f, "modifyspec", "the specification of "+f.Name, value, err)
		}
		e.declare(s)
	}
}

// modified returns the columns that a Modify stage makes of its input's.
func (x *expressions) modified(m dialect.Modification) *schema.Schema {
	listed := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(each string) bool { return strings.EqualFold(each, name) })
	}
	s := schema.New()
	add := func(f *schema.Field) {
		if s.Index(f.Name) < 0 {
			s.Fields = append(s.Fields, f)
		}
	}
	for _, in := range x.in[0].carried.Fields {
		replaced := false
		for _, change := range m.Changes {
			replaced = replaced || strings.EqualFold(change.Name, in.Name)
			if !strings.EqualFold(change.From, in.Name) {
				continue
			}
			value, _ := x.dialect("modifyspec").Modify(change, &schema.Field{}) // a mistake is reported with the derivation
			f := &schema.Field{Type: cmp.Or(value.Type.Type, in.Type), Length: value.Type.Length, Scale: value.Type.Scale, Unsigned: value.Type.Unsigned}
			if change.Type != nil {
				f = x.field(change.Type)
			}
			f.Name, f.Nullable, replaced = change.Name, f.Nullable || value.Type.Nullable, true
			add(f)
		}
		if !replaced && !listed(m.Drop, in.Name) && (len(m.Keep) == 0 || listed(m.Keep, in.Name)) {
			add(in.Downstream())
		}
	}
	return s
}
