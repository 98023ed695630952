version: 1
name: sort_text
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders.csv"}
  sort: {type: Sort, keys: [comment, order_id]}
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: sort, definition: orders.yaml}
  - {from: sort, to: out}
