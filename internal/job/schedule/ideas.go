package schedule

import (
	"hash/fnv"
	"slices"

	"github.com/racedesk/racedesk/internal/job/lists"
	"github.com/racedesk/racedesk/triage"
)

// maxRivals bounds the points that one hold waits for.
const maxRivals = 12

// sharedAt names what a site writes, or reads and another site writes.
func (h *hunter) sharedAt(site *Site) []string {
	return slices.DeleteFunc(lists.Add(slices.Clone(site.Writes), site.Reads...), func(name string) bool {
		return !slices.Contains(site.Writes, name) && !slices.ContainsFunc(h.users(name), func(other *Site) bool { return slices.Contains(other.Writes, name) })
	})
}

// users lists the sites that touch some state, in the functions that ran.
func (h *hunter) users(name string) []*Site {
	for ; h.indexed < len(h.known.sites); h.indexed++ {
		for _, site := range append(h.program.Neighbours(h.known.sites[h.indexed]), h.known.sites[h.indexed]) {
			if h.listed[site] {
				continue
			}
			h.listed[site] = true
			for _, each := range lists.Add(slices.Clone(site.Writes), site.Reads...) {
				h.byState[each] = append(h.byState[each], site)
			}
		}
	}
	return h.byState[name]
}

// rivals are the sites that could race with the given one: they touch the same state, and one of the two writes it.
func (h *hunter) rivals(site *Site) []*Site {
	var rivals []*Site
	for _, name := range h.sharedAt(site) {
		for _, other := range h.users(name) {
			mayRace := slices.Contains(site.Writes, name) || slices.Contains(other.Writes, name)
			// What ran before the first thread started cannot race.
			if f := h.known.of(other); mayRace && (f.concurrent || !h.known.reached(other)) && (other != site || f.threads > 1) {
				rivals = lists.Add(rivals, other)
			}
		}
	}
	return rivals[:min(len(rivals), maxRivals)]
}

// ideasAt lists the pauses to try at the given sites. A negative cost marks those that aim at shared state.
func (h *hunter) ideasAt(sites []*Site) []idea {
	var aim []string
	for _, site := range h.known.sites {
		if h.changed(site) {
			aim = lists.Add(lists.Add(aim, site.Reads...), site.Writes...)
		}
	}
	var ideas []idea
	for _, site := range sites {
		f, bonus := h.known.of(site), 0
		if h.changed(site) {
			bonus = 40
		} else if slices.ContainsFunc(aim, site.touches) {
			bonus = 20
		}
		add := func(cost int, pauses ...triage.Pause) {
			ideas = append(ideas, idea{pauses: pauses, at: site, cost: cost - bonus})
		}
		if rivals := h.rivals(site); len(rivals) > 0 && f.concurrent || h.changed(site) && len(h.sharedAt(site)) > 0 {
			h.aimAt(site, rivals, add)
		}
		for _, pauses := range choices(site) {
			add(8-3*len(pauses), pauses...)
		}
		if !f.concurrent {
			continue
		}
		cost := 12
		switch {
		case site.Sync && len(site.Writes)+len(site.Reads) > 0:
			cost = 3
		case site.Sync || site.After || len(f.before) == 0:
			cost = 5
		case h.known.nextToSync(site):
			cost = 8
		case !site.Calls:
			continue
		}
		add(cost, delay(site.point()))
		if f.visits > 1 {
			add(cost+5, triage.Pause{At: site.point(), HoldMS: usualMS, Times: 1, Skip: min(f.visits, hotVisits) - 1})
		}
	}
	return ideas
}

// aimAt sets a trap: a thread waits at the site for another to come to the same state.
func (h *hunter) aimAt(site *Site, rivals []*Site, add func(int, ...triage.Pause)) {
	if len(rivals) == 0 {
		rivals = []*Site{site}
	}
	var points []triage.Point
	meeting := []triage.Pause{{}}
	for _, rival := range rivals {
		if points = append(points, rival.point()); rival != site {
			meeting = append(meeting, wait(rival.point(), 0, site.point()))
		}
	}
	meeting[0] = wait(site.point(), justAfterUS, points...)
	cost := -2
	if len(site.Writes) > 0 {
		cost = -4
	}
	// State that is touched next to a lock is likely to be guarded by it.
	f := h.known.of(site)
	if guarded := func(at *Site) bool { return slices.ContainsFunc(h.known.of(at).before, isLock) }; guarded(site) && !slices.ContainsFunc(rivals, func(at *Site) bool { return !guarded(at) }) {
		cost = 9
	}
	add(cost, times(2, meeting[0])...)
	// Of many objects behind one line, any may be the shared one.
	if f.visits >= hotVisits {
		add(cost+2, often(meeting[:1])...)
	}
	if len(meeting) > 1 && len(site.Writes) > 0 {
		add(cost+3, times(2, meeting...)...)
	}
	// The rival may have to wait outside its lock.
	for _, rival := range rivals {
		for _, before := range h.known.of(rival).before {
			if isLock(before) && !slices.ContainsFunc(f.before, isLock) {
				add(cost+1, wait(before.point(), 0, site.point()), wait(site.point(), wellAfterUS, rival.point()))
			}
		}
	}
}

func shardOf(pauses []triage.Pause, shards int) int {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(keyOf(triage.Plan{Pauses: []triage.Pause{{At: pauses[0].At, Prefer: pauses[0].Prefer, Skip: pauses[0].Skip}}})))
	return 1 + int(hash.Sum32()>>8)%shards
}

func isLock(site *Site) bool { return site.Locks }
