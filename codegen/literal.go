package codegen

import (
	"cmp"
	"fmt"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/option"
	"github.com/penstock-etl/penstock/internal/tree"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

// lineWidth is the longest list that is written on one line.
const lineWidth = 80

// quote writes a string, as a raw one where that is easier to read.
func quote(s string) string {
	if strings.ContainsAny(s, "\n\"\\") && strconv.CanBackquote(strings.ReplaceAll(s, "\n", "")) {
		return "`" + s + "`"
	}
	return strconv.Quote(s)
}

// list joins the items of a call or a composite literal.
func list(items []string) string {
	if line := strings.Join(items, ", "); len(line) <= lineWidth && !strings.Contains(line, "\n") || len(items) == 1 && !strings.Contains(line, ": ") {
		return line
	}
	return "\n" + strings.Join(items, ",\n") + ",\n"
}

// scalar writes text as the Go constant that saves as that text.
func scalar(s string) string {
	if n, err := strconv.ParseInt(s, 10, 32); err == nil && strconv.FormatInt(n, 10) == s || s == "true" || s == "false" {
		return s
	}
	return quote(s)
}

// plain writes any value for Set.
func (p *program) plain(n *tree.Node) string {
	allScalar := !slices.ContainsFunc(n.Items, func(item *tree.Node) bool { return item.Kind != tree.Scalar })
	each := func(format string, value func(*tree.Node) string) string {
		written := make([]string, len(n.Items))
		for i, item := range n.Items {
			written[i] = fmt.Sprintf(format, quote(item.Key), value(item))
		}
		return "{" + list(written) + "}"
	}
	quoted := func(item *tree.Node) string { return quote(item.Text) }
	switch {
	case n.Kind == tree.Null && strings.EqualFold(n.Text, "null"):
		return quote(n.Text)
	case n.Kind == tree.Null:
		return "nil"
	case n.Kind == tree.Scalar:
		return scalar(n.Text)
	case n.Kind == tree.List && allScalar:
		return "[]string" + each("%[2]s", quoted)
	case n.Kind == tree.List:
		return "[]any" + each("%[2]s", p.plain)
	case slices.IsSortedFunc(n.Items, func(a, b *tree.Node) int { return strings.Compare(a.Key, b.Key) }):
		return "map[string]any" + each("%s: %s", p.plain)
	case allScalar:
		return "[]" + p.use("stage") + "Pair" + each("{Name: %s, Value: %s}", quoted)
	}
	return "[]struct{Name string; Value any}" + each("{%s, %s}", p.plain)
}

func (p *program) setter(o *tree.Node) string { return fmt.Sprintf("Set(%q, %s)", o.Key, p.plain(o)) }

// setters writes a call of Set for each option.
func (p *program) setters(options []*tree.Node) string {
	var calls []string
	for _, o := range options {
		calls = append(calls, p.setter(o))
	}
	return chain(calls)
}

// chain writes method calls, one a line if they are long.
func chain(calls []string) string {
	if line := strings.Join(append([]string{""}, calls...), "."); len(line) <= lineWidth || len(calls) == 1 {
		return line
	}
	return ".\n" + strings.Join(calls, ".\n")
}

// structOf writes as many options as it can as a struct of type t, and returns the others.
func (p *program) structOf(t reflect.Type, options []*tree.Node) (members []string, rest []*tree.Node) {
	value := reflect.New(t).Elem()
	for _, o := range options {
		if member, field := decodeOne(t, o); member != nil && isWritable(field) {
			value.FieldByIndex(member.Index).Set(field)
		} else {
			rest = append(rest, o)
		}
	}
	return p.members(value), rest
}

// decodeOne returns the member that holds an option with its value, or nil if that would not save as the option is written.
func decodeOne(t reflect.Type, o *tree.Node) (*reflect.StructField, reflect.Value) {
	alone := &tree.Node{Kind: tree.Map, Items: []*tree.Node{o}}
	for _, member := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(member.Tag.Get("option"), ","); name != o.Key {
			continue
		}
		decoded, only := reflect.New(t), reflect.New(t).Elem()
		_ = option.Decoder{}.Decode(alone, decoded.Interface()) // the comparison below tells whether it worked
		value := only.FieldByIndex(member.Index)
		if value.Set(decoded.Elem().FieldByIndex(member.Index)); value.Kind() == reflect.Int && o.Text == "0" {
			value.SetInt(option.Zero)
		}
		clearDefaults(reflect.Indirect(value), o)
		if option.EncodeOptions(only.Interface(), "").Equal(alone) && (value.Kind() != reflect.Int || value.Int() != option.Zero || value.Type() == reflect.TypeFor[int]()) {
			return &member, value
		}
	}
	return nil, reflect.Value{}
}

