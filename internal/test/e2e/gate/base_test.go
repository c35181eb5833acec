package gate_test

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

const demandsMap = "require_change_map: true\n"

// proposal is a pull request that adds concurrent code which no test reaches. Its base has moved on since it began.
type proposal struct {
	upstream, clone          testenv.Repo
	start, base, head, merge string
	url                      string
}

// propose serves the repository over HTTP to those who have its token, and gives the base that policy.
func propose(t *testing.T, policy string) *proposal {
	t.Helper()
	t.Parallel()
	p := &proposal{upstream: testenv.NewRepo(t, goModule(cleanTest)), clone: testenv.Repo{Dir: t.TempDir()}}
	up := p.upstream
	p.start = up.Git(t, "rev-parse", "HEAD")
	p.base = up.Commit(t, pairs(".racedesk.yaml", policy))
	up.Git(t, "switch", "-qc", "topic", p.start)
	up.Commit(t, pairs("store/spawn.go", "package store\n\nfunc Spawn() {\n\tgo func() { Count++ }()\n}\n"))
	p.head = up.Commit(t, pairs("README", "shop\n"))
	up.Git(t, "switch", "-qc", "merge", "main")
	up.Git(t, "merge", "-q", "--no-ff", "--no-commit", "topic")
	up.Git(t, "rm", "-qf", ".racedesk.yaml")
	p.merge = up.Commit(t, nil)
	up.Git(t, "switch", "-q", "main")
	up.Git(t, "config", "uploadpack.allowFilter", "true")

	backend := &cgi.Handler{Path: testenv.Tool(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + up.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Equal(r.Header.Values("Authorization"), []string{"basic it's me"}) {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + "/.git"
	return p
}

// checkOut does as actions/checkout does, which keeps the token in a file that only this clone includes.
func (p *proposal) checkOut(t *testing.T, branch string, flags ...string) {
	t.Helper()
	token := filepath.Join(t.TempDir(), "token")
	p.clone.Git(t, "init", "-q")
	p.clone.Git(t, "remote", "add", "origin", p.url)
	p.clone.Git(t, "config", "--file", token, "http."+p.url+".extraheader", "Authorization: basic it's me")
	p.clone.Git(t, "config", "includeIf.gitdir:"+p.clone.Git(t, "rev-parse", "--absolute-git-dir")+".path", token)
	p.clone.Git(t, slices.Concat([]string{"fetch", "-q"}, flags, []string{"origin", branch})...)
	p.clone.Git(t, "checkout", "-q", "FETCH_HEAD")
}

func (p *proposal) dropToken(t *testing.T) {
	t.Helper()
	p.clone.Git(t, "config", "--remove-section", "includeIf.gitdir:"+p.clone.Git(t, "rev-parse", "--absolute-git-dir"))
}

func (p *proposal) onActions() []string {
	return []string{"GITHUB_ACTIONS=true", "GITHUB_EVENT_NAME=pull_request", "GITHUB_REF=refs/pull/7/merge", "GITHUB_BASE_REF=main", "GITHUB_SHA=" + p.merge}
}

func (p *proposal) onBuildkite() []string {
	return []string{"BUILDKITE=true", "BUILDKITE_PULL_REQUEST=7", "BUILDKITE_PULL_REQUEST_BASE_BRANCH=main", "BUILDKITE_COMMIT=" + p.head}
}

func (p *proposal) run(t *testing.T, env []string, want triage.Code, flags ...string) outcome {
	t.Helper()
	got, expected := outcome{repo: p.clone, out: filepath.Join(t.TempDir(), "evidence")}, row{}
	if want != "" {
		expected.want = codes(want)
	}
	args := slices.Concat([]string{"run", "--out", got.out}, flags, []string{"--"}, goTest())
	got.Outcome = testenv.Command{Dir: p.clone.Dir, Env: env}.Run(t, testenv.Binary(t), args...)
	got.readFolder(t)
	expected.checkVerdict(t, got)
	return got
}

func (p *proposal) gitFiles(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(filepath.Join(p.clone.Dir, ".git"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "index" {
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestAPullRequestIsHeldToABaseThatItsCloneLacks(t *testing.T) {
	t.Parallel()
	t.Run("a test merge of depth 1", func(t *testing.T) {
		p := propose(t, demandsMap)
		p.checkOut(t, "merge", "--depth=1")
		before := p.gitFiles(t)
		got := p.run(t, p.onActions(), triage.CodeChangeNotReached, "--baseline")
		wantText(t, got.packet, "store/spawn.go")
		if !maps.Equal(before, p.gitFiles(t)) {
			t.Error("the clone was changed")
		}
	})
	t.Run("a base that demands nothing", func(t *testing.T) {
		p := propose(t, "")
		p.checkOut(t, "merge", "--depth=1")
		if got := p.run(t, p.onActions(), ""); got.record.BaseCommit != p.base || !slices.Contains(got.record.ChangedPaths, "store/spawn.go") {
			t.Errorf("record: %+v", got.record)
		}
	})
	t.Run("a partial clone of an old branch on GitLab", func(t *testing.T) {
		p := propose(t, demandsMap)
		p.checkOut(t, "topic", "--depth=1", "--filter=blob:none")
		got := p.run(t, []string{
			"GITLAB_CI=true", "CI_MERGE_REQUEST_IID=7", "CI_COMMIT_SHA=" + p.head,
			"CI_MERGE_REQUEST_DIFF_BASE_SHA=" + p.start, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
		}, triage.CodeChangeNotReached)
		wantText(t, got.packet, "store/spawn.go")
	})
	t.Run("a stale branch, with and without the right to fetch", func(t *testing.T) {
		p := propose(t, demandsMap)
		p.checkOut(t, "topic")
		p.clone.Git(t, "update-ref", "refs/remotes/origin/main", p.start)
		wantText(t, p.run(t, p.onBuildkite(), triage.CodeChangeNotReached).packet, "store/spawn.go")
		p.dropToken(t)
		wantText(t, p.run(t, p.onBuildkite(), triage.CodeArtifactMissing).record.Reasons[0].Remedy, "`git fetch origin main`")
		p.clone.Git(t, "-c", "http.extraheader=Authorization: basic it's me", "fetch", "-q", "origin", "main")
		wantText(t, p.run(t, p.onBuildkite(), triage.CodeChangeNotReached).packet, "store/spawn.go")
	})
	t.Run("only the number of the pull request", func(t *testing.T) {
		p := propose(t, demandsMap)
		p.checkOut(t, "topic", "--depth=1")
		p.run(t, nil, triage.CodeChangeNotReached, "--pr", "7")
	})
}

func TestAPullRequestDoesNotPassWithoutItsBasesPolicy(t *testing.T) {
	t.Parallel()
	t.Run("dubious ownership", func(t *testing.T) {
		p := propose(t, "")
		p.checkOut(t, "merge", "--depth=1")
		env := append(p.onActions(), "GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "GIT_CONFIG_GLOBAL="+filepath.Join(t.TempDir(), "config"))
		command := strings.Split(p.run(t, env, triage.CodeArtifactMissing).record.Reasons[0].Remedy, "`")[1]
		// As on another runner, the checkout is elsewhere by the next run.
		p.clone.Dir = t.TempDir()
		p.checkOut(t, "merge", "--depth=1")
		testenv.Command{Dir: p.clone.Dir, Env: env}.MustRun(t, "sh", "-c", command)
		p.run(t, env, "")
	})
	t.Run("no repository", func(t *testing.T) {
		p := propose(t, "")
		testenv.WriteFiles(t, p.clone.Dir, goModule(cleanTest))
		wantText(t, p.run(t, p.onActions(), triage.CodeArtifactMissing).packet, "install git")
	})
	t.Run("an invalid policy, which a change of its own can mend", func(t *testing.T) {
		p := propose(t, "require_change_map: [\n")
		p.checkOut(t, "merge", "--depth=1")
		wantText(t, p.run(t, p.onActions(), triage.CodeArtifactMissing).packet, "not valid")
		p.clone.Git(t, "fetch", "-q", "origin", "main")
		p.clone.Git(t, "checkout", "-q", "FETCH_HEAD")
		p.head = p.clone.Commit(t, pairs(".racedesk.yaml", demandsMap))
		p.run(t, p.onBuildkite(), "")
	})
	t.Run("a checkout of the base in its place", func(t *testing.T) {
		p := propose(t, "")
		p.checkOut(t, "main", "--depth=1")
		p.run(t, p.onActions(), triage.CodeRecordMismatch)
	})
}
