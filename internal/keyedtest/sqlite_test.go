package keyedtest

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/link"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stage"
	"github.com/penstock-etl/penstock/stages"
)

var seeds = flag.Int("seeds", 80, "how many random flows to try")

// twin builds a flow and the same work in SQLite, side by side. Every relation
// has a number k, a text t and an integer v. In SQLite its rowid is its order.
type twin struct {
	*testing.T
	*rand.Rand
	db      *sql.DB
	flow    *flow.Flow
	queries []string
}

// relation is a stage, and the table of the same name. declared is the schema for the link out of it.
type relation struct {
	*stage.Stage
	declared *schema.Schema
}

func pick[T any](w *twin, options ...T) T { return options[w.IntN(len(options))] }

func (w *twin) exec(query string, args ...any) {
	if _, err := w.db.Exec(query, args...); err != nil {
		w.Fatalf("%s: %v", query, err)
	}
}

func (w *twin) add(t stage.Type, query string, inputs ...relation) relation {
	r := relation{Stage: w.flow.Add(fmt.Sprint("r", len(w.flow.Stages())), t)}
	w.exec("CREATE TABLE " + r.Name() + " (k NUMERIC, t TEXT COLLATE RTRIM, v NUMERIC)")
	for _, input := range inputs {
		w.connect(input, r.Stage)
	}
	if query != "" {
		w.queries = append(w.queries, fmt.Sprintf("%+v: %s", t, query))
		w.exec("INSERT INTO " + r.Name() + " " + query)
	}
	return r
}

func (w *twin) connect(from relation, to *stage.Stage) *link.Link {
	return from.ConnectOutputTo(to).SetName(from.Name()).SetSchema(from.declared)
}

func (w *twin) source() relation {
	number := pick(w, "SMALLINT", "BIGINT", "DECIMAL(9,1)", "DECIMAL(50,3)", "DOUBLE", "REAL")
	s := table{fields: []string{"k " + number + " NULL", "t " + pick(w, "VARCHAR", "CHAR(40)") + " NULL", "v INTEGER NULL"}}
	spread, skew := pick(w, 4, 40, 600), pick(w, 0, 0, 0.4)
	for range pick(w, 0, 1, 30, 120, 120, 400) {
		k := float64(w.IntN(spread) - spread/2)
		if !strings.HasSuffix(number, "INT") && w.IntN(4) == 0 {
			k += 0.5
		}
		if w.Float64() < skew {
			k = 1
		}
		t := pick(w, "", "a", "A", "ab", "a b", "a long text that fills words ") + pick(w, "", "", " ", strconv.Itoa(w.IntN(spread)))
		row := []string{fmt.Sprint(k), t, strconv.Itoa(w.IntN(60) - 30)}
		if column := w.IntN(20); column < len(row) {
			row[column] = null
		}
		s.rows = append(s.rows, row)
	}
	r := w.add(s, "")
	for _, row := range s.rows {
		w.exec("INSERT INTO "+r.Name()+" VALUES (nullif(?, '~'), rtrim(nullif(?, '~')), nullif(?, '~'))", row[0], row[1], row[2])
	}
	return r
}

// from declares k, t and v with the columns that they take their values from.
func (r relation) from(k, t, v string) relation {
	r.declared = schema.Of("k DECIMAL(20,1) NULL", "t VARCHAR NULL", "v BIGINT NULL")
	for i, source := range []string{k, t, v} {
		r.declared.Fields[i].Source = source
	}
	return r
}

func (w *twin) keys() []string {
	return pick(w, []string{"k"}, []string{"t"}, []string{"k", "t"}, []string{"t caseless", "k"})
}

func inSQL(table, key string) string {
	if name, caseless := strings.CutSuffix(key, " caseless"); caseless {
		return "lower(" + table + name + ")"
	}
	return table + key
}

func listInSQL(keys []string) string {
	var terms []string
	for _, key := range keys {
		terms = append(terms, inSQL("", key))
	}
	return strings.Join(terms, ", ")
}

func equalInSQL(keys []string, right string) string {
	terms := []string{"1"}
	for _, key := range keys {
		terms = append(terms, inSQL("l.", key)+" = "+inSQL(right+".", key))
	}
	return strings.Join(terms, " AND ")
}

func firstOfEach(table string, keys []string, function string) string {
	return fmt.Sprintf("rowid IN (SELECT %s(rowid) FROM %s GROUP BY %s)", function, table, listInSQL(keys))
}

func (w *twin) sort(in relation) relation {
	keys, s, where := w.keys(), stages.Sort{Unique: w.IntN(3) == 0}, "1"
	var order []string
	for _, key := range keys {
		way := pick(w, " asc", " desc") + pick(w, " nulls first", " nulls last")
		s.Keys, order = append(s.Keys, key+way), append(order, inSQL("", key)+way)
	}
	if s.Unique {
		where = firstOfEach(in.Name(), keys, "min")
	}
	return w.add(s, fmt.Sprintf("SELECT * FROM %s WHERE %s ORDER BY %s, rowid", in.Name(), where, strings.Join(order, ", ")), in)
}

