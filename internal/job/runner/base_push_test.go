package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

func TestAPushIsMappedInAShallowCloneWithNoOriginHead(t *testing.T) {
	origin := testenv.NewRepo(t, map[string]string{policy.FileName: "require_change_map: true\n"})
	start := origin.Git(t, "rev-parse", "HEAD")
	origin.Git(t, "switch", "-q", "--orphan", "unrelated")
	unrelated := origin.Commit(t, map[string]string{policy.FileName: "require_change_map: true\n", "a": "a\n"})
	origin.Git(t, "switch", "-q", "--detach", start)
	dropped := origin.Commit(t, map[string]string{"dropped": "x\n"})
	origin.Git(t, "switch", "-qc", "pushed", start)
	first := origin.Commit(t, map[string]string{"a": "a\n"})
	head := origin.Commit(t, map[string]string{"b": "b\n"})
	gone := strings.Repeat("d", len(head))

	clone := testenv.Repo{Dir: t.TempDir()}
	clone.Git(t, "init", "-q")
	clone.Git(t, "remote", "add", "origin", origin.Dir)
	clone.Git(t, "fetch", "-q", "--depth=1", "origin", "pushed")
	clone.Git(t, "checkout", "-q", "FETCH_HEAD")
	for name, c := range map[string]struct {
		bases, changed []string
		base           string
	}{
		"two commits":               {[]string{start}, []string{"a", "b"}, start},
		"a new branch":              {[]string{"origin/main"}, []string{"a", "b"}, start},
		"a force-push":              {[]string{dropped}, []string{"a", "b"}, start},
		"an old tip that is gone":   {[]string{gone, first + "^"}, []string{"a", "b"}, start},
		"a history that is all new": {[]string{unrelated}, []string{"b"}, unrelated},
		"a scheduled job":           {[]string{"HEAD"}, nil, head},
		"no base to be had":         {[]string{gone}, nil, ""},
	} {
		verdict, _ := runScript(t, clone.Dir, "true", Options{PushBases: c.bases})
		record := verdict.Record
		if record.BaseCommit != c.base || !slices.Equal(record.ChangedPaths, c.changed) || (record.Change.Missing == "") != (c.base != "") {
			t.Errorf("%s: the base is %q, with %q and %+v", name, record.BaseCommit, record.ChangedPaths, record.Change)
		}
	}
}

func TestAPushThatMayNotFetchTakesTheClonesOwnBranch(t *testing.T) {
	repo, base := change(t, map[string]string{policy.FileName: "require_change_map: true\n"}, map[string]string{"b": "b\n"})
	repo.Git(t, "remote", "add", "origin", t.TempDir())
	repo.Git(t, "update-ref", "refs/remotes/origin/main", base)
	if verdict, _ := runScript(t, repo.Dir, "true", Options{PushBases: []string{"origin/main"}}); verdict.Record.BaseCommit != base {
		t.Errorf("got %+v", verdict.Record.Change)
	}
}

func TestAPushThatNeedsNoBaseReadsNone(t *testing.T) {
	repo, base := change(t, map[string]string{"a": "a\n"}, map[string]string{"b": "b\n"})
	if verdict, _ := runScript(t, repo.Dir, "true", Options{PushBases: []string{base}}); verdict.Record.BaseCommit != "" || verdict.Record.Change != nil {
		t.Errorf("got %+v", verdict.Record)
	}
}
