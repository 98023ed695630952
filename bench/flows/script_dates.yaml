version: 1
name: script_dates
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders_script.csv"}
  dates:
    type: Python Script
    pass_through: true
    script: |
      from datetime import timedelta
      due = _input.order_date + timedelta(days=30)
      if due.weekday() >= 5:
          due += timedelta(days=7 - due.weekday())
      age = (_input.updated_at.date() - _input.order_date).days
      quarter = (_input.order_date.month - 1) // 3 + 1
      output.terms = f"{_input.order_date.year}-Q{quarter} due {due.strftime('%d/%m/%Y')} ({'late' if age > 2 else 'on time'})"
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: dates, definition: orders.yaml}
  - {from: dates, to: out, definition: orders.yaml, schema: [terms VARCHAR]}
