package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/test/testenv/fuzzing"
)

// fuzzedServer has three clusters, and gives a function that asks it as the admin.
func fuzzedServer(f *testing.F) func(method, path, query, body string) *httptest.ResponseRecorder {
	st, err := store.Open(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = st.Close() })
	server, err := New(Config{Store: st, AdminToken: apiAdmin, Now: time.Now})
	if err != nil {
		f.Fatal(err)
	}
	ask := func(method, path, query, body string) *httptest.ResponseRecorder {
		request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		request.URL.RawQuery = "project=acme/shop&" + query
		request.Header.Set("Authorization", "Bearer "+apiAdmin)
		server.ServeHTTP(answer, request)
		return answer
	}
	for _, function := range []string{"Push", "PushAll", "Drain"} {
		if answer := ask(http.MethodPost, "/api/v1/runs", "branch=main", testenv.RaceLog(function)); answer.Code != http.StatusCreated {
			f.Fatal(answer.Body)
		}
	}
	return ask
}

type fuzzedList struct {
	Items []json.RawMessage
	Next  string
	Total int
}

func FuzzAListIsRefusedOrEnds(f *testing.F) {
	ask, seeds := fuzzedServer(f), []string{"q=push+ring.go%3A41&view=all&state=new&mine=false&detector=go-race&kind=data-race&branch=main&owner=x&limit=2"}
	lists := []string{"/api/v1/runs", "/api/v1/clusters", "/api/v1/inbox", "/api/v1/suppressions"}
	for _, path := range lists[:3] {
		var first fuzzedList
		_ = json.Unmarshal(ask(http.MethodGet, path, "limit=1", "").Body.Bytes(), &first)
		seeds = append(seeds, "limit=1&cursor="+first.Next)
	}
	fuzzing.Run(f, seeds, func(t *testing.T, query string) {
		path := lists[len(query)%len(lists)]
		for page, seen := query, 0; ; {
			var list fuzzedList
			answer := ask(http.MethodGet, path, page, "")
			if answer.Code/100 == 4 && page == query {
				return
			}
			err := json.Unmarshal(answer.Body.Bytes(), &list)
			if seen += len(list.Items); err != nil || answer.Code != http.StatusOK || seen > 3 || list.Next != "" && len(list.Items) == 0 {
				t.Fatalf("%s?%s: %d %s", path, page, answer.Code, answer.Body)
			}
			if list.Next == "" {
				return
			}
			page = "cursor=" + list.Next + "&" + query
		}
	})
}

func FuzzAnotherWordNeverWidensASearch(f *testing.F) {
	ask := fuzzedServer(f)
	fuzzing.Run(f, []string{"Push", "queue/ring.go:41", "shop/queue.pushall len", "DRAIN"}, func(t *testing.T, words string) {
		total := func(search string) int {
			var list fuzzedList
			answer := ask(http.MethodGet, "/api/v1/clusters", "q="+url.QueryEscape(search), "")
			if json.Unmarshal(answer.Body.Bytes(), &list) != nil || answer.Code >= http.StatusInternalServerError || list.Total != len(list.Items) {
				t.Fatalf("%d %s", answer.Code, answer.Body)
			}
			return list.Total
		}
		if all, narrowed := total(words), total(words+" drain"); narrowed > min(all, 1) || words == "DRAIN" && all != 1 {
			t.Errorf("%d clusters, and %d with one more word", all, narrowed)
		}
	})
}
