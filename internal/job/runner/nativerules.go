package runner

import (
	"os"
	"slices"

	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
)

// takeRulesFromDetectors has racedesk apply a file that the environment gives to a detector, if each
// of its rules is for certain races only. The detector would hide all that their patterns match.
func (p *project) takeRulesFromDetectors(options Options) {
	for _, detector := range parsers.Detectors() {
		variable := detector.Info().OptionsVariable
		name := probe.ParseOptions(probe.Env(options.Env).Get(variable), options.Dir)["suppressions"]
		if variable == "" || name == "" {
			continue
		}
		path := probe.From(options.Dir, name)
		if p.rulesPath != "" && !sameFile(p.rulesPath, path) {
			continue
		}
		// The probes say what is wrong with a file that cannot be read.
		text, _ := os.ReadFile(path)
		file, _ := suppressions.Read(text)
		if len(file.Rules) == 0 || slices.ContainsFunc(file.Rules, func(rule suppressions.Rule) bool { return !rule.IsForCertainRaces() }) {
			continue
		}
		p.rulesPath, p.rules, p.takenFrom = path, file.Rules, append(p.takenFrom, variable)
	}
}

// withoutTakenRules overrides the options that name the file.
func (p *project) withoutTakenRules(env probe.Env) probe.Env {
	for _, variable := range p.takenFrom {
		env = env.With(variable, probe.AppendOption(env.Get(variable), "suppressions", ""))
	}
	return env
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
