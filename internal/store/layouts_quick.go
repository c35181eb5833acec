package store

import (
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// The layouts of tables that each occurrence rewrites, or a page reads by the hundred, and for which JSON is
// too slow. They are part of the format: see packed for how to add to one.

func (p *packer) texts(lists ...*[]string) {
	for _, list := range lists {
		packList(p, list, func(text *string) { p.text(text) })
	}
}

func (p *packer) numbers(list *[]int) { packList(p, list, func(n *int) { packNumber(p, n) }) }

func (p *packer) countsByName(counts *map[string]int) {
	packMap(p, counts, func(name *string, n *int) {
		p.text(name)
		packNumber(p, n)
	})
}

func sightingLayout(p *packer, s *triage.Sighting) {
	packNumber(p, &s.Run)
	p.text(&s.Commit)
	p.time(&s.At)
}

func clusterLayout(p *packer, c *triage.Cluster) {
	packRest(p, c, func() {
		counts := &c.Workings.Counts
		packNumber(p, &c.ID, &c.Follows, &counts.Leader)
		packNumber(p, &c.Occurrences, &c.FiledRuns, &c.Blocked)
		p.text(&c.Project, &c.Title, (*string)(&c.State), (*string)(&c.Detector), (*string)(&c.Kind), &c.Location, &c.Severity)
		p.texts(&c.Fingerprints, &c.Files, &c.Owners, &c.Tests, &c.Branches)
		p.flags(&c.OnDefaultBranch, &c.PullRequestOnly, &c.Assigned, &c.Workings.Confirmed, &c.Workings.Excused, &c.Workings.Regressed)
		sightingLayout(p, &c.FirstSeen)
		sightingLayout(p, &c.LastSeen)
		p.time(&c.LastBlockedAt)
		p.numbers(&c.PullRequests)
		p.numbers(&counts.Blocked)
		packMap(p, &counts.Days, func(day, runs *int) { packNumber(p, day, runs) })
		packMap(p, &counts.Workloads, func(workload *string, t *triage.Tally) {
			p.text(workload)
			packRest(p, t, func() { packNumber(p, &t.First, &t.Last, &t.Reports, &t.Incomplete) })
		})
	})
}

func variantLayout(p *packer, v *triage.Variant) {
	packRest(p, v, func() {
		packNumber(p, &v.ID)
		packNumber(p, &v.Reports, &v.Worth)
		p.text(&v.Fingerprint, &v.Code)
		p.texts(&v.Lines, &v.Paths)
		sightingLayout(p, &v.LastSeen)
	})
}

func excuseLayout(p *packer, e *Excuse) {
	packRest(p, e, func() {
		packNumber(p, &e.Run)
		p.flags(&e.Excused, &e.Fork, &e.OnDefaultBranch)
	})
}

func sampleLayout(p *packer, s *triage.Sample) {
	frame := func(f *parsers.Frame) {
		packRest(p, f, func() {
			p.text(&f.Function, &f.Symbol, &f.File, &f.Module, &f.Offset)
			packNumber(p, &f.Line, &f.Column)
		})
	}
	packRest(p, s, func() {
		packList(p, &s.Conflict.Accesses, func(a *parsers.Access) {
			packRest(p, a, func() {
				p.text((*string)(&a.Op), &a.Thread)
				packList(p, &a.Stack, frame)
				packList(p, &a.Creation, frame)
			})
		})
	})
}

func ruleLayout(p *packer, r *StoredRule) {
	packRest(p, r, func() {
		p.text(&r.Project, &r.ID, (*string)(&r.Target), &r.Pattern, &r.Detector, &r.Job, &r.Owner, &r.Reason)
		p.texts(&r.Fingerprints, &r.Links, &r.FormerKeys)
		packNumber(p, &r.Revision)
		p.time(&r.ExpiresAt)
		p.time(&r.CreatedAt)
		p.time(&r.RemovedAt)
		packRest(p, &r.Removal, func() { p.text((*string)(&r.Removal.Kind), &r.Removal.Text) })
		packList(p, &r.History, func(e *suppressions.Event) {
			packRest(p, e, func() {
				p.text((*string)(&e.Action), &e.By, &e.Why, &e.Detail)
				p.time(&e.At)
				packNumber(p, &e.Meeting)
			})
		})
	})
}

func usageLayout(p *packer, u *RuleUsage) {
	packRest(p, u, func() {
		packNumber(p, &u.Hits, &u.NativeHits, &u.QuietRuns)
		p.time(&u.LastHitAt)
		p.countsByName(&u.ByWeek)
		p.countsByName(&u.Marks)
		p.texts(&u.Drift)
		p.text(&u.Narrowest)
	})
}