func (w *twin) dedupe(in relation) relation {
	s := stages.RemoveDuplicates{Keys: w.keys(), Keep: pick(w, "first", "last")}
	kept := firstOfEach(in.Name(), s.Keys, map[string]string{"first": "min", "last": "max"}[s.Keep])
	return w.add(s, fmt.Sprintf("SELECT * FROM %s WHERE %s ORDER BY rowid", in.Name(), kept), in)
}

func (w *twin) aggregate(in relation) relation {
	edge := func(column, function string) string {
		return fmt.Sprintf("json_group_array(%s ORDER BY rowid) ->> '$[%s]'", column, map[string]string{"first": "0", "last": "#-1"}[function])
	}
	same := func(e string) [2]string { return [2]string{e, e} }
	k := pick(w, same("min(k)"), same("max(k)"), same("sum(k)"), same("sum(distinct k)"), [2]string{"last(k)", edge("k", "last")})
	t := pick(w, same("min(t)"), same("max(t)"), [2]string{"first(t)", edge("t", "first")}, [2]string{"last(t)", edge("t", "last")},
		[2]string{"substr(string_agg(v, '/'), 1, 30)", "substr(group_concat(v, '/' ORDER BY rowid), 1, 30)"})
	v := pick(w, same("count(*)"), same("count(v)"), same("count(distinct t)"), same("sum(v * 2) - max(v)"),
		same("count(distinct k) + 1000 * count(distinct v)"), [2]string{"first(v)", edge("v", "first")},
		same("round(avg(v) * count(v))"),
		[2]string{"round(var_pop(v) * count(v) * count(v))", "count(v) * sum(v * v) - sum(v) * sum(v)"})
	s := stages.Aggregator{Keys: pick(w, nil, []string{"k"}, []string{"t"}, []string{"t", "k"})}
	if slices.Contains(s.Keys, "k") {
		k = same("k")
	}
	if slices.Contains(s.Keys, "t") {
		t = same("t")
	}
	s.Compute = []stage.Pair{{Name: "a", Value: k[0]}, {Name: "b", Value: t[0]}, {Name: "c", Value: v[0]}}
	query := fmt.Sprintf("SELECT %s, %s, %s FROM %s", k[1], t[1], v[1], in.Name())
	if len(s.Keys) > 0 {
		query += fmt.Sprintf(" GROUP BY %[1]s ORDER BY %[1]s", listInSQL(s.Keys))
	}
	return w.add(s, query, in).from("a", "b", "c")
}

func (w *twin) join(left relation) relation {
	s, right := stages.Join{Keys: w.keys(), Join: pick(w, "inner", "left", "right", "full", "semi", "anti")}, w.source()
	on := equalInSQL(s.Keys, "r")
	if test, filters := map[string]string{"semi": "EXISTS", "anti": "NOT EXISTS"}[s.Join]; filters {
		query := fmt.Sprintf("SELECT * FROM %s l WHERE %s (SELECT 1 FROM %s r WHERE %s) ORDER BY rowid", left.Name(), test, right.Name(), on)
		return w.add(s, query, left, right)
	}
	k, kInSQL := left.Name()+".k", "l.k"
	if slices.Contains(s.Keys, "k") {
		k, kInSQL = "k", "coalesce(l.k, r.k)"
	}
	query := fmt.Sprintf("SELECT %s, l.t, r.v FROM %s l %s JOIN %s r ON %s ORDER BY l.rowid NULLS LAST, r.rowid", kInSQL, left.Name(), s.Join, right.Name(), on)
	return w.add(s, query, left, right).from(k, left.Name()+".t", right.Name()+".v")
}

func (w *twin) joinThree(left relation) relation {
	s := stages.Join{Keys: []string{"k"}, Join: pick(w, "inner", "left", "right", "full")}
	second, third := w.dedupe(w.source()), w.add(stages.Head{Count: 25}, "")
	many := w.source()
	w.connect(many, third.Stage)
	w.exec("INSERT INTO " + third.Name() + " SELECT * FROM " + many.Name() + " ORDER BY rowid LIMIT 25")
	query := fmt.Sprintf(`SELECT coalesce(l.k, r.k, q.k), r.t, q.v FROM %[2]s l %[1]s JOIN %[3]s r ON l.k = r.k %[1]s JOIN %[4]s q ON coalesce(l.k, r.k) = q.k
		ORDER BY l.rowid NULLS LAST, r.rowid NULLS LAST, q.rowid`, s.Join, left.Name(), second.Name(), third.Name())
	return w.add(s, query, left, second, third).from("k", second.Name()+".t", third.Name()+".v")
}

