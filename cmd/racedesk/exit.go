package main

import (
	"strconv"

	"github.com/racedesk/racedesk/triage"
)

// exitStatus ends the program with that status and no message. Any other error is exitTrouble.
type exitStatus int

const (
	exitFailed     exitStatus = 1
	exitTrouble    exitStatus = 2
	exitIncomplete exitStatus = 3
)

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// exitWith turns a result into the command's outcome. A result it does not know is never success.
func exitWith(result triage.Result) error {
	switch result {
	case triage.Passed:
		return nil
	case triage.Failed:
		return exitFailed
	default:
		return exitIncomplete
	}
}
