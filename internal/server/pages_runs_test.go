package server

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/store/storetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

func init() {
	openTo(signedIn, "GET /projects")
	openTo(serverAdmin, "POST /projects")
}

func TestARunsPageSaysWhatOfTheChangeRan(t *testing.T) {
	r := newAPIServer(t, Config{}).adminReader()
	waived := r.attested("pr=7", map[string]any{
		"command": []string{"go", "test", "-run", "Push|Pop", "it's"},
		"change": triage.ChangeMap{
			Files: []triage.ChangedFile{{Path: "queue/ring.go", Ran: []int{3}, NotRan: []int{7, 8, 9}}},
			Gaps:  []triage.Gap{{Path: "queue/ring.go", Line: 8, Touches: "a channel send", Waiver: "needs a broker", WaiverAdded: true}},
		},
		"exclusions": []triage.Exclusion{{Kind: triage.ExcludedBySkip, Name: "TestDrain", Reason: "too slow"}},
	})
	summary := []string{"Passed.", "1 of 4 changed lines ran", "1 place, 1 waived", "adds its own excuses", "needs a broker"}
	r.shows(r.get("/pulls/7"+inShop), http.StatusOK, summary...)
	r.shows(r.get("/runs/"+waived), http.StatusOK, append(summary, "7-9", "a channel send", "waived by this change", "TestDrain", "too slow",
		`go test -run 'Push|Pop' 'it'\''s'`, "!not checked")...)
	r.shows(r.get("/runs/"+r.attested("pr=8", nil)), http.StatusOK, "Passed.", "The change was not checked", "--base")
	unknown := r.attested("pr=9", map[string]any{"change": triage.ChangeMap{Missing: "the base is not in the clone"}})
	r.shows(r.get("/runs/"+unknown), http.StatusOK, "The change was not checked: the base is not in the clone")
}

func TestARunsFindingsArePaged(t *testing.T) {
	r := newAPIServer(t, Config{}).adminReader()
	const races = 120
	var log strings.Builder
	for i := range races {
		log.WriteString(strings.ReplaceAll(testenv.RaceLog(fmt.Sprint("Push", i)), "ring.go:41", fmt.Sprint("ring.go:", 100+i)))
	}
	r.must(http.StatusCreated, "POST /api/v1/runs"+inShop+"&commit=abcdef0", log.String())
	r.shows(r.get("/runs/1"), http.StatusOK, "50 of the 120")
	r.shows(r.get("/commits/abcdef0"+inShop), http.StatusOK, "100 more conflicts")
	var sizes []int
	clusters := map[string]bool{}
	for next := "/runs/1"; next != ""; {
		page := r.get(next).body
		links := regexp.MustCompile(`href="/clusters/\d+"`).FindAllString(page, -1)
		for _, link := range links {
			clusters[link] = true
		}
		sizes, next = append(sizes, len(links)), ""
		if found := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(page); found != nil {
			next = found[1]
		}
	}
	if !slices.Equal(sizes, []int{50, 50, 20}) || len(clusters) != races {
		t.Errorf("the pages have %v findings, of which %d differ", sizes, len(clusters))
	}
}

func TestACommitWithNoRunShowsItsProofs(t *testing.T) {
	r := newShopReader(t)
	project, err := store.Read(r.store, func(tx *store.Tx) (triage.Project, error) { return tx.Project("acme/shop") })
	r.check(err)
	storetest.AddProof(t, r.store, project, strings.Repeat("a", 40))
	r.shows(r.get("/commits/aaaaaaa"+inShop), http.StatusOK, "No job has a run", `href="/proofs/1"`)
	r.shows(r.get("/commits/aaaaaaab"+inShop), http.StatusOK, "!/proofs/1")
	r.check(r.store.Update(func(tx *store.Tx) error {
		_, err := tx.AddProof(project, &triage.StoredProof{Commit: "bbbbbbb", PR: 7}, []byte("of a pull request"))
		return err
	}))
	r.shows(r.get("/pulls/7"+inShop), http.StatusOK, "bbbbbbb", `href="/proofs/2"`, "!/proofs/1")
}

func TestAProjectIsMadeInTheBrowser(t *testing.T) {
	r := newAPIServer(t, Config{}).adminReader()
	r.shows(r.submit(r.form("/", "/projects", "").with("name= acme/shop ")), http.StatusOK, "Created acme/shop", "Create token")
	form := r.form("/projects", "/projects", "")
	r.shows(r.submit(form.with("name=Acme/Shop")), http.StatusConflict, "acme/shop exists already", `value="Acme/Shop"`)
	r.shows(r.submit(form.with("name=my shop")), http.StatusUnprocessableEntity, "OWNER/REPO", `value="my shop"`)
}

func TestOwnersAreCheckedAndComparedWithoutCase(t *testing.T) {
	r := newShopReader(t)
	assign := func(status int, cluster, owner string) {
		t.Helper()
		r.must(status, "POST /api/v1/clusters/"+cluster+"/changes", `{"action": "assign", "owners": ["`+owner+`"]}`)
	}
	assign(http.StatusUnprocessableEntity, "1", "Jane Doe")
	assign(http.StatusOK, "1", "dev@example.com, Dev@example.com")
	assign(http.StatusOK, "1", "DEV@example.com")
	assign(http.StatusOK, "2", "dev@Example.com")
	r.shows(r.get("/clusters/1"), http.StatusOK, "dev@example.com", "!Dev@", "!DEV@")
	if owners := fmt.Sprint(r.must(http.StatusOK, "GET /api/v1/overview"+inShop, "")["owners"]); owners != "[map[count:2 name:dev@Example.com]]" {
		t.Errorf("the overview's owners are %s", owners)
	}
	r.shows(r.get("/overview"+inShop), http.StatusOK, "queue/ring.go", "!Queue/", "!Dev@")
	r.shows(r.get("/clusters"+inShop), http.StatusOK, "!Dev@", `!value="dev@example.com"`, `value="dev@Example.com"`)
}
