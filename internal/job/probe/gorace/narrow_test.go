package gorace

import (
	"strings"
	"testing"
)

func TestNarrowingKeepsAllButTheChoiceOfTests(t *testing.T) {
	for command, want := range map[string]string{
		"go test -race ./...": "go test -run=^TestA$ -race m/p",
		"go test -race":       "go test -run=^TestA$ -race",
		"env A=1 go -C svc test -tags slow -run X ./a ./b":     "env A=1 go -C svc test -run=^TestA$ -tags slow m/p",
		"go test ./... -race -timeout 5m -run=X/sub -db local": "go test -run=^TestA$/sub m/p -race -timeout 5m -db local",
		"go test -C svc -race ./...":                           "go test -C svc -run=^TestA$ -race m/p",
		"go -C test test -race ./...":                          "go -C test test -run=^TestA$ -race m/p",
		"go test -short ./... -args -run me":                   "go test -run=^TestA$ -short m/p -args -run me",
	} {
		words := strings.Fields(command)
		at := goTestAt(words)
		if got := strings.Join(append(words[:at:at], narrowGoTest(words[at:], "m/p", []string{"TestA"})...), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", command, got, want)
		}
	}
}
