version: 1
name: group_text
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders.csv"}
  totals:
    type: Aggregator
    keys: [customer_id]
    compute:
      n: count(*)
      revenue: sum(price)
      avg_qty: avg(quantity)
  out: {type: Sequential File, path: "${out}"}
links:
  - from: orders
    to: totals
    schema:
      - order_id BIGINT
      - customer_id VARCHAR
      - order_date DATE
      - updated_at TIMESTAMP
      - price DECIMAL(12,2) NULL
      - quantity INTEGER NULL
      - status VARCHAR
      - region VARCHAR NULL
      - comment VARCHAR NULL
  - {from: totals, to: out}
