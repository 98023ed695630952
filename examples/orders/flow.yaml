# Revenue by product, from an export as a spreadsheet saved it: a title line,
# semicolons, decimal commas, day-first dates and two bad rows.
version: 1
name: orders
parameters:
  - {name: input, type: PATH, default: orders.csv}
  - {name: out, type: PATH, default: out}
stages:
  orders: {type: Sequential File, path: "${input}"}
  products: {type: Sequential File, path: products.csv}
  price:
    type: Transformer
    where: status <> 'CANCELLED'
    derive:
      total: price * quantity
  name: {type: Lookup, keys: [sku]}
  sum:
    type: Aggregator
    keys: [product]
    compute:
      orders: count(*)
      revenue: sum(total)
  show: {type: Peek}
  write: {type: Sequential File, path: "${out}/revenue.csv"}
  bad: {type: Sequential File, path: "${out}/rejects.csv"}
links:
  - {from: orders, to: price, definition: order.yaml}
  - {from: orders, to: bad, kind: reject}
  - {from: price, to: name}
  - {from: products, to: name, kind: reference}
  - {from: name, to: sum}
  - {from: sum, to: show}
  - {from: show, to: write}
