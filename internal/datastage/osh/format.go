package osh

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/schema"
)

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*$`) })

// CheckName fails for a name that DataStage does not allow a column.
func CheckName(name string) error {
	if !identifier().MatchString(name) {
		return fmt.Errorf("column %q: DataStage allows only letters, digits and _ in a name", name)
	}
	return nil
}

// Format writes a schema.
func Format(table *design.Table) (string, error) {
	var errs []error
	var out strings.Builder
	out.WriteString("record" + inBraces(table.Format) + "\n(\n")
	for _, c := range table.Columns {
		errs = append(errs, CheckName(c.Name))
		fmt.Fprintf(&out, "  %s: %s%s;\n", c.Name, FormatType(c), inBraces(c.Properties))
	}
	return out.String() + ")\n", errors.Join(errs...)
}

// FormatType is the reverse of [Type].
func FormatType(c *design.Column) string {
	f, _ := c.Field() // a type that is unknown is written as text
	name, arguments := "string", []string{}
	switch kind := f.Kind(); {
	case kind == schema.KindBool:
		name = "uint16"
	case kind.IsUnsigned():
		name = "uint" + strconv.Itoa(8*kind.Width())
	case kind.IsInteger():
		name = "int" + strconv.Itoa(8*kind.Width())
	case kind.IsFloat():
		name = map[int]string{4: "sfloat", 8: "dfloat"}[kind.Width()]
	case kind.IsDecimal():
		name, arguments = "decimal", []string{strconv.Itoa(f.Size()), strconv.Itoa(f.Scale)}
	case kind.IsTemporal():
		name = strings.ToLower(string(f.Type))
	case kind == schema.KindBytes:
		name = "raw"
	case slices.Contains([]schema.Type{schema.NChar, schema.NVarChar, schema.LongNVarChar}, f.Type):
		name = "ustring"
	}
	switch {
	case f.Padded():
		arguments = append(arguments, strconv.Itoa(f.Length))
	case f.Kind().IsVariable() && f.Length > 0:
		arguments = append(arguments, "max="+strconv.Itoa(f.Length))
	case c.Microseconds:
		arguments = append(arguments, "microseconds")
	}
	if f.Timezone {
		arguments = append(arguments, "timezone")
	}
	if len(arguments) > 0 {
		name += "[" + strings.Join(arguments, ",") + "]"
	}
	if c.Nullable {
		return "nullable " + name
	}
	return name
}

func inBraces(properties design.Settings) string {
	if len(properties) == 0 {
		return ""
	}
	return " {" + FormatProperties(properties) + "}"
}

// textProperties are those whose value is in quotes even if it looks like a number or a keyword.
var textProperties = []string{"value", "alphabet", "null_field", "default"}

// FormatProperties is the reverse of [Properties].
func FormatProperties(properties design.Settings) string {
	written := make([]string, len(properties))
	for i, p := range properties {
		_, notNumber := strconv.ParseFloat(p.Value, 64)
		switch {
		case len(p.Below) > 0:
			written[i] = p.Name + "={" + FormatProperties(p.Below) + "}"
		case slices.Contains(textProperties, p.Name):
			written[i] = p.Name + "=" + Quote(p.Value)
		case p.Value == p.Name:
			written[i] = p.Name
		case notNumber == nil || len(p.Value) > 1 && identifier().MatchString(p.Value):
			written[i] = p.Name + "=" + p.Value
		default:
			written[i] = p.Name + "=" + Quote(p.Value)
		}
	}
	return strings.Join(written, ", ")
}

// Quote is the reverse of [Unquote].
func Quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\000`).Replace(text) + "'"
}
