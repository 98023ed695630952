package dialect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/expr/syntax"
	"github.com/penstock-etl/penstock/schema"
)

// Writer translates the other way: from our language into DataStage's.
type Writer struct {
	// Name returns DataStage's text for a column or a variable, and whether it may be NULL.
	Name func(syntax.Node) (text string, nullable bool)
	// Type, if set, returns that of a part, or nil if it is not known.
	Type func(syntax.Node) *schema.Field

	errs []error
}

// counterparts holds, by our function's name and number of arguments, DataStage's
// expression for it. %v takes the arguments, which go in parentheses if it is not a call.
var counterparts = map[string]string{
	"ifthenelse/3": "(If %v Then %v Else %v)", "nvl/2": "NullToValue(%v, %v)", "coalesce/2": "NullToValue(%v, %v)", "nullif/2": "MakeNull(%v, %v)",
	"upper/1": "UpCase(%v)", "lower/1": "DownCase(%v)", "length/1": "Len(%v)", "left/2": "Left(%v, %v)", "right/2": "Right(%v, %v)",
	"squeeze/1": "Trim(%v)", "squeeze/2": "Trim(%v, %v)", "trim/1": `Trim(%v, " ", "B")`, "ltrim/1": `Trim(%v, " ", "L")`, "rtrim/1": `Trim(%v, " ", "T")`,
	"ltrim_blanks/1": `Trim(%v, " ", "L")`, "rtrim_blanks/1": `Trim(%v, " ", "T")`,
	"mid/3": "%v[%v, %v]", "substr/3": "%v[%v, %v]", "field/3": "Field(%v, %v, %v)", "field/4": "Field(%v, %v, %v, %v)",
	"index_nth/3": "Index(%v, %v, %v)", "count_substr/2": "Count(%v, %v)", "replace_substr/3": "Ereplace(%v, %v, %v)",
	"translate/3": "Convert(%[2]v, %[3]v, %[1]v)", "repeat/2": "Str(%v, %v)", "reverse/1": "Reverse(%v)", "chr/1": "Char(%v)", "ascii/1": "Seq(%v)",
	"contains/2": "Contains(%v, %v)", "ends_with/2": "EndsWith(%v, %v)", "soundex/1": "Soundex(%v)", "md5/1": "MD5(%v)",
	"zero_padded/1": "DecimalToString(%v)", "zero_suppressed/1": `DecimalToString(%v, "suppress_zero")`,
	"abs/1": "Abs(%v)", "floor/1": "Floor(%v)", "ceil/1": "Ceil(%v)", "mod/2": "Mod(%v, %v)", "power/2": "Pwr(%v, %v)", "sqrt/1": "Sqrt(%v)",
	"ln/1": "Ln(%v)", "log/1": "Log10(%v)", "exp/1": "Exp(%v)", "bit_and/2": "BitAnd(%v, %v)", "bit_or/2": "BitOr(%v, %v)", "bit_xor/2": "BitXOr(%v, %v)",
	"year/1": "YearFromDate(%v)", "month/1": "MonthFromDate(%v)", "day_in_month/1": "MonthDayFromDate(%v)", "day_in_year/1": "YearDayFromDate(%v)",
	"hour/1": "HoursFromTime(%v)", "minute/1": "MinutesFromTime(%v)", "second/1": "SecondsFromTime(%v)", "make_date/3": "DateFromComponents(%v, %v, %v)",
	"trim/2": `Trim(%v, %v, "B")`, "ltrim/2": `Trim(%v, %v, "L")`, "rtrim/2": `Trim(%v, %v, "T")`, "starts_with/2": "StartsWith(%v, %v)",
	"replace_substr_ext/5": "Ereplace(%[1]v, %[2]v, %[3]v, %[5]v, %[4]v)", "match_regex/2": "RegexMatch(%v, %v)", "regex_replace/3": "RegexReplace(%v, %v, %v)",
	"index/2": "MakeNull(Index(%v, %v, 1), 0)", "substr/2": "%[1]v[%[2]v, Len(%[1]v)]", "concat_date_time/2": "TimestampFromDateTime(%v, %v)",
	"shift_months/2": "DateOffsetByComponents(%v, 0, %v, 0)", "day_in_week/1": `(WeekdayFromDate(%v, "Mon") + 1)`,
	"quarter/1": "Div(MonthFromDate(%v) + 2, 3)", "last_date/1": "DateOffsetByDays(%[1]v, DaysInMonth(%[1]v) - MonthDayFromDate(%[1]v))",
	"sign/1": "Compare(%v, 0)", "trunc/1": "AsInteger(%v)",
	"sysdate/0": "CurrentDate()", "systimestamp/0": "CurrentTimestampMS()", "systime/0": "CurrentTime()", "gen_row_num/0": "@INROWNUM",
}

