- name: sums are exact and widen
  type: Aggregator
  options:
    compute: {small: sum(i), large: sum(b), money: sum(d), mean: avg(b), price: avg(d), wide: sum(w), middle: avg(w)}
  inputs:
    - |
      i INTEGER | b BIGINT | d DECIMAL(5,2) | w DECIMAL(38,0)
      2147483647 | 9223372036854775807 | 999.99 | 99999999999999999999999999999999999999
      2147483647 | 9223372036854775807 | 0.01 | 99999999999999999999999999999999999999
      2 | 1 | 0.00 | 1
  outputs:
    - |
      small BIGINT NULL | large DECIMAL(38,0) NULL | money DECIMAL(38,2) NULL | mean DOUBLE NULL | price DECIMAL(38,10) NULL | wide DECIMAL(48,0) NULL | middle DECIMAL(48,10) NULL
      4294967296 | 18446744073709551615 | 1000.00 | 6148914691236517000 | 333.3333333333 | 199999999999999999999999999999999999999 | 66666666666666666666666666666666666666.3333333333
- name: a sum may pass 76 digits on the way
  type: Aggregator
  options: {keys: [k], compute: {mean: avg(w)}}
  inputs:
    - &nines |
      k INTEGER | w DECIMAL(76,0)
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
  outputs:
    - |
      k INTEGER | mean DECIMAL(76,0)
      1 | -9999999999999999999999999999999999999999999999999999999999999999999999999999
- name: but not in the end
  type: Aggregator
  options: {compute: {total: sum(w)}}
  inputs: [*nines]
  error: "column total: overflow: the sum does not fit DECIMAL(76,0)"
- name: an average rounds to its declared field
  type: Aggregator
  options: {keys: [k desc], compute: {mean: avg(d), spread: stddev(d), variance: variance(d)}}
  inputs:
    - |
      k VARCHAR NULL | d DECIMAL(5,2)
      a_blank_ | 1.00
      ~ | 7.00
      a | 3.00
      b | 0.01
      a | 5.00
      b | 0.02
  sources: [k VARCHAR NULL, "mean DECIMAL(5,2)", "spread DECIMAL(5,2) NULL", "variance DECIMAL(5,2) NULL"]
  outputs:
    - |
      k VARCHAR NULL | mean DECIMAL(5,2) | spread DECIMAL(5,2) NULL | variance DECIMAL(5,2) NULL
      ~ | 7.00 | ~ | ~
      b | 0.02 | 0.01 | 0.00
      a_blank_ | 3.00 | 2.00 | 4.00
- name: no keys and no rows give one row
  type: Aggregator
  options: {compute: {n: count(*), kinds: count(distinct v), total: sum(v), one: first(v), all: string_agg(v)}}
  inputs: [v INTEGER]
  outputs:
    - |
      n BIGINT | kinds BIGINT | total BIGINT NULL | one INTEGER NULL | all VARCHAR NULL
      0 | 0 | ~ | ~ | ~
- name: a row that fails an expression is in no aggregate
  type: Aggregator
  options: {compute: {n: count(*), rest: sum(10 % v)}}
  inputs: ["v INTEGER\n3\n0\n4"]
  outputs: ["n BIGINT | rest DECIMAL(38,0) NULL\n2 | 3"]
  rejects: ["v INTEGER | reject_reason VARCHAR\n0 | column rest: division by zero"]
- {name: a bare column, type: Aggregator, options: {compute: {x: v + 1}}, inputs: [v INTEGER], error: column "v" is no key}
- {name: a misspelt function, type: Aggregator, options: {compute: {x: summ(v)}}, inputs: [v INTEGER], error: did you mean "sum"}
- {name: a sum of text, type: Aggregator, options: {compute: {x: sum(v)}}, inputs: [v VARCHAR], error: "sum: got VARCHAR, want a number"}
- {name: a misspelt key, type: Sort, options: {keys: [cty desc]}, inputs: [city VARCHAR], error: did you mean "city"}
- name: key change, with NULL first in either direction
  type: Sort
  options: {keys: [city, sku desc], caseless: true, key_change: new}
  inputs:
    - |
      city VARCHAR | sku INTEGER NULL
      Écija | 1
      b | 1
      éCIJA | 1
      B | ~
      b | 2
  outputs:
    - |
      city VARCHAR | sku INTEGER NULL | new TINYINT
      B | ~ | 1
      b | 2 | 1
      b | 1 | 1
      Écija | 1 | 1
      éCIJA | 1 | 0
