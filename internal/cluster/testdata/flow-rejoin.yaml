version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  read: {type: Sequential File, path: "${in}/orders.csv"}
  customers: {type: Sequential File, path: "${in}/customers/*.csv"}
  copy: {type: Copy}
  sums: {type: Aggregator, keys: [status], compute: {total: sum(price)}}
  find: {type: Lookup, keys: [status]}
  join: {type: Join, keys: [customer], join: left}
  write: {type: Sequential File, path: "${out}/joined.csv"}
links:
  - {from: read, to: copy, definition: order.yaml}
  - {from: copy, to: sums}
  - {from: copy, to: find}
  - {from: sums, to: find, kind: reference}
  - {from: find, to: join, name: o}
  - {from: customers, to: join, name: c, schema: ["customer DECIMAL(9,2)", id VARCHAR]}
  - from: join
    to: write
    schema: [{name: id, type: BIGINT, source: o.id}, {name: code, type: VARCHAR, nullable: true, source: c.id}, total DOUBLE]
