package compile_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// grammar has, for each type, its leaves and then its compound expressions. <T> is an expression of type T.
var grammar = map[string][2]string{
	"int": {
		`_input.i;_input.j;_input["J"];(_input.i or 0);n;0;1;2;3;-1;10`,
		`(<int> + <int>);(<int> - <int>);(<int> * <int>);(<int> // <int>);(<int> % <int>);(<int> & <int>);(<int> ^ <bool>);(<int> >> <int>);` +
			`(<int> << (<int> % 70));(<int> ** (<int> % 5));(-<int>);(~<int>);abs(<int>);len(<str>);len(<split>);int(<number>);int(<str>);round(<number>);` +
			`round(<int>, -1);math.floor(<number>);math.ceil(<number>);<str>.find(<str>);<str>.count("a");<date>.year;<date>.month;<moment>.day;` +
			`<moment>.weekday();<date>.isoweekday();<date>.toordinal();<datetime>.hour;<datetime>.minute;<datetime>.second;<datetime>.microsecond;` +
			`<delta>.days;<delta>.seconds;(<bool> + <bool>);[5, 6, 7][<int>];{"a": 1, "NEW": 2, "a": 3}.get(<str>, <int>);twice(<int>);min(<int>, <int>, 5);` +
			`divmod(<int>, <int>)[<int> % 2];pow(<int>, 2);sum([<int>, <bool>]);max((<int>, <int>));<moment>.isocalendar()[<int>];<date>.isocalendar().week;<time>.minute`,
	},
	"float": {
		`_input.f;_input.g;0.5;2.0;-1.25;0.0`,
		`(<float> + <real>);(<real> - <float>);(<float> * <real>);(<real> / <real>);(<float> // <real>);(<real> % <float>);(<float> ** 2);(-<float>);` +
			`abs(<float>);float(<number>);float(<str>);round(<float>, 2);math.sqrt(<real>);<delta>.total_seconds();max(<float>, <float>);` +
			`divmod(<float>, <real>)[<int> % 2];pow(<float>, <int>);sum((<float>, <real>, <float>));sum([<float>])`,
	},
	"decimal": {
		`_input.d;_input.d;_input.e;(_input.d or 0);Decimal("0.10");Decimal("-1.5");Decimal(2)`,
		`(<decimal> + <exact>);(<exact> - <decimal>);(<decimal> * <exact>);(-<decimal>);abs(<decimal>);round(<decimal>, 1);round(<quotient>, 2);Decimal(<int>);` +
			`<decimal>.quantize(Decimal("0.1"));<quotient>.quantize(Decimal("0.01"), rounding=ROUND_HALF_UP);<decimal>.quantize(Decimal(1), "ROUND_FLOOR");` +
			`round(<decimal> / 100 + <exact>, 3);max(<decimal>, <exact>);(<decimal> // <exact>);(<exact> % <decimal>);(<decimal> / 4 % <exact>);` +
			`divmod(<decimal>, <exact>)[<int> % 2];sum([<decimal>, <exact>]);min([<decimal>, <exact>])`,
	},
	"quotient": {`(_input.d / 3);(_input.d / 8)`, `(<decimal> / <exact>);(<exact> / <decimal>);(<decimal> / 100)`},
	"str": {
		`_input.s;_input.s;_input.t;(_input.s or "");w;"a";"";"a ";",";"é"`,
		`(<str> + <str>);(<str> * 2);<str>.upper();<str>.lower();<str>.title();<str>.capitalize();<str>.casefold();<str>.strip();<str>.lstrip();<str>.rstrip();` +
			`<str>.strip("a ");<str>.rstrip(<str>);<str>.replace("a", "xy");<str>.replace(<str>, <str>);<str>.zfill(5);<str>.ljust(4, ".");<str>.removeprefix("a");` +
			`<str>[<int>];<str>[<int>:];<str>[:<int>];<str>[<int>:<int>];<str>[::-1];<split>[<int>];<split>[0];<split>[-1];<str>.join(<split>);"-".join([<str>, <str>]);` +
			`str(<any>);repr(<any>);format(<number>, ".2f");format(<quotient>, ".1f");format(<int>, "05d");format(<number>, "03");format(<any>, ">9");format(<number>, ",.1f");` +
			`("%s-%d%%" % (<any>, <number>));("%.1f|%04d" % (<number>, <number>));("%-4s" % <any>);("%03s" % <int>);"{}{{{:.3f}".format(<any>, <number>);"{1}{x}{0}".format(<any>, <any>, x=<any>);` +
			`f"{n:02d} {w!r} {_input.d} {v}";<moment>.strftime("%d/%m/%Y %H:%M:%S");<moment>.strftime("%y%m%d");<moment>.strftime("%b %j");<moment>.strftime("%H:%m at");` +
			`<moment>.isoformat();format(<moment>, "%Y");{1: "one", 2: <str>}[<int>];("x", "y")[<int>];` +
			`<str>.partition(",")[<int>];"|".join(<str>.rpartition(" "));"|".join(<str>.partition("a,"));<time>.strftime("%H:%M %Y");<time>.isoformat();format(<time>, "%H")`,
	},
	"split": {`_input.t.split(",")`, `<str>.split();<str>.split(",");<str>.split(" ");<str>.split(None, 1);<str>.split(",", 1);<str>.split("a,");` +
		`<str>.rsplit();<str>.rsplit(None, 1);<str>.rsplit(",", 1);(<str> + ",,,").rsplit(",,")`},
	"bool": {
		`_input.b;True;False;(_input.j > 1)`,
		`(<number> < <number>);(<number> == <number>);(<real> >= <real>);(<int> <= <int> < <int>);(<exact> > <exact>);(<str> == <str>);(<str> != <str>);(<str> < <str>);` +
			`(<any> == <any>);(<any> != <any>);(<date> > <date>);(<datetime> <= <datetime>);(<delta> < <delta>);(<any> is None);(<any> is not True);(not <any>);bool(<any>);` +
			`(<bool> and <bool>);(<bool> or <bool>);(<bool> & <bool>);(<str> in <str>);("a " in <str>);("aa" in <str>);(<str> in <split>);bool(<split>);(<any> in ("a", "NEW"));(<any> not in {0, 1, 2});(<any> in [<any>, None]);` +
			`<str>.startswith(<str>);<str>.endswith(("a", "c"));<str>.isdigit();<str>.isalpha();isinstance(<any>, (int, date));` +
			`any([<any>, <any>]);all((<any>, <any>));(<time> < <time>)`,
	},
	"date": {
		`_input.day;_input.day;date(2024, 1, 1)`,
		`(<date> + <delta>);(<date> - <delta>);(<delta> + <date>);<datetime>.date();<date>.replace(day=1);date(2020, <int>, 1);date.fromisoformat(<str>)`,
	},
	"datetime": {`_input.at;_input.at;datetime(2024, 1, 1, 12)`, `(<datetime> + <delta>);(<datetime> - <delta>);<datetime>.replace(hour=0);datetime.strptime(<str>, "%Y-%m-%d");datetime.combine(<moment>, <time>)`},
	"time":     {`_input.at.time();time(12, 30);time.min`, `<datetime>.time();time(<int>)`},
	"delta": {
		`timedelta(1);timedelta(hours=-5);timedelta(0)`,
		`timedelta(days=<int>);timedelta(minutes=<int>);timedelta(<real>);(<date> - <date>);(<datetime> - <datetime>);(<delta> + <delta>);(<int> * <delta>);(-<delta>);abs(<delta>)`,
	},
	"real":   {`<int>;<float>`},
	"exact":  {`<int>;<decimal>`},
	"number": {`<int>;<float>;<decimal>;<bool>`},
	"moment": {`<date>;<datetime>`},
	"any":    {`<int>;<float>;<decimal>;<str>;<str>;<bool>;<moment>;<delta>;<time>;None;v;output.text`},
	"simple": {
		`n = <int>;n += <int>;w = <str>;w += <str>;v = <any>;n, w = <int>, <str>;<set>;<set>;<set>;<set>;<set>;<set>`,
	},
	"set": {
		`output.text = <any>;output.text = <str>;output["S"] = <str>;output.short = <str>;output.i = <number>;output.small = <exact>;output.f = <number>;output.single = <number>;` +
			`output.d = <number>;output.d = <quotient>;output.wide = <exact>;output.i = <quotient>;output.b = <bool>;output.day = <date>;output.at = <moment>;output.d = <any>`,
	},
	"rare": {
		`return;return [];_ctx.drop();raise ValueError(w);assert <bool>;output = {"text": <any>};output = {};return [{"i": <int>}];return {"s": <str>};` +
			`late = <int>;output.i = late;_ctx.push({"i": n});w, v = <split>;while n > 10**30: pass;for k in (1, 2): n += k`,
	},
}

