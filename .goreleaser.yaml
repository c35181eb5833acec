version: 2
project_name: racedesk

builds:
  - main: ./cmd/racedesk
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Go has no race detector there.
    ignore: [{goos: windows, goarch: arm64}]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/racedesk/racedesk/internal/text/version.stamp={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

# action.yml downloads these names, and needs no tool to unpack them.
archives:
  - formats: [binary]
    name_template: "racedesk_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt
  algorithm: sha256

changelog:
  disable: true

release:
  prerelease: auto
  header: See CHANGELOG.md for what has changed, and for the steps of an upgrade.
