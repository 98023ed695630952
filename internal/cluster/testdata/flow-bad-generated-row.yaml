version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  rows: {type: Row Generator, records: 40000}
  narrow: {type: Copy}
  write: {type: Sequential File, path: "${out}/never.csv"}
links:
  - {from: rows, to: narrow, schema: [n INTEGER]}
  - {from: narrow, to: write, schema: [n SMALLINT]}
