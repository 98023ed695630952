package cluster_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/internal/cluster"
	"github.com/penstock-etl/penstock/internal/clustertest"
	"github.com/penstock-etl/penstock/runtime"
)

var (
	randomFlows = flag.Int("flows", 20, "how many random flows to run")
	firstSeed   = flag.Uint64("seed", 0, "the seed of the first")
)

// Every link of a random flow has these columns, so that any stage can follow any other.
const (
	rowFields = `"id BIGINT NULL", "k INTEGER NULL", "s VARCHAR NULL"`
	rowSchema = "schema: [" + rowFields + "]"
	// narrowSchema is one that some rows do not fit.
	narrowSchema = `schema: ["id TINYINT NULL", "k INTEGER", "s VARCHAR NULL"]`
	flowHead     = `version: 1
parameters: [out PATH]
subflows:
  top:
    parameters: [least INTEGER]
    stages: {in: {type: Entry}, keep: {type: Filter, where: id >= $least}, sort: {type: Sort, keys: [k desc]}, out: {type: Exit}}
    links: [{from: in, to: keep}, {from: keep, to: sort}, {from: sort, to: out}]
`
)

// flowMaker grows a flow a stage at a time.
type flowMaker struct {
	*rand.Rand
	t             *testing.T
	dir           string
	stages, links []string
	// open are the links that lack an end, as their start and options.
	open []string
}

func (m *flowMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *flowMaker) add(options string, inputs ...string) string {
	name := fmt.Sprint("s", len(m.stages))
	m.stages = append(m.stages, fmt.Sprintf("  %s: {type: %s}\n", name, options))
	for _, input := range inputs {
		m.links = append(m.links, fmt.Sprintf("  - {to: %s, from: %s}\n", name, input))
	}
	return name
}

func (m *flowMaker) write(link string) {
	m.add(fmt.Sprintf(`Sequential File, path: "${out}/%d.csv"`, len(m.stages)), link)
}

// take returns an open link. It may be a new source's, or one branch of a split.
func (m *flowMaker) take() string {
	if len(m.open) == 0 || m.IntN(8) == 0 {
		m.open = append(m.open, m.source())
	}
	at := m.IntN(len(m.open))
	link := m.open[at]
	if m.IntN(3) == 0 {
		m.open[at] = m.add("Copy", link)
		return m.open[at]
	}
	m.open = slices.Delete(m.open, at, at+1)
	return link
}

