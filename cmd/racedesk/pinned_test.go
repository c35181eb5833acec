package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/service/webhooks"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/pins"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

func commandEntries(cmd *cobra.Command) []string {
	entries := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		entry := fmt.Sprintf("%s --%s %s", cmd.CommandPath(), flag.Name, flag.Value.Type())
		// The default of --by is the user's name.
		if flag.Name != "by" {
			entry += fmt.Sprintf(" default=%q", flag.DefValue)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			entry += " required"
		}
		if entries = append(entries, entry); flag.Shorthand != "" {
			entries = append(entries, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), flag.Shorthand, flag.Name))
		}
	})
	for _, below := range cmd.Commands() {
		if !below.Hidden {
			entries = append(entries, commandEntries(below)...)
		}
	}
	return entries
}

func TestPinnedCommands(t *testing.T) {
	entries := commandEntries(newRootCommand())
	for outcome, err := range map[string]error{
		"passed": exitWith(triage.Passed), "failed": exitWith(triage.Failed), "incomplete": exitWith(triage.Incomplete),
		"an unknown result": exitWith("unheard-of"), "any error": errors.New("trouble"),
	} {
		entries = append(entries, fmt.Sprintf("exit status %d for %s", statusOf(err, io.Discard), outcome))
	}
	for variable := range new(serverSecrets).byVariable() {
		entries = append(entries, "racedesk serve reads "+variable+" or "+variable+"_FILE")
	}
	pins.Check(t, "commands.txt", entries)
}

func parsedAsJSON(t *testing.T) []byte {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetArgs([]string{"parse", "--format", "json", "-"})
	root.SetIn(strings.NewReader(testenv.RaceLog("Push") + "FAIL\texample.com/shop/cart [build failed]\n"))
	root.SetOut(&out)
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func webhookBody(t *testing.T) []byte {
	received := make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- body
	}))
	defer receiver.Close()
	post := webhooks.Post{URL: receiver.URL, Message: webhooks.MessageOf("acme/shop", store.Notification{Event: store.ClusterNew})}
	if err := post.Send(t.Context()); err != nil {
		t.Fatal(err)
	}
	return <-received
}

func TestPinnedDocuments(t *testing.T) {
	shapes := pins.NewShapes(nil)
	shapes.Add(evidence.RecordFile, reflect.TypeFor[triage.Record]())
	shapes.Add(evidence.ProofFile, reflect.TypeFor[triage.Proof]())
	shapes.Add("prove", reflect.TypeOf(new(triage.Proof).Brief()))
	shapes.Add("suppressions list", reflect.TypeFor[ruleList]())
	shapes.Add("suppressions review", reflect.TypeFor[suppressions.Agenda]())
	shapes.Add("parse: each conflict holds a", reflect.TypeFor[parsers.Conflict]())
	if err := errors.Join(shapes.AddDocument("parse", parsedAsJSON(t)), shapes.AddDocument("webhook", webhookBody(t))); err != nil {
		t.Fatal(err)
	}
	pins.Check(t, "documents.txt", shapes.Entries)
}
