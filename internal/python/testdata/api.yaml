# Each case runs on both engines, unless it names one. The input is [n INTEGER, s VARCHAR NULL] with the
# rows (1, a), (2, NULL) and (3, c) unless it is given; "input: []" means no input link. Rows are written with "|"
# between values. "says" is looked for in what was printed or logged, and "fails" in the error.

# Items
- name: output is pushed at the end
  script: output.x = _input.n * 2
  schema: [x INTEGER]
  rows: ["2", "4", "6"]
- name: names ignore case, by dot, key or get
  script: |
    output.X = _input.N + _input["n"] + _input.get("N")
    output["x"] += output.get("X")
  schema: [x INTEGER]
  rows: ["6", "12", "18"]
- name: an empty output is not pushed
  script: "if _input.s: output.s = _input.s"
  schema: [s VARCHAR]
  rows: [a, c]
- name: a field that is not set is NULL or its default
  script: "output.n = _input.n\nif _input.n == 1: output.a = output.b = 'set'"
  schema: [n INTEGER, a VARCHAR NULL, {name: b, type: VARCHAR, default: other}]
  rows: ["1|set|set", "2|NULL|other", "3|NULL|other"]
- name: output may be rebound
  script: "output = {'N': _input.n} if _input.n > 1 else None"
  schema: [n INTEGER]
  rows: ["2", "3"]
- name: output is not pushed again unless it changed
  script: |
    output.x = _input.n
    _ctx.push()
    if _input.n == 2: output.x = 20
    if _input.n == 3: output.x = 3
  schema: [x INTEGER]
  rows: ["1", "2", "20", "3"]
- name: a pushed item is a copy
  script: |
    _ctx.line.tags = tags = ["a"]
    _ctx.push(_ctx.LINE)
    tags.append("b")
    _ctx.push(_ctx["line"])
  input: &one [[n INTEGER], [1]]
  schema: [tags VARCHAR]
  rows: ['["a"]', '["a","b"]']
- name: a push copies containers of every kind
  script: |
    import collections
    groups, inner, raw = collections.defaultdict(list), [1], bytearray(b"a")
    _ctx.push({"a": groups, "b": (inner,), "c": raw})
    groups["k"].append(1)
    inner.append(2)
    raw.extend(b"b")
  input: *one
  schema: [a VARCHAR, b VARCHAR, c VARCHAR]
  rows: ["{}|[[1]]|a"]
- name: a change deep inside output counts as a change
  script: |
    output.x = {"a": [1]}
    _ctx.push()
    output.x["a"].append(2)
  input: *one
  schema: [x VARCHAR]
  rows: ['{"a":[1]}', '{"a":[1,2]}']
- name: a column may have the name of a method
  script: |
    output.values = f"{_input.items} {_input.copy} {output.values} {list(_input.items())} {_input.copy()} {list({1: 2}.items())}"
  input: [[Items INTEGER, copy INTEGER], [1, 2]]
  schema: [values VARCHAR]
  rows: ["1 2 None [('Items', 1), ('copy', 2)] {'Items': 1, 'copy': 2} [(1, 2)]"]
- name: a decimal context that a function of setup changes lasts for one row
  options: {setup: "import decimal\ndef coarse(): decimal.getcontext().prec = 2"}
  script: "if _input.n == 1: coarse()\noutput.x = decimal.Decimal(_input.n) / 8"
  schema: [x VARCHAR]
  rows: ["0.12", "0.25", "0.375"]
- name: a script that cannot emit says so
  options: {mode: bulk}
  script: |
    def main():
        return INPUT_DATA
    main()
  schema: [n INTEGER]
  rows: []
  says: [the script emits no rows]
- name: items are new for each row
  script: "_ctx.seen.count = (_ctx.seen.count or 0) + 1\noutput.x = _ctx.seen.count"
  schema: [x INTEGER]
  rows: ["1", "1", "1"]
- name: the input can be pushed, copied and printed
  script: |
    _ctx.push(_input)
    print(_input, dict(_input), {**_input} == _input.copy(), len(_input), "S" in _input, "z" in _input, list(_input))
    assert "%s" % _input == str(_input) and not isinstance(_input, tuple)
  schema: [n INTEGER, s VARCHAR NULL]
  rows: ["1|a", "2|NULL", "3|c"]
  says: ["{\"n\":2,\"s\":null} {'n': 2, 's': None} True 2 True False ['n', 's']"]