func (m *flowMaker) source() string {
	rows := []int{0, 1, 5, 60, 150}[m.IntN(5)]
	if m.IntN(3) == 0 {
		return m.add(fmt.Sprint("Row Generator, records: ", rows)) + `, schema: [id BIGINT,
      {name: k, type: INTEGER, nullable: true, random_limit: 90, percent_null: 10}, {name: s, type: VARCHAR, cycle_values: [a, "A ", b]}]`
	}
	options, header, record := "Sequential File", "id,k,s\n", "%d,%s,%s\n"
	if m.IntN(3) == 0 {
		options, header, record = "JSON File", "", `{"id":%d,"k":"%s","s":%s}`+"\n"
	}
	folder := filepath.Join(m.dir, fmt.Sprint(len(m.stages)))
	for file, id := 0, 0; file < 3; file++ {
		text := header
		for range (rows + file) / 3 {
			id++
			text += fmt.Sprintf(record, id, m.pick("", "7", fmt.Sprint(m.IntN(90)), fmt.Sprint(id)), m.pick(`"a"`, `"a "`, `"A"`, `""`, `"b,c"`))
		}
		writeFile(m.t, filepath.Join(folder, fmt.Sprint(file)), text)
	}
	return m.add(fmt.Sprintf("%s, path: %q", options, filepath.Join(folder, "*"))) + ", " + rowSchema
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// right returns an open link with other names for its columns.
func (m *flowMaker) right(prefix string) string {
	keyType := m.pick("INTEGER", "BIGINT", "DOUBLE", "DECIMAL, length: 12, scale: 2")
	return m.add("Copy", m.take()) + fmt.Sprintf(`, schema: [{name: %[1]sid, source: id, type: BIGINT, nullable: true},
      {name: %[1]sk, source: k, type: %[2]s, nullable: true}, {name: %[1]ss, source: s, type: VARCHAR, nullable: true}]`, prefix, keyType)
}

func (m *flowMaker) rejectFrom(name string) string {
	m.write(name + ", kind: reject")
	return name
}

func (m *flowMaker) grow() {
	const fromRight = `, schema: [{name: id, source: rid, type: BIGINT, nullable: true}, "k INTEGER NULL", "s VARCHAR NULL"]`
	var link string
	switch m.IntN(12) {
	case 0:
		options, inputs := m.pick("inner", "left", "right", "full"), []string{m.take(), m.right("r")}
		if options == "left" && m.IntN(2) == 0 {
			inputs = append(inputs, m.right("t")+", keys: [rid = tid]")
		} else if m.IntN(3) == 0 {
			inputs = append(inputs, m.right("t")+", keys: [k = tk]")
		}
		link = m.add("Join, keys: [k = rk], join: "+options, inputs...) + fromRight
	case 1:
		third := m.right("t") + ", keys: " + m.pick("[k = tk, s = ts caseless]", "[id = tid]")
		link = m.add("Join, keys: [k = rk, s = rs caseless], join: "+m.pick("left", "semi", "anti"), m.take(), m.right("r"), third) + ", " + rowSchema
	case 2:
		options := m.pick("keys: [k = rk]", "range: k >= rk") + ", duplicates: " + m.pick("first", "last") + ", on_miss: " + m.pick("continue", "drop", "reject")
		link = m.rejectFrom(m.add("Lookup", m.take(), m.right("r")+", kind: reference, "+options)) + fromRight
	case 3:
		link = m.add(m.pick("Funnel", "Funnel", "Funnel, keys: [k]"), m.take(), m.take(), m.take())
	case 4:
		options, chosen := m.pick("Filter", "Transformer"), ", where: k > 7"
		if m.IntN(3) == 0 {
			options, chosen = "Switch, key: k", ", case: [7, 8]"
		}
		name := m.add(options, m.take())
		link, m.open = name+chosen, append(m.open, name+", otherwise: true")
	case 5:
		options, fields := m.oneInput(), narrowSchema
		if strings.HasPrefix(options, "Aggregator") { // a group is no input row, so it cannot be rejected
			fields = rowSchema
		}
		link = m.rejectFrom(m.add(options, m.take())) + ", " + fields
	case 6:
		link = m.add(m.pick("Head, count: 7", "Tail", "Subflow, flow: top, parameters: {least: 2}", "Sample, percent: [60], seed: 1", "Surrogate Key"), m.take()) + ", " + rowSchema
	case 7:
		link = m.add("Merge, keys: [k = rk], unmatched_masters: "+m.pick("keep", "drop"), m.take(), m.right("r")) + fromRight
	case 8:
		keys := m.pick("keys: [k]", "keys: [s caseless, k]")
		unique := func(fields string) string { return m.add("Remove Duplicates, "+keys, m.take()) + ", " + fields }
		wider := `schema: ["id BIGINT NULL", "k DECIMAL(12,2) NULL", "s VARCHAR NULL"]`
		link = m.add(m.pick("Change Capture, ", "Difference, ")+keys, unique(m.pick(rowSchema, wider)), unique(rowSchema)) + ", " + rowSchema
	default:
		link = m.add(m.oneInput(), m.take()) + ", " + rowSchema
	}
	m.open = append(m.open, link)
}

func (m *flowMaker) oneInput() string {
	return m.pick(
		"Sort, keys: [s caseless, k desc nulls last]", "Sort, keys: [k], unique: true, key_change: first",
		"Remove Duplicates", "Remove Duplicates, keys: [s caseless], keep: last", "Remove Duplicates, keys: [k]",
		"Aggregator, keys: [k desc, s caseless], compute: {id: sum(id)}", "Aggregator, keys: [s], compute: {id: count(distinct id), k: last(k)}",
		"Aggregator, compute: {id: count(*), k: max(k), s: min(s)}", "Aggregator, compute: {id: count(distinct s), k: first(k), s: string_agg(s)}",
		"Transformer, derive: {id: id + 1}", "Modify, convert: [k BIGINT NULL]", "Column Export, column: t, keep: true",
		"Pivot, columns: {id: [id, k], k: [k, id]}", "Checksum", "Peek, count: 2", "Peek, count: 2, skip: 3, period: 2", "Column Generator, columns: [n BIGINT]",
		`Python Script, pass_through: true, script: "output = {'id': _input['k']}"`,
	)
}

func randomFlow(t *testing.T, seed uint64) (path, text string) {
	t.Helper()
	m := &flowMaker{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, dir: t.TempDir()}
	for range 2 + m.IntN(5) {
		m.grow()
	}
	for _, link := range m.open {
		m.write(link)
	}
	path, text = filepath.Join(m.dir, "flow.yaml"), flowHead+"stages:\n"+strings.Join(m.stages, "")+"links:\n"+strings.Join(m.links, "")
	writeFile(t, path, text)
	return path, text
}

func withoutFigures(shown map[string]string) map[string]string {
	shown = maps.Clone(shown)
	maps.DeleteFunc(shown, func(name, _ string) bool { return strings.HasPrefix(name, "stage ") })
	return shown
}

func TestRandomFlowsGiveTheLocalAnswers(t *testing.T) {
	for seed := range uint64(*randomFlows) {
		seed += *firstSeed
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			path, text := randomFlow(t, seed)
			t.Log(text)
			f := load(t, path)
			run := func(options ...runtime.Option) map[string]string {
				shown := outcome(t, f, options...)
				if strings.Contains(text, "Head") { // how far its sources read ahead is a matter of timing
					return withoutFigures(shown)
				}
				return shown
			}
			want := run()
			if want["error"] != "" {
				t.Fatal(want["error"])
			}
			spilled := run(runtime.Workers(3), runtime.BatchRows(7), runtime.Memory(16<<10))
			compare(t, withoutFigures(spilled), withoutFigures(want))
			if seed%2 == 0 {
				cluster.NeverBroadcast(t)
			}
			for _, tasks := range []int{1 + int(seed%3), 5} {
				compare(t, run(clustertest.On(t, tasks)), want)
			}
		})
	}
}
