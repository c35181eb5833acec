version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    # Each part may import the parts that it lists, and no other of this module. A part is spelled out
    # where it first appears, and named by its anchor from then on. Tests and cmd may import any.
    depguard:
      rules:
        text:
          <<: &closed
            list-mode: lax
            deny: [{pkg: github.com/racedesk/racedesk/, desc: "see the layout in docs/development.md"}]
          files: ["${config-path}/internal/text/**", "!$test"]
          allow: [&text github.com/racedesk/racedesk/internal/text]
        parsers:
          <<: *closed
          files: ["${config-path}/parsers/**", "!$test"]
          allow: [*text, &parsers github.com/racedesk/racedesk/parsers]
        suppressions:
          <<: *closed
          files: ["${config-path}/suppressions/**", "!$test"]
          allow: [*text, *parsers, &suppressions github.com/racedesk/racedesk/suppressions]
        triage:
          <<: *closed
          files: ["${config-path}/triage/**", "!$test"]
          allow: [*text, *parsers, *suppressions, &triage github.com/racedesk/racedesk/triage]
        system:
          <<: *closed
          files: ["${config-path}/internal/system/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, &system github.com/racedesk/racedesk/internal/system]
        api:
          <<: *closed
          files: ["${config-path}/internal/api/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, &api github.com/racedesk/racedesk/internal/api]
        views:
          <<: *closed
          files: ["${config-path}/views/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, &views github.com/racedesk/racedesk/views]
        evidence:
          <<: *closed
          files: ["${config-path}/internal/evidence/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, &evidence github.com/racedesk/racedesk/internal/evidence]
        checkout:
          <<: *closed
          files: ["${config-path}/internal/checkout/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, &checkout github.com/racedesk/racedesk/internal/checkout]
        store:
          <<: *closed
          files: ["${config-path}/internal/store/**", "!$test", "!**/storetest/**"]
          allow: [*text, *parsers, *suppressions, *triage, *system, *api, &store github.com/racedesk/racedesk/internal/store]
        github:
          <<: *closed
          files: ["${config-path}/internal/github/**", "!$test", "!**/githubtest/**"]
          allow: [*text, *parsers, *suppressions, *triage, *system, &github github.com/racedesk/racedesk/internal/github]
        job:
          <<: *closed
          files: ["${config-path}/internal/job/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, *api, *views, *evidence, *checkout, *github, &job github.com/racedesk/racedesk/internal/job]
        service:
          <<: *closed
          files: ["${config-path}/internal/service/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, *api, *views, *evidence, *checkout, *github, *store, &service github.com/racedesk/racedesk/internal/service]
        ingest:
          <<: *closed
          files: ["${config-path}/ingest/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, *api, *views, *evidence, *checkout, *github, *store, *service, &ingest github.com/racedesk/racedesk/ingest]
        server:
          <<: *closed
          files: ["${config-path}/internal/server/**", "!$test"]
          allow: [*text, *parsers, *suppressions, *triage, *system, *api, *views, *evidence, *checkout, *github, *store, *service, *ingest, &server github.com/racedesk/racedesk/internal/server]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^store\.(Store\.Update|Write)$
          msg: only internal/service and ingest open write transactions
        - pattern: ^regexp\.MustCompile$
          msg: use lazyregexp.New, which costs nothing at start-up
    misspell:
      # Loom up to 0.5.2 prints this spelling.
      ignore-rules: [exeeded]
  exclusions:
    rules:
      - linters: [forbidigo]
        path: ^(ingest|internal/(service|store|test)|bench)/|_test\.go$
        text: write transactions
      - linters: [forbidigo]
        path: ^(internal/(test|text/lazyregexp)|bench)/|_test\.go$
        text: lazyregexp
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
