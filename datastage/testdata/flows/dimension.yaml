version: 1
stages:
  cities: {type: Sequential File, path: cities.csv}
  known: {type: Row Generator, records: 1}
  keep: {type: Slowly Changing Dimension, keys: [city], surrogate_key: sk, type2: [zone], current_flag: now}
  write: {type: Sequential File, path: out_dimension.csv}
links:
  - {from: cities, to: keep, schema: [city VARCHAR, zone INTEGER]}
  - from: known
    to: keep
    kind: reference
    schema:
      - {name: sk, type: BIGINT, cycle_initial_value: 7}
      - {name: city, type: VARCHAR, cycle_values: [Oslo]}
      - zone INTEGER
      - {name: now, type: CHAR, length: 1, cycle_values: [Y]}
  - {from: keep, to: write}
