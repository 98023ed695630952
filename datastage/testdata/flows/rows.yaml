version: 1
parameters:
  - {name: least, type: INTEGER, default: 2}
stages:
  read: {type: Sequential File, path: orders.csv, schema_file: order.schema}
  fan: {type: Copy}
  enrich:
    type: Transformer
    where: qty >= $least OR note IS NULL
    variables:
      - {name: running, type: BIGINT, initial: 0, value: $running + qty}
    derive:
      total: cast(price * qty, 'int')
      label: upper(city) || '/' || note
      size: decode(qty > 5, 'big', qty IN (2, 3), 'mid', 'small')
      month: to_char(day, 'MM/YYYY')
      sum: $running
  turns: {type: Transformer, loop: {while: $iteration <= 2}, derive: {turn: $iteration}}
  pick: {type: Filter, first_match: true}
  odd: {type: Filter, where: qty % 2 = 1}
  route: {type: Switch, key: qty}
  rename: {type: Modify, drop: [note], rename: {city: town}, convert: [qty BIGINT]}
  head: {type: Head, count: 2, skip: 1}
  tail: {type: Tail, count: 1}
  every: {type: Sample, period: 2}
  digest: {type: Checksum, columns: [id, city], plain: true}
  key: {type: Surrogate Key, column: k, start: 10}
  more: {type: Column Generator, columns: [{name: n, type: INTEGER, cycle_initial_value: 5, cycle_increment: 2}]}
  pack: {type: Column Export, column: pair, columns: [id, qty], delimiter: ";"}
  unpack: {type: Column Import, column: pair, fields: [a INTEGER, b INTEGER], delimiter: ";"}
  long: {type: Pivot, columns: {value: [a, b]}}
  o1: {type: Sequential File, path: out_big.csv}
  o2: {type: Sequential File, path: out_rest.csv}
  o3: {type: Sequential File, path: out_noted.csv}
  o4: {type: Sequential File, path: out_unnoted.csv}
  o5: {type: Sequential File, path: out_few.csv}
  o6: {type: Sequential File, path: out_many.csv}
  o7: {type: Sequential File, path: out_chain.csv}
  o8: {type: Sequential File, path: out_last.csv}
links:
  - {from: read, to: fan}
  - {from: fan, to: enrich}
  - {from: enrich, to: o1, where: total > 7}
  - {from: enrich, to: turns, otherwise: true}
  - {from: turns, to: o2}
  - {from: fan, to: pick}
  - {from: pick, to: o3, where: note < 'j'}
  - {from: pick, to: o4, otherwise: true}
  - {from: fan, to: odd}
  - {from: odd, to: route}
  - {from: route, to: o5, case: [1, 3]}
  - {from: route, to: o6, otherwise: true}
  - {from: fan, to: digest}
  - {from: digest, to: head}
  - {from: head, to: rename}
  - {from: rename, to: key}
  - {from: key, to: more}
  - {from: more, to: pack}
  - {from: pack, to: unpack}
  - {from: unpack, to: long}
  - {from: long, to: o7}
  - {from: fan, to: every}
  - {from: every, to: tail}
  - {from: tail, to: o8}
