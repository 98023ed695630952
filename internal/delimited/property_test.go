package delimited_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/delimited"
	"github.com/penstock-etl/penstock/internal/files"
	"github.com/penstock-etl/penstock/internal/text"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
)

// custom is a stage made of a planning function.
type custom struct {
	info stage.Info
	plan func(*stage.Planning) (*stage.Plan, error)
}

func (c *custom) Info() stage.Info                            { return c.info }
func (c *custom) Plan(p *stage.Planning) (*stage.Plan, error) { return c.plan(p) }

func source(path string, declared *schema.Schema, options delimited.ReadOptions) stage.Type {
	return &custom{stage.Info{Name: "source", Outputs: stage.One, Rejects: stage.One}, func(p *stage.Planning) (*stage.Plan, error) {
		if p.Env == nil {
			return &stage.Plan{Outputs: []*schema.Schema{declared}}, nil
		}
		found, err := files.Expand(p.Env, path, false)
		if err != nil {
			return nil, err
		}
		s, err := delimited.NewSource(p.Env, found, declared, options)
		if err != nil {
			return nil, err
		}
		return &stage.Plan{Outputs: []*schema.Schema{s.Schema()}, Start: s.Start}, nil
	}}
}

// describe lists rows so that two lists are equal only if all their values are.
func describe(s *schema.Schema, b *batch.Batch) (rows []string) {
	for row := range b.Len {
		var line []byte
		for i, c := range b.Columns {
			if c.IsNull(row) {
				line = append(line, "NULL "...)
			} else {
				line = fmt.Appendf(line, "%q ", text.AppendValue(nil, s.Fields[i], c, row))
			}
		}
		rows = append(rows, string(line))
	}
	return rows
}

func collect(rows *[]string) stage.Type {
	return &custom{stage.Info{Name: "collect", Inputs: stage.One}, func(p *stage.Planning) (*stage.Plan, error) {
		keep := stage.ProcessorFunc(func(_ stage.Task, in *batch.Batch) error {
			*rows = append(*rows, describe(p.Inputs[0].Schema, in)...)
			return nil
		})
		return &stage.Plan{Needs: []stage.Need{{Ordered: true}}, Start: func() (stage.Operator, error) {
			return stage.ConsumerFunc(func(int) (stage.Processor, error) { return keep, nil }), nil
		}}, nil
	}}
}

// outcome is all that a reading gives.
type outcome struct {
	rows, rejects []string
	failure       string
}

func read(t testing.TB, path string, input []byte, declared *schema.Schema, options delimited.ReadOptions, settings ...runtime.Option) (o outcome) {
	f := flow.New("read")
	from := f.Add("in", source(path, declared, options))
	from.ConnectOutputTo(f.Add("rows", collect(&o.rows)))
	from.ConnectOutputTo(f.Add("rejects", collect(&o.rejects))).Reject()
	settings = append(settings, runtime.Stdin(bytes.NewReader(input)), runtime.AllowAllRejected(), runtime.Logger(slog.New(slog.DiscardHandler)))
	if _, err := runtime.Run(t.Context(), f, settings...); err != nil {
		return outcome{failure: err.Error()}
	}
	return o
}

func (o outcome) differs(want outcome) string {
	got, wanted := append(append(o.rows, o.rejects...), o.failure), append(append(want.rows, want.rejects...), want.failure)
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			return fmt.Sprintf("entry %d is\n%s, want\n%s", i, got[i], wanted[i])
		}
	}
	if len(got) != len(wanted) {
		return fmt.Sprintf("got %d entries, want %d", len(got), len(wanted))
	}
	return ""
}

var dialects = []delimited.Dialect{
	{Delimiter: ",", Quote: '"'},
	{Delimiter: ";", Quote: '\'', Null: new(`\N`)},
	{Delimiter: "\t", Quote: '"', Escape: '\\'},
	{Delimiter: "¦|", Quote: '"', Null: new("0")},
	{Delimiter: ":", Quote: '"', Null: new("NULL")},
}