func (w *twin) lookup(left relation) relation {
	s, right := stages.Lookup{Keys: w.keys(), OnMiss: pick(w, "continue", "drop"), Duplicates: pick(w, "first", "last", "all")}, w.source()
	bounds := pick(w, [2]string{}, [2]string{}, [2]string{"v between low and high", "l.v BETWEEN r.k AND r.v"},
		[2]string{"k > low and high > k", "l.k > r.k AND r.v > l.k"}, [2]string{"high between k and v", "r.v BETWEEN l.k AND l.v"}, [2]string{"v >= high", "l.v >= r.v"})
	if s.Range = bounds[0]; s.Range != "" {
		s.Keys = pick(w, nil, []string{"t"})
	}
	on := strings.TrimSuffix(equalInSQL(s.Keys, "r")+" AND "+bounds[1], " AND ")
	if function, one := map[string]string{"first": "min", "last": "max"}[s.Duplicates]; one {
		on = fmt.Sprintf("r.rowid = (SELECT %s(rowid) FROM %s r WHERE %s)", function, right.Name(), on)
	}
	right.declared = schema.Of("k DOUBLE NULL", "t VARCHAR NULL")
	right.declared.AddField(schema.Decimal, "low", schema.Scale(2), schema.Nullable(), schema.Source("k"))
	right.declared.AddField(schema.BigInt, "high", schema.Nullable(), schema.Source("v"))
	query := fmt.Sprintf("SELECT l.k, r.t, r.v FROM %s l %s JOIN %s r ON %s ORDER BY l.rowid, r.rowid",
		left.Name(), map[string]string{"continue": "LEFT"}[s.OnMiss], right.Name(), on)
	out := w.add(s, query, left)
	w.connect(right, out.Stage).Reference()
	return out.from(left.Name()+".k", right.Name()+".t", "high")
}

func (w *twin) funnel(first relation) relation {
	s, second, order := stages.Funnel{}, w.source().from("k", "t", "v"), ""
	if w.IntN(2) == 0 {
		s.Keys = w.keys()
		order = listInSQL(s.Keys) + ","
	}
	if first.declared == nil {
		first = first.from("k", "t", "v")
	}
	return w.add(s, fmt.Sprintf("SELECT k, t, v FROM (SELECT *, 1 side, rowid n FROM %s UNION ALL SELECT *, 2, rowid FROM %s) ORDER BY %s side, n",
		first.Name(), second.Name(), order), first, second)
}

func (w *twin) ends(in relation) relation {
	n := pick(w, 1, 20, 150)
	if w.IntN(2) == 0 {
		return w.add(stages.Tail{Count: n}, fmt.Sprintf("SELECT * FROM %[1]s WHERE rowid > (SELECT count(*) FROM %[1]s) - %d ORDER BY rowid", in.Name(), n), in)
	}
	s := stages.Head{Count: n, Skip: w.IntN(9), Period: 1 + w.IntN(3)}
	return w.add(s, fmt.Sprintf("SELECT * FROM %s WHERE rowid > %d AND (rowid - %[2]d - 1) %% %d = 0 ORDER BY rowid LIMIT %d", in.Name(), s.Skip, s.Period, n), in)
}

func (w *twin) rows(r relation) (all [][]string) {
	rows, err := w.db.Query("SELECT ifnull(k, '~'), ifnull(t, '~'), ifnull(v, '~') FROM " + r.Name() + " ORDER BY rowid")
	for err == nil && rows.Next() {
		row := make([]string, 3)
		err, all = rows.Scan(&row[0], &row[1], &row[2]), append(all, row)
	}
	if err != nil {
		w.Fatal(err)
	}
	return all
}

// byValue leaves out what SQLite does not keep: trailing blanks and zeros.
func byValue(rows [][]string) (plain [][]string) {
	for _, row := range rows {
		k := row[0]
		if number, err := strconv.ParseFloat(k, 64); err == nil {
			k = fmt.Sprint(number)
		}
		plain = append(plain, []string{k, strings.TrimRight(row[1], " "), row[2]})
	}
	return plain
}

func TestRandomFlowsAgreeWithSQLiteAtEverySetting(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			db, err := sql.Open("sqlite", ":memory:")
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			db.SetMaxOpenConns(1)
			w := &twin{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), db: db, flow: flow.New("random")}
			last := w.source()
			want := w.rows(last)
			for steps := 1 + w.IntN(3); steps > 0 && len(want) < 500; steps-- {
				last = pick(w, w.sort, w.dedupe, w.aggregate, w.aggregate, w.join, w.join, w.joinThree, w.lookup, w.lookup, w.funnel, w.ends)(last)
				want = w.rows(last)
			}
			var got result
			w.connect(last, w.flow.Add("out", collect{&got}))
			t.Log(strings.Join(w.queries, "\n"))
			var first [][]string
			for i, s := range settings {
				if err := s.run(t, w.flow); err != nil {
					t.Fatalf("%v: %v", s, err)
				}
				if i == 0 {
					expectRows(t, "SQLite", byValue(got.rows), byValue(want))
					first = got.rows
				}
				expectRows(t, s, got.rows, first)
			}
		})
	}
}
