package pins

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/triage"
)

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestOnlyAnAdditionCanBeAppended(t *testing.T) {
	for _, c := range []struct {
		offered         string
		appending       bool
		complaint, file string
	}{
		{"c a a", false, "", "a c"},
		{"a b c", false, "lacks these:\n  b\n", "a c"},
		{"c b a", true, "", "a b c"},
		{"a", false, "back:\n  c", "a c"},
		{"a", true, "back:\n  c", "a c"},
		{"a c2", true, "back:\n  c", "a c"},
	} {
		path, got := filepath.Join(t.TempDir(), "pins.txt"), &complaints{TB: t}
		if err := os.WriteFile(path, []byte("a\nc\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		checkFile(got, path, strings.Fields(c.offered), c.appending)
		file, _ := os.ReadFile(path)
		if !strings.Contains(got.text, c.complaint) || (got.text == "") != (c.complaint == "") || strings.Join(strings.Fields(string(file)), " ") != c.file {
			t.Errorf("%+v gave the complaint %q and the file %q", c, got.text, file)
		}
	}
}

func TestShapesFollowEncodingJSON(t *testing.T) {
	type stored struct {
		ID     triage.ID   `json:"id"`
		Hidden int         `json:"hidden"`
		Never  int         `json:"-"`
		Times  []time.Time `json:"times,omitempty"`
	}
	shapes := NewShapes(nil)
	shapes.Add("x", reflect.TypeFor[struct {
		stored
		Hidden struct{} `json:"hidden,omitzero"`
		Rates  map[string]*float64
	}]())
	want := []string{"x object", "x.Rates map", "x.Rates.* number", "x.id string", "x.times array optional", "x.times[] time"}
	if diff := cmp.Diff(want, sortedSet(shapes.Entries)); diff != "" {
		t.Error(diff)
	}
}