func randomString(r *rand.Rand, most int) string {
	pieces := []string{"a", "NULL", "0", `\N`, `\`, ",", ";", "\t", "¦", "|", `"`, "'", "\n", "\r", "\r\n", " ", "é", "日本", "\x00", "plain words"}
	var s []rune
	for n := r.IntN(2) * r.IntN(9); n > 0; n-- {
		s = append(s, []rune(pieces[r.IntN(len(pieces))])...)
	}
	return string(s[:min(len(s), most)])
}

func appendRandom(t *testing.T, r *rand.Rand, f *schema.Field, c *batch.Column) {
	between := func(least, most int64) int64 {
		return []int64{least, most, least + r.Int64N(most-least), r.Int64N(min(most, 2e15))}[r.IntN(4)]
	}
	switch kind := f.Kind(); {
	case f.Nullable && r.IntN(5) == 0:
		c.AppendNull()
	case kind == schema.KindDate:
		batch.Append(c, int32(between(batch.MinDate, batch.MaxDate)>>(6*r.IntN(2))))
	case kind == schema.KindTime:
		batch.Append(c, between(0, batch.MicrosPerDay-1))
	case kind == schema.KindTimestamp:
		batch.Append(c, between(batch.MinTimestamp, batch.MaxTimestamp))
	case kind == schema.KindFloat32:
		batch.Append(c, []float32{math.Float32frombits(r.Uint32()), float32(r.IntN(1e6)) / 1e3}[r.IntN(2)])
	case kind == schema.KindFloat64:
		batch.Append(c, []float64{math.Float64frombits(r.Uint64()), r.NormFloat64(), float64(r.IntN(1e6)) / 1e3, math.Inf(-1)}[r.IntN(4)])
	case kind.IsInteger() || kind == schema.KindBool:
		value := r.Int64() >> r.IntN(64) * int64(1-2*r.IntN(2))
		if kind == schema.KindBool {
			value &= 1
		}
		c.AppendRange(&batch.Column{Kind: kind, Len: 1, Data: littleEndian(value)[:kind.Width()]}, 0, 1)
	default:
		parser, _ := text.NewParser(f, text.Spelling{})
		if err := parser.Append(c, []byte(randomSpelling(r, f))); err != nil {
			t.Fatal(err)
		}
	}
}

func littleEndian(value int64) (b []byte) {
	for i := range 8 {
		b = append(b, byte(value>>(8*i)))
	}
	return b
}

func randomSpelling(r *rand.Rand, f *schema.Field) string {
	most := f.Size() + 100*(1-min(f.Size(), 1))
	switch f.Kind() {
	case schema.KindText:
		return randomString(r, most)
	case schema.KindBytes:
		return fmt.Sprintf("%x", littleEndian(r.Int64())[:r.IntN(min(most, 8)+1)])
	}
	digits := []string{"0", "-0"}[r.IntN(2)]
	for range r.IntN(most + 1) {
		digits += string(rune('0' + r.IntN(10)))
	}
	return fmt.Sprintf("%se-%d", digits, f.Scale)
}

// writeTask is as much of a task as a writer uses.
type writeTask struct {
	stage.Task
	t *testing.T
}

func (writeTask) InOrder(do func() error) error { return do() }
func (w writeTask) Reject(faults ...batch.Fault) {
	if len(faults) > 0 {
		w.t.Fatal(faults)
	}
}

func TestEveryValueComesBack(t *testing.T) {
	all := schema.Of("u TINYINT UNSIGNED", "v BIGINT UNSIGNED", "d DECIMAL(9,2)", "e DECIMAL(18,7)", "f DECIMAL(38,12)",
		"g DECIMAL(76,30)", "z TIMESTAMP WITH TIME ZONE", "y TIME WITH TIME ZONE", "c CHAR(3)", "b BINARY(2)")
	for _, each := range schema.Types() {
		all.AddField(each, string(each))
	}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := schema.New()
		for _, i := range r.Perm(len(all.Fields))[:[]int{1, 2, 5, len(all.Fields)}[r.IntN(4)]] {
			s.Fields = append(s.Fields, all.Fields[i].Clone())
			s.Fields[len(s.Fields)-1].Nullable = r.IntN(3) > 0
		}
		rows := batch.New(s)
		for rows.Len = 0; rows.Len < 200; rows.Len++ {
			for i, f := range s.Fields {
				appendRandom(t, r, f, rows.Columns[i])
			}
		}
		options := delimited.Options{Dialect: dialects[r.IntN(len(dialects))], Header: r.IntN(4) > 0}
		target, err := delimited.NewTarget(s, delimited.WriteOptions{Options: options, CRLF: r.IntN(2) == 0, QuoteAll: r.IntN(4) == 0})
		if err != nil {
			t.Fatal(err)
		}
		var file bytes.Buffer
		writer, _ := target.Start(&file)
		processor, _ := writer.NewProcessor()
		if err := processor.Process(writeTask{t: t}, rows); err != nil {
			t.Fatal(err)
		}
		got := read(t, "-", file.Bytes(), s, delimited.ReadOptions{Options: options, BlockSize: 50 + r.IntN(9000)}, runtime.Workers(3))
		if difference := got.differs(outcome{rows: describe(s, rows)}); difference != "" {
			t.Fatalf("seed %d, %s, %+v: %s %v", seed, s, options, difference, got.rejects)
		}
	}
}

