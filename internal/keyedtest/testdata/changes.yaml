- name: a difference keeps the copies
  type: Difference
  options: {keys: [id], edit_code: 9}
  inputs: &images
    - "id INTEGER NULL | v VARCHAR NULL\n4 | ~\n2 | b\n3 | ~\n~ | n"
    - "id BIGINT NULL | v VARCHAR NULL\n5 | e\n4 | ~\n3 | _empty_\n~ | n"
  outputs: ["id BIGINT NULL | v VARCHAR NULL | diff TINYINT\n~ | n | 0\n2 | b | 2\n3 | _empty_ | 9\n4 | ~ | 0\n5 | e | 1"]
- name: a capture of some kinds, keyed by all but the values
  type: Change Capture
  options: {values: [v], keep: [delete, edit]}
  inputs: *images
  outputs: ["id BIGINT NULL | v VARCHAR NULL | change_code TINYINT\n2 | b | 2\n3 | _empty_ | 3"]
- {name: a key twice, type: Change Capture, options: {keys: [id]}, inputs: ["id INTEGER\n1", "id INTEGER\n1\n1"], error: link b has two rows with id = 1}
- {name: a column that would not be compared, type: Change Capture, options: {keys: [id]}, inputs: [id INTEGER | v DATE, id INTEGER], error: link b lacks column "v"}
- name: a change that does not fit the image fails
  type: Change Apply
  options: {keys: [id]}
  inputs: &conflicts ["id INTEGER | v VARCHAR\n1 | a", "id INTEGER | v VARCHAR | change_code TINYINT\n1 | b | 1\n2 | c | 3\n3 | d | 2"]
  error: "the change for id = 1: it inserts a key that exists"
- {name: unless it may, type: Change Apply, options: {keys: [id], on_conflict: apply}, inputs: *conflicts, outputs: ["id INTEGER | v VARCHAR\n1 | b\n2 | c"]}
- {name: an unknown code, type: Change Apply, options: {keys: [id]}, inputs: [id INTEGER, "id INTEGER | change_code INTEGER\n1 | 7"], error: "got 7, want one of"}
- name: types 1 and 2, several times for one key
  type: Slowly Changing Dimension
  options:
    {keys: [customer = id], surrogate_key: sk, type1: [name], type2: [city], current_flag: now, effective_date: since, expiry_date: until, as_of: day}
  inputs:
    - |
      customer INTEGER | name VARCHAR | city VARCHAR | day DATE
      9 | New | Rome | 2024-03-01
      1 | Ana | Oslo | 2024-03-02
      2 | Bob | Lima | 2024-03-03
      1 | Anna | Oslo | 2024-03-04
      3 | Cy | Kyiv | 2024-03-05
      1 | Anna | Bern | 2024-03-06
      9 | Too long | Rome | 2024-03-07
  references:
    - |
      sk INTEGER | id INTEGER | name VARCHAR(4) | city VARCHAR | now CHAR(1) | since DATE | until DATE NULL
      11 | 1 | Ana | Graz | Y | 2021-01-01 | ~
      10 | 1 | Ana | Linz | N | 2020-01-01 | 2021-01-01
      5 | 2 | Bo | Lima | Y | 2020-01-01 | ~
      6 | 3 | Cy | Kyiv | Y | 2020-01-01 | ~
  outputs:
    - |
      sk INTEGER | id INTEGER | name VARCHAR(4) | city VARCHAR | now CHAR(1) | since DATE | until DATE NULL
      11 | 1 | Ana | Graz | N | 2021-01-01 | 2024-03-02
      12 | 1 | Anna | Oslo | N | 2024-03-02 | 2024-03-06
      13 | 1 | Anna | Bern | Y | 2024-03-06 | ~
      5 | 2 | Bob | Lima | Y | 2020-01-01 | ~
      14 | 9 | New | Rome | Y | 2024-03-01 | ~
    - |
      customer INTEGER | name VARCHAR | city VARCHAR | day DATE | sk INTEGER
      9 | New | Rome | 2024-03-01 | 14
      1 | Ana | Oslo | 2024-03-02 | 12
      2 | Bob | Lima | 2024-03-03 | 5
      1 | Anna | Oslo | 2024-03-04 | 12
      3 | Cy | Kyiv | 2024-03-05 | 6
      1 | Anna | Bern | 2024-03-06 | 13
  rejects:
    - |
      customer INTEGER | name VARCHAR | city VARCHAR | day DATE | reject_reason VARCHAR
      9 | Too long | Rome | 2024-03-07 | column name: got "Too long", want VARCHAR(4)
