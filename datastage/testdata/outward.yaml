version: 1
name: outward
parameters:
  - {name: region, type: VARCHAR, default: north}
  - {name: rows, type: INTEGER, required: true}
  - {name: how, type: VARCHAR, default: insert}
  - {name: token_count, type: INTEGER, default: 2}
datastores:
  dw: postgres://etl:${env.DW_PASSWORD}@db.invalid/dw
  local: sqlite:local.db
stages:
  query:
    type: Database
    datastore: dw
    query: SELECT id, name FROM people WHERE region IS DISTINCT FROM ${region} LIMIT ${rows}
    before: [SET search_path = hr, ANALYZE people]
  head: {type: Head, count: "${rows}"}
  first: {type: Copy}
  merge: {type: Database, datastore: local, table: people, mode: merge, keys: [id], create: true, after: VACUUM}
  replace: {type: Database, datastore: dw, table: "${env.OWNER}.copy", mode: replace, create: true, keys: [id]}
  either: {type: Database, datastore: dw, table: log, mode: "${how}"}
  csv: {type: Sequential File, path: "s3://lake/${region}/people.csv", delimiter: "|", compression: gzip}
  json: {type: JSON File, path: "s3://lake/people.json"}
  guessed: {type: Sequential File, path: "${env.HOME}/in/*.csv", footer: 1, skip: 2}
  loud: {type: Transformer, derive: {loud: upper(city)}}
  tidy: {type: Modify, drop: [note], rename: {city: town}}
  sort: {type: Sort, keys: [qty desc nulls last]}
  parts: {type: Parquet File, path: parts, split: {by: town}}
  sheet: {type: Excel File, path: in.xlsx, sheet: Orders, skip: 2, footer: 1}
  show: {type: Peek}
  bad: {type: Sequential File, path: bad.csv}
links:
  - {from: query, to: head, schema: [id INTEGER, name VARCHAR]}
  - {from: head, to: first}
  - {from: first, to: merge}
  - {from: first, to: replace}
  - {from: first, to: either}
  - {from: first, to: csv}
  - {from: first, to: json}
  - {from: guessed, to: bad, kind: reject, schema: [line BIGINT, reason VARCHAR]}
  - {from: sheet, to: show, schema: [{name: id, type: INTEGER, source: Order no.}]}
  - {from: guessed, to: loud}
  - {from: loud, to: tidy}
  - {from: tidy, to: sort}
  - {from: sort, to: parts}