// checkSettings reads any bytes in several ways, which must all agree.
func checkSettings(t *testing.T, input []byte, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 1))
	options := delimited.ReadOptions{Options: delimited.Options{Dialect: dialects[r.IntN(3)*r.IntN(2)], Header: r.IntN(4) == 0}, MaxRecord: 400}
	options.Delimiter = []string{",", "", "||"}[r.IntN(3)]
	declared := []*schema.Schema{
		nil, schema.Of("a VARCHAR NULL"), schema.Of("a VARCHAR", "b DECIMAL(9,3) NULL"), schema.Of("a VARCHAR NULL", "b VARCHAR(4) NULL", "c DATE NULL"),
	}[r.IntN(4)]
	want := read(t, "-", input, declared, options, runtime.Workers(1))
	if strings.Contains(want.failure, "panic") {
		t.Fatalf("seed %d, %q: %s", seed, input, want.failure)
	}
	for range 3 {
		options.BlockSize = 1 + r.IntN(1<<r.IntN(10))
		got := read(t, "-", input, declared, options, runtime.Workers(1+r.IntN(4)), runtime.BatchRows(1+r.IntN(20)))
		// Which of two faults of a file shows first may depend on the blocks.
		if difference := got.differs(want); difference != "" && (got.failure == "" || want.failure == "") {
			t.Fatalf("seed %d, blocks of %d, %q: %s", seed, options.BlockSize, input, difference)
		}
	}
}

func TestSettingsDoNotChangeAnswers(t *testing.T) {
	pieces := []string{"a", "12", "1.5", "2024-01-02", ",", ",", ",", "||", "\n", "\n", "\r\n", "\r", `,"x,y"`, "\n\"two\nlines\",", `,""`, `,"""q"""`, `3"`, `\`, "é", " "}
	for seed := range uint64(120) {
		r := rand.New(rand.NewPCG(seed, 2))
		input := []byte("a,b,c\n")
		for range r.IntN(300) {
			input = append(input, pieces[r.IntN(len(pieces))]...)
		}
		checkSettings(t, input, seed)
	}
}

func FuzzRead(f *testing.F) {
	for seed, input := range []string{"a,b\n1,2\n", "\ufefft;;\r\na;b;c\r\n\"x\"\"\n\";1,5;31.03.2024\r\n", "a\n\n\"", "\xff\xfea\x00\n\x00", "sep=|\na|b\rx\\|y|1"} {
		f.Add([]byte(input), uint64(seed))
	}
	f.Fuzz(checkSettings)
}

// A file past the sampled head is read at offsets, side by side.
func TestLargeFileAgreesWithStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	file := bytes.NewBufferString("\ufefftitle\nn,s\n")
	w := csv.NewWriter(file)
	var want outcome
	for n, line := 0, 3; file.Len() < 3<<19; n++ {
		s := strings.ReplaceAll(randomString(r, 99), "\r", "")
		if n%9000 == 1 {
			s = strings.Repeat(s+"long\n", 30_000/(1+len(s)))
		}
		if err := w.Write([]string{fmt.Sprint(n), s}); err != nil {
			t.Fatal(err)
		}
		want.rows = append(want.rows, fmt.Sprintf(`"%d" %q "%d" `, n, s, line))
		line += 1 + strings.Count(s, "\n")
	}
	w.Flush()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{0, 4099} {
		options := delimited.ReadOptions{Options: delimited.Options{Dialect: dialects[0], Header: true}, LineColumn: "line", BlockSize: size}
		got := read(t, path, nil, schema.Of("n INTEGER", "s VARCHAR", "line INTEGER"), options, runtime.Workers(4))
		if difference := got.differs(want); difference != "" {
			t.Errorf("blocks of %d: %s", size, difference)
		}
	}
}
