package released

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/store"
)

func TestAReindexKeepsTheFingerprintsThatWereRight(t *testing.T) {
	eachDataFolder(t, func(t *testing.T, archive string, _ bool) {
		var want answers
		check(t, json.Unmarshal(readCompressed(t, strings.Replace(archive, ".tar", ".json", 1)), &want))
		dir := unpackFolder(t, archive)
		st, err := store.Open(dir)
		check(t, err)
		defer func() { _ = st.Close() }()
		got := serve(t, dir, st, want.Now).must(http.MethodPost, "/reindex"+inShop, "")
		if renamed, _ := got["fingerprints"].(map[string]any); len(renamed) > 0 || got["runs"] == 0.0 || got["created_clusters"] != nil || got["merged_clusters"] != nil {
			t.Errorf("got %v", got)
		}
		wantConsistent(t, st)
	})
}
