version: 1
name: awkward "flow"
description: |
  Names that Go reserves, options that no struct holds,
  and `every` kind of field option.
parameter_sets: [shared.yaml]
parameters:
  - rows INTEGER
  - {name: input, type: PATH, required: true}
  - {name: mode, type: varchar, default: "007", choices: ["007", b]}
value_sets:
  test: {rows: 2, mode: b}
datastores:
  store: sqlite:store.db
subflows:
  unused:
    stages:
      type: {type: Entry}
      func: {type: Exit}
    links:
      - {from: type, to: func}
  pass on:
    parameters: [n INTEGER]
    stages:
      in: {type: Entry}
      out: {type: Exit}
    links:
      - {from: in, to: out}
stages:
  1st: {type: Row Generator, records: "${rows}"}
  none: {type: Row Generator, records: 0}
  flow: {type: Subflow, flow: pass on, parameters: {n: 1}}
  len: {type: Peek, columns: id, all: false, count: 007}
  Len: {type: Column Generator, columns: [extra DATE, {name: more, type: CHAR, alphabet: 'a"b'}]}
  größe: {type: Sequential File, null_value: "", header: false, path: "out\\x.csv", split: {rows: 5}}
  load: {type: Database, table: t, datastore: store, mode: merge, keys: [id]}
  lonely: {type: Somebody's Own, z: {b: 1, a: [1, {y: 2, x: 3}]}, pairs: {b: x, a: y}}
links:
  - from: 1st
    to: flow
    name: Link_2
    schema:
      - {name: id, type: INTEGER, key: true, unsigned: true, cycle_initial_value: 5, cycle_increment: -1, cycle_limit: 0}
      - {name: price, type: DECIMAL, length: 9, scale: 2, nullable: true, percent_null: 2.5, null_seed: 3, rounding: floor, default: "1.50"}
      - {name: luck, type: bigint, generate_type: cycle, random_seed: 7, random_limit: 9, random_signed: true}
      - {name: pick, type: VARCHAR, generate_type: random, cycle_values: [a, 1, "01"], default: "", description: "a\tb"}
      - {name: sum, type: DECIMAL, start: 3, width: 5, storage: zoned, sign: leading, align: left, zero_fill: true}
      - {name: at, type: TIMESTAMP, timezone: true, format: DD/MM/YYYY}
  - {from: flow, to: len, map_from_link: Link_1}
  - {from: len, to: Len, name: Link_9, definition: order.yaml, schema: [{name: a, type: DATE, source: b}]}
  - {from: Len, to: größe, kind: reject, definition: order}
  - {from: none, to: load, schema: [id INTEGER KEY, '"unit price" DECIMAL(9,2) NULL']}
