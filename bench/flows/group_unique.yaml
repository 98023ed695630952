version: 1
name: group_unique
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders.csv"}
  totals:
    type: Aggregator
    keys: [comment]
    compute:
      n: count(*)
      revenue: sum(price)
      avg_qty: avg(quantity)
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: totals, definition: orders.yaml}
  - {from: totals, to: out}
