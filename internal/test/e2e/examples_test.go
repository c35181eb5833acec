package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/internal/test/testenv"
)

// exampleAccess is one side of a race. Each part is "file|text of the line", so that an example
// can be edited without counting its lines again.
type exampleAccess struct{ site, creation string }

// exampleStory runs one example under its real detector.
type exampleStory struct {
	folder, command string
	env             []string
	// races maps a part of each cluster's title to its accesses.
	races map[string][]exampleAccess
}

func TestGoExampleReachesThePage(t *testing.T) {
	exampleStory{folder: "go", command: "go test -race ./...", races: map[string][]exampleAccess{
		"Stock": {
			{"inventory/stock.go|left := s.left", "inventory/stock_test.go|go func() { // browses"},
			{"inventory/stock.go|s.left--", "inventory/stock_test.go|go func() { // checks out"},
		},
		"Session": {
			{"session/session.go|s.expires = until", "session/session_test.go|go func() { // serves"},
			{"session/session.go|now.After(s.expires)", "session/session_test.go|go func() { // sweeps"},
		},
	}}.run(t)
}

func TestCppExampleReachesThePage(t *testing.T) {
	for name, compiler := range map[string]func(testing.TB) string{
		"gcc":   func(t testing.TB) string { return testenv.Tool(t, "g++") },
		"clang": testenv.Clang,
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Tool(t, "make")
			exampleStory{folder: "cpp", command: "make", env: []string{"CXX=" + compiler(t)}, races: map[string][]exampleAccess{
				"deposit": {
					{"account.cpp|cents_ += cents", "account_test.cpp|std::thread refunds("},
					{"account.cpp|return cents_", "account_test.cpp|std::thread statements("},
				},
				"transfer": {
					{"account.cpp|to_lock", "account_test.cpp|wallet.transfer("},
					{"account.cpp|to_lock", "account_test.cpp|gift_card.transfer("},
				},
			}}.run(t)
		})
	}
}

// Loom prints no creation stacks.
func TestLoomExampleReachesThePage(t *testing.T) {
	testenv.Tool(t, "cargo")
	exampleStory{
		folder: "loom", command: "cargo test",
		env:   []string{"RUSTFLAGS=--cfg loom", "LOOM_LOCATION=1", "RUST_BACKTRACE=1", "CARGO_TARGET_DIR=" + testenv.CacheDir(t, "cargo")},
		races: map[string][]exampleAccess{"race": {{site: "src/lib.rs|number.with(|"}, {site: "src/lib.rs|number.with_mut("}}},
	}.run(t)
}

func (story exampleStory) run(t *testing.T) {
	server, checkout := testenv.StartServer(t), filepath.Join(t.TempDir(), "shop")
	job := testenv.Command{Dir: checkout, Env: append(append(server.Env(), story.env...), "RACEDESK="+testenv.Binary(t))}
	upload := ` | "$RACEDESK" upload --project acme/shop -`

	copyExample(t, story.folder+"/racy", checkout)
	if outcome := job.Run(t, "sh", "-c", story.command+" 2>&1"+upload); outcome.Status != 1 {
		t.Fatalf("upload of the racy example: %+v, want status 1", outcome)
	}
	var clusters struct{ Items []struct{ Title, URL string } }
	server.GetJSON(t, "/api/v1/clusters?project=acme/shop", &clusters)
	if len(clusters.Items) != len(story.races) {
		t.Fatalf("clusters = %+v, want %d", clusters.Items, len(story.races))
	}
	for name, accesses := range story.races {
		var page string
		for _, cluster := range clusters.Items {
			if strings.Contains(cluster.Title, name) {
				page = server.Get(t, cluster.URL)
			}
		}
		for _, access := range accesses {
			access.mustBeOn(t, page, checkout)
		}
	}

	copyExample(t, story.folder+"/repaired", checkout)
	job.Stdin = strings.NewReader(job.MustRun(t, "sh", "-c", story.command+" 2>&1"))
	if outcome := job.Run(t, "sh", "-c", "cat"+upload); outcome.Status != 3 {
		t.Errorf("upload of the repaired example: %+v, want status 3 for a bare log with no finding", outcome)
	}
}

var (
	accessCardHTML = regexp.MustCompile(`(?s)class="access-stack"(.*?)class="access-creation"(.*?)</section>`)
	siteFrameHTML  = regexp.MustCompile(`(?s)class="frame site".*?</div>`)
)

// mustBeOn looks for one card of the page that highlights the site and shows the creation below it.
func (access exampleAccess) mustBeOn(t *testing.T, page, checkout string) {
	t.Helper()
	site, creation := examplePlace(t, checkout, access.site), examplePlace(t, checkout, access.creation)
	for _, card := range accessCardHTML.FindAllStringSubmatch(page, -1) {
		if strings.Contains(siteFrameHTML.FindString(card[1]), site) && strings.Contains(card[2], creation) {
			return
		}
	}
	t.Errorf("no access at %q, created at %q, on the page:\n%s", site, creation, page)
}

// examplePlace gives the HTML of a frame's place: "file:line" and nothing else, between two tags.
func examplePlace(t *testing.T, checkout, fileAndText string) string {
	t.Helper()
	if fileAndText == "" {
		return ""
	}
	file, text, _ := strings.Cut(fileAndText, "|")
	source, err := os.ReadFile(filepath.Join(checkout, file))
	before, _, found := strings.Cut(string(source), text)
	if !found {
		t.Fatalf("%s lacks %q (%v)", file, text, err)
	}
	return ">" + file + ":" + strconv.Itoa(1+strings.Count(before, "\n")) + "<"
}

// copyExample copies over what is there, and leaves out what a build in the example made.
func copyExample(t *testing.T, example, to string) {
	t.Helper()
	from, files := os.DirFS(filepath.Join(testenv.Root(), "examples", example)), map[string]string{}
	err := fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "target" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() || name == "account_test" {
			return err
		}
		text, err := fs.ReadFile(from, name)
		files[name] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	testenv.WriteFiles(t, to, files)
}
