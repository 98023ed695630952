version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  endless: {type: Row Generator, records: 1000000000000}
  head: {type: Head, count: 9000}
  inferred: {type: Sequential File, path: "${in}/customers/*.csv"}
  join: {type: Join, keys: [customer], join: full}
  distinct: {type: Remove Duplicates}
  tail: {type: Tail, count: 500}
  write: {type: Sequential File, path: "${out}/tail.csv"}
links:
  - {from: endless, to: head, schema: [{name: customer, type: INTEGER, cycle_initial_value: 100, cycle_limit: 700}]}
  - {from: head, to: join}
  - {from: inferred, to: join}
  - {from: join, to: distinct}
  - {from: distinct, to: tail}
  - {from: tail, to: write}
