version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  read: {type: Sequential File, path: "${in}/orders.csv"}
  write: {type: Sequential File, path: "${out}/never.csv"}
  bad: {type: Sequential File, path: "${out}/bad.csv"}
links:
  - {from: read, to: write, schema: [status INTEGER]}
  - {from: read, to: bad, kind: reject}