var casts = map[string]string{
	"int": "AsInteger(%v)", "double": "AsDouble(%v)", "real": "AsFloat(%v)", "date": "TimestampToDate(%v)", "time": "TimestampToTime(%v)",
	"integer": "AsInteger(%v)", "bigint": "AsInteger(%v)", "decimal(76,20)": "StringToDecimal(%v)",
}

// Expression returns a Transformer's expression. A part that has no counterpart
// stays in our language, and is named in the error.
func (w *Writer) Expression(source string) (string, error) {
	tree, err := syntax.Parse(source)
	if err != nil {
		return source, err
	}
	w.errs = nil
	written := w.write(tree)
	return written, errors.Join(w.errs...)
}

func (w *Writer) lacks(n syntax.Node) string {
	w.errs = append(w.errs, fmt.Errorf("DataStage has nothing like %s", syntax.Format(n)))
	return syntax.Format(n)
}

// operand is like write, with parentheses around anything that has an operator.
func (w *Writer) operand(n syntax.Node) string {
	switch n.(type) {
	case *syntax.Binary, *syntax.Unary, *syntax.In, *syntax.Between, *syntax.Like, *syntax.Template:
		return "(" + w.write(n) + ")"
	}
	return w.write(n)
}

func (w *Writer) typeOf(n syntax.Node) *schema.Field {
	if w.Type != nil {
		if f := w.Type(n); f != nil {
			return f
		}
	}
	return &schema.Field{Nullable: true}
}

// asText writes a value that our language turns into text.
func (w *Writer) asText(n syntax.Node) string {
	_, constant := n.(*syntax.Number)
	switch kind := w.typeOf(n).Kind(); {
	case kind == schema.KindDate:
		return "DateToString(" + w.write(n) + ", '%yyyy.%mm.%dd')"
	case !constant && (kind.IsDecimal() || kind.IsFloat() || kind == schema.KindTimestamp):
		w.errs = append(w.errs, fmt.Errorf("DataStage writes %s as text in its own way", syntax.Format(n)))
	}
	return w.operand(n)
}

// part is an operand of a concatenation, in which our NULL counts as empty.
func (w *Writer) part(n syntax.Node) string {
	if joined, ok := n.(*syntax.Binary); ok && joined.Op == "||" {
		return w.part(joined.X) + " : " + w.part(joined.Y)
	}
	if w.hasValue(n) {
		return w.asText(n)
	}
	return "NullToEmpty(" + w.asText(n) + ")"
}

// days writes arithmetic on a date, or returns "" for any other.
func (w *Writer) days(n *syntax.Binary) string {
	if n.Op != "+" && n.Op != "-" {
		return ""
	}
	switch x, y := w.typeOf(n.X).Kind(), w.typeOf(n.Y).Kind(); {
	case x == schema.KindDate && y == schema.KindDate:
		return "DaysSinceFromDate(" + w.write(n.X) + ", " + w.write(n.Y) + ")"
	case x == schema.KindDate && y.IsInteger():
		return "DateOffsetByDays(" + w.write(n.X) + ", " + strings.TrimPrefix(n.Op, "+") + w.operand(n.Y) + ")"
	case x.IsTemporal() || y.IsTemporal():
		return w.lacks(n)
	}
	return ""
}

// joined is our concatenation, which is NULL only if all of its parts are.
func (w *Writer) joined(parts []syntax.Node) string {
	written := strings.Join(w.each(parts, w.part), " : ")
	if slices.ContainsFunc(parts, w.hasValue) {
		return written
	}
	return "If " + strings.Join(w.each(parts, w.isNull), " And ") + " Then SetNull() Else " + written
}

