version: 1
parameters: [in PATH, out PATH]
stages:
  read: {type: Parquet File, path: "${in}/orders.parquet"}
  route: {type: Filter}
  before: {type: Copy}
  after: {type: Transformer, derive: {customer: customer + id / 29000}}
  capture: {type: Change Capture, keys: [id]}
  apply: {type: Change Apply, keys: [id]}
  write: {type: Sequential File, path: "${out}/applied.csv"}
links:
  - {from: read, to: route, schema: [id BIGINT, customer INTEGER NULL]}
  - {from: route, to: before, where: id > 25000 OR id < 2000, schema: ["id DECIMAL(9,1)", customer INTEGER NULL]}
  - {from: route, to: after, where: id > 27000 OR id < 4000}
  - {from: before, to: capture}
  - {from: after, to: capture, schema: [id BIGINT, customer INTEGER NULL]}
  - {from: before, to: apply}
  - {from: capture, to: apply}
  - {from: apply, to: write}
