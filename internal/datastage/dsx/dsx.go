// Package dsx reads the export files of classic DataStage.
//
// A file is nested BEGIN and END blocks of properties. A job's block is a flat
// list of records that refer to each other by identifier: the job, its
// containers, their stages, and the pins at which links meet the stages.
package dsx

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/internal/datastage/osh"
)

// Is reports whether a file that starts with these bytes is a classic export.
func Is(start []byte) bool {
	start = bytes.TrimSpace(start)
	return bytes.HasPrefix(start, []byte("BEGIN HEADER")) || bytes.HasPrefix(start, []byte("BEGIN DS"))
}

// otherAssets words the blocks that hold users' work with no counterpart here.
var otherAssets = map[string]string{
	"DSROUTINES":       "a routine; register a Go function in its place",
	"DSTRANSFORMS":     "a transform of server jobs",
	"DSQSRULEASSEMBLY": "a QualityStage rule set",
}

// Read adds the contents of an export to a project.
func Read(r io.Reader, project *design.Project) error {
	p := newParser(r)
	for {
		b, err := p.top()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch b.kind {
		case "HEADER":
			p.decode = decoder(b.text("CharacterSet"))
		case "DSJOB", "DSSHAREDCONTAINER":
			readJob(b, project)
		}
		for _, record := range b.children {
			switch reason := otherAssets[b.kind]; {
			case b.kind == "DSTABLEDEFS":
				project.Tables = append(project.Tables, readTable(record))
			case b.kind == "DSPARAMETERSETS":
				project.ParameterSets = append(project.ParameterSets, readParameterSet(record))
			case reason != "":
				project.Skip(cmp.Or(record.text("Identifier"), b.text("Identifier"), b.kind), reason)
			}
		}
	}
}

// decoder reads values in the header's character set, unless an editor has saved them as UTF-8 since.
func decoder(characterSet string) func(string) string {
	encoding, err := htmlindex.Get(strings.NewReplacer("CP932", "shift_jis", "CP936", "gbk", "CP949", "euc-kr", "CP950", "big5").Replace(characterSet))
	if err != nil {
		encoding = charmap.Windows1252
	}
	return func(value string) string {
		if !utf8.ValidString(value) {
			value, _ = encoding.NewDecoder().String(value) // decoders replace what they cannot read
		}
		return value
	}
}

func readTable(record *block) *design.Table {
	path := record.text("Identifier")
	table := &design.Table{Name: path[strings.LastIndex(path, `\`)+1:], Description: record.text("ShortDesc")}
	table.Columns = readColumns(record)
	table.Format = osh.Properties(record.text("APTRecordProp"))
	return table
}

func readColumns(record *block) (columns []*design.Column) {
	members := record.members("Columns")
	for _, b := range members {
		extended := b.number("ExtendedPrecision") != 0
		c := &design.Column{
			Name: b.text("Name"), Description: b.text("Description"),
			Type: design.TypeOf(b.text("SqlType")), Length: b.number("Precision"), Scale: b.number("Scale"),
			Nullable: b.number("Nullable") != 0, Key: b.number("KeyPosition") != 0, Unsigned: extended,
			Nested:     b.number("Occurs") > 1 || len(columns) > 0 && b.number("LevelNo") != members[0].number("LevelNo"),
			Derivation: cmp.Or(b.text("Derivation"), b.text("SourceColumn")), KeyExpression: b.text("KeyExpression"),
		}
		c.Properties = osh.Properties(b.text("APTFieldProp"))
		if b.number("SCDPurpose") != 0 {
			c.Properties.Add("SCDPurpose", b.text("SCDPurpose"))
		}
		columns = append(columns, c)
	}
	return columns
}

// parameterTypes lists the names in flow JSON by their code.
var parameterTypes = []string{"string", "encrypted", "int64", "sfloat", "path", "enum", "date", "time"}

const parameterSetType = 13

func readParameters(record *block) (parameters []*design.Parameter, sets []string) {
	for _, b := range record.members("Parameters") {
		code := b.number("ParamType")
		if code == parameterSetType {
			sets = append(sets, b.text("Name"))
			continue
		}
		p := &design.Parameter{Name: b.text("Name"), Prompt: b.text("Prompt"), Default: b.text("Default"), Type: "string"}
		if 0 <= code && code < len(parameterTypes) {
			p.Type = parameterTypes[code]
		}
		if p.Type == "enum" {
			p.Choices = strings.Split(b.text("ListValues"), "\t")
		}
		parameters = append(parameters, p)
	}
	return parameters, sets
}

func readParameterSet(record *block) *design.ParameterSet {
	set := &design.ParameterSet{Name: record.text("Identifier")}
	set.Parameters, _ = readParameters(record)
	for _, b := range slices.Concat(record.members("ParamValues"), record.members("Values")) {
		// The values are in the order of the parameters, between separators of the server's choosing.
		values := strings.Split(strings.NewReplacer("\x01", "\n", "\t", "\n").Replace(b.text("ParamValues")), "\n")
		valueSet := design.ValueSet{Name: cmp.Or(b.text("ParamValueName"), b.text("Name")), Values: map[string]string{}}
		if len(values) == len(set.Parameters) {
			for i, p := range set.Parameters {
				valueSet.Values[p.Name] = values[i]
			}
		}
		set.ValueSets = append(set.ValueSets, valueSet)
	}
	return set
}
