package main

import (
	"os/user"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheAuditTrailNamesTheLoginUnlessToldOtherwise(t *testing.T) {
	login := ""
	if current, err := user.Current(); err == nil {
		login = current.Username
	}
	for arg, want := range map[string]string{"file": login, "--by=release-bot": "release-bot", "--by=": ""} {
		cmd := &cobra.Command{}
		by := addByFlag(cmd)
		if err := cmd.ParseFlags([]string{arg}); err != nil || by() != want {
			t.Errorf("%s gives %q, want %q: %v", arg, by(), want, err)
		}
	}
}
