version: 1
name: script_codes
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders_script.csv"}
  codes:
    type: Python Script
    pass_through: true
    script: |
      weights = {"NEW": 1.0, "PAID": 0.5, "SHIPPED": 0.25}
      risk = float(_input.price or 0) / 1000 * weights.get(_input.status, 0.1)
      if _input.status in ("CANCELLED", "RETURNED"):
          risk = min(risk * 2, 0.15)
      check = (_input.order_id * 7 + _input.customer_id) % 97
      output.code = f"{_input.status[:3]}-{_input.customer_id:08d}-{str(check).zfill(2)}/{risk:.3f}"
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: codes, definition: orders.yaml}
  - {from: codes, to: out, definition: orders.yaml, schema: [code VARCHAR]}
