- name: columns to rows
  type: Pivot
  options: {columns: {sales: [q1, q2], cost: [c1, c2]}, label: quarter, index: n, drop_nulls: true}
  inputs:
    - |
      q1 INTEGER NULL | shop VARCHAR | q2 DECIMAL(4,1) NULL | c1 INTEGER NULL | c2 INTEGER NULL
      1 | x | 2.5 | 3 | ~
      ~ | y | ~ | ~ | 4
  outputs:
    - |
      shop VARCHAR | quarter VARCHAR | sales DECIMAL(11,1) NULL | cost INTEGER NULL | n INTEGER
      x | q1 | 1.0 | 3 | 0
      x | q2 | 2.5 | ~ | 1
      y | q2 | ~ | 4 | 1
- name: rows to columns in order, with more than fit
  type: Pivot
  options: {to: columns, keys: [shop], columns: {sales: [first, second]}, index: n}
  inputs: &long ["shop VARCHAR | quarter VARCHAR | sales INTEGER\ny | q2 | 1\nx | q2 | 2\ny | q1 | 3\ny | q1 | 4\nx | q9 | 5\ny | q1 | 6\ny | q2 | 7"]
  outputs: ["shop VARCHAR | first INTEGER NULL | second INTEGER NULL | n INTEGER\nx | 2 | 5 | 0\ny | 1 | 3 | 0\ny | 4 | 6 | 1\ny | 7 | ~ | 2"]
- name: rows to columns by label
  type: Pivot
  options: {to: columns, keys: [shop], columns: {sales: [q1, q2]}, label: quarter}
  inputs: *long
  outputs: ["shop VARCHAR | q1 INTEGER NULL | q2 INTEGER NULL\nx | ~ | 2\ny | 3 | 1\ny | 4 | ~\ny | 6 | 7"]
  rejects:
    - |
      shop VARCHAR | quarter VARCHAR | sales INTEGER | reject_reason VARCHAR
      x | q9 | 5 | column quarter: got "q9", which names no column; did you mean "q1"?
- name: import
  type: Column Import
  options: {column: line, fields: [name VARCHAR NULL, day DATE NULL], delimiter: ";", date_format: DD/MM/YYYY}
  inputs:
    - |
      line VARCHAR NULL | n INTEGER
      "a;""b""";31/01/2024 | 1
      ; | 2
      ""; | 3
      ~ | 4
      a | 5
      "a;b | 6
  outputs:
    - |
      n INTEGER | name VARCHAR NULL | day DATE NULL
      1 | a;"b" | 2024-01-31
      2 | ~ | ~
      3 | _empty_ | ~
      4 | ~ | ~
  rejects:
    - |
      line VARCHAR NULL | n INTEGER | reject_reason VARCHAR
      a | 5 | column line: got "a", which has 1 cells; want 2
      "a;b | 6 | column line: got "\"a;b", which has a quote that is not closed
- name: import with no quotes
  type: Column Import
  options: {column: line, fields: [name VARCHAR NULL, size INTEGER NULL], delimiter: ";"}
  inputs: ["line VARCHAR NULL | n INTEGER\né;1 | 1\n; | 2\n~ | 3\nb;x | 4\nc; | 5"]
  outputs: ["n INTEGER | name VARCHAR NULL | size INTEGER NULL\n1 | é | 1\n2 | ~ | ~\n3 | ~ | ~\n5 | c | ~"]
  rejects: ["line VARCHAR NULL | n INTEGER | reject_reason VARCHAR\nb;x | 4 | column size: got \"x\", want INTEGER"]
- name: import where one record has the cell that another lacks
  type: Column Import
  options: {column: line, fields: [a VARCHAR, b VARCHAR], delimiter: ";"}
  inputs: ["line VARCHAR\na\nb;c;d\ne;f"]
  outputs: ["a VARCHAR | b VARCHAR\ne | f"]
  rejects:
    - |
      line VARCHAR | reject_reason VARCHAR
      a | column line: got "a", which has 1 cells; want 2
      b;c;d | column line: got "b;c;d", which has 3 cells; want 2
- name: export
  type: Column Export
  options: {column: line, columns: [name, day], delimiter: ";", date_format: DD/MM/YYYY}
  inputs: ["n INTEGER | name VARCHAR NULL | day DATE NULL\n1 | a;\"b\" | 2024-01-31\n2 | ~ | ~\n3 | _empty_ | ~"]
  outputs:
    - |
      n INTEGER | line VARCHAR
      1 | "a;""b""";31/01/2024
      2 | ;
      3 | "";
- {name: every third row, type: Sample, options: {period: 3, max_rows: 2}, inputs: &nine ["n INTEGER\n1\n2\n3\n4\n5\n6\n7\n8\n9"], outputs: ["n INTEGER\n3\n6"]}
- {name: too many percent, type: Sample, options: {percent: 101}, inputs: *nine, error: at most 100}
- {name: a head of none, type: Head, options: {count: 0}, inputs: *nine, outputs: [n INTEGER]}
- {name: a tail of none, type: Tail, options: {count: 0}, inputs: *nine, outputs: [n INTEGER]}
- {name: all after a skip, type: Head, options: {all: true, count: 1, skip: 7}, inputs: *nine, outputs: ["n INTEGER\n8\n9"]}
