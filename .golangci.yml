version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      # Loom up to 0.5.2 prints this spelling.
      ignore-rules: [exeeded]
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/racedesk/racedesk]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