- name: items can be cleared, updated and assigned
  script: |
    _ctx.a = {"x": 1, "y": 2}
    del _ctx.a.y
    _ctx.b.update(_ctx.a, z=3)
    print(_ctx.a, _ctx.b, _ctx.a.nothing, "b" in _ctx, "c" in _ctx, bool(_ctx.c))
    output.n = 1
    output.clear()
  rows: []
  says: ['{"x":1} {"x":1,"z":3} None True False False']
- name: headers and multi-valued attributes
  script: |
    item = _ctx.item
    item["tag#"] = "a"
    item["tag#"] = "b"
    print(_input["header:*"], _input["Attachment#"], item.tag, item["tag#2"], item["tag#3"])
    output["header:KIND"] = _input["Header:kind"]
  input: [['"Header:kind" VARCHAR', '"Header:size" INTEGER', Attachment VARCHAR], [box, 2, f.txt]]
  schema: [{name: "Header:kind", type: VARCHAR}]
  rows: [box]
  says: ["{'kind': 'box', 'size': 2} ['f.txt'] ['a', 'b'] b None"]
- name: a column may have the name of a method
  script: output.values = _input.items + _input.count + _input["keys"]
  input: [[items INTEGER, count INTEGER, keys INTEGER], [1, 2, 4]]
  schema: [values INTEGER]
  rows: ["7"]
- name: the input is read-only
  script: _input.n = 5
  fails: ["TypeError: this item is read-only"]
- name: a misspelt column is found at validation
  script: "x = _input.nam\noutput.totl = 1"
  input: [[name VARCHAR], [a]]
  schema: [total INTEGER]
  fails: ['script line 1: the input has no column "nam"; did you mean "name"?', 'script line 2: the output has no column "totl"; did you mean "total"?']
- name: a computed column name is checked as it runs
  script: _input["na" + "m"]
  input: [[name VARCHAR], [a]]
  fails: ['the input has no column "nam"; did you mean "name"?']
- name: a script may allow for a missing column
  script: |
    output.s = _input.get("nope", "d") + (_input.gone if "gone" in _input else "e")
    try: _input.other
    except AttributeError: output.s += "f"
  input: *one
  schema: [s VARCHAR]
  rows: [def]
- name: a returned name must be in the schema
  script: "return [{'totl': 1}]"
  schema: [total INTEGER NULL]
  fails: ['the output has no column "totl"; did you mean "total"?']

# Rows
- name: a script returns no row or many
  script: "return [{'x': row['n'] * 10 + i} for row in INPUT_DATA for i in range(row['n'] - 1)]"
  schema: [x INTEGER]
  rows: ["20", "30", "31"]
- name: a script returns one row or a generator
  script: "return {'x': 1} if _input.n == 1 else ({'x': i} for i in range(_input.n, 3))"
  schema: [x INTEGER]
  rows: ["1", "2"]
- name: the values of a dict may be returned
  options: {mode: bulk}
  script: "return {row['n'] % 2: row for row in INPUT_DATA}.values()"
  rows: ["3|c", "2|NULL"]
- name: a deque may be returned
  options: {mode: bulk}
  script: "import collections\nreturn collections.deque(INPUT_DATA, 1)"
  rows: ["3|c"]
- name: text is no collection of rows
  script: return ""
  fails: ["a row must be a dict or an item, not str"]
- name: a row that a module keeps is copied
  engine: cpython
  script: |
    import sys, types
    sys.modules.setdefault("kept", types.SimpleNamespace(row={}))
    import kept
    kept.row["n"] = _input.n
    return [kept.row]
  schema: [n INTEGER]
  rows: ["1", "2", "3"]
- name: a script that yields is refused, not called invalid
  engine: embedded
  script: "yield {'n': 1}"
  fails: ["script line 1: the embedded engine does not support yield outside a def; use engine: cpython"]
- name: what is returned must be rows
  script: return [1]
  fails: ["a row must be a dict or an item, not int"]
- name: bulk sees all rows
  options: {mode: bulk}
  script: "return sorted(INPUT_DATA, key=lambda row: -row['n'])"
  rows: ["3|c", "2|NULL", "1|a"]
