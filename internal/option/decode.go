package option

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/tree"
)

// Decoder fills tagged structs from nodes. The zero value is ready to use.
type Decoder struct {
	// Expand, if set, replaces references to parameters in a scalar.
	Expand func(text string) (string, error)
	// Resolve, if set, completes the value of a path option.
	Resolve func(path string) string
	// Noun is what messages call a key; "option" if empty.
	Noun string
}

// ErrSkip is what [Decoder.Expand] returns to leave a value as it is, without a mistake.
var ErrSkip = errors.New("the value is not known yet")

// Decode sets *into from the node and reports every mistake as a
// [mistake.List]. An option that the node lacks keeps the value it has in
// *into or, if that is zero, takes its declared default.
func (d Decoder) Decode(node *tree.Node, into any) error {
	run := decoding{Decoder: d}
	if run.Noun == "" {
		run.Noun = "option"
	}
	run.value(node, reflect.ValueOf(into).Elem(), Option{})
	return run.mistakes.Err()
}

type decoding struct {
	Decoder
	mistakes mistake.List
}

func (d *decoding) fail(node *tree.Node, o Option, format string, args ...any) {
	if o.Name != "" {
		format = d.Noun + " " + o.Name + ": " + format
	}
	d.mistakes.Addf(node.At, format, args...)
}

// failWithin is like fail for a message that has the noun itself.
func (d *decoding) failWithin(node *tree.Node, outer Option, message string) {
	if outer.Name != "" {
		message = outer.Name + ": " + message
	}
	d.mistakes.Addf(node.At, "%s", message)
}

var (
	nodeType        = reflect.TypeFor[*tree.Node]()
	durationType    = reflect.TypeFor[time.Duration]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

func (d *decoding) value(node *tree.Node, v reflect.Value, o Option) {
	node = nullAsText(node, o)
	switch {
	case v.Type() == nodeType:
		v.Set(reflect.ValueOf(node))
	case node.Kind == tree.Null:
		v.SetZero()
	case node.Kind == tree.Native && reflect.TypeOf(node.Value).AssignableTo(v.Type()):
		v.Set(reflect.ValueOf(node.Value))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(node, v.Elem(), o)
	case node.Kind == tree.Scalar && isScalar(v.Type()):
		d.scalar(node, v, o)
	case node.Kind == tree.Map && v.Kind() == reflect.Struct:
		d.structure(node, v, o)
	case node.Kind == tree.Map && v.Kind() == reflect.Map:
		d.goMap(node, v, o)
	case v.Kind() == reflect.Slice && o.Mapping:
		d.mapping(node, v, o)
	case v.Kind() == reflect.Slice:
		d.list(node, v, o)
	default:
		d.fail(node, o, "got %s, want %s", describeNode(node), Wanted(v.Type(), o.Mapping))
	}
}

// nullAsText keeps the word NULL where YAML's meaning for it is not the user's.
func nullAsText(node *tree.Node, o Option) *tree.Node {
	if node != nil && node.Kind == tree.Null && strings.EqualFold(node.Text, "null") && (o.Verbatim || o.NullText) {
		return &tree.Node{Kind: tree.Scalar, Text: node.Text, At: node.At}
	}
	return node
}

func isScalar(t reflect.Type) bool {
	zero := reflect.Zero(t)
	return t.Kind() == reflect.String || t.Kind() == reflect.Bool || zero.CanInt() || zero.CanUint() ||
		zero.CanFloat() || reflect.PointerTo(t).Implements(unmarshalerType)
}

func (d *decoding) list(node *tree.Node, v reflect.Value, o Option) {
	items := node.Items
	if node.Kind != tree.List {
		items = []*tree.Node{node} // one value stands for a list of one
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, len(items)))
	for _, item := range items {
		if nullAsText(item, o).Kind == tree.Null {
			d.fail(item, o, "a list item is empty; to mean the text null, put it in quotes")
			continue
		}
		if missesShortForm(item, v.Type().Elem()) {
			d.fail(item, o, "got the key %q, want a list whose items are text with no colon, or have the keys name and type", item.Items[0].Key)
			continue
		}
		element, before := reflect.New(v.Type().Elem()).Elem(), len(d.mistakes)
		// An item that was not read at all would only cause further mistakes.
		if d.value(item, element, o); item.Kind != tree.Scalar || len(d.mistakes) == before {
			v.Set(reflect.Append(v, element))
		}
	}
}

// missesShortForm reports whether a field is written as "name: TYPE", which is neither of its forms.
func missesShortForm(node *tree.Node, t reflect.Type) bool {
	return node.Kind == tree.Map && len(node.Items) > 0 && t.Implements(unmarshalerType) &&
		slices.Contains(Names(Describe(t)), "type") && node.Get("name") == nil && node.Get("type") == nil
}

func (d *decoding) goMap(node *tree.Node, v reflect.Value, o Option) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, item := range node.Items {
		element := reflect.New(v.Type().Elem()).Elem()
		d.value(item, element, o)
		v.SetMapIndex(reflect.ValueOf(item.Key).Convert(v.Type().Key()), element)
	}
}

