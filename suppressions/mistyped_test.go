package suppressions

import (
	"strings"
	"testing"
)

const fourParts = "# owner: @acme/pump\n# reason: A statistic.\n# remove-when: fix verified\n# expires: 2030-04-01\n"

func TestMistypedKeyIsRefused(t *testing.T) {
	const id = "v1-0123456789abcdef"
	for remark, key := range map[string]string{
		"aproved: " + id: "approved", "Apporved = " + id: "approved", "approved " + id: "approved", "approved for: " + id: "approved",
		"fingerprint: " + id: "approved", "- approved: " + id: "approved", "clustr: " + id: "cluster", "cluster-id: " + id: "cluster",
		"jobs: tsan": "job", "jobs: test (linux, 1.26)": "job", "jbo: a b": "job", "jib: tsan": "job", "job name: a b": "job",
		"detectors: tsan": "detector", "dectector: loom": "detector", "detector tsan": "detector",
		"variable Store.hits": "variable", "var: hits": "variable", "- variable: hits": "variable",
	} {
		for _, text := range []string{"# " + remark + "\n" + fourParts, strings.Replace(fourParts, "# remove", "#  "+remark+"\n# remove", 1)} {
			if _, err := Read([]byte(text + "race:drain_pump\n")); err == nil || !strings.Contains(err.Error(), `did you mean "`+key+`:"`) {
				t.Errorf("%q: %v", remark, err)
			}
		}
	}
	for text, want := range map[string]string{
		strings.Replace(fourParts, "owner", "onwer", 1) + "race:drain_pump": `line 1: unknown key "onwer": did you mean "owner:"`,
		"# approved: " + id + "\n\n" + fourParts + "race:drain_pump":        `line 1: this "approved:" limits no rule`,
		fourParts + "race:drain_pump\n# job: tsan":                          `line 6: this "job:" limits no rule`,
		fourParts + "race:drain_pump # job: tsan":                           `line 5: this "job:" limits no rule`,
		`[{"pattern": "race:drain_pump", "fingerprint": ["v1-a"]}]`:         `rule 1: unknown key "fingerprint": did you mean "fingerprints"`,
		`[{"pattern": "race:drain_pump", "approved": ["v1-a"]}]`:            `did you mean "fingerprints"`,
		`[{"pattern": "race:drain_pump", "jobs": ["tsan"]}]`:                `did you mean "job"`,
	} {
		if _, err := Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestRemarksStayRemarks(t *testing.T) {
	for _, remark := range []string{
		"Note: it is old", "TODO: fix", "Bob: looks fine to me", "approved by: Ann", "approver: @ann", "detected: 2029-01-01", "job queue",
		"see: v1-0123456789abcdef", "found by: tsan", "owned: by the pool", "line: 12", "links: https://example.com/1", "Jobs run in parallel",
		"variable length", "Joe: agreed", "Rob: https://example.com/2",
	} {
		if state, problem := read(t, "# "+remark+"\n"+fourParts+"race:drain_pump").Rules[0].Standing(Terms{Now: now}); state != Active {
			t.Errorf("%q: %s", remark, problem)
		}
	}
	for _, text := range []string{"# Jobs: these overlap\nrace:drain_pump", "# detector: gcc\n\nrace:drain_pump", `[{"pattern": "race:drain_pump", "note": "", "url": ""}]`} {
		if rules := read(t, text).Rules; len(rules) != 1 {
			t.Errorf("%q: %v", text, rules)
		}
	}
}

func TestHeadingIsNoStrayLimit(t *testing.T) {
	for _, heading := range []string{"Detector: ThreadSanitizer (clang 19)", "Approved: by the leads, in March"} {
		if state, problem := read(t, "# "+heading+"\n\n"+fourParts+"race:drain_pump").Rules[0].Standing(Terms{Now: now}); state != Active {
			t.Errorf("%q: %s", heading, problem)
		}
	}
}

func TestKeyWithNonASCIIColon(t *testing.T) {
	for _, key := range []string{"job\u00a0: tsan", "job：tsan"} {
		if rule := read(t, "# "+key+"\n"+fourParts+"race:drain_pump").Rules[0]; rule.Job != "tsan" {
			t.Errorf("%q: got %+v", key, rule)
		}
	}
}
