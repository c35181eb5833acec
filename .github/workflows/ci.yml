name: ci
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
  workflow_call:
permissions:
  contents: read
jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    # .ci/install is for Debian. Some tests leave orphans, which need a process 1 that reaps them.
    container:
      image: rust:1-bookworm
      options: --init --security-opt seccomp=unconfined
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - if: always()
        uses: actions/upload-artifact@v6
        with:
          name: racedesk-linux-${{ github.run_attempt }}
          path: racedesk-out

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go test -short ./parsers/... ./suppressions/... ./triage/...
      - run: go test ./internal/store -run TestAFoldersLifeUnderWindowsRules
      - name: Use the binary as a job and as a server
        run: |
          binary=$RUNNER_TEMP/racedesk$(go env GOEXE)
          CGO_ENABLED=0 go build -o "$binary" ./cmd/racedesk
          .ci/smoke "$binary"
      - uses: ./
        with:
          run: go test -race ./...
          working-directory: examples/go/repaired
          comment: false
