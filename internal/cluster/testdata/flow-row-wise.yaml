version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  read: {type: Sequential File, path: "${in}/orders.csv", line_column: line}
  route: {type: Transformer, derive: {ratio: price / customer}}
  look: {type: Peek, count: 3}
  none: {type: Peek, count: 0}
  all: {type: Funnel}
  write: {type: Sequential File, path: "${out}/all.csv"}
  bad: {type: Sequential File, path: "${out}/bad.csv"}
  unread: {type: Sequential File, path: "${out}/unread.csv"}
links:
  - {from: read, to: route, schema: [id SMALLINT, customer INTEGER NULL, "price DECIMAL(4,2)", status VARCHAR, line BIGINT]}
  - {from: read, to: unread, kind: reject}
  - {from: route, to: look, where: customer > $least AND id > 20000}
  - {from: route, to: none, otherwise: true}
  - {from: route, to: bad, kind: reject}
  - {from: none, to: all}
  - {from: look, to: all}
  - {from: all, to: write}
