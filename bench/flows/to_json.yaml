version: 1
name: to_json
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders.csv"}
  out: {type: JSON File, path: "${out}", form: lines}
links:
  - {from: orders, to: out, definition: orders.yaml}
