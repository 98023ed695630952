version: 1
name: files
description: Takes its parts from other files.
definitions: defs
parameter_sets: [shared/places.yaml]
parameters:
  - {name: most, type: INTEGER, default: 2, choices: [1, 2], description: How many}
  - {name: target, type: PATH, default: "out_${stem}.csv"}
  - {name: word, type: SECRET, default: "${env.WORD}"}
  - since DATE
value_sets:
  few: {most: 1}
subflows:
  outer:
    stages:
      in: {type: Entry}
      inner: {type: Subflow, flow: first, parameters: {rows: "${most}"}}
      out: {type: Exit}
    links:
      - {from: in, to: inner}
      - {from: inner, to: out}
  first:
    parameters: [rows INTEGER]
    stages:
      in: {type: Entry}
      head: {type: Head, count: "${rows}"}
      out: {type: Exit}
    links:
      - {from: in, to: head}
      - {from: head, to: out}
stages:
  write cities: {type: Sequential File, path: "${target}"}
  read cities: {type: Sequential File, path: "${cities}", allow_no_files: true}
  Read Cities: {type: Sequential File, path: ./cities.csv, header: false, skip: 1, line_column: line}
  some: {type: Subflow, flow: outer}
  one: {type: Subflow, flow: first, parameters: {rows: 1}}
  split: {type: Subflow, flow: shared/split.yaml}
  near: {type: Sequential File, path: out_near.csv}
  far: {type: Sequential File, path: out_far.csv}
links:
  - {from: some, to: write cities}
  - {from: read cities, to: some, definition: city}
  - {from: Read Cities, to: one, definition: defs/city.yaml, schema: [line BIGINT]}
  - {from: one, to: split, name: first city}
  - {from: split, to: far, map_from_link: all rows}
  - {from: split, to: near, map_from_link: near}
