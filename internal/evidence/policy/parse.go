package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/triage"
)

var exclusionKinds = []string{
	string(triage.ExcludedByBuildTag), string(triage.ExcludedByNorace), string(triage.ExcludedByNoSanitize),
	string(triage.ExcludedByIgnoreList), string(triage.ExcludedBySkip), string(triage.ExcludedByOption),
	string(triage.ExcludedBySuppression), string(triage.ExcludedChild),
}

// Parse reads the text of a policy file. The error lists every mistake, each with its line.
func Parse(text []byte) (*File, error) {
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s:1: the file is larger than %d KiB", FileName, MaxSize>>10)
	}
	file := &File{}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	var r reader
	for seen := false; ; {
		var document yaml.Node
		err := documents.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			if len(r.mistakes) > 0 {
				return nil, errors.Join(r.mistakes...)
			}
			return file, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case isNull(document.Content[0]):
		case seen:
			r.fail(&document, "a second YAML document starts here: remove the --- line")
		default:
			seen = true
			if r.checkExpansion(&document); len(r.mistakes) == 0 {
				r.file(document.Content[0], file)
			}
		}
	}
}

func syntaxError(err error, text []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(message, "alphabetic or numeric") || strings.Contains(message, "unknown anchor") {
		message += " (a pattern that starts with * needs quotes)"
	}
	if strings.Contains(message, "cannot start any token") {
		message += " (indent with spaces, and put quotes around a value that starts with @ or %)"
	}
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		return fmt.Errorf("%s:%s", FileName, rest)
	}
	// The library gives no line for the first, for an unknown anchor or for a bad byte.
	lines := slices.Collect(bytes.Lines(text))
	line := sort.Search(len(lines), func(count int) bool {
		early := yaml.Unmarshal(bytes.Join(lines[:count], nil), new(yaml.Node))
		return early != nil && early.Error() == err.Error()
	})
	return fmt.Errorf("%s:%d: %s", FileName, line, message)
}

func (r *reader) file(node *yaml.Node, file *File) {
	r.fields(node, "the file", fields{
		"workloads": func(n *yaml.Node, key string) {
			for name, value := range r.entries(n, key) {
				file.Workloads = append(file.Workloads, r.workload(value, r.text(name, "a workload's name")))
			}
		},
		"required_jobs": func(n *yaml.Node, key string) {
			for name, value := range r.entries(n, key) {
				file.RequiredJobs = append(file.RequiredJobs, r.requiredJob(value, r.text(name, "a job's name")))
			}
		},
		"require_change_map":   into(&file.RequireChangeMap, r.boolean),
		"exclusions":           into(&file.exclusions, listOf(r, r.exclusion)),
		"waivers":              into(&file.waivers, listOf(r, r.waiver)),
		"redact":               into(&file.Redact, listOf(r, r.expression)),
		"suppressions":         into(&file.Suppressions, r.localPath),
		"plans":                into(&file.Plans, listOf(r, r.pattern)),
		"max_suppression_days": into(&file.MaxSuppressionDays, r.days),
	})
}

func (r *reader) workload(node *yaml.Node, name string) Workload {
	w := Workload{Workload: triage.Workload{Name: name}}
	r.fields(node, fmt.Sprintf("the workload %q", name), fields{
		"shared_resource": into(&w.SharedResource, r.text),
		"operations":      into(&w.Operations, listOf(r, r.text)),
		"concurrency":     into(&w.Concurrency, r.count),
		"cancellation":    into(&w.Cancellation, r.text),
		"iterations":      into(&w.Iterations, r.count),
		"marker":          into(&w.Marker, r.text),
		"stress":          into(&w.Stress, r.boolean),
		"reports":         into(&w.Reports, listOf(r, r.pattern)),
		"bounds": func(n *yaml.Node, key string) {
			r.fields(n, key, fields{
				"preemptions":  into(&w.Bounds.Preemptions, r.bound),
				"branches":     into(&w.Bounds.Branches, r.bound),
				"permutations": into(&w.Bounds.Permutations, r.bound),
				"seconds":      into(&w.Bounds.Seconds, r.bound),
			})
		},
	})
	if len(w.Reports) > 0 && !w.Stress {
		r.fail(node, "the workload %q has reports, which only a stress test reads: add stress: true", name)
	}
	return w
}

