package convert

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/design"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/stage"
)

// job converts one graph: a job, a shared subflow, or a local subflow of either.
type job struct {
	project *project
	result  *Flow
	scope   *scope
	// root is the job or shared subflow that source is, or is part of.
	source, root *design.Job
	flow         *flow.Flow
	// prefix names the subflow in the report, and up leads from its file to the folder of the import.
	prefix, up string
	// parent is the graph whose subflows and parameters this one sees, if any.
	parent *job
	// folder leads from the file of the outermost graph to this one's.
	folder   string
	subflows []definedSubflow
	// unplaced lists what is unsupported and concerns no one stage, which the first then has.
	unplaced []string

	nodes                 []*node
	stageNames, linkNames Names
	edges                 map[*design.Link]*edge
	// before and after are the steps that run around the flow.
	before, after []*flow.Step
	// moved lists the data files by their path in the folder that they were moved to.
	moved map[string][]dataFile
}

// conversion is one stage on its way.
type conversion struct {
	*job
	*node
	stage *design.Stage
	// settings are the stage's own, with those of its ports.
	settings design.Settings
	// in and out are the links as DataStage has them, without those in rejects.
	in, out, rejects []*edge
	// lossy is set if DataStage would drop a row or change a value here without failing.
	lossy bool
}

// converter says how one of DataStage's stage types is converted.
type converter struct {
	typeName string
	convert  func(*conversion)
	// inputs is the least number of them that convert relies on.
	inputs int
}

func converters() map[string]converter {
	return map[string]converter{
		"PxSequentialFile": {"Sequential File", (*conversion).sequentialFile, 0}, "PxDataSet": {"Data Set", (*conversion).dataSet, 0},
		"PxRowGenerator": {"Row Generator", (*conversion).rowGenerator, 0}, "PxColumnGenerator": {"Column Generator", (*conversion).columnGenerator, 1},
		"PxPeek": {"Peek", (*conversion).peek, 1}, "PxCopy": {"Copy", (*conversion).copy, 1},
		"PxHead": {"Head", (*conversion).head, 1}, "PxTail": {"Tail", (*conversion).tail, 1}, "PxSample": {"Sample", (*conversion).sample, 1},
		"CTransformerStage": {"Transformer", (*conversion).transformer, 1}, "PxModify": {"Transformer", (*conversion).modify, 1},
		"PxFilter": {"Filter", (*conversion).filter, 1}, "PxSwitch": {"Switch", (*conversion).switchStage, 1},
		"PxJoin": {"Join", (*conversion).join, 2}, "PxMerge": {"Merge", (*conversion).merge, 2}, "PxLookup": {"Lookup", (*conversion).lookup, 2},
		"PxFunnel": {"Funnel", (*conversion).funnel, 1}, "PxSort": {"Sort", (*conversion).sort, 1},
		"PxRemDup": {"Remove Duplicates", (*conversion).removeDuplicates, 1}, "PxAggregator": {"Aggregator", (*conversion).aggregator, 1},
		"PxChangeCapture": {"Change Capture", (*conversion).changeCapture, 2}, "PxDifference": {"Difference", (*conversion).changeCapture, 2},
		"PxChangeApply": {"Change Apply", (*conversion).changeApply, 2}, "PxChecksum": {"Checksum", (*conversion).checksum, 1},
		"PxSCD":                   {"Slowly Changing Dimension", (*conversion).dimension, 2},
		"PxSurrogateKeyGenerator": {"Surrogate Key", (*conversion).surrogateKey, 1}, "PxSurrogateKeyGeneratorN": {"Surrogate Key", (*conversion).surrogateKey, 0},
		"PxPivot": {"Pivot", (*conversion).pivot, 1}, "PivotPX": {"Pivot", (*conversion).pivot, 1},
		"PxColumnImport": {"Column Import", (*conversion).columnImport, 1}, "PxColumnExport": {"Column Export", (*conversion).columnExport, 1},
		"MatchFrequency":              {"Match Frequency", (*conversion).matchFrequency, 1},
		"UnstructuredDataConnectorPX": {"Excel File", (*conversion).excel, 0},
		design.Subflow:                {"Subflow", (*conversion).subflow, 0},
		design.Entry:                  {"Entry", (*conversion).declareOutputs, 0}, design.Exit: {"Exit", func(*conversion) {}, 0},
	}
}

func converterOf(s *design.Stage) (converter, bool) {
	c, known := converters()[s.Op]
	switch {
	case known:
	case isDatabase(s):
		return converter{"Database", (*conversion).database, 0}, true
	case isObjectStore(s):
		return converter{"Sequential File", (*conversion).objectStore, 0}, true
	}
	return c, known
}

