version: 1
name: split
stages:
  in: {type: Entry}
  pick: {type: Filter}
  log: {type: Sequential File, path: ../out_log.csv}
  a: {type: Exit}
  b: {type: Exit}
links:
  - {from: in, to: pick}
  - {from: pick, to: a, name: near, where: zone < 9}
  - {from: pick, to: b, name: all rows}
  - {from: pick, to: log}
