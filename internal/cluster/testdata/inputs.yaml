version: 1
parameters: [in PATH]
stages:
  orders: {type: Row Generator, records: 30000}
  both: {type: Copy}
  text: {type: Sequential File, path: "${in}/orders.csv", line_end: crlf}
  columns: {type: Parquet File, path: "${in}/orders.parquet", row_group_rows: 4000}
  customers: {type: Row Generator, records: 600}
  pieces: {type: Sequential File, path: "${in}/customers", split: {rows: 250}}
links:
  - {from: orders, to: both, definition: order.yaml}
  - {from: both, to: text}
  - {from: both, to: columns}
  - {from: customers, to: pieces, schema: [{name: customer, type: BIGINT, cycle_limit: 349}, id VARCHAR(5)]}
