package datastage_test

import (
	"fmt"
	"strings"
)

// classic writes a .dsx export of one parallel job.
type classic struct {
	root    string
	stages  []*classicStage
	records []string
}

type classicStage struct {
	id, text        string
	inputs, outputs []string
}

// block writes properties, given as names and values in turn, and then whole blocks.
func block(kind string, properties []string, blocks ...string) string {
	text := "BEGIN " + kind + "\r\n"
	for i := 0; i < len(properties); i += 2 {
		text += property(properties[i], properties[i+1])
	}
	return text + strings.Join(blocks, "") + "END " + kind + "\r\n"
}

func property(name, value string) string {
	if strings.Contains(value, "\n") {
		return name + " =+=+=+=\r\n" + value + "\r\n=+=+=+=\r\n"
	}
	return name + ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\x01", `\(1)`, "\x02", `\(2)`, "\x03", `\(3)`).Replace(value) + "\"\r\n"
}

// members writes a collection. Each member is name=value pairs with | between them.
func members(collection string, list ...string) string {
	text := property(collection, "C"+collection)
	for _, member := range list {
		var properties []string
		for pair := range strings.SplitSeq(member, "|") {
			name, value, _ := strings.Cut(pair, "=")
			properties = append(properties, name, value)
		}
		text += block("DSSUBRECORD", properties)
	}
	return text
}

// settings writes a collection of name=value settings.
func settings(collection string, list ...string) string {
	for i, setting := range list {
		name, value, _ := strings.Cut(setting, "=")
		list[i] = "Name=" + name + "|Value=" + value
	}
	return members(collection, list...)
}

// packed writes a repeating setting from entries such as "key=id", which have a > for each further level.
func packed(name string, entries ...string) string {
	text := name + "=\x02\x020"
	for _, entry := range entries {
		text += "\x01\x03" + strings.NewReplacer(">", "\x03", "=", "\x02").Replace(entry) + "\x020"
	}
	return text
}

func (c *classic) stage(name, op string, text ...string) *classicStage {
	s := &classicStage{id: fmt.Sprint("V0S", len(c.stages)), text: property("Name", name) + property("StageType", op) + strings.Join(text, "")}
	c.stages = append(c.stages, s)
	return s
}

// link joins two stages, given the text of its two pins.
func (c *classic) link(name string, from, to *classicStage, output, input string) {
	sending, receiving := fmt.Sprint(from.id, "P", len(c.records)), fmt.Sprint(to.id, "P", len(c.records))
	from.outputs, to.inputs = append(from.outputs, sending), append(to.inputs, receiving)
	c.records = append(c.records,
		block("DSRECORD", []string{"Identifier", sending, "Name", name, "Partner", to.id + "|" + receiving}, output),
		block("DSRECORD", []string{"Identifier", receiving, "Name", name, "Partner", from.id + "|" + sending}, input))
}

func (c *classic) export(name string, more ...string) []byte {
	var ids []string
	records := c.records
	for _, s := range c.stages {
		ids = append(ids, s.id)
		pins := []string{"Identifier", s.id, "InputPins", strings.Join(s.inputs, "|"), "OutputPins", strings.Join(s.outputs, "|")}
		records = append(records, block("DSRECORD", pins, s.text))
	}
	records = append(records,
		block("DSRECORD", []string{"Identifier", "ROOT", "JobType", "3", "Container", "V0"}, c.root),
		block("DSRECORD", []string{"Identifier", "V0", "StageList", strings.Join(ids, "|")}))
	return []byte(block("HEADER", []string{"CharacterSet", "CP1252"}) + block("DSJOB", []string{"Identifier", name}, records...) + strings.Join(more, ""))
}

func file(setting, path string, more ...string) string {
	return settings("Properties", append(more, packed(setting, setting+"="+path))...) + settings("MetaBag", "SchemaFormat=final_delim=end, delim=',', quote=double")
}

