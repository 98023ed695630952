version: 1
name: join
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders.csv"}
  earlier: {type: Sequential File, path: "${data}/orders.csv"}
  narrow: {type: Copy}
  join: {type: Join, keys: [customer_id = earlier_id]}
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: join, definition: orders.yaml}
  - {from: earlier, to: narrow, definition: orders.yaml}
  - from: narrow
    to: join
    schema:
      - {name: earlier_id, type: BIGINT, source: order_id}
      - {name: earlier_date, type: DATE, source: order_date}
      - {name: earlier_comment, type: VARCHAR, nullable: true, source: comment}
  - {from: join, to: out}
