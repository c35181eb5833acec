package released

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/server"
	"github.com/racedesk/racedesk/internal/store"
)

const (
	project = "demo/shop"
	inShop  = "?project=" + project
	// The folders hold the hashes of these two, and no admin token.
	projectToken  = "project-token-of-the-test-data"
	sessionCookie = "session-of-the-test-data"
	adminToken    = "admin-token-of-the-test"
)

// answers is what the release that wrote a folder said of it, with its clock stopped at Now.
type answers struct {
	Now time.Time `json:"now"`
	// API has the JSON of each path, or the hash of its text.
	API map[string]any `json:"api"`
	// Pages has words that each page shows.
	Pages map[string][]string `json:"pages"`
}

// desk is a server whose clock stands still, and which does nothing in the background.
type desk struct {
	*testing.T
	server *server.Server
}

func serve(t *testing.T, dir string, st *store.Store, now time.Time) desk {
	t.Helper()
	check(t, os.WriteFile(store.AdminTokenPath(dir), []byte(adminToken), 0o600))
	srv, err := server.New(server.Config{Store: st, PublicURL: "https://races.example.com", Now: func() time.Time { return now }})
	check(t, err)
	return desk{t, srv}
}

func (d desk) send(method, path, body string, header ...string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequestWithContext(d.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	if len(header) == 0 {
		header = []string{"Authorization", "Bearer " + adminToken}
	}
	request.Header.Set(header[0], header[1])
	d.server.ServeHTTP(answer, request)
	return answer
}

func (d desk) get(path string) any {
	d.Helper()
	answer := d.send(http.MethodGet, "/api/v1"+path, "")
	if answer.Code != http.StatusOK {
		return float64(answer.Code)
	}
	var value any
	if !strings.HasPrefix(answer.Header().Get("Content-Type"), "application/json") {
		return fmt.Sprintf("%x", sha256.Sum256(answer.Body.Bytes()))
	}
	check(d.T, json.Unmarshal(answer.Body.Bytes(), &value))
	return value
}

// record reads all that the API gives of the project.
func (d desk) record(now time.Time) answers {
	a := answers{Now: now, API: map[string]any{}, Pages: map[string][]string{}}
	ask := func(paths ...string) (items []map[string]any) {
		for _, path := range paths {
			a.API[path] = d.get(path)
		}
		object, _ := a.API[paths[0]].(map[string]any)
		list, _ := object["items"].([]any)
		for _, item := range list {
			items = append(items, item.(map[string]any))
		}
		return items
	}
	page := func(path string, item map[string]any, fields ...string) {
		a.Pages[path] = []string{}
		for _, field := range fields {
			if text, _ := item[field].(string); field == "commit" {
				a.Pages[path] = append(a.Pages[path], text[:min(len(text), 7)])
			} else if text != "" {
				a.Pages[path] = append(a.Pages[path], text)
			}
		}
	}
	all := inShop + "&limit=500"
	for _, run := range ask("/runs"+all, "/runs"+all+"&result=failed") {
		path, commit := fmt.Sprint("/runs/", run["id"]), fmt.Sprint("/commits/", run["commit"], inShop)
		ask(path, path+"/log", commit, fmt.Sprint("/baseline", inShop, "&job=", run["job"], "&commit=", run["commit"]))
		page(path, run, "commit", "first_conflict")
		if run["pr"] != nil {
			ask(fmt.Sprint("/pulls/", run["pr"], "/commits", inShop))
			page(fmt.Sprint("/pulls/", run["pr"], inShop), run, "commit")
			page(commit, run, "commit")
		}
	}
	for _, cluster := range ask("/clusters"+all, "/clusters"+all+"&q=checkout") {
		path := fmt.Sprint("/clusters/", cluster["id"])
		ask(path, path+"/occurrences", path+"/history", path+"/variants", path+"/related", path+"/briefs", path+"/diagnoses")
		page(path, cluster, "location")
	}
	for _, rule := range ask("/suppressions" + all) {
		path := fmt.Sprint("/suppressions/", rule["id"])
		ask(path)
		page(path, rule, "owner", "reason")
	}
	for _, proof := range ask("/proofs" + all) {
		path := fmt.Sprint("/proofs/", proof["id"])
		ask(path, path+"/log?side=before", path+"/log?side=after")
		page(path, proof, "commit")
	}
	for _, name := range []string{"project", "policy", "overview", "review", "meetings/1", "meetings/2", "tokens", "members", "webhook", "deliveries"} {
		ask("/" + name + inShop)
	}
	ask("/projects")
	for _, name := range []string{"overview", "clusters", "runs", "suppressions", "review", "meetings/1", "settings", "deliveries"} {
		a.Pages["/"+name+inShop] = []string{project}
	}
	return a
}

// differences lets a later release add fields, and change nothing else.
func differences(at string, want, got any) (found []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, field := range slices.Sorted(maps.Keys(want)) {
				found = append(found, differences(at+"."+field, want[field], got[field])...)
			}
			return found
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				found = append(found, differences(fmt.Sprint(at, ".", i), want[i], got[i])...)
			}
			return found
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %.200s, and is %.200s", at, fmt.Sprint(want), fmt.Sprint(got))}
}