func (r *reader) requiredJob(node *yaml.Node, name string) triage.RequiredJob {
	job := triage.RequiredJob{Name: name}
	r.fields(node, fmt.Sprintf("the job %q", name), fields{"paths": into(&job.Paths, listOf(r, r.pattern))})
	return job
}

func (r *reader) exclusion(node *yaml.Node, _ string) excuse {
	var e excuse
	wellFormed := r.fields(node, "an exclusion", fields{
		"kind":   into(&e.kind, r.exclusionKind),
		"path":   into(&e.path, r.pattern),
		"name":   into(&e.name, r.shortText),
		"reason": into(&e.reason, r.text),
	})
	if wellFormed {
		r.checkExcuse(node, e, "an exclusion", "a path or a name")
	}
	e.expression = nameExpression(e.name)
	return e
}

func (r *reader) waiver(node *yaml.Node, _ string) excuse {
	var e excuse
	wellFormed := r.fields(node, "a waiver", fields{
		"path":     into(&e.path, r.pattern),
		"function": into(&e.name, r.shortText),
		"reason":   into(&e.reason, r.text),
	})
	if wellFormed {
		r.checkExcuse(node, e, "a waiver", "a path or a function")
	}
	e.expression = nameExpression(e.name)
	return e
}

func (r *reader) checkExcuse(node *yaml.Node, e excuse, what, selectors string) {
	if e.reason == "" {
		r.fail(node, "%s needs a reason", what)
	}
	if strings.Trim(e.path+e.name, "*/.") == "" {
		r.fail(node, "%s needs %s that does not match everything", what, selectors)
	}
	if strings.HasPrefix(e.path, "!") {
		r.fail(node, "the path of %s cannot start with !", what)
	}
}

func (r *reader) exclusionKind(node *yaml.Node, key string) string {
	kind := r.text(node, key)
	if kind != "" && !slices.Contains(exclusionKinds, kind) {
		r.fail(node, "unknown kind %q: %s", kind, suggest(kind, exclusionKinds))
	}
	return kind
}

func (r *reader) pattern(node *yaml.Node, key string) string {
	pattern := r.shortText(node, key)
	r.countPaths(node, pattern)
	switch {
	case !doublestar.ValidatePattern(pattern):
		r.fail(node, "%q is not a valid path pattern: a [ or { is not closed", pattern)
	case strings.Contains(pattern, `\`):
		r.fail(node, "the path pattern %q must part its folders with /", pattern)
	case slices.Contains(strings.Split(pattern, "/"), "..") || strings.HasSuffix(pattern, "/..."):
		r.fail(node, "the path pattern %q can match nothing: start at the repository root, and write ** for any folders", pattern)
	}
	return pattern
}

func (r *reader) expression(node *yaml.Node, key string) string {
	text := r.shortText(node, key)
	if text == "" || r.patterns.Spent() {
		return ""
	}
	if err := r.patterns.Check(text); err != nil {
		r.fail(node, "%s: %v", key, err)
	}
	return text
}

func (r *reader) localPath(node *yaml.Node, key string) string {
	path := r.text(node, key)
	if path != "" && !filepath.IsLocal(path) {
		r.fail(node, "%s must name a file inside the repository, relative to its root", key)
	}
	return filepath.ToSlash(filepath.Clean(path))
}

func (r *reader) days(node *yaml.Node, key string) int {
	const tenYears = 3650
	days := r.count(node, key)
	if days > tenYears {
		r.fail(node, "%s must be %d or less, not %d", key, tenYears, days)
	}
	return days
}
