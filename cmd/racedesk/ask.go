package main

import (
	"bufio"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/racedesk/racedesk/internal/text/printable"
)

// answers is shared, so that one question does not swallow what was typed for the next.
var answers = bufio.NewReader(os.Stdin)

// ask puts a question at a terminal. Anywhere else the answer is empty.
func ask(cmd *cobra.Command, question string) string {
	if !isatty.IsTerminal(os.Stdin.Fd()) {
		return ""
	}
	cmd.PrintErr(printable.Line(question) + " ")
	answer, _ := answers.ReadString('\n')
	return strings.TrimSpace(answer)
}

func confirmed(cmd *cobra.Command, question string) bool {
	return strings.HasPrefix(strings.ToLower(ask(cmd, question+" [y/N]")), "y")
}
