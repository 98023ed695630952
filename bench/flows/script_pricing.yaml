version: 1
name: script_pricing
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders_script.csv"}
  pricing:
    type: Python Script
    pass_through: true
    script: |
      from decimal import Decimal
      if _input.price is None or _input.quantity is None:
          output.total = None
      else:
          gross = _input.price * _input.quantity
          if _input.quantity >= 15:
              discount = Decimal("0.10")
          elif gross > 5000:
              discount = Decimal("0.05")
          else:
              discount = 0
          output.total = round(gross * (1 - discount), 2)
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: pricing, definition: orders.yaml}
  - {from: pricing, to: out, definition: orders.yaml, schema: ["total DECIMAL(14,2) NULL"]}
