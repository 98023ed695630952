version: 1
parameters: [in PATH, out PATH, {name: least, type: INTEGER, default: 5}]
stages:
  read: {type: Parquet File, path: "${in}/orders.parquet"}
  copy: {type: Copy}
  sort: {type: Sort, keys: [status caseless desc, customer nulls last], key_change: first}
  sums: {type: Aggregator, keys: [status, customer], compute: {n: count(*), total: sum(price), mean: avg(price), most: max(big)}}
  whole: {type: Aggregator, compute: {n: count(*), earliest: first(status)}}
  lists: {type: Aggregator, keys: [customer], compute: {kinds: count(distinct status), final: last(id)}}
  unique: {type: Remove Duplicates, keys: [customer, status], keep: last}
  sorted: {type: Sequential File, path: "${out}/sorted.csv"}
  summed: {type: Sequential File, path: "${out}/sums.csv"}
  counted: {type: Sequential File, path: "${out}/whole.csv"}
  listed: {type: Sequential File, path: "${out}/lists.csv"}
  kept: {type: Sequential File, path: "${out}/unique.csv"}
links:
  - {from: read, to: copy}
  - {from: copy, to: sort}
  - {from: copy, to: sums}
  - {from: copy, to: whole}
  - {from: copy, to: lists}
  - {from: copy, to: unique}
  - {from: sort, to: sorted}
  - {from: sums, to: summed}
  - {from: whole, to: counted}
  - {from: lists, to: listed}
  - {from: unique, to: kept}
