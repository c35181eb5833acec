// Package version names this build of racedesk.
package version

// Number is the version that the CLI and the API report.
const Number = "0.1.0"