// isNull tests each part of a concatenation, so that a long one is not written again at every level.
func (w *Writer) isNull(n syntax.Node) string {
	if joined, ok := n.(*syntax.Binary); ok && joined.Op == "||" {
		return w.isNull(joined.X) + " And " + w.isNull(joined.Y)
	}
	return "IsNull(" + w.write(n) + ")"
}

// hasValue reports whether a part is plainly never NULL.
func (w *Writer) hasValue(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Text, *syntax.Number, *syntax.Template:
		return true
	case *syntax.Column, *syntax.Variable:
		_, nullable := w.Name(n)
		return !nullable
	case *syntax.Binary:
		return n.Op == "||" && (w.hasValue(n.Y) || w.hasValue(n.X))
	}
	return !w.typeOf(n).Nullable
}

// negated is the opposite of a condition, which unlike DataStage's Not holds if that is NULL.
func negated(condition string, not bool) string {
	if not {
		return "If " + condition + " Then 0 Else 1"
	}
	return condition
}

func (w *Writer) each(list []syntax.Node, write func(syntax.Node) string) []string {
	written := make([]string, len(list))
	for i, n := range list {
		written[i] = write(n)
	}
	return written
}

func (w *Writer) write(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Null:
		return "SetNull()"
	case *syntax.Bool:
		return design.Either(n.Value, "@TRUE", "@FALSE")
	case *syntax.Number:
		return n.Digits
	case *syntax.Text:
		return Quote(n.Value)
	case *syntax.Column, *syntax.Variable:
		name, _ := w.Name(n)
		return name
	case *syntax.Template:
		var parts []syntax.Node
		for _, part := range n.Parts {
			if parts = append(parts, part.Expr); part.Quoted {
				return w.lacks(n)
			} else if part.Expr == nil {
				parts[len(parts)-1] = text(part.Text)
			}
		}
		return strings.Join(w.each(parts, w.part), " : ")
	case *syntax.Unary:
		if n.Op == "NOT" {
			return negated(w.write(n.X), true)
		}
		return n.Op + w.operand(n.X)
	case *syntax.Binary:
		switch n.Op {
		case "||":
			return w.joined([]syntax.Node{n.X, n.Y})
		case "%":
			return w.write(call("mod", n.X, n.Y))
		}
		if days := w.days(n); days != "" {
			return days
		}
		return w.operand(n.X) + " " + n.Op + " " + w.operand(n.Y)
	case *syntax.IsNull:
		return design.Either(n.Not, "IsNotNull(", "IsNull(") + w.write(n.X) + ")"
	case *syntax.In:
		op, between := design.Either(n.Not, " <> ", " = "), design.Either(n.Not, " AND ", " OR ")
		return strings.Join(w.each(n.List, func(item syntax.Node) string { return w.operand(n.X) + op + w.operand(item) }), between)
	case *syntax.Between:
		if n.Not {
			return w.write(binary(binary(n.X, "<", n.Low), "OR", binary(n.X, ">", n.High)))
		}
		return w.write(binary(binary(n.X, ">=", n.Low), "AND", binary(n.X, "<=", n.High)))
	case *syntax.Like:
		if pattern, ok := n.Pattern.(*syntax.Text); ok && n.Escape == nil {
			matches := strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern.Value))
			return "RegexMatch(" + w.write(n.X) + ", " + Quote("(?s)"+matches+" *") + ") = " + design.Either(n.Not, "0", "1")
		}
	case *syntax.Call:
		return w.call(n)
	}
	return w.lacks(n)
}

// Quote writes a string. DataStage's have no escapes, so one with both kinds of quote is joined from pieces.
func Quote(s string) string {
	if !strings.Contains(s, "'") {
		return "'" + s + "'"
	}
	if !strings.Contains(s, `"`) {
		return `"` + s + `"`
	}
	return "('" + strings.ReplaceAll(s, "'", `' : "'" : '`) + "')"
}

