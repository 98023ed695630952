version: 1
name: script_cleanup
parameters:
  - data PATH
  - out PATH
stages:
  orders: {type: Sequential File, path: "${data}/orders_script.csv"}
  cleanup:
    type: Python Script
    pass_through: true
    script: |
      text = (_input.comment or "none").strip().lower()
      if text.startswith("fast") or "urgent" in text:
          text = "! " + text
      text = text.replace(" ref ", " #")
      if len(text) > 24:
          text = text[:21].rstrip() + "..."
      area = _input.region.title() if _input.region else "Unknown"
      output.summary = f"{area}: {text}"
  out: {type: Sequential File, path: "${out}"}
links:
  - {from: orders, to: cleanup, definition: orders.yaml}
  - {from: cleanup, to: out, definition: orders.yaml, schema: [summary VARCHAR]}
