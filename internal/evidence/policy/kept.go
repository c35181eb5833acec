package policy

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// cache saves each upload from parsing its project's policy, which takes far more memory than the result.
type cache struct {
	mutex  sync.Mutex
	byText map[string]*File
	size   int
}

const cacheSize = 4 * MaxSize

var keptPolicies cache

// ParseKept reads a policy that a server holds. The result is shared, and must not be changed.
func ParseKept(text string) (*File, error) { return keptPolicies.parse(text) }

// parse holds the lock as it works, so that uploads that come together parse a text once.
func (c *cache) parse(text string) (*File, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if known := c.byText[text]; known != nil {
		return known, nil
	}
	parsed, err := parseKept([]byte(text))
	if err != nil {
		return nil, err
	}
	if c.size += len(text); c.byText == nil || c.size > cacheSize {
		c.byText, c.size = map[string]*File{}, len(text)
	}
	c.byText[text] = parsed
	return parsed, nil
}

// parseKept also reads a policy that was accepted before there were limits. Of one that is past them it
// takes what a server acts on, and errs on the strict side: a job whose paths are too many is always required.
func parseKept(text []byte) (*File, error) {
	file, invalid := Parse(text)
	if invalid == nil {
		return file, nil
	}
	// The library leaves a value that it decodes into a node unexpanded.
	var kept struct {
		Jobs   map[string]yaml.Node `yaml:"required_jobs"`
		Redact yaml.Node            `yaml:"redact"`
		Days   yaml.Node            `yaml:"max_suppression_days"`
	}
	if yaml.Unmarshal(text, &kept) != nil {
		return nil, invalid
	}
	file = &File{}
	var r reader
	for _, name := range slices.Sorted(maps.Keys(kept.Jobs)) {
		job := triage.RequiredJob{Name: strings.TrimSpace(name)}
		if node := kept.Jobs[name]; len(r.mistakes) == 0 {
			if r.checkExpansion(&node); len(r.mistakes) == 0 {
				job = r.requiredJob(resolve(&node), job.Name)
			}
		}
		if len(r.mistakes) > 0 {
			job.Paths = nil
		}
		file.RequiredJobs = append(file.RequiredJobs, job)
	}
	// No pattern may be dropped, or what it removes would be stored.
	patterns := resolve(&kept.Redact)
	for _, item := range append([]*yaml.Node{patterns}, patterns.Content...) {
		if item = resolve(item); item.Kind == yaml.ScalarNode && !isNull(item) {
			file.Redact = append(file.Redact, strings.TrimSpace(item.Value))
		}
	}
	slices.Sort(file.Redact)
	file.Redact = slices.Compact(file.Redact)
	redact.Retain(file.Redact)
	if !kept.Days.IsZero() {
		file.MaxSuppressionDays = r.days(resolve(&kept.Days), "max_suppression_days")
	}
	return file, nil
}