const preamble = `import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal, ROUND_HALF_UP
def twice(x, by=2):
    if x == 3:
        return x
    if x != 7:
        return x * by
n, w, v = _input.j, _input.t, _input.s
if _input.j == 0: late = 1
`

var hole = regexp.MustCompile(`<[a-z]+>`)

type generator struct{ *rand.Rand }

func (g generator) expand(symbol string, depth int) string {
	choices := grammar[symbol][0]
	if compound := grammar[symbol][1]; compound != "" && depth > 0 && g.IntN(4) > 0 {
		if choices, depth = compound, depth-1; g.IntN(8) == 0 && symbol != "quotient" {
			choices = strings.ReplaceAll("(T if <any> else T);(T or T);(T and T)", "T", "<"+symbol+">")
		}
	}
	list := strings.Split(choices, ";")
	return hole.ReplaceAllStringFunc(list[g.IntN(len(list))], func(inner string) string { return g.expand(inner[1:len(inner)-1], depth) })
}

func (g generator) block(indent string) (lines string) {
	for range 1 + g.IntN(2) {
		switch choice := g.IntN(12); {
		case choice < 3 && len(indent) < 2:
			lines += indent + "if " + g.expand("bool", 2) + ":\n" + g.block(indent+" ")
			if choice == 0 {
				lines += indent + "elif " + g.expand("any", 1) + ":\n" + g.block(indent+" ")
			}
			if choice < 2 {
				lines += indent + "else:\n" + g.block(indent+" ")
			}
		case choice == 3 && indent == "":
			lines += "try:\n" + g.block(" ") + "except Exception:\n" + g.block(" ")
		case choice < 6 && indent != "":
			lines += indent + g.expand("rare", 1) + "\n"
		default:
			lines += indent + g.expand("simple", 1+g.IntN(3)) + "\n"
		}
	}
	return lines
}

// generate returns a script that is mostly well typed, and mostly within the subset.
func generate(random *rand.Rand) string {
	g := generator{random}
	return preamble + g.block("") + g.expand("set", 2) + "\n"
}
