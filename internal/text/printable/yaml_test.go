package printable

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestYAMLWordIsReadBackFromARemedy(t *testing.T) {
	for _, want := range []string{"plain words", "two  blanks", "five     blanks", "last ", "a `name`", "\\`", "a\tb", "no", "1.90", "a: {b, c} #d"} {
		// A remedy is shown with its blanks squeezed, and copied up to the next backtick.
		pasted, _, _ := strings.Cut(strings.Join(strings.Fields("{name: "+YAMLWord(want)+"}` and so on"), " "), "`")
		var got map[string]any
		if err := yaml.Unmarshal([]byte(pasted), &got); err != nil || got["name"] != want {
			t.Errorf("%s is read as %q, want %q: %v", pasted, got["name"], want, err)
		}
	}
}
