version: 1
kind: data definition
name: order
fields:
  - order_id BIGINT KEY
  - order_date DATE
  - sku VARCHAR(10)
  - quantity INTEGER
  - price DECIMAL(12,2)
  - status VARCHAR(10)
  - note VARCHAR NULL
