package onboard

import (
	"context"
	"fmt"
	"reflect"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/triage"
)

// declareBounds puts the run under a workload that admits its bounds. It loosens none that other jobs may rely on.
func (p *proposer) declareBounds(context.Context) error {
	if p.Job.Models == nil || p.Job.Models.Needed == (triage.Bounds{}) {
		return nil
	}
	needed, name := p.Job.Models.Needed, p.Job.WorkloadProfile
	declared, _ := p.policy.WorkloadFor(name, "")
	wanted := policy.Workload{Workload: triage.Workload{Name: name, Bounds: needed}}
	switch {
	case declared == nil && name == triage.DefaultWorkload:
		p.note("The workload %s holds for every job that has none of its own.", name)
	case declared == nil:
	case reflect.DeepEqual(declared.Bounds, declared.Bounds.Admitting(needed)):
		p.Job.Workload = &declared.Workload
		return nil
	case declared.ReliedOn():
		wanted = p.copyOf(*declared, needed)
		p.note("The workload %s stays as it is, as other jobs may rely on it. This job gets a copy with its bounds: give it `--workload %s`, in CI too.",
			name, printable.ShellWord(wanted.Name))
	}
	p.Job.Workload, p.Job.WorkloadProfile = &wanted.Workload, wanted.Name
	if now, _ := p.policy.WorkloadFor(wanted.Name, ""); now != nil && reflect.DeepEqual(*now, wanted) {
		return nil
	}
	for _, edit := range wanted.Edits() {
		if err := p.edit(edit); err != nil {
			return err
		}
	}
	return nil
}

// copyOf names the copy after the job that inherited the original, or else after its bounds.
// A plainer name, such as loom, could be another job's, which would then take the copy.
func (p *proposer) copyOf(original policy.Workload, needed triage.Bounds) policy.Workload {
	copied, stem := original, original.Name
	copied.Bounds = original.Bounds.Admitting(needed)
	for key, limit := range needed.All() {
		stem += fmt.Sprintf("-%s-%d", key, limit)
	}
	names := []string{stem}
	if original.Name == triage.DefaultWorkload && p.Job.Job != "" {
		names = []string{p.Job.Job, stem}
	}
	for i := 0; ; i++ {
		copied.Name, names = names[i], append(names, fmt.Sprintf("%s.%d", stem, i+2))
		if taken, _ := p.policy.WorkloadFor(copied.Name, ""); taken == nil || reflect.DeepEqual(*taken, copied) {
			return copied
		}
	}
}