- name: bulk runs on no rows
  options: {mode: bulk}
  input: [[n INTEGER]]
  script: output.n = len(INPUT_DATA)
  rows: ["0"]
- name: bulk has no _input
  options: {mode: bulk}
  script: _input.n
  fails: ["only in mode: row"]
- name: bulk names the row that does not fit
  options: {mode: bulk}
  script: "return [{'n': 1}, {'n': 'x'}]"
  fails: ["row 2 of what the script emitted: column n: got \"x\", want INTEGER"]
- name: with no input the script runs once
  input: []
  script: "_ctx.push({'s': repr(INPUT_DATA)})\nraise SystemExit"
  schema: [s VARCHAR]
  rows: [None]
- name: with no input the link needs a schema
  input: []
  script: pass
  fails: [needs a schema]
- name: log has levels
  script: "log.info('i %d', _input.n); log.warn('w'); log.error('e'); _ctx.log('warning', 'c'); log.debug('d')"
  rows: []
  says: ['level=INFO msg="i 3"', level=WARN msg=w, level=ERROR msg=e, level=WARN msg=c]
- name: an unknown log level raises
  script: _ctx.log("LOUD", "x")
  fails: ['unknown log level "LOUD"']
- name: printing keeps input order
  script: print(_input.n, end=";")
  rows: []
  says: ["1;2;3;"]
- name: rows go to a named output
  script: |
    if _input.s is None: _ctx.push({"why": "no s"}, "other")
    elif _input.n == 3: output.why = "three"; _ctx.push(link="to_other")
    else: output.n = _input.n
  schema: [n INTEGER]
  other: [why VARCHAR]
  rows: ["1"]
  other_rows: [no s, three]
- name: bulk rows go to a named output
  options: {mode: bulk}
  script: "_ctx.push({'why': 'all'}, 'other')\nreturn INPUT_DATA[:1]"
  other: [why VARCHAR]
  rows: ["1|a"]
  other_rows: [all]
- name: an unknown output raises
  script: _ctx.push({}, "othr")
  other: [why VARCHAR]
  fails: ['unknown output link "othr"; did you mean "other"?']

# pass_through
- name: pass_through fills what is not set
  options: &pass {pass_through: true}
  script: "if _input.n == 1: output.s = None\nif _input.n == 2: output.s = 'set'"
  rows: ["1|NULL", "2|set", "3|c"]
- name: pass_through converts and renames
  options: *pass
  script: pass
  schema: [{name: id, type: DECIMAL, length: 4, scale: 1, source: n}, s CHAR(2) NULL]
  rows: ["1.0|a ", "2.0|NULL", "3.0|c "]
- name: pass_through stops for a drop, a push or a return
  options: *pass
  script: |
    if _input.n == 1: output.s = "x"; _ctx.drop()
    if _input.n == 2: _ctx.push({"s": "p"}); _ctx.push({})
    if _input.n == 3: return []
  rows: ["2|p", "2|NULL"]
- name: a bare return keeps the row
  options: *pass
  script: return
  rows: ["1|a", "2|NULL", "3|c"]
- name: a column that the script replaces need not convert
  options: *pass
  script: "if _input.n < 3: output.s = _input.n"
  schema: [s INTEGER]
  reject: true
  rows: ["1", "2"]
  rejected: ['3|c|column s: got "c", want INTEGER']
- name: pass_through needs rows
  options: {pass_through: true, mode: bulk}
  script: pass
  fails: [pass_through needs an input link]

