version: 1
kind: parameter set
parameters:
  - {name: cities, type: PATH, default: ../cities.csv}
  - {name: stem, type: VARCHAR, default: cities}
value_sets:
  test: {stem: test}
