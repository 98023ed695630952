package datastage_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/datastage"
)

// containerView returns the records of a view in which a Transformer parts the link "all" into "small" and "big".
func containerView(id string) []string {
	record := func(name string, properties []string, more ...string) string {
		for i := range properties {
			properties[i] = strings.ReplaceAll(properties[i], "@", id)
		}
		return block("DSRECORD", append([]string{"Identifier", id + name}, properties...), more...)
	}
	copied := members("Columns", "Name=n|SqlType=4|Derivation=all.n")
	return []string{
		record("", []string{"OLEType", "CContainerView", "StageList", "@|@S1", "InputPins", "@P2|@P3", "OutputPins", "@P1"}),
		record("P1", []string{"Name", "all", "Partner", "@S1|@S1P1"}, members("Columns", "Name=n|SqlType=4")),
		record("P2", []string{"Name", "small", "Partner", "@S1|@S1P2"}),
		record("P3", []string{"Name", "big", "Partner", "@S1|@S1P3"}),
		record("S1", []string{"Name", "Part", "StageType", "CTransformerStage", "InputPins", "@S1P1", "OutputPins", "@S1P2|@S1P3"}),
		record("S1P1", []string{"Name", "all", "Partner", "@|@P1"}),
		record("S1P2", []string{"Name", "small", "Partner", "@|@P2", "Constraint", "all.n < Limit"}, copied),
		record("S1P3", []string{"Name", "big", "Partner", "@|@P3", "Reject", "1"}, copied),
	}
}

func TestClassicContainers(t *testing.T) {
	shared := block("DSSHAREDCONTAINER", []string{"Identifier", "Parts"}, append(containerView("V0"),
		block("DSRECORD", []string{"Identifier", "ROOT", "Container", "V0"},
			members("Parameters", "Name=Limit|ParamType=2|Default=1", "Name=Code|ParamType=1", "Name=Other|ParamType=1")))...)
	for name, container := range map[string]string{
		"local":  property("ContainerView", "V7"),
		"shared": property("ContainerName", "Parts") + members("Parameters", "Name=Limit|Value=#Limit#", "Name=Code|Value=hunter2", "Name=Other|Value=#Word#"),
	} {
		t.Run(name, func(t *testing.T) {
			c, more := &classic{root: members("Parameters", "Name=Limit|ParamType=2|Default=3"), records: containerView("V7")}, ""
			if name == "shared" {
				c, more = &classic{root: members("Parameters", "Name=Limit|ParamType=2|Default=3", "Name=Word|Default=hunter2")}, shared
			}
			box, columns := c.stage("Box", "", property("OLEType", "CContainerStage"), container), members("Columns", "Name=n|SqlType=4")
			c.link("all", c.stage("Made", "PxRowGenerator"), box, settings("Properties", "records=5")+columns, "")
			// These are in the other order than inside.
			c.link("big", box, c.stage("Big", "PxSequentialFile"), columns, file("file", "big.csv"))
			c.link("few", box, c.stage("Small", "PxSequentialFile"), property("MappedLink", "small")+columns, file("file", "small.csv"))
			dir := t.TempDir()
			t.Setenv("CODE", "x")
			t.Setenv("OTHER", "x")
			t.Setenv("WORD", "x")
			wantIn(t, withoutPassword(t, dir, imported(t, dir, datastage.Options{}, c.export("Boxed", more))), "jobs: 1, of which 0 need an edit")
			run(t, filepath.Join(dir, "Boxed.yaml"))
			if got := strings.NewReplacer(`"`, "", "\n", "").Replace(read(t, dir, "small.csv") + "|" + read(t, dir, "big.csv")); got != "012|34" {
				t.Errorf("got %s, want 012|34", got)
			}
		})
	}
}
