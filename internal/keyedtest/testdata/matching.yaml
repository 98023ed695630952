- name: a full join has one key, of a type for both sides
  type: Join
  options: {keys: [k], join: full}
  inputs:
    - "l VARCHAR | k SMALLINT\np | 1\nq | 2"
    - "k DECIMAL(4,1) | r VARCHAR\n2.5 | x\n1.0 | y"
  outputs: ["l VARCHAR NULL | k DECIMAL(6,1) | r VARCHAR NULL\np | 1.0 | y\nq | 2.0 | ~\n~ | 2.5 | x"]
- name: keys of different names both stay
  type: Join
  options: {keys: [id = owner], join: right}
  inputs: ["id INTEGER\n1", "owner BIGINT\n2\n1"]
  outputs: ["id INTEGER NULL | owner BIGINT\n1 | 1\n~ | 2"]
- name: a third input may match the second
  type: Join
  options: {keys: [customer], join: left}
  links: {c: {keys: [region]}}
  inputs: &snowflake
    - "customer INTEGER | n INTEGER\n2 | 1\n9 | 2\n1 | 3"
    - "customer BIGINT | region INTEGER\n1 | 0\n2 | 7"
    - "region SMALLINT | name VARCHAR\n7 | north\n0 | south"
  outputs: ["customer INTEGER | n INTEGER | region INTEGER NULL | name VARCHAR NULL\n2 | 1 | 7 | north\n9 | 2 | ~ | ~\n1 | 3 | 0 | south"]
- {name: but not in a full join, type: Join, options: {keys: [customer], join: full}, links: {c: {keys: [region]}}, inputs: *snowflake, error: the same left columns}
- name: by the name of its link
  type: Join
  options: {keys: [k]}
  links: {c: {keys: [b.id = code]}}
  inputs: ["k INTEGER | id INTEGER\n1 | 5", "k INTEGER | id INTEGER\n1 | 6", "code INTEGER\n5\n6"]
  sources: [code INTEGER]
  outputs: ["code INTEGER\n6"]
- name: a large integer is not its nearest float
  type: Join
  options: {keys: [k]}
  inputs: ["k BIGINT\n9007199254740993\n9007199254740992", "k DOUBLE\n9007199254740992"]
  outputs: ["k BIGINT\n9007199254740992"]
- name: a date is its midnight
  type: Join
  options: {keys: [k], join: semi}
  inputs: ["k TIMESTAMP\n2024-02-29 00:00:00\n2024-02-29 00:00:01", "k DATE\n2024-02-29"]
  outputs: ["k TIMESTAMP\n2024-02-29 00:00:00"]
- {name: a shared name needs a schema, type: Join, options: {keys: [k]}, inputs: &twins [k INTEGER | v DATE, k INTEGER | v DATE], error: column "v" is on links a and b}
- {name: and a source in it, type: Join, options: {keys: [k]}, inputs: *twins, sources: [v DATE], error: source to a.v or b.v}
- {name: text is no number, type: Join, options: {keys: [k]}, inputs: [k INTEGER, k VARCHAR], error: cannot compare k INTEGER with k VARCHAR}
- name: a miss fails
  type: Lookup
  options: {keys: [id]}
  inputs: &orders ["id INTEGER NULL | day DATE\n1 | 2024-01-31\n3 | 2024-02-01\n~ | 2024-02-01\n2 | 2024-02-01"]
  references: &names ["id BIGINT | name VARCHAR\n2 | Bo\n1 | Ana"]
  error: no row of link b has id = 3; set on_miss
- {name: even beside a reject link, type: Lookup, options: {keys: [id]}, inputs: *orders, references: *names, rejects: [""], error: has id = 3; set on_miss}
- {name: rejecting needs a link, type: Lookup, options: {keys: [id], on_miss: reject}, inputs: *orders, references: *names, error: needs a reject link}
- name: a duplicate reference key fails, though nothing looks for it
  type: Lookup
  options: {keys: [id]}
  inputs: [id INTEGER]
  references: ["id INTEGER NULL\n~\n~\n9\n5\n9\n5"]
  error: row 5 of link b has a duplicate key, id = 9; set duplicates
- name: a row is rejected once, before another reference repeats it
  type: Lookup
  options: {keys: [id], on_miss: reject}
  links: {b: {range: day >= since, duplicates: all, on_miss: continue}}
  inputs: *orders
  references:
    - "since DATE\n2024-02-01\n2024-01-01"
    - "id BIGINT | name VARCHAR\n2 | Bo\n1 | Ana"
  outputs:
    - |
      id INTEGER NULL | day DATE | since DATE NULL | name VARCHAR
      1 | 2024-01-31 | 2024-01-01 | Ana
      2 | 2024-02-01 | 2024-02-01 | Bo
      2 | 2024-02-01 | 2024-01-01 | Bo
  rejects:
    - |
      id INTEGER NULL | day DATE | reject_reason VARCHAR
      3 | 2024-02-01 | no row of link c has id = 3
      ~ | 2024-02-01 | no row of link c has id = NULL
- name: ranges that overlap fail
  type: Lookup
  options: {range: n between low and high}
  inputs: ["n INTEGER\n1\n5"]
  references: ["low INTEGER | high INTEGER\n0 | 5\n5 | 9"]
  error: several rows of link b match n = 5
- name: each update link has its rejects
  type: Merge
  options: {keys: [k], unmatched_masters: drop}
  links: {c: {keys: [k = key]}}
  inputs: ["k INTEGER\n3\n1\n2", "k INTEGER NULL | x VARCHAR\n9 | p\n1 | q\n~ | r", "key INTEGER\n3\n7"]
  outputs: ["k INTEGER | x VARCHAR NULL | key INTEGER NULL\n3 | ~ | 3\n1 | q | ~"]
  rejects:
    - "k INTEGER NULL | x VARCHAR | reject_reason VARCHAR\n9 | p | no master row has this key\n~ | r | no master row has this key"
    - "key INTEGER | reject_reason VARCHAR\n7 | no master row has this key"
- name: a funnel matches columns by name
  type: Funnel
  options: {fill_missing: true}
  inputs: ["a INTEGER | b CHAR(2)\n1 | x", "c DATE | b VARCHAR | a DECIMAL(3,1)\n2024-01-01 | long | 0.5"]
  outputs: ["a DECIMAL(11,1) | b VARCHAR | c DATE NULL\n1.0 | x_blank_ | ~\n0.5 | long | 2024-01-01"]
- {name: and wants them all, type: Funnel, inputs: [a INTEGER, a INTEGER | b DATE], error: link a lacks column "b"}
- {name: and rounds none, type: Funnel, inputs: [a BIGINT, a DOUBLE], error: could lose digits}
- name: ranges may overlap at a row that is dropped already
  type: Lookup
  options: {on_miss: drop}
  links: {b: {keys: [k]}, c: {range: x between low and high}}
  inputs: ["k INTEGER | x INTEGER\n9 | 1\n1 | 3"]
  references: ["k INTEGER\n1", "low INTEGER | high INTEGER\n0 | 2\n1 | 3"]
  outputs: ["k INTEGER | x INTEGER | low INTEGER | high INTEGER\n1 | 3 | 1 | 3"]