- name: duplicates of whole rows
  type: Remove Duplicates
  inputs: ["a INTEGER NULL | b VARBINARY\n~ | 00\n~ | 0000\n~ | 00"]
  outputs: ["a INTEGER NULL | b VARBINARY\n~ | 00\n~ | 0000"]
- name: frequent values that come after many others
  type: Match Frequency
  options: {max_values: 2}
  inputs: ["a VARCHAR | b VARCHAR\na | a\nb | b\nb | c\nc | d\nd | e\ne | f\nf | g\nf | h\ng | i\ng | j\ng | k"]
  outputs:
    - |
      qsFreqValue VARCHAR | qsFreqCounts VARCHAR | qsFreqColumnID INTEGER | qsFreqHeaderFlag TINYINT
      a | 11 | 1 | 0
      g | 3 | 1 | 1
      b | 2 | 1 | 1
      b | 11 | 2 | 0
      a | 1 | 2 | 1
      b | 1 | 2 | 1
- name: frequencies
  type: Match Frequency
  options: {max_values: 2}
  inputs:
    - |
      a VARCHAR | none DATE NULL | n INTEGER NULL
      z | ~ | 5
      y | ~ | ~
      z | ~ | 5
      x | ~ | 5
  outputs:
    - |
      qsFreqValue VARCHAR | qsFreqCounts VARCHAR | qsFreqColumnID INTEGER | qsFreqHeaderFlag TINYINT
      a | 4 | 1 | 0
      z | 2 | 1 | 1
      x | 1 | 1 | 1
      none | 0 | 2 | 0
      n | 3 | 3 | 0
      5 | 3 | 3 | 1
- name: both zeros are one value
  type: Match Frequency
  inputs: ["d DOUBLE NULL | r REAL\n-0 | 0\n0 | -0\n~ | -0"]
  outputs:
    - |
      qsFreqValue VARCHAR | qsFreqCounts VARCHAR | qsFreqColumnID INTEGER | qsFreqHeaderFlag TINYINT
      d | 2 | 1 | 0
      0 | 2 | 1 | 1
      r | 3 | 2 | 0
      0 | 3 | 2 | 1
- name: an overflow names its group
  type: Aggregator
  options: {keys: [k], compute: {s: sum(v)}}
  inputs:
    - |
      v DECIMAL(76,0) | k INTEGER
      9999999999999999999999999999999999999999999999999999999999999999999999999999 | 1
      9999999999999999999999999999999999999999999999999999999999999999999999999999 | 2
      1 | 2
  error: does not fit DECIMAL(76,0); the group has k = 2
- name: the first group to overflow is named, whichever column that is in
  type: Aggregator
  options: {keys: [k], compute: {s: sum(a), most: max(t), u: sum(b)}}
  inputs:
    - &late |
      k INTEGER | t VARCHAR | a DECIMAL(76,0) | b DECIMAL(76,0)
      0 | x | 1 | 1
      1 | x | 1 | 9999999999999999999999999999999999999999999999999999999999999999999999999999
      1 | x | 1 | 1
      2 | x | 9999999999999999999999999999999999999999999999999999999999999999999999999999 | 1
      2 | x | 1 | 1
  error: "column u: overflow: the sum does not fit DECIMAL(76,0); the group has k = 1"
- name: a result that fails comes before the overflow of a later group
  type: Aggregator
  options: {keys: [k], compute: {s: sum(a), most: max(t), share: 1 / sum(k)}}
  inputs: [*late]
  error: by zero