func (d *decoding) mapping(node *tree.Node, v reflect.Value, o Option) {
	o.Mapping = false
	if node.Kind == tree.List && !slices.ContainsFunc(node.Items, func(n *tree.Node) bool { return n.Kind != tree.Native }) {
		d.list(node, v, o) // Set was given the Go pairs themselves
		return
	}
	if node.Kind != tree.Map {
		d.fail(node, o, "got %s, want a mapping", describeNode(node))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(node.Items), len(node.Items)))
	for i, item := range node.Items {
		v.Index(i).Field(0).SetString(item.Key)
		d.value(item, v.Index(i).Field(1), o)
	}
}

func (d *decoding) structure(node *tree.Node, v reflect.Value, outer Option) {
	decl := declared(v.Type())
	names := Names(decl.options)
	setPlace(v, node.At)
	rest := node.Without(names...)
	if decl.rest != nil {
		v.FieldByIndex(decl.rest).Set(reflect.ValueOf(rest))
	} else {
		for _, item := range rest.Items {
			d.failWithin(item, outer, mistake.Unknown(d.Noun, item.Key, names))
		}
	}
	for _, o := range decl.options {
		field := v.FieldByIndex(o.index)
		o.Verbatim = o.Verbatim || outer.Verbatim
		switch item := nullAsText(node.Get(o.Name), o); {
		case item != nil && item.Kind != tree.Null:
			d.value(item, field, o)
		case !isUnset(field):
		case o.Default != "":
			d.value(&tree.Node{Kind: tree.Scalar, Text: o.Default, At: node.At}, field, o)
		case o.Required:
			d.failWithin(node, outer, d.Noun+" "+o.Name+" is missing")
		}
	}
}

func setPlace(v reflect.Value, at string) {
	if v.Kind() != reflect.Struct {
		return
	}
	if index := declared(v.Type()).place; index != nil {
		v.FieldByIndex(index).SetString(at)
	}
}

func (d *decoding) scalar(node *tree.Node, v reflect.Value, o Option) {
	text := node.Text
	if d.Expand != nil && !o.Verbatim {
		var err error
		if text, err = d.Expand(text); err != nil {
			if !errors.Is(err, ErrSkip) {
				d.fail(node, o, "%s", err)
			}
			return
		}
	}
	if len(o.Choices) > 0 {
		i := slices.IndexFunc(o.Choices, func(choice string) bool { return strings.EqualFold(choice, text) })
		if i < 0 {
			d.fail(node, o, "%s", mistake.NoChoice(text, o.Choices))
			return
		}
		text = o.Choices[i]
	}
	if (o.Path || o.Program && strings.ContainsAny(text, `/\`)) && d.Resolve != nil {
		text = d.Resolve(text)
	}
	if err := setScalar(v, text); err != nil {
		d.fail(node, o, "%s", err)
		return
	}
	if o.Inverted {
		v.SetBool(!v.Bool())
	}
	setPlace(v, node.At)
}

func setScalar(v reflect.Value, text string) (err error) {
	if custom, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return custom.UnmarshalText([]byte(text))
	}
	var parsed any
	switch number := strings.ReplaceAll(strings.TrimSpace(text), "_", ""); {
	case v.Kind() == reflect.String:
		parsed = text
	case v.Kind() == reflect.Bool:
		parsed, err = parseBool(text)
	case v.Type() == durationType:
		parsed, err = time.ParseDuration(number)
	case v.CanInt():
		parsed, err = strconv.ParseInt(number, 10, v.Type().Bits())
	case v.CanUint():
		parsed, err = strconv.ParseUint(number, 10, v.Type().Bits())
	default:
		parsed, err = strconv.ParseFloat(number, v.Type().Bits())
	}
	if err != nil {
		return fmt.Errorf("got %q, want %s", text, Wanted(v.Type(), false))
	}
	v.Set(reflect.ValueOf(parsed).Convert(v.Type()))
	return nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.ErrUnsupported
}

func describeNode(node *tree.Node) string {
	switch node.Kind {
	case tree.Scalar:
		return strconv.Quote(node.Text)
	case tree.Native:
		return fmt.Sprintf("a %T", node.Value)
	default:
		return node.Kind.String()
	}
}

// Wanted words a type for messages and reference pages.
func Wanted(t reflect.Type, mapping bool) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return Wanted(t.Elem(), mapping)
	case t == durationType:
		return "a duration"
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(unmarshalerType):
		return "text"
	case mapping || t.Kind() == reflect.Map || t.Kind() == reflect.Struct:
		return "a mapping"
	case t.Kind() == reflect.Slice:
		return "a list"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt() || zero.CanUint():
		return "a whole number"
	case zero.CanFloat():
		return "a number"
	}
	return "a Go " + t.String()
}

// Fill returns a copy of a tagged struct, or of a pointer to one, with the options set.
func (d Decoder) Fill(options *tree.Node, like any) (any, error) {
	value := reflect.ValueOf(like)
	into := reflect.New(reflect.Indirect(value).Type())
	into.Elem().Set(reflect.Indirect(value))
	err := d.Decode(options, into.Interface())
	if value.Kind() != reflect.Pointer {
		into = into.Elem()
	}
	return into.Interface(), err
}