// salesJob reads two files, joins them, and derives and routes the result.
func salesJob() []byte {
	c := &classic{root: members("Parameters", `Name=Dir|ParamType=4|Default=C:\data\`, "Name=Shop|ParamType=13", "Name=$APT_DUMP_SCORE|Default=True")}
	sales, people := c.stage("Sales", "PxSequentialFile"), c.stage("People", "PxSequentialFile")
	join := c.stage("Join", "PxJoin", settings("Properties", "operator=leftouterjoin", packed("key", "key=who")))
	derive := c.stage("Derive", "CTransformerStage", members("StageVars", "Name=Sum|SqlType=4|Expression=Sum +\nin.qty"))
	known, others := c.stage("Known", "PxSequentialFile"), c.stage("Others", "PxSequentialFile")

	c.link("sales", sales, join, file("file ", "#Dir#SALES.txt", "firstLineColumnNames=firstLineColumnNames", "rejects=continue")+
		members("Columns", "Name=who|SqlType=4", "Name=qty|SqlType=12", "Name=price|SqlType=3|Precision=5|Scale=2"), "")
	c.link("people", people, join, file("file ", "/etl/people.txt")+
		members("Columns", "Name=who|SqlType=4", "Name=name|SqlType=12|Nullable=1", "Name=age|SqlType=4"), "")
	c.link("in", join, derive, members("Columns", "Name=qty|SqlType=-6|Derivation=sales.qty", "Name=price|SqlType=3|Precision=5|Scale=2|Derivation=sales.price",
		"Name=name|SqlType=12|Nullable=1|Derivation=people.name", "Name=age|SqlType=4|Nullable=1|Derivation=people.age"),
		settings("MetaBag", "Sort=tsort -key qty -desc"))
	c.link("known", derive, known, property("Constraint", "IsNotNull(in.name)")+members("Columns",
		"Name=label|SqlType=12|Precision=20|Derivation=Shop.Town : ' caf\xe9 ' : Trim(in.name)",
		"Name=total|SqlType=3|Precision=6|Scale=1|APTFieldProp=quote=none|Derivation=in.qty * in.price",
		"Name=sum|SqlType=4|APTFieldProp=quote=none|Derivation=Sum"), file("file", "#Dir#known.txt", "firstLineColumnNames=firstLineColumnNames"))
	c.link("others", derive, others, property("Reject", "1")+members("Columns",
		"Name=label|SqlType=12|Nullable=1|Derivation='x' : in.name", "Name=age|SqlType=4|Derivation=in.age"), file("file", "others.txt"))
	return c.export("Sales",
		block("DSPARAMETERSETS", nil, block("DSRECORD", []string{"Identifier", "Shop"}, members("Parameters", "Name=Town|Default=Oslo"))),
		block("DSTABLEDEFS", nil, block("DSRECORD", []string{"Identifier", `Sequential\data\people.txt`},
			members("Columns", "Name=ratio|SqlType=6|Precision=7", "Name=code|SqlType=1|Precision=0|Nullable=1", "Name=n|SqlType=5|ExtendedPrecision=1|KeyPosition=1"))),
		block("DSJOB", []string{"Identifier", "Nightly"}, block("DSRECORD", []string{"Identifier", "ROOT", "JobType", "2"})))
}

// loadJob looks a table up, and has a password in every place where one can be.
func loadJob(rootProperties ...string) *classic {
	connector := func(password, usage string) string {
		return settings("Properties", "XMLProperties=<?xml version='1.0' encoding='UTF-16'?><Properties><Connection><Server>dw</Server><Username>etl</Username>"+
			"<Password>"+password+"</Password></Connection><Usage>"+usage+"</Usage></Properties>") + settings("MetaBag", "Password={iisenc}hunter2")
	}
	c := &classic{root: strings.Join(rootProperties, "") + members("Parameters", "Name=Code|ParamType=1|Default=hunter2", "Name=DB_PASSWORD|Default=hunter2",
		"Name=Word|Default=hunter2", "Name=Dsn|Default=postgres://etl:hunter2@db/x", "Name=Table|Default=bands", "Name=Least|ParamType=2|Default=0")}
	made := c.stage("Made", "PxRowGenerator")
	bands := c.stage("Bands", "OracleConnectorPX", connector("#Word#",
		"<GenerateSQL>0</GenerateSQL><SQL><SelectStatement>SELECT low, high, band FROM #Table# WHERE low >= '#Least#'</SelectStatement></SQL>"))
	find := c.stage("Find", "PxLookup")
	load := c.stage("Load", "OracleConnectorPX", connector("hunter2", "<GenerateSQL>1</GenerateSQL><TableName>banded</TableName><WriteMode>4</WriteMode><TableAction>1</TableAction>"))
	c.link("made", made, find, settings("Properties", "records=3")+members("Columns",
		`Name=n|SqlType=4|APTFieldProp=cycle={init=1, incr=5}|KeyExpression=Range(bands.high, "<=", bands.low, ">=", 0)`), "")
	c.link("bands", bands, find, members("Columns", "Name=low|SqlType=4", "Name=high|SqlType=4", "Name=band|SqlType=12"),
		property("LinkType", "2")+property("LookupFail", "continue"))
	c.link("found", find, load, members("Columns", "Name=n|SqlType=4|KeyPosition=1|Derivation=made.n", "Name=band|SqlType=12|Derivation=bands.band"), "")
	return c
}
