package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// crowdedServer has clusters that each count 100 occurrences. It stores only the last of those runs,
// because the pages that are measured read none.
func crowdedServer(b *testing.B, clusters int) *Server {
	st, err := store.Open(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = st.Close() })
	err = st.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		err = errors.Join(err, tx.AddRun(project, &triage.Run{ReceivedAt: time.Now()}, []byte("digest")))
		for n := range clusters {
			err = errors.Join(err, addCrowdCluster(tx, project, n))
		}
		return err
	})
	server, failure := New(Config{Store: st, AdminToken: apiAdmin})
	if err = errors.Join(err, failure); err != nil {
		b.Fatal(err)
	}
	return server
}

func addCrowdCluster(tx *store.Tx, project triage.Project, n int) (err error) {
	access := func(method string) (access parsers.Access) {
		for depth := range 4 {
			access.Stack = append(access.Stack, parsers.Frame{
				Function: fmt.Sprintf("example.com/shop/part%d.(*Type%d).%s%d", n%200, n, method, depth),
				File:     fmt.Sprintf("/build/shop/part%d/file%d.go", n%200, n%7), Line: 10 + depth,
			})
		}
		return access
	}
	sample := triage.Sample{Checkout: triage.Checkout{Root: "/build/shop"}, Conflict: parsers.Conflict{
		Detector: parsers.GoRace, Kind: parsers.DataRace, Test: fmt.Sprint("TestCase", n), Accesses: []parsers.Access{access("Load"), access("Store")},
	}}
	cluster := triage.Cluster{Owners: []string{fmt.Sprint("@acme/team", n%10)}}
	if cluster.ID, err = tx.NewClusterID(); err != nil {
		return err
	}
	cluster.Describe(sample)
	for run := range 100 {
		at := time.Now().Add(-time.Duration(n%97+8*(100-run)) * time.Hour)
		cluster.Observe(project, triage.Appearance{
			Run: triage.Run{ID: 1, ReceivedAt: at, Origin: triage.Origin{Branch: "main"}}, Occurrences: []triage.Occurrence{{First: true}},
		})
	}
	return errors.Join(tx.SaveSample(cluster.ID, sample), tx.SaveCluster(project, &cluster))
}

// BenchmarkInbox renders each page at 10,000 clusters and at 1,000, turn by turn.
func BenchmarkInbox(b *testing.B) {
	servers := []*Server{crowdedServer(b, 10_000), crowdedServer(b, 1_000)}
	for _, page := range []struct{ name, path, shows string }{
		{"inbox", "/clusters" + inShop, "Next page"},
		{"owner", "/clusters" + inShop + "&owner=@acme/team3", "Next page"},
		{"search-common", "/clusters" + inShop + "&q=file3.go", "Next page"},
		{"search-one", "/clusters" + inShop + "&q=Type777).Store2", "Type777"},
		{"overview", "/overview" + inShop, "@acme/team3"},
	} {
		b.Run(page.name, func(b *testing.B) {
			took := make([][]time.Duration, len(servers))
			for b.Loop() {
				for i, server := range servers {
					request, answer := httptest.NewRequestWithContext(b.Context(), http.MethodGet, page.path, nil), httptest.NewRecorder()
					request.Header.Set("Authorization", "Bearer "+apiAdmin)
					start := time.Now()
					server.ServeHTTP(answer, request)
					took[i] = append(took[i], time.Since(start))
					if body := answer.Body.String(); !strings.Contains(body, page.shows) || strings.Contains(body, "No cluster in this view") {
						b.Fatalf("%d %s", answer.Code, body)
					}
				}
			}
			p95 := func(times []time.Duration) float64 {
				return slices.Sorted(slices.Values(times))[len(times)*95/100].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(p95(took[0]), "p95-ms")
			b.ReportMetric(p95(took[0])/p95(took[1]), "x-tenth-size")
		})
	}
}