func (j *job) convert() {
	if j.flow.Description = description(j.source.Description, &j.result.Report); j.flow.Description != j.source.Description {
		j.lose("description: it seems to hold a password")
	}
	if j.source.Annotation != nil {
		j.restoreFlow()
	}
	j.stageNames, j.linkNames, j.edges = Names{}, Names{}, map[*design.Link]*edge{}
	var conversions []*conversion
	of := map[*design.Stage]*conversion{}
	stages := j.linked()
	for _, s := range fromSources(stages) {
		of[s] = &conversion{job: j, node: j.addNode(s.Op, strings.ReplaceAll(s.Name, "/", "_")), stage: s, settings: s.Settings}
		conversions = append(conversions, of[s])
	}
	if j.source.Annotation != nil {
		j.nodes = nil
		for _, s := range stages {
			j.nodes = append(j.nodes, of[s].node)
			if s.Annotation != nil && ownName(s.Name, s.Annotation.Name) != s.Name {
				of[s].name = s.Annotation.Name
			}
		}
	}
	for _, c := range conversions {
		c.connectInputs(of)
	}
	for _, c := range conversions {
		c.connectOutputs()
	}
	for _, c := range conversions {
		c.run()
	}
	if len(conversions) == 0 {
		AddNote(&j.result.Unsupported, "", "", "%s has no stages", j.flow.Name)
	} else {
		j.before, j.after = j.hooks(conversions[0].node)
		for _, message := range j.unplaced {
			conversions[0].refuse("", "%s", message)
		}
	}
	j.build()
}

// linked returns the stages but for those that were left lying on the canvas, with no link and nothing to do without one.
func (j *job) linked() (stages []*design.Stage) {
	hasLinks := func(s *design.Stage) bool { return len(s.Inputs)+len(s.Outputs) > 0 }
	for _, s := range j.source.Stages {
		_, needsRows := converterOf(s)
		needsRows = needsRows && s.Op != design.Subflow && !strings.HasPrefix(s.Op, "PxSurrogateKey") && !hasStatements(s)
		if needsRows && !hasLinks(s) && slices.ContainsFunc(j.source.Stages, hasLinks) {
			AddNote(&j.result.Differences, j.prefix+s.Name, "", "it has no links, so it is left out, where DataStage would not compile the job")
		} else {
			stages = append(stages, s)
		}
	}
	return stages
}

// fromSources orders stages so that each follows those that feed it.
func fromSources(stages []*design.Stage) (ordered []*design.Stage) {
	pending := map[*design.Stage]bool{}
	for _, s := range stages {
		pending[s] = true
	}
	var visit func(*design.Stage)
	visit = func(s *design.Stage) {
		if pending[s] {
			pending[s] = false
			for _, l := range s.Inputs {
				visit(l.From)
			}
			ordered = append(ordered, s)
		}
	}
	for _, s := range stages {
		visit(s)
	}
	return ordered
}

func (c *conversion) connectInputs(of map[*design.Stage]*conversion) {
	for _, l := range c.stage.Inputs {
		if of[l.From] == nil {
			c.refuse("", "link %s comes from no stage", l.Name)
			continue
		}
		e := c.addEdge(cmp.Or(l.Name, "Link"), of[l.From].node, c.node)
		if e.design, c.edges[l] = l, e; linkName(l) != l.Name {
			e.name = linkName(l)
		}
		c.in, c.settings = append(c.in, e), slices.Concat(c.settings, l.Input)
		if l.Kind == design.Reference {
			e.kind = link.Reference
		}
	}
}

func (c *conversion) connectOutputs() {
	c.outputs = nil
	for _, l := range c.stage.Outputs {
		switch e := c.edges[l]; {
		case e == nil:
			c.refuse("", "link %s leads to no stage", l.Name)
			continue
		case l.Kind == design.Reject:
			e.kind, c.rejects = link.Reject, append(c.rejects, e)
		default:
			c.out = append(c.out, e)
		}
		if c.outputs = append(c.outputs, c.edges[l]); !l.Output.On("is_reject_output") { // whose settings are the editor's defaults
			c.settings = slices.Concat(c.settings, l.Output)
		}
	}
}

func (c *conversion) run() {
	converter, known := converterOf(c.stage)
	switch {
	case !known:
		c.refuse("", "Penstock has no stage like %s", c.stage.Op)
		c.declareOutputs()
		return
	case len(c.in) < converter.inputs:
		c.typeName = converter.typeName
		c.refuse("", "it has %d input links, and Penstock's %s needs %d", len(c.in), c.typeName, converter.inputs)
		c.declareOutputs()
		return
	}
	c.typeName = converter.typeName
	nodes, report := len(c.nodes), c.result.Report
	for _, e := range c.in {
		c.sortOnLink(e)
	}
	converter.convert(c)
	for _, e := range c.rejects {
		if e.declared == nil && len(c.in) > 0 {
			c.mapReject(e, c.in[0])
		}
	}
	c.keepRejects()
	switch {
	case !c.isOurs():
	case !c.restore(c.nodes[nodes:]):
		c.differs("", "it was edited since its export, so it is written as DataStage's settings have it")
	case c.stage.Op != design.Subflow: // whose notes are those of its stages
		c.unsupported, c.result.Unsupported = nil, report.Unsupported
		c.dropNotes(len(report.Differences))
	}
	AddNote(&c.result.Converted, c.prefix+c.name, "", "%s became %s", c.stage.Op, c.typeName)
	if reason := c.settings.Text(design.Unreadable); reason != "" {
		c.refuse("", "some of its settings cannot be read: %s", reason)
	}
	if unread := slices.DeleteFunc(c.settings.Unread(), harmless().MatchString); len(unread) > 0 {
		c.differs(strings.Join(unread, ", "), "not known, and not applied")
	}
}