# Values
- name: values arrive as Python's own
  options: *pass
  script: print([type(v).__name__ + " " + str(v) for v in _input.values()])
  input: &types
    - [b BIT NULL, i TINYINT NULL, u BIGINT UNSIGNED NULL, f DOUBLE NULL, r REAL NULL, "d DECIMAL(6,2) NULL", "w DECIMAL(50,10) NULL", day DATE NULL,
       t TIME NULL, ts TIMESTAMP NULL, z TIMESTAMP WITH TIME ZONE NULL, y VARBINARY NULL, fy BINARY(2) NULL, s VARCHAR NULL]
    - ["1", "-8", "18446744073709551615", "0.1", "0.5", "-1.50", "1234567890123456789012345678901234567890.0123456789", "0001-01-01",
       "23:59:59.5", "9999-12-31 23:59:59.999999", "2024-01-01 01:00:00+01:00", "00ff", "0102", "é😀"]
    - [null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  same_as_input: true
  says:
    - "['bool True', 'int -8', 'int 18446744073709551615', 'float 0.1', 'float 0.5', 'Decimal -1.50', 'Decimal 1234567890123456789012345678901234567890.0123456789', 'date 0001-01-01'"
    - "'time 23:59:59.500000', 'datetime 9999-12-31 23:59:59.999999', 'datetime 2024-01-01 00:00:00+00:00', \"bytes b'\\\\x00\\\\xff'\", \"bytes b'\\\\x01\\\\x02'\", 'str é😀']"
- name: every value survives the way back
  script: return INPUT_DATA
  input: *types
  same_as_input: true
- name: computed numbers round half away from zero
  script: |
    from decimal import Decimal
    return [{"d": v, "i": v, "e": v} for v in (2.675, -0.5, Decimal("1.125"), Decimal("1E+2"), 3, True, 1e-9)]
  input: []
  schema: ["d DECIMAL(6,2)", i INTEGER, {name: e, type: DECIMAL, length: 6, scale: 2, rounding: half_even}]
  rows: ["2.68|3|2.68", "-0.50|-1|-0.50", "1.13|1|1.12", "100.00|100|100.00", "3.00|3|3.00", "1.00|1|1.00", "0.00|0|0.00"]
- name: text converts by format, as ISO, or month first
  script: "return [{'a': '03/04/2024', 'b': v} for v in ('2024-03-04T05:06:07', '3/4/2024 5:06:07', '03/04/2024 05:06 PM', '03/04/2024')]"
  input: []
  schema: [{name: a, type: DATE, format: DD/MM/YYYY}, b TIMESTAMP]
  rows: ["2024-04-03|2024-03-04 05:06:07", "2024-04-03|2024-03-04 05:06:07", "2024-04-03|2024-03-04 17:06:00", "2024-04-03|2024-03-04 00:00:00"]
- name: values become text as Python prints them
  script: |
    import datetime, decimal, uuid
    day = datetime.date(2024, 1, 2)
    return [{"s": v} for v in (1, 1e16, True, decimal.Decimal("1E+2"), day, b"ok", {"a": [day, None]}, uuid.UUID(int=1), datetime.timedelta(hours=1))]
  input: []
  schema: [s VARCHAR]
  rows: ["1", "1e+16", "True", "100", "2024-01-02", ok, '{"a":["2024-01-02",null]}', 00000000-0000-0000-0000-000000000001, "1:00:00"]
- name: a value that does not fit rejects its row
  script: |
    import datetime
    name, value = [("i", 2 ** 31), ("i", "1.5"), ("i", [1]), ("s", "long"), ("s", float("nan")), ("s", {1}), ("s", b"\xff"),
                   ("day", datetime.datetime(2024, 1, 1, 5)), ("day", 20240101), ("day", "02/30/2024"), ("i", None), ("i", 7)][_input.n]
    output.i = 0
    output[name] = value
  input: [[n INTEGER], [0], [1], [2], [3], [4], [5], [6], [7], [8], [9], [10], [11]]
  schema: [i INTEGER, s VARCHAR(3) NULL, day DATE NULL]
  reject: true
  rows: ["7|NULL|NULL"]
  rejected: ["0|column i: got", "1|column i: got", "2|column i: got a value of type list", "3|column s: got", "4|column s: got nan", "5|column s: got a value of type set",
             "6|column s: got a value of type bytes", "7|column day: got", "8|column day: got a value of type int", "9|column day: got", "10|column i: got NULL"]

# Variables
- name: variables are bound values
  parameters: &variables
    - {name: Note, type: VARCHAR, default: "a\"} {1/0} %d\n'\\"}
    - {name: Count, type: INTEGER, default: 7}
    - {name: Rate, type: DECIMAL, length: 4, scale: 2, default: "1.50"}
    - {name: Day, type: DATE, default: "2024-01-02"}
    - Nothing INTEGER
  input: []
  script: |
    note = ${LocalVariable.Note}
    assert f"<${LocalVariable.Note}>" == '<${LocalVariable.note}>' == "<" + note + ">"
    assert "${LocalVariable.Note}{}".format(1) == "${LocalVariable.Note}%d" % 1 == note + "1"
    output.s = f"{${LocalVariable.Count} + 1} {${LocalVariable.Rate} * 2} {localVariable.day.year} ${LocalVariable.Day} [${LocalVariable.Nothing}] {${LocalVariable.Nothing}}"
  schema: [s VARCHAR]
  rows: ["8 3.00 2024 2024-01-02 [] None"]
- name: an unknown variable is found at validation
  parameters: *variables
  script: "\nx = ${LocalVariable.Cont}"
  fails: ['script line 2: unknown variable "Cont"; did you mean "Count"?']

# Setup and scope
- name: setup keeps state in input order
  options:
    setup: |
      total, previous = 0, None
      _ctx.state.seen = ""
      def add(n):
          global total
          total += n
          output.total = total
  script: |
    add(_input.n)
    _ctx.state.seen += str(_input.n)
    output.s = f"{previous and previous.n} {_ctx.state.seen}"
    previous = _input
  schema: [total INTEGER, s VARCHAR]
  rows: ["1|None 1", "3|1 12", "6|2 123"]
- name: setup may run on every worker
  options: {setup: "from math import *\nrate = 2", parallel: true}
  script: output.n = floor(_input.n * rate)
  schema: [n INTEGER]
  rows: ["2", "4", "6"]
- name: the script's own names are new for each row
  script: |
    global count
    try: count += 1
    except NameError: count = 1
    def bump():
        global count
        count += 10
    bump()
    text = str(count); str = log = "hidden"
    output.s = text
  schema: [s VARCHAR]
  rows: ["11", "11", "11"]
- name: the decimal context is new for each row
  script: |
    import decimal
    output.n = decimal.getcontext().prec
    decimal.getcontext().prec = 5
  schema: [n INTEGER]
  rows: ["28", "28", "28"]
- name: a failing setup fails the run
  options: {setup: "x = 1\n_ctx.push({})"}
  script: pass
  fails: ["setup line 2: RuntimeError: setup cannot push rows"]

# Failures
- name: an exception rejects the row and what it pushed
  script: "_ctx.push({'n': _input.n})\noutput.n = len(_input.s)"
  schema: [n INTEGER]
  reject: true
  rows: ["1", "1", "3", "1"]
  rejected: ["2|NULL|script line 2: TypeError: object of type 'NoneType' has no len()"]
- name: an exception fails the run with a traceback and the row
  options: {setup: "def size(s):\n    return len(s)"}
  script: "print('at', _input.n)\nsize(_input.s)"
  says: [at 2]
  fails:
    - "stage work: setup line 2: TypeError: object of type 'NoneType' has no len()"
    - "Traceback (most recent call last):\n  File \"script\", line 2, in <module>\n    size(_input.s)\n  File \"setup\", line 2, in size\n    return len(s)\nTypeError"
    - "the row is n:2 s:NULL"
- name: a script can format its own traceback
  script: "import sys, traceback\ntry: 1 / 0\nexcept Exception: print(traceback.format_exc(), sys.exc_info()[0])"
  rows: []
  says: ["Traceback (most recent call last):\n  File \"script\", line 2, in <module>\n", "ZeroDivisionError: division by zero\n <class 'ZeroDivisionError'>"]
- name: a syntax error names its line
  script: "x = 1\nif x = 2: pass"
  fails: ["script line 2: SyntaxError"]
- name: a runaway script is stopped, whatever it catches
  options: {timeout: 300ms}
  script: "while True:\n    try: pass\n    except BaseException: pass"
  reject: true
  fails: ["ran for more than 300ms"]
- name: the time limit is for each row
  options: {timeout: 2s}
  script: "import time\ntime.sleep(0.75)"
  rows: []
- name: endless recursion raises
  script: "def f(): f()\nf()"
  fails: [RecursionError, more frames]
- name: exactly one source is needed
  options: {template: x}
  script: pass
  fails: [exactly one of]

# Templates
- name: a template mixes set, push and scripts
  options:
    template: |
      <api:script xmlns:api="urn:x">
        <!-- a comment -->
        <api:set attr="order.id" value="[_input.n]"/>
        <api:set item="order" attr="note">#[order.id][order.none] &amp; \[x\]</api:set>
        <api:script language="python"><![CDATA[
          if _ctx.order.id < 2:
              _ctx.order.note += "!"
        ]]></api:script>
        <api:set item="copy" copyfrom="order"/>
        <api:push item="copy"/>
      </api:script>
  schema: [id INTEGER, note VARCHAR]
  rows: ["1|#1 & [x]!", "2|#2 & [x]", "3|#3 & [x]"]
- name: a template's errors have its own lines
  options: {template: "<sync:set attr='a.b' value='1'/>\n\n<sync:script language='python'>\n1 / 0\n</sync:script>"}
  fails: ["template line 4: ZeroDivisionError"]
- name: other keywords are refused by name
  options: {template: "\n<sync:enum item='a'></sync:enum>"}
  fails: ["template line 2: the keyword enum is not supported"]

# The embedded engine alone
- name: what is not supported is refused at validation
  engine: embedded
  script: "import socket\nimport math\nmath.gamma(1)\nprint(totl)\ntotal = 1"
  fails:
    - "script line 1: the embedded engine does not support the module socket; use engine: cpython"
    - "script line 3: the embedded engine does not support math.gamma"
    - 'script line 4: NameError: unknown name "totl"; did you mean "total"?'
- name: a refusal is neither caught nor rejected
  engine: embedded
  script: "try: (_input.n / 2).hex()\nexcept Exception: pass"
  reject: true
  fails: ["script line 1: the embedded engine does not support float.hex; use engine: cpython"]
- name: steps are limited, also in built-ins
  engine: embedded
  options: {max_steps: 100000}
  script: sum(range(10 ** 12))
  fails: [more than 100000 steps]
- name: text is limited
  engine: embedded
  script: "'ab' * 10 ** 12"
  fails: [more than 256 MiB]
- name: collections are limited
  engine: embedded
  script: list(range(10 ** 12))
  fails: [more than 50000000 items]
- name: integers are limited
  engine: embedded
  script: 9 ** 9 ** 9
  fails: [an integer of more than]
- name: a stage opens no files
  engine: embedded
  script: open("api.yaml")
  fails: [does not support open]

# CPython alone
- name: CPython has syntax and modules of its own
  engine: cpython
  script: |
    import fractions
    async def unused(): pass
    output.s = str(fractions.Fraction(_input.n, 2))
  schema: [s VARCHAR]
  rows: ["1/2", "1", "3/2"]
- name: stray output does no harm
  engine: cpython
  options: *pass
  script: "import os, sys\nos.write(1, b'raw\\n')\nassert sys.stdin.read() == ''"
  rows: ["1|a", "2|NULL", "3|c"]
  says: ["python: raw"]
- name: a crash is reported with its last words
  engine: cpython
  script: "import os\nos.write(2, b'goodbye')\nos._exit(7)"
  reject: true
  fails: ["Python ended unexpectedly (exit status 7)", goodbye]
- name: a missing interpreter is reported
  engine: cpython
  options: {python: no-such-python}
  script: pass
  fails: [cannot find no-such-python]
- name: a value that cannot be sent rejects only its row
  engine: cpython
  script: "output.s = '\\ud800' if _input.n == 2 else 'fine'"
  schema: [s VARCHAR]
  reject: true
  rows: [fine, fine]
  rejected: ["2|NULL|UnicodeEncodeError"]
- name: bulk takes and returns a table
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: return INPUT_TABLE
  input: *types
  same_as_input: true
- name: a table keeps some of the input's columns, in another order and beside new ones
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: |
    import pyarrow.compute
    return INPUT_TABLE.append_column("twice", pyarrow.compute.multiply(INPUT_TABLE["n"], 2)).select(["s", "twice", "n"])
  schema: [n INTEGER NULL, twice BIGINT NULL, s VARCHAR NULL]
  rows: ["1|2|a", "2|4|NULL", "3|6|c"]
- name: a column that keeps its name but not its values is not the input's
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: return INPUT_TABLE.set_column(1, INPUT_TABLE.field(1), INPUT_TABLE["s"].take([0, 2, 1]))
  rows: ["1|a", "2|c", "3|NULL"]
- name: a zero keeps the sign that a table gives it
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: |
    import pyarrow.compute
    return INPUT_TABLE.set_column(1, INPUT_TABLE.field(1), pyarrow.compute.negate(INPUT_TABLE["x"]))
  input: [[n INTEGER, x DOUBLE], ["1", "0"]]
  rows: ["1|-0"]
- name: a table's columns convert as single values do
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: |
    import pyarrow
    from decimal import Decimal
    return pyarrow.table({"d": [Decimal("1.005"), None], "S": ["lost", "lost"], "s": ["a", None], "n": [7, 8]})
  schema: ["d DECIMAL(5,2) NULL", s CHAR(2) NULL, n TINYINT, unset DATE NULL]
  rows: ["1.01|a |7|NULL", "NULL|NULL|8|NULL"]
- name: a bad value in a long table is named by its row
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: |
    import pyarrow
    from decimal import Decimal
    return pyarrow.table({"d": [Decimal("1.00")] * 70000 + [Decimal("1000.00")]})
  schema: ["d DECIMAL(5,2)"]
  fails: [row 70001 of what, "1000.00"]
- name: a row script pushes a table
  engine: cpython
  needs: pyarrow
  script: |
    import pyarrow
    return pyarrow.table({"s": ["x", "y" * _input.n]})
  schema: [s VARCHAR(2)]
  reject: true
  rows: [x, y, x, yy]
  rejected: ["3|c|"]
- name: bulk returns a DataFrame
  engine: cpython
  needs: pyarrow, pandas
  options: {mode: bulk}
  script: |
    frame = INPUT_TABLE.to_pandas()
    _ctx.push(frame.assign(n=[1.0, None, 3.0]))
    _ctx.push(frame.assign(s=[1, "mixed", None]).iloc[1:])
    _ctx.push({"n": frame.n.sum(), "s": frame.n.max() > 1})
    return frame.groupby("s").sum()
  schema: [n INTEGER NULL, s VARCHAR NULL]
  rows: ["1|a", "NULL|NULL", "3|c", "2|mixed", "3|NULL", "6|True", "1|a", "3|c"]

- name: a script that only names columns reads, sets and leaves them as any other does
  script: |
    if _input.N == 2:
        output.s = output.s or "unset"
        output["S"] += "!" + "".join(c for c in _input.get("s") or "")
    elif _input["n"] == 3:
        output.n = 30
        output.n += (lambda: _input.n)()
  schema: [n INTEGER NULL, s VARCHAR NULL]
  rows: [NULL|unset!, 33|NULL]

- name: such a script starts each row anew, and goes on after one that raises
  options: {pass_through: true}
  script: |
    if _input.n == 1:
        seen = "first"
    output.s = next(iter([seen] if _input.n < 3 else []))
  reject: true
  rows: [1|first]
  rejected: [2|NULL|, 3|c|]

- name: such a script leaves a column unset if adding to it raises
  options: {pass_through: true}
  script: |
    try:
        output.n += 1
    except TypeError:
        output.s = "kept"
  rows: [1|kept, 2|kept, 3|kept]

- name: such a script can match against a column
  script: |
    match 2:
        case _input.n:
            output.s = "hit"
        case _:
            output.s = "miss"
  schema: [s VARCHAR]
  rows: [miss, hit, miss]

- name: such a script emits a value as it was when its row ended
  options: {setup: "seen = []"}
  script: |
    seen.append(_input.n)
    output.s = seen
  schema: [s VARCHAR]
  rows: ["[1]", "[1,2]", "[1,2,3]"]

- name: such a script loses only the row whose value cannot be sent
  engine: cpython
  script: 'output.s = {(1, 2): 3} if _input.n == 2 else _input.s'
  schema: [s VARCHAR]
  reject: true
  rows: [a, c]
  rejected: [2|NULL|]

- name: a returned table comes after the rows that were pushed, which count in its errors
  engine: cpython
  needs: pyarrow
  options: {mode: bulk}
  script: |
    import pyarrow
    _ctx.push({"n": 1})
    return pyarrow.table({"n": [2] * 9000 + [None]})
  schema: [n INTEGER]
  fails: [row 9002 of what the script emitted]

- name: texts arrive and return as they are, repeated or with a zero among them
  input: [[s VARCHAR NULL], [abcde], [aXcde], [abcde], [abcde], [null], [é], [é], [zero]]
  script: output.s = (_input.s or "none").replace("zero", "a\0b")
  schema: [s VARCHAR]
  rows: [abcde, aXcde, abcde, abcde, none, é, é, "a\0b"]
