version: 1
name: from_json
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: JSON File, path: "${data}/orders.jsonl"}
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: out, definition: orders.yaml}
