package parsers

import (
	"slices"
	"testing"
)

func TestEveryDetectorRowIsUsable(t *testing.T) {
	names := Detectors()
	for i, row := range detectors {
		if row.Label == "" || len(row.markers) == 0 || slices.Index(names, row.name) != i {
			t.Errorf("%s needs a label, a marker and a name of its own", row.name)
		}
		if family := row.name.Info().Family; !slices.Contains(names, family) || family.Info().Family != family {
			t.Errorf("%s: its family %s must be a detector that stands for itself", row.name, family)
		}
		for _, language := range row.Languages {
			if !slices.Contains([]string{"go", "c", "rust"}, language) {
				t.Errorf("%s: unknown language %q", row.name, language)
			}
		}
	}
}

func TestUnknownDetectorGetsDefaults(t *testing.T) {
	info := Detector("homemade").Info()
	if info.Label != "homemade" || info.Family != "homemade" || info.ThreadNoun != "thread" || info.BuildHint == "" || info.ReadsSuppressions {
		t.Errorf("got %+v", info)
	}
}
