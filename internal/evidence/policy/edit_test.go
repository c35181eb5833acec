package policy

import (
	"strings"
	"testing"
)

func TestAnEditKeepsTheFilesLayout(t *testing.T) {
	bound := Edit{Keys: []string{"workloads", "default", "bounds", "preemptions"}, Value: "2"}
	entry := Edit{Keys: []string{"exclusions"}, Value: "{name: b, reason: Slow.}", Append: true}
	const block = "workloads:\n  default:\n    bounds:\n      preemptions: 2\n"
	for _, c := range []struct {
		name, before string
		edit         Edit
		after        string
	}{
		{"no file", "", bound, block},
		{"only a comment, with no line end", "# ours", bound, "# ours\n" + block},
		{"a block of text with no line end", "redact:\n- |\n  a", bound, "redact:\n- |\n  a\n" + block},
		{"a document marker", "---\nredact: [a]\n...\n", bound, "---\nredact: [a]\n" + block + "...\n"},
		{"Windows", "\ufeffredact: [a] # é\r\n", bound, "\ufeffredact: [a] # é\r\n" + strings.ReplaceAll(block, "\n", "\r\n")},
		{"an empty key", "workloads: # none yet\n\nredact: [a]\n", bound, strings.Replace(block, ":", ": # none yet", 1) + "\nredact: [a]\n"},
		{
			"another workload, and four spaces", "workloads:\n    a:\n        marker: |\n            x\n\n            # y\n\n# Secrets\nredact: [a]\n", bound,
			"workloads:\n    a:\n        marker: |\n            x\n\n            # y\n    default:\n        bounds:\n            preemptions: 2\n\n# Secrets\nredact: [a]\n",
		},
		{"braces", "workloads: {é: {}, default: {bounds: {seconds: 1}}}\n", bound, "workloads: {é: {}, default: {bounds: {preemptions: 2, seconds: 1}}}\n"},
		{"empty braces", "workloads: {}\n", bound, "workloads: {default: {bounds: {preemptions: 2}}}\n"},
		{"another value", strings.Replace(block, "2", "30   # of 30", 1), bound, strings.Replace(block, "2", "2   # of 30", 1)},
		{"no list", "", entry, "exclusions:\n  - {name: b, reason: Slow.}\n"},
		{"a list as a remedy prints it", "exclusions: [{name: a, reason: x}]", entry, "exclusions: [{name: b, reason: Slow.}, {name: a, reason: x}]"},
		{"a dash alone", "exclusions:\n  -\n    name: a\n    reason: x\n", entry, "exclusions:\n  -\n    name: a\n    reason: x\n  - {name: b, reason: Slow.}\n"},
		{"an empty list", "exclusions: []\n", entry, "exclusions: [{name: b, reason: Slow.}]\n"},
		{
			"a list with no indent", "exclusions:\n- name: a\n  reason: x\n\nredact: [a]\n", entry,
			"exclusions:\n- name: a\n  reason: x\n- {name: b, reason: Slow.}\n\nredact: [a]\n",
		},
	} {
		if got, err := c.edit.Apply([]byte(c.before)); err != nil || string(got) != c.after {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.after)
		}
	}
}

func TestAnEditThatWouldChangeMoreIsRefused(t *testing.T) {
	edit := Edit{Keys: []string{"workloads", "default", "bounds", "preemptions"}, Value: "2"}
	for _, text := range []string{
		"workloads:\n  default: &shared\n    concurrency: 2\n  other: *shared\n",
		"workloads:\n  other: &shared\n    concurrency: 2\n  default: *shared\n",
		"workloads:\n  other: &shared\n    bounds: {seconds: 9}\n  default:\n    <<: *shared\n",
	} {
		if _, err := edit.Apply([]byte(text)); err == nil || !strings.HasSuffix(err.Error(), "workloads: {default: {bounds: {preemptions: 2}}}") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if _, err := edit.Apply([]byte("\xff\xfe#\x00\n\x00")); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("UTF-16: %v", err)
	}
}
