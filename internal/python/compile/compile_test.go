package compile_test

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/python/compile"
	"github.com/penstock-etl/penstock/internal/python/embedded"
	"github.com/penstock-etl/penstock/internal/python/host"
	"github.com/penstock-etl/penstock/internal/python/parser"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/schema"
)

// samples has each input column's everyday values, and after "|" its awkward ones.
var samples = [][]string{
	{"i BIGINT NULL", "0", "1", "2", "3", "7", "-1", "-5", "40", "1000", "|", "9223372036854775807", "-9223372036854775808", "9007199254740993"},
	{"j INTEGER", "0", "1", "2", "-2", "5", "12", "|", "2147483647", "-2147483648"},
	{"f DOUBLE NULL", "0", "0.5", "1.5", "2.5", "-2.675", "0.1", "1234567.89", "|", "-0", "1e308", "1e-7", "1e22", "NaN", "Infinity"},
	{"g REAL", "0.1", "2", "-7.25", "|", "3e38"},
	{"d DECIMAL(12,2) NULL", "0", "1", "2.5", "-2.5", "807.21", "0.05", "-0.01", "|", "9999999999.99"},
	{"e DECIMAL(38,7)", "0", "3", "0.0000001", "-1.125", "|", "1234567890123456789012345678901", "900000000000"},
	{"s VARCHAR NULL", "", "a", "a ", " Ab cD ", "a,b,,c", "12", "-3", "it's o'k", "2024-02-29", "|", "straße", "İi ΑΣ", "\u00a0x\u2003", "٣", "\x1ca\t", "日本語 a"},
	{"t CHAR(3)", "a  ", "NEW", "1.5", "b,a", "|", "é ß"},
	{"b BIT NULL", "true", "false", "|", "true"},
	{"day DATE NULL", "2024-02-29", "2023-12-31", "1969-12-28", "|", "0001-01-01", "9999-12-31", "0987-06-05"},
	{"at TIMESTAMP", "2024-03-01 00:00:00", "1969-12-31 23:59:59", "2020-06-15 13:04:05", "|", "2024-01-01 01:02:03.000450", "9999-12-31 23:59:59.999999"},
}

var outputs = []string{
	"s VARCHAR NULL", "text VARCHAR NULL", "short VARCHAR(6) NULL", "i BIGINT NULL", "small SMALLINT NULL", "f DOUBLE NULL", "single REAL NULL",
	"d DECIMAL(12,2) NULL", "wide DECIMAL(50,4) NULL", "b BIT NULL", "day DATE NULL", "at TIMESTAMP NULL",
}

// sampleRows has one value in every awkward be awkward or NULL, or none if that is 0.
func sampleRows(t *testing.T, random *rand.Rand, count, awkward int) (*schema.Schema, *batch.Batch) {
	t.Helper()
	var fields []string
	for _, sample := range samples {
		fields = append(fields, sample[0])
	}
	input := schema.Of(fields...)
	rows := batch.New(input)
	rows.Len = count
	for i, sample := range samples {
		split, field, column := slices.Index(sample, "|"), input.Fields[i], rows.Columns[i]
		for range count {
			choices := sample[1:split]
			if awkward > 0 && random.IntN(awkward) == 0 {
				if choices = sample[split+1:]; field.Nullable && random.IntN(2) == 0 {
					column.AppendNull()
					continue
				}
			}
			choice := choices[random.IntN(len(choices))]
			if column.Kind == schema.KindText {
				column.AppendText(choice)
				continue
			}
			value, err := text.ParseValue(field, choice)
			if err != nil {
				t.Fatal(err)
			}
			column.AppendRange(value, 0, 1)
		}
	}
	return input, rows
}

type trial struct {
	setup, script       string
	passThrough, strict bool
}