// clearDefaults empties the members of a struct that decoding filled in, as the mapping lacks them.
func clearDefaults(v reflect.Value, mapping *tree.Node) {
	if v.Kind() != reflect.Struct || mapping.Kind != tree.Map {
		return
	}
	for member, value := range v.Fields() {
		if name, _, _ := strings.Cut(member.Tag.Get("option"), ","); name != "" && mapping.Get(name) == nil && value.CanSet() {
			value.SetZero()
		}
	}
}

// aliases has the names in package stages of the types that are declared out of a program's reach.
var aliases = map[reflect.Type]string{reflect.TypeFor[stages.StageVariable](): "StageVariable", reflect.TypeFor[stages.Loop](): "Loop"}

// publicPath returns the folder of a type that a program can name, or "".
func publicPath(t reflect.Type) string {
	if aliases[t] != "" {
		return "stages"
	}
	path, ours := strings.CutPrefix(t.PkgPath(), module)
	if !ours || strings.HasPrefix(path, "internal/") || !token.IsExported(t.Name()) || strings.Contains(t.Name(), "[") {
		return ""
	}
	return path
}

// isWritable reports whether a program can name every type that a literal of the value needs.
func isWritable(v reflect.Value) bool {
	var nameable func(t reflect.Type) bool
	nameable = func(t reflect.Type) bool {
		switch {
		case t.PkgPath() != "":
			return publicPath(t) != ""
		case t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer || t.Kind() == reflect.Map:
			return nameable(t.Elem())
		}
		return t.Kind() != reflect.Interface && t.Kind() != reflect.Struct
	}
	switch v.Kind() {
	case reflect.Pointer:
		return v.IsNil() || nameable(v.Type()) && isWritable(v.Elem())
	case reflect.Struct:
		for member, value := range v.Fields() {
			if !value.IsZero() && (!member.IsExported() || !isWritable(value)) {
				return false
			}
		}
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			if !isWritable(item) {
				return false
			}
		}
	case reflect.Interface, reflect.Func:
	default:
		return true
	}
	return nameable(v.Type())
}

func (p *program) typeName(t reflect.Type) string {
	switch {
	case t.PkgPath() != "":
		return p.use(publicPath(t)) + cmp.Or(aliases[t], t.Name())
	case t.Kind() == reflect.Slice:
		return "[]" + p.typeName(t.Elem())
	case t.Kind() == reflect.Pointer:
		return "*" + p.typeName(t.Elem())
	case t.Kind() == reflect.Map:
		return "map[string]" + p.typeName(t.Elem())
	}
	return t.Name()
}

// members writes those of a struct that are set.
func (p *program) members(v reflect.Value) (written []string) {
	for member, value := range v.Fields() {
		if !value.IsZero() && member.Tag.Get("option") != ",place" {
			written = append(written, member.Name+": "+p.literal(value, false))
		}
	}
	return written
}

// literal writes a value, without its type if that is implied.
func (p *program) literal(v reflect.Value, implied bool) string {
	var written []string
	switch value := v.Interface().(type) {
	case schema.Type:
		return p.fieldType(value)
	case time.Duration:
		p.imports["time"] = true
		return duration(value)
	}
	switch v.Kind() {
	case reflect.String:
		return quote(v.String())
	case reflect.Pointer:
		switch elem := v.Elem(); {
		case elem.Kind() == reflect.Struct && implied:
			return p.literal(elem, true)
		case elem.Kind() == reflect.Struct:
			return "&" + p.literal(elem, false)
		case slices.Contains([]string{"string", "bool", "int"}, elem.Type().String()):
			return "new(" + p.literal(elem, false) + ")"
		default:
			return "new(" + p.typeName(elem.Type()) + "(" + p.literal(elem, false) + "))"
		}
	case reflect.Struct:
		written = p.members(v)
	case reflect.Slice:
		for _, item := range v.Seq2() {
			written = append(written, p.literal(item, true))
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			written = append(written, quote(key.String())+": "+p.literal(item, true))
		}
		slices.Sort(written)
	case reflect.Int, reflect.Int64:
		if v.Int() == option.Zero {
			return p.use("stage") + "Zero"
		}
		return strconv.FormatInt(v.Int(), 10)
	default:
		return fmt.Sprint(v.Interface())
	}
	if implied {
		return "{" + list(written) + "}"
	}
	return p.typeName(v.Type()) + "{" + list(written) + "}"
}

func duration(d time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{time.Hour, "Hour"}, {time.Minute, "Minute"}, {time.Second, "Second"}, {time.Millisecond, "Millisecond"}} {
		if d%unit.size == 0 {
			return fmt.Sprintf("%d * time.%s", d/unit.size, unit.name)
		}
	}
	return fmt.Sprintf("%d * time.Nanosecond", d)
}
