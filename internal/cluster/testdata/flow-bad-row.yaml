version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  read: {type: Sequential File, path: "${in}/orders.csv"}
  divide: {type: Transformer, derive: {x: 1 / ((id - 17000) * (id - 29000))}}
  sort: {type: Sort, keys: [x]}
  write: {type: Sequential File, path: "${out}/never.csv"}
links:
  - {from: read, to: divide, definition: order.yaml}
  - {from: divide, to: sort}
  - {from: sort, to: write}