// harmless matches the settings that have no bearing on the rows: the editor's
// state, partitioning and buffering, which the planner does, and how to connect.
var harmless = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(` + strings.Join([]string{
		`show|hide|enable|is(In|Out)putLink|(in|out)put(Name|_count|colProperties|Acp)|current(In|Out)put|linkState|flow_dirty|allow_column_mapping|stageDescription`,
		`execmode|combinability|preserve$|part_|coll_|keyCols|perform_sort|buf_|disk_write|queue_upper|max_mem|db2(Name|Instance)|node_(count|number)|keepPartitions|readers|multinode`,
		`_java|Common/|Connect(ion|or)|Variant|Supported|Context$|Engine$|Orientation$|Username$|Password$|OSLevel|xaoDb|Reject(From|Number|Thr|Uses)|reject_from_link`,
		`lookupFail|conditionNotMet|runtime_column_propagation|reportProgress|nocleanup|stats$|doStats|registerDataAsset|dataAssetName|file_location|null_field_sep_flag|force$`,
		`java\.|use_datastage|data_asset_id|openABSelectFile|previewDataInAB|deletedInputColumns|(date|field|recLevel|time|timestamp)Option$|additionalPropertiesSet|num-(in|out)puts`,
		`endingquote|BlockSize|SortOrderPreserved|auto_column_propagation|StageVariables/lastValidName|hasPrimaryLink|keyRfLink|primaryKey|referenceLinks|has_ref_output|lookup_type`,
		`(in|out)putSubflowLinkMap|sharedContainerRefName|subflow_parameterize`,
	}, "|") + `)`)
})

// refuse records a part that has no counterpart.
func (c *conversion) refuse(option, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	AddNote(&c.result.Unsupported, c.prefix+c.name, option, "%s", message)
	if option != "" {
		message = option + ": " + message
	}
	if !slices.Contains(c.unsupported, message) {
		c.unsupported = append(c.unsupported, message)
	}
}

// refuseIfOn refuses each of the settings that is on.
func (c *conversion) refuseIfOn(reason string, settings ...string) {
	for _, name := range settings {
		if c.settings.On(name) {
			c.refuse(name, "%s", reason)
		}
	}
}

// differs records a way in which the stage behaves otherwise than in DataStage.
func (c *conversion) differs(option, format string, args ...any) {
	AddNote(&c.result.Differences, c.prefix+c.name, option, format, args...)
}

// value returns a setting with its references to parameters in our form.
func (c *conversion) value(settings ...string) string {
	return c.scope.expand(c.withoutSecret(settings[0], c.settings.Text(settings...)))
}

// withoutSecret refuses text that holds a password, and returns any other.
func (c *conversion) withoutSecret(option, written string) string {
	if design.IsSecretValue(written) {
		c.refuse(option, "it seems to hold a password, so it is not copied")
		return ""
	}
	return written
}

// setUnless copies a setting to an option, unless it has the option's default.
func (c *conversion) setUnless(usual, option string, settings ...string) {
	if value := c.value(settings...); value != usual {
		c.set(option, value)
	}
}

// keepRejects gives a file the rows that DataStage would lose or change without a word.
func (c *conversion) keepRejects() {
	if c.lossy && len(c.rejects) == 0 && !c.isOurs() {
		c.addRejectFile(c.node)
	}
}

// canReject reports whether the stage has a reject link that a row which does not fit may take.
func (c *conversion) canReject() bool {
	t, _, err := stage.Lookup(c.typeName)
	return err == nil && t.Info().Rejects == stage.Optional && c.typeName != "Lookup" // whose link is for rows with no match
}

func (c *conversion) addRejectFile(n *node) {
	owner := strings.TrimSuffix(path.Base(c.result.File), ".yaml")
	file := c.project.fileNames.Take(path.Join(RejectFolder, fileName(owner+"."+c.prefix+n.name))) + ".csv"
	target := c.addNode("Sequential File", n.name+"_rejects")
	target.set("path", c.up+file)
	c.addEdge(target.name, n, target).kind = link.Reject
	c.differs("", "a row that does not fit goes to %s, where DataStage would drop it or change a value", file)
}
