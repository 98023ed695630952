package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
)

// decode keeps numbers as they were written, and says on which line a document is at fault.
func decode(content []byte, into any) error {
	if len(content) > MaxSize {
		return fmt.Errorf("it is over %d MiB, too large for a DataStage document", MaxSize>>20)
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	err := decoder.Decode(into)
	line := func(offset int64) int { return 1 + bytes.Count(content[:min(int(offset), len(content))], []byte("\n")) }
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s", line(wrong.Offset), wrong.Field, wrong.Value)
	}
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(broken.Offset), err)
	}
	if err != nil {
		return errors.New("the JSON ends early; the file was cut short")
	}
	return nil
}

func scalar(value any) string {
	if value == nil {
		return ""
	}
	if number, ok := value.(json.Number); ok { // some tools write every number with a point
		return strings.TrimSuffix(number.String(), ".0")
	}
	return fmt.Sprint(value)
}

// repeating ends the name of a list whose entries each start with a setting of the shorter name.
const repeating = "Properties"

// quoted lists the settings whose value is in the notation of schema files.
var quoted = []string{
	"delim", "delim_string", "final_delim", "final_delim_string", "quote", "null_field", "padchar", "record_delim",
	"record_delim_string", "decimal_separator", "date_format", "time_format", "timestamp_format",
}

// settingsOf never reads a password, other than a reference to a parameter.
func settingsOf(members object) (settings design.Settings) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		values, isList := members[name].([]any)
		if !isList {
			values = []any{members[name]}
		}
		for _, value := range values {
			if !design.IsSecretName(name) || design.IsReference(scalar(value)) {
				addSetting(&settings, name, value)
			}
		}
	}
	return settings
}

func addSetting(to *design.Settings, name string, value any) {
	if parts, ok := value.([]any); ok { // an entry whose members each have an object to themselves
		var below design.Settings
		for _, part := range parts {
			members, _ := part.(object)
			below = append(below, settingsOf(members)...)
		}
		addEntry(to, name, below)
	} else if members, ok := value.(object); ok {
		addEntry(to, name, settingsOf(members))
	} else if slices.Contains(quoted, name) {
		to.Add(name, osh.Unquote(scalar(value)))
	} else {
		to.Add(name, scalar(value))
	}
}

func addEntry(to *design.Settings, name string, members design.Settings) {
	head := strings.TrimSuffix(name, repeating)
	if i := slices.IndexFunc(members, func(s *design.Setting) bool { return s.Name == head }); i >= 0 {
		value := members[i].Value
		to.Add(head, value).Below = slices.Delete(members, i, i+1)
	} else {
		to.Add(name, "").Below = members
	}
}

// How the settings that are not plain values are written.
var (
	entryLists  = []string{"key", "value", "where", "modifyspec", "countField", "field", "percent", "keepcol", "dropcol"}
	objectLists = []string{
		"StageVariables", "LoopVariables", "valueDerivation", "lookupDerivation", "dimUpdate", "pivotProperties", "col_map",
		"InputlinkOrderingList", "OutputlinkOrderingList",
	}
	valueLists = []string{"file", "case", "discard", "schema"}
)

// membersOf is the reverse of [settingsOf].
func membersOf(settings design.Settings) object {
	members := object{}
	add := func(name string, item any) {
		items, _ := members[name].([]any)
		members[name] = append(items, item)
	}
	for _, s := range settings {
		switch below := membersOf(s.Below); {
		case s.Name == "external_parameters": // whose names are the user's
			values := object{}
			for _, given := range s.Below {
				values[given.Name] = given.Value
			}
			members[s.Name] = values
		case s.Name == "reduce":
			parts := []any{object{s.Name: s.Value}}
			for _, part := range s.Below {
				parts = append(parts, object{part.Name: part.Value})
			}
			add(s.Name+repeating, parts)
		case slices.Contains(entryLists, s.Name):
			below[s.Name] = s.Value
			add(s.Name+repeating, below)
		case slices.Contains(objectLists, s.Name):
			add(s.Name, below)
		case slices.Contains(valueLists, s.Name):
			add(s.Name, s.Value)
		case len(below) > 0:
			members[s.Name] = below
		case slices.Contains(quoted, s.Name) && !slices.Contains([]string{"double", "single", "none", "end", "tab"}, s.Value):
			members[s.Name] = osh.Quote(s.Value)
		case s.Value == "true" || s.Value == "false":
			members[s.Name] = s.Value == "true"
		default:
			members[s.Name] = s.Value
		}
	}
	return members
}
