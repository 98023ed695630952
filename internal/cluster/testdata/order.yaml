version: 1
kind: data definition
fields:
  - id BIGINT
  - {name: customer, type: INTEGER, nullable: true, random_limit: 400, percent_null: 3}
  - {name: price, type: DECIMAL, length: 50, scale: 2, random_limit: 999}
  - {name: big, type: BIGINT, unsigned: true, random_seed: 1}
  - {name: status, type: VARCHAR, generate_type: random, cycle_values: [NEW, new, "PAID  ", PAID, "a,\"b\"\nc,d", "x\r\n1,2,3\n", 3" pipe]}
  - {name: at, type: TIME}
