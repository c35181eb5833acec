package pins

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/test/testenv"
)

// quotedIn returns the texts in double quotes that match a pattern, in the Go code below a folder and outside its tests.
func quotedIn(t *testing.T, folder, pattern string) (found []string) {
	t.Helper()
	root, quoted := os.DirFS(testenv.Root()), regexp.MustCompile(`"(`+pattern+`)"`)
	err := fs.WalkDir(root, folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "test/") || strings.Contains(path, "testenv/") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, path)
		for _, match := range quoted.FindAllSubmatch(text, -1) {
			found = append(found, string(match[1]))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sortedSet(found)
}

// policyKeys asks the real parser which of the words it takes as keys at one place, which is YAML with
// a %s in it, and goes on below each of them.
func policyKeys(words []string, path, place string) (keys []string) {
	unknown := func(word string) bool {
		_, err := policy.Parse(fmt.Appendf(nil, place, "{"+word+": 1}"))
		return err != nil && strings.Contains(err.Error(), fmt.Sprintf("unknown key %q", word))
	}
	if !unknown("nonsense") {
		return nil
	}
	for _, word := range words {
		if unknown(word) {
			continue
		}
		keys = append(keys, ".racedesk.yaml "+path+word)
		for step, below := range map[string]string{".": "%s", ".*.": "{anything: %s}", "[].": "[%s]"} {
			keys = append(keys, policyKeys(words, path+word+step, fmt.Sprintf(place, "{"+word+": "+below+"}"))...)
		}
	}
	return keys
}

func TestPinnedSettings(t *testing.T) {
	entries := policyKeys(quotedIn(t, "internal/evidence/policy", `[a-z_]+`), "", "%s")
	for _, folder := range []string{"cmd", "internal"} {
		for _, variable := range quotedIn(t, folder, `RACEDESK_[A-Z_]*[A-Z]`) {
			entries = append(entries, "variable "+variable)
		}
	}
	var action struct {
		Inputs map[string]struct {
			Required bool
			Default  string
		}
		Outputs map[string]any
	}
	text, err := fs.ReadFile(os.DirFS(testenv.Root()), "action.yml")
	if err == nil {
		err = yaml.Unmarshal(text, &action)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, input := range action.Inputs {
		entries = append(entries, fmt.Sprintf("action input %s required=%t default=%q", name, input.Required, input.Default))
	}
	for name := range action.Outputs {
		entries = append(entries, "action output "+name)
	}
	Check(t, "settings.txt", entries)
}