// agree runs a script on both paths, fails unless they give the same rows and faults, and returns the counts.
func (tr trial) agree(t *testing.T, input *schema.Schema, batches ...*batch.Batch) map[string]int64 {
	t.Helper()
	script := &host.Script{
		Input: input, PerRow: true, PassThrough: tr.passThrough, WantsItem: true,
		Setup: host.Source{Name: "setup", Written: tr.setup}, Body: host.Source{Name: "script", Written: tr.script},
		Outputs: []host.Link{{Name: "out", Schema: schema.Of(outputs...)}},
	}
	for i := range input.Fields {
		script.Reads = append(script.Reads, i)
	}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatalf("%v\n%s", err, tr.script)
		}
	}
	var err error
	script.Setup.Tree, err = parser.Parse(tr.setup)
	must(err)
	script.Body.Tree, err = parser.Parse(tr.script)
	must(err)
	interpreter, err := embedded.New(script)
	must(err)
	counts := map[string]int64{}
	var results [2][]string
	for i, engine := range []host.Engine{interpreter, compile.Wrap(interpreter, script, func(name string, n int64) { counts[name] += n })} {
		sink, err := host.NewSink(script, host.Console{Stdout: io.Discard, Log: slog.New(slog.DiscardHandler)})
		must(err)
		sink.Rejecting = !tr.strict
		worker, err := engine.Start(t.Context(), sink)
		must(err)
		for _, in := range batches {
			sink.Begin()
			failure := worker.EachRow(in)
			results[i] = append(append(results[i], describe(script, sink, in)...), fmt.Sprint(failure))
		}
		must(worker.Close())
	}
	for i, want := range results[0] {
		if got := results[1][min(i, len(results[1])-1)]; got != want {
			t.Errorf("%+v\n   compiled: %s\ninterpreted: %s", tr, got, want)
			break
		}
	}
	return counts
}

// describe gives a line for each row, in order, and for each fault.
func describe(script *host.Script, sink *host.Sink, in *batch.Batch) (lines []string) {
	show := func(s *schema.Schema, rows *batch.Batch, row int) (line []byte) {
		for i, f := range s.Fields {
			if !rows.Columns[i].IsNull(row) {
				line = append(text.AppendValue(append(line, f.Name+"=<"...), f, rows.Columns[i], row), "> "...)
			}
		}
		return line
	}
	out := sink.Outputs[0]
	rows := out.Batch(in)
	for row, from := range out.From {
		lines = append(lines, fmt.Sprintf("%d %s from %s", from, show(script.Outputs[0].Schema, rows, row), show(script.Input, in, int(from))))
	}
	for _, fault := range sink.Faults {
		lines = append(lines, fmt.Sprint(fault.Row, fault))
	}
	return lines
}

func TestGeneratedScriptsAgree(t *testing.T) {
	scripts := 300
	if more, err := strconv.Atoi(os.Getenv("PENSTOCK_GENERATED_SCRIPTS")); err == nil {
		scripts = more
	}
	var compiled, all int64
	for seed := range uint64(scripts) {
		random := rand.New(rand.NewPCG(seed, 1))
		input, first := sampleRows(t, random, 70, 6)
		_, second := sampleRows(t, random, 1+random.IntN(20), 3)
		tr := trial{script: generate(random), passThrough: random.IntN(2) == 0, strict: random.IntN(10) == 0}
		compiled += tr.agree(t, input, first, second)["rows compiled"]
		if all += int64(first.Len + second.Len); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
	if t.Logf("%d of %d rows ran compiled", compiled, all); compiled < all/3 {
		t.Error("too few rows ran compiled for the test to say much")
	}
}

func TestEveryCharacterChangesCaseAlike(t *testing.T) {
	input := schema.Of("s VARCHAR")
	rows := batch.New(input)
	for r := range rune(0x1f200) {
		if r < 0x3000 || unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lt, unicode.So) {
			rows.Columns[0].AppendText("a" + string(r))
			rows.Len++
		}
	}
	counts := trial{script: "output.s, output.text = _input.s.upper(), _input.s.lower()"}.agree(t, input, rows)
	if counts["rows compiled"] != int64(rows.Len) {
		t.Error(counts)
	}
}

// Each case in the file is a script, perhaps after a setup and "---", then "=> " and the counts of a run on everyday values.
func TestThePathIsReported(t *testing.T) {
	file, err := os.ReadFile("testdata/paths.txt")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	input, everyday := sampleRows(t, random, 100, 0)
	_, awkward := sampleRows(t, random, 200, 3)
	for source := range strings.SplitSeq(strings.TrimSpace(string(file)), "\n\n") {
		tr := trial{passThrough: true}
		source, want, _ := strings.Cut(source, "\n=> ")
		if tr.script = source; strings.Contains(source, "---\n") {
			tr.setup, tr.script, _ = strings.Cut(source, "---\n")
		}
		if got := strings.Join(slices.Sorted(maps.Keys(tr.agree(t, input, everyday))), "; "); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
		tr.agree(t, input, awkward)
	}
}
