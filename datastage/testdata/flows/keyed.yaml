version: 1
subflows:
  ranked:
    stages:
      in: {type: Entry}
      sort: {type: Sort, keys: [city caseless, qty desc], key_change: first}
      out: {type: Exit}
    links:
      - {from: in, to: sort}
      - {from: sort, to: out}
stages:
  orders: {type: Sequential File, path: orders.csv, schema_file: order.schema}
  cities: {type: Sequential File, path: cities.csv}
  made: {type: Row Generator, records: 3}
  left: {type: Copy}
  right: {type: Copy}
  rank: {type: Subflow, flow: ranked}
  once: {type: Remove Duplicates, keys: [city], keep: last}
  join: {type: Join, keys: [city], join: left}
  find: {type: Lookup, keys: [city caseless], on_miss: drop}
  merge: {type: Merge, keys: [city], unmatched_masters: drop}
  sums: {type: Aggregator, keys: [city], compute: {n: count(*), most: max(price), all: sum(qty)}}
  both: {type: Funnel, keys: [zone desc]}
  after: {type: Copy}
  changes: {type: Change Capture, keys: [city]}
  told: {type: Copy}
  apply: {type: Change Apply, keys: [city]}
  o1: {type: Sequential File, path: out_ranked.csv}
  o2: {type: Sequential File, path: out_joined.csv}
  o3: {type: Sequential File, path: out_found.csv}
  o4: {type: Sequential File, path: out_merged.csv}
  o5: {type: Sequential File, path: out_sums.csv}
  o6: {type: Sequential File, path: out_both.csv}
  o7: {type: Sequential File, path: out_changes.csv}
  o8: {type: Sequential File, path: out_applied.csv}
links:
  - {from: orders, to: left}
  - {from: cities, to: right, schema: [city VARCHAR(20), zone INTEGER]}
  - from: made
    to: after
    schema:
      - {name: city, type: VARCHAR, length: 20, cycle_values: [Oslo, Bergen, Alta]}
      - {name: zone, type: INTEGER, cycle_initial_value: 1, cycle_increment: 4}
  - {from: left, to: rank}
  - {from: rank, to: once}
  - {from: once, to: o1}
  - {from: left, to: join}
  - {from: right, to: join}
  - {from: join, to: o2}
  - {from: left, to: find}
  - {from: right, to: find, kind: reference}
  - {from: find, to: o3}
  - {from: right, to: merge}
  - {from: left, to: merge}
  - {from: merge, to: o4}
  - {from: left, to: sums}
  - {from: sums, to: o5}
  - {from: right, to: both}
  - {from: after, to: both}
  - {from: both, to: o6}
  - {from: right, to: changes}
  - {from: after, to: changes}
  - {from: changes, to: told}
  - {from: told, to: o7}
  - {from: right, to: apply}
  - {from: told, to: apply}
  - {from: apply, to: o8}