func (w *Writer) call(n *syntax.Call) string {
	name, args := strings.ToLower(n.Name), n.Args
	pattern := counterparts[fmt.Sprintf("%s/%d", name, len(args))]
	var constant *syntax.Text
	if len(args) == 2 {
		constant, _ = args[1].(*syntax.Text)
	}
	switch {
	case name == "concat":
		return "(" + w.joined(args) + ")"
	case name == "concat_strict":
		return "(" + strings.Join(w.each(args, w.asText), " : ") + ")"
	case name == "decode" && len(args) > 3:
		return w.write(call("ifthenelse", args[0], args[1], call(name, args[2:]...)))
	case name == "coalesce" && len(args) > 2:
		return w.write(call("nvl", args[0], call(name, args[1:]...)))
	case (name == "round" || name == "trunc") && len(args) == 2 || name == "round" && len(args) == 1:
		return w.rounded(n)
	case name == "date_trunc" && constant != nil && constant.Value == "SS" && syntax.Format(args[0]) == "systimestamp()":
		return "CurrentTimestamp()"
	case name == "date_diff" && len(args) == 3:
		pattern = map[string]string{"'D'": "DaysSinceFromDate(%[2]v, %[1]v)", "'S'": "SecondsSinceFromTimestamp(%[2]v, %[1]v)"}[syntax.Format(args[2])]
		args = args[:2]
	case strings.HasPrefix(name, "is_valid_") && constant != nil && validated[name] != "":
		pattern, args = `IsValid("`+validated[name]+`", %v, %v)`, []syntax.Node{args[0], text(design.Tags(constant.Value))}
	case name == "decode":
		pattern = counterparts[fmt.Sprint("ifthenelse/", len(args))]
	case name == "cast" && constant != nil && strings.EqualFold(constant.Value, "varchar"):
		return "(" + w.asText(args[0]) + " : '')"
	case name == "cast" && constant != nil && strings.EqualFold(constant.Value, "date") && w.typeOf(args[0]).Kind() == schema.KindText:
		return "StringToDate(" + w.write(args[0]) + ")"
	case name == "cast" && constant != nil && strings.EqualFold(constant.Value, "date") && syntax.Format(args[0]) == "sysdate()":
		return "CurrentDate()"
	case name == "cast" && constant != nil:
		pattern, args = casts[strings.ToLower(constant.Value)], args[:1]
	case (name == "to_char" || name == "to_date") && constant != nil:
		pattern, args = temporalConversion(name, design.Tags(constant.Value)), []syntax.Node{args[0], text(design.Tags(constant.Value))}
	}
	if pattern == "" {
		return w.lacks(n)
	}
	write := w.write
	if strings.HasPrefix(pattern, "%") || strings.HasPrefix(pattern, "(") {
		write = w.operand
	}
	var written []any
	for _, arg := range w.each(args, write) {
		written = append(written, arg)
	}
	return fmt.Sprintf(pattern, written...)
}

// validated has the type that each of our tests of text is for.
var validated = map[string]string{"is_valid_date": "date", "is_valid_time": "time", "is_valid_datetime": "timestamp"}

// rounded writes round or trunc, which DataStage does only as it assigns a value.
func (w *Writer) rounded(n *syntax.Call) string {
	places := 0
	if len(n.Args) == 2 {
		var err error
		if places, err = strconv.Atoi(syntax.Format(n.Args[1])); err != nil || places < 0 || places > 9 {
			return w.lacks(n)
		}
	}
	x, zeros := w.operand(n.Args[0]), strings.Repeat("0", places)
	scaled := x + " * 1" + zeros
	if strings.EqualFold(n.Name, "round") {
		scaled += " + (If " + x + " < 0 Then -0.5 Else 0.5)"
	}
	if places == 0 {
		return "AsInteger(" + scaled + ")"
	}
	return "(AsInteger(" + scaled + ") * 0." + zeros[1:] + "1)"
}

// temporalConversion picks the function by what the format holds, or returns "" if it is no date's.
func temporalConversion(ours, tags string) string {
	hasDate := strings.Contains(tags, "%y") || strings.Contains(tags, "%m") || strings.Contains(tags, "%d")
	hasClock := strings.Contains(strings.ToLower(tags), "%h") || strings.Contains(tags, "%n")
	kind := map[[2]bool]string{{true, false}: "Date", {false, true}: "Time", {true, true}: "Timestamp"}[[2]bool{hasDate, hasClock}]
	switch {
	case kind == "":
		return ""
	case ours == "to_char":
		return kind + "ToString(%v, %v)"
	}
	return "StringTo" + kind + "(%v, %v)"
}
