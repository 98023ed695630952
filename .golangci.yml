version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-strings
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    depguard:
      rules:
        arrow:
          deny:
            - {pkg: github.com/apache/arrow/go/v17/arrow/csv, desc: it prints decimals through floats}
            - {pkg: github.com/apache/arrow/go/v17/parquet, desc: it misreads files and loses write errors}
        command:
          files: ["**/cmd/penstock/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/penstock-etl/penstock/internal/ballast] # it tunes the process, which a program does for itself
          deny: [{pkg: github.com/penstock-etl/penstock/internal, desc: the command only calls the SDK}]
        # Imports point one way: runtime, flow, stages, stage, link, datadef, batch, schema.
        below-runtime:
          files: ["**/flow/*.go", "**/stages/**", "**/stage/*.go", "**/link/*.go", "**/datadef/*.go", "**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/runtime}]
        below-flow:
          files: ["**/stages/**", "**/stage/*.go", "**/link/*.go", "**/datadef/*.go", "**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/flow}]
        below-stages:
          files: ["**/stage/*.go", "**/link/*.go", "**/datadef/*.go", "**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/stages}]
        below-stage:
          files: ["**/link/*.go", "**/datadef/*.go", "**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/stage}]
        below-link:
          files: ["**/datadef/*.go", "**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/link}]
        below-datadef:
          files: ["**/batch/*.go", "**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/datadef}]
        below-batch:
          files: ["**/schema/*.go", "!$test"]
          deny: [{pkg: github.com/penstock-etl/penstock/batch}]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/penstock-etl/penstock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
