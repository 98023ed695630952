version: 1
kind: job
name: nightly
variables:
  - {name: Mark, type: INTEGER, default: 0, persistent: true, choices: ["0", "1"]}
  - Note VARCHAR
mail: {server: "localhost:2525", from: etl@example.com}
functions: |
  CREATE FUNCTION twice($n int) RETURNS int BEGIN RETURN $n * 2; END
steps:
  - name: check
    if: $Mark = 0
    then:
      - script: |
          print('first "run"');
    else: []
  - while: $Mark < 1
    do:
      - flow: load.yaml
        parameters: {to: "${Mark}", from: 1}
  - try:
      - parallel:
          - job: other.yaml
          - [{script: print(1);}, {script: print(2);}]
    catch:
      - python: 'return [{"Note": "failed"}]'
        schema: [Note VARCHAR]
        set_variables: {Note: Note}
  - flow:
      name: inner
      stages:
        gen: {type: Row Generator}
        peek: {type: Peek}
      links:
        - {from: gen, to: peek, schema: [id INTEGER]}
  - job:
      name: inner
      steps: [{script: print(3);}]