- name: the whole dimension, told by its expiry
  type: Slowly Changing Dimension
  options: {keys: [id], surrogate_key: sk, type2: [v], expiry_date: until, as_of: "'2024-01-01'", emit: all}
  inputs: ["id INTEGER | v INTEGER\n1 | 8"]
  references: ["sk BIGINT | id INTEGER | v INTEGER | until DATE\n1 | 1 | 6 | 2020-01-01\n2 | 1 | 7 | 9999-12-31\n3 | 2 | 0 | 9999-12-31"]
  outputs:
    - |
      sk BIGINT | id INTEGER | v INTEGER | until DATE
      1 | 1 | 6 | 2020-01-01
      2 | 1 | 7 | 2024-01-01
      4 | 1 | 8 | 9999-12-31
      3 | 2 | 0 | 9999-12-31
- name: two current rows
  type: Slowly Changing Dimension
  options: {keys: [id], surrogate_key: sk}
  inputs: [id INTEGER]
  references: ["sk INTEGER | id INTEGER\n1 | 4\n2 | 4"]
  error: link b has two current rows with id = 4
- name: a flag of another spelling does not pass for expired
  type: Slowly Changing Dimension
  options: {keys: [id], surrogate_key: sk, current_flag: now}
  inputs: ["id INTEGER\n4"]
  references: &flags ["sk INTEGER | id INTEGER | now VARCHAR\n1 | 4 | D\n2 | 4 | T"]
  error: id = 4, now = "D", which is neither current nor expired
- name: unless the current one is named
  type: Slowly Changing Dimension
  options: {keys: [id], surrogate_key: sk, current_flag: now, current_value: T, emit: all}
  inputs: ["id INTEGER\n4"]
  references: *flags
  outputs: *flags
- name: a row cannot expire before it begins
  type: Slowly Changing Dimension
  options: &dated {keys: [id], surrogate_key: sk, type2: [v], effective_date: since, expiry_date: until, as_of: day}
  inputs: ["id INTEGER | v INTEGER | day DATE\n4 | 1 | 2019-01-01\n4 | 2 | 2020-01-01\n4 | 3 | 2019-12-31"]
  references: &since2020 ["sk INTEGER | id INTEGER | v INTEGER | since DATE | until DATE NULL\n1 | 4 | 1 | 2020-01-01 | ~"]
  error: id = 4, since = 2019-12-31 is older than the current row, with since = 2020-01-01
- name: nor can a new one
  type: Slowly Changing Dimension
  options: *dated
  inputs: ["id INTEGER | v INTEGER | day DATE\n5 | 1 | 2022-01-01\n5 | 2 | 2021-01-01"]
  references: *since2020
  error: is older than the current row, with since = 2022-01-01
- name: a plain checksum is DataStage's
  type: Checksum
  inputs: ["v VARCHAR\n0402190691182"]
  outputs: ["v VARCHAR | checksum VARCHAR(32)\n0402190691182 | 11dab83edaf431c9db8fdd3c1e8459b1"]
- name: different rows digest different texts
  type: Checksum
  options: {text_column: text, exclude: [c]}
  inputs: ["b VARCHAR NULL | a VARCHAR | c INTEGER\n~ | x | 1\n_empty_ | x | 1\ny | x| | 1\n|y | x | 1"]
  sources: [text VARCHAR]
  outputs: ["text VARCHAR\nx|\\N|\nx||\nx\\||y|\nx|\\|y|"]
