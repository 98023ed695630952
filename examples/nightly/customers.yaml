version: 1
name: customers
stages:
  read: {type: Sequential File, path: customers.csv}
  write: {type: Database, datastore: warehouse, table: customers, mode: merge}
links:
  - {from: read, to: write, schema: [id INTEGER, name VARCHAR]}
