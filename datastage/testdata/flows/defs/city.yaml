version: 1
kind: data definition
name: city
fields:
  - city VARCHAR(20) KEY
  - zone INTEGER
