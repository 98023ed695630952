package option

import (
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/penstock-etl/penstock/internal/tree"
)

// Zero stands for an explicit 0 in an integer option, whose own zero means the default.
const Zero = math.MinInt

// Encode returns the written form of a Go value. A struct becomes a mapping of
// its options that are not zero, unless it can write itself as text. Nodes that
// have no place of their own are put at at.
func Encode(v any, at string) *tree.Node {
	return encode(reflect.ValueOf(v), at)
}

// EncodeOptions is like [Encode] for a struct, but always gives a mapping.
func EncodeOptions(v any, at string) *tree.Node {
	value := reflect.Indirect(reflect.ValueOf(v))
	if value.Kind() != reflect.Struct {
		return &tree.Node{Kind: tree.Map, At: at}
	}
	return encodeStruct(value, at)
}

func encode(v reflect.Value, at string) *tree.Node {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil() {
		return &tree.Node{At: at}
	}
	if node, ok := v.Interface().(*tree.Node); ok {
		return node
	}
	if text, ok := scalarText(v); ok {
		return &tree.Node{Kind: tree.Scalar, Text: text, At: placeOf(v, at)}
	}
	switch v.Kind() {
	case reflect.Interface:
		return encode(v.Elem(), at)
	case reflect.Pointer:
		if inner := encode(v.Elem(), at); inner.Kind != tree.Native {
			return inner
		}
	case reflect.Slice, reflect.Array:
		if isPair(v.Type().Elem()) {
			return encodeMapping(v, at)
		}
		list := &tree.Node{Kind: tree.List, At: at}
		for i := range v.Len() {
			list.Items = append(list.Items, encode(v.Index(i), at))
		}
		return list
	case reflect.Map:
		mapping := &tree.Node{Kind: tree.Map, At: at}
		for key, value := range v.Seq2() {
			mapping.Put(fmt.Sprint(key), encode(value, at))
		}
		slices.SortFunc(mapping.Items, func(a, b *tree.Node) int { return strings.Compare(a.Key, b.Key) })
		return mapping
	case reflect.Struct:
		if len(declared(v.Type()).options) > 0 {
			return encodeStruct(v, at)
		}
	default:
	}
	return &tree.Node{Kind: tree.Native, Value: v.Interface(), At: at}
}

// isPair reports whether a list of the type stands for a mapping whose order matters.
func isPair(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(0).Tag == "" &&
		t.Field(0).Name == "Name" && t.Field(0).Type.Kind() == reflect.String && t.Field(1).Name == "Value"
}

// scalarText returns the text of a value that is written as one scalar.
func scalarText(v reflect.Value) (string, bool) {
	switch value := v.Interface().(type) {
	case time.Time:
		return timeText(value), true
	case time.Duration:
		return value.String(), true
	case encoding.TextMarshaler:
		text, err := value.MarshalText()
		return string(text), err == nil
	}
	switch {
	case v.Kind() == reflect.String:
		return v.String(), true
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), true
	case v.Kind() == reflect.Int && v.Int() == Zero:
		return "0", true
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), true
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), true
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), true
	}
	return "", false
}

// timeText leaves out a midnight and a UTC zone, so that the text also fits a
// DATE or a zoneless TIMESTAMP.
func timeText(t time.Time) string {
	if t.Location() != time.UTC {
		return t.Format("2006-01-02 15:04:05.999999999-07:00")
	}
	return strings.TrimSuffix(t.Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
}

func placeOf(v reflect.Value, otherwise string) string {
	if v = reflect.Indirect(v); v.Kind() == reflect.Struct {
		if index := declared(v.Type()).place; index != nil && v.FieldByIndex(index).String() != "" {
			return v.FieldByIndex(index).String()
		}
	}
	return otherwise
}

func encodeStruct(v reflect.Value, at string) *tree.Node {
	at = placeOf(v, at)
	node := &tree.Node{Kind: tree.Map, At: at}
	d := declared(v.Type())
	for _, o := range d.options {
		switch field := v.FieldByIndex(o.index); {
		case isUnset(field):
		case o.Inverted:
			node.Put(o.Name, encode(reflect.ValueOf(false), at))
		case o.Mapping:
			node.Put(o.Name, encodeMapping(field, at))
		default:
			node.Put(o.Name, encode(field, at))
		}
	}
	if d.rest != nil {
		if rest := v.FieldByIndex(d.rest).Interface().(*tree.Node); rest != nil {
			node.Items = append(node.Items, rest.Items...)
		}
	}
	return node
}

func encodeMapping(pairs reflect.Value, at string) *tree.Node {
	node := &tree.Node{Kind: tree.Map, At: at}
	for _, pair := range pairs.Seq2() {
		// A repeated key is kept, for the stage to judge.
		member := *encode(pair.Field(1), at)
		member.Key = pair.Field(0).String()
		node.Items = append(node.Items, &member)
	}
	return node
}

// Text returns the written form of a single Go value, such as a number or a time.
func Text(v any) string {
	if node := Encode(v, ""); node.Kind == tree.Scalar {
		return node.Text
	}
	return fmt.Sprint(v)
}

// Literal returns an option's text so written that no part of it is taken for a reference.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// EncodeDecoded is like [EncodeOptions] for a struct that has its defaults filled
// in, where a zero is what the user asked for.
func EncodeDecoded(v any) *tree.Node {
	node := EncodeOptions(v, "")
	for _, o := range Describe(reflect.TypeOf(v)) {
		if o.Default != "" && !o.Inverted && node.Get(o.Name) == nil {
			node.Put(o.Name, encode(reflect.Zero(o.Type), ""))
		}
	}
	return node
}
