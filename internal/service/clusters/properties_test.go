package clusters_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/clusters"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/internal/text/refusal"
	"github.com/racedesk/racedesk/triage"
)

var moreSeeds = flag.Uint64("more-seeds", 0, "how many more seeds the random walks try")

// walk does things at random to one project, and remembers what must never be lost.
type walk struct {
	*servicetest.Desk
	random *rand.Rand
	// head is the latest commit of a straight default branch.
	head, reports int
	notes         []string
	// seen holds the events that each cluster's history has shown as its own.
	seen  map[triage.ID][]triage.ID
	steps []string
}

func newWalk(t *testing.T, seed uint64) *walk {
	w := &walk{Desk: servicetest.New(t, ingest.New), random: rand.New(rand.NewPCG(seed, 7)), head: 1, seen: map[triage.ID][]triage.ID{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(w.steps, "\n"))
		}
	})
	for range 8 {
		w.upload()
	}
	return w
}

// upload leaves a commit out between two runs, which can be named as a fix.
func (w *walk) upload() {
	w.head, w.reports = w.head+2, w.reports+1
	job := servicetest.At([]int{w.head, w.head - 1, w.head - 2})
	file := fmt.Sprint("part", w.random.IntN(2))
	job.Record["repository"] = triage.RepositoryFacts{
		Ancestry: job.Record["repository"].(triage.RepositoryFacts).Ancestry, Codeowners: new("part0.go @acme/zero\npart1.go @acme/one\n"),
	}
	job.Record["commit"] = job.Commit
	log := strings.ReplaceAll(servicetest.RandomReport(w.random), "ring.go:4", file+".go:4")
	w.Send(job.Origin, testenv.Zip(w.T, map[string]string{"record.json": testenv.ScriptRecord(job.Record), "output.log": log}))
	w.steps = append(w.steps, fmt.Sprint("upload ", w.reports))
}

func (w *walk) pick() triage.Cluster {
	all := w.AllClusters()
	return all[w.random.IntN(len(all))]
}

// try gives the zero Cluster for a refusal. Each decision comes with a note of its own.
func (w *walk) try(id triage.ID, decision triage.Decision) (next triage.Cluster) {
	decision.Note = fmt.Sprint("note ", len(w.steps))
	err := w.Track(func(t *clusters.Tracker) (err error) {
		next, err = t.Apply(id, decision, "on call")
		return err
	})
	if refusal.From(err) != nil {
		return triage.Cluster{}
	}
	w.Must(err)
	w.notes, w.steps = append(w.notes, decision.Note), append(w.steps, fmt.Sprintf("%s %+v gave %s, %s", id, decision, next.ID, next.State))
	return next
}

func (w *walk) decide() {
	fix := triage.Decision{Action: triage.MarkFixed, Commit: servicetest.Hash(w.head + 1)}
	link := fmt.Sprint("https://example.com/", w.random.IntN(3))
	decisions := []triage.Decision{
		fix, fix, fix, {Action: triage.Confirm}, {Action: triage.Reopen}, {Action: triage.Note}, {Action: triage.ProposeFix, URL: link},
		{Action: triage.Assign, Owners: []string{fmt.Sprint("@team", w.random.IntN(3))}}, {Action: triage.Assign},
		{Action: triage.SetSeverity, Severity: triage.Severities[w.random.IntN(4)]}, {Action: triage.Link, URL: link}, {Action: triage.Unlink, URL: link},
	}
	w.try(w.pick().ID, decisions[w.random.IntN(len(decisions))])
}

// regroup merges or splits, and gives the cluster that an undo would name. That is 0 after a refusal, and after
// a split that undid a merge.
func (w *walk) regroup() (undo triage.ID, changed bool) {
	a, b := w.pick(), w.pick()
	if w.random.IntN(2) == 0 {
		by := []triage.SplitBy{triage.ByLines, triage.ByPath}[w.random.IntN(2)]
		groups := w.Groups(a.ID, by)
		part := w.try(a.ID, triage.Decision{Action: triage.Split, SplitBy: by, Keys: []string{groups[w.random.IntN(len(groups))].Key}})
		if _, known := w.seen[part.ID]; known {
			return 0, true
		}
		return part.ID, part.ID != 0
	}
	whole := w.try(a.ID, triage.Decision{Action: triage.Merge, Into: b.ID})
	if whole.ID == 0 {
		return 0, false
	}
	for _, half := range []triage.Cluster{a, b} {
		lacks := func(all []string) func(string) bool {
			return func(one string) bool { return !slices.Contains(all, one) }
		}
		graver := half.Severity != "" && (whole.Severity == "" || slices.Index(triage.Severities, half.Severity) < slices.Index(triage.Severities, whole.Severity))
		calmer := half.State == triage.ClusterRegressed && whole.State != half.State || half.Open() && !whole.Open() ||
			half.State == triage.ClusterConfirmed && whole.State == triage.ClusterNew
		if graver || calmer || slices.ContainsFunc(half.Owners, lacks(whole.Owners)) || slices.ContainsFunc(half.Links, lacks(whole.Links)) {
			w.T.Fatalf("the merge lost something of\n%+v in\n%+v", half, whole)
		}
	}
	return a.ID, true
}

func (w *walk) history(cluster triage.Cluster) (events []triage.Event) {
	for page := (store.Page{Limit: 20}); ; {
		list := servicetest.Read(w.Desk, func(tx *store.Tx) (store.List[triage.Event], error) {
			return clusters.Open(tx, w.Project, w.Now()).History(cluster, page)
		})
		if events, page.Cursor = append(events, list.Items...), list.Next; page.Cursor == "" {
			if len(events) != list.Total {
				w.T.Fatalf("cluster %s lists %d of %d events", cluster.ID, len(events), list.Total)
			}
			return events
		}
	}
}

// wantNothingLost checks what holds after every step.
func (w *walk) wantNothingLost() {
	w.T.Helper()
	runs, shown := 0, map[string]bool{}
	for _, cluster := range w.AllClusters() {
		runs += cluster.Occurrences
		listed := map[string]bool{}
		var own []triage.ID
		for _, event := range w.history(cluster) {
			said := fmt.Sprint(event.Action, event.Part, event.Whole, event.Note)
			if event.Note != "" && listed[said] {
				w.T.Fatalf("cluster %s lists twice: %+v", cluster.ID, event)
			}
			if listed[said], shown[event.Note] = true, true; slices.Contains([]triage.ID{event.Cluster, event.Part, event.Whole}, cluster.ID) {
				own = append(own, event.ID)
			}
		}
		if slices.ContainsFunc(w.seen[cluster.ID], func(id triage.ID) bool { return !slices.Contains(own, id) }) {
			w.T.Fatalf("the history of cluster %s had %v, and has %v", cluster.ID, w.seen[cluster.ID], own)
		}
		w.seen[cluster.ID] = own
		if cluster.State == triage.ClusterRegressed && len(servicetest.Read(w.Desk, func(tx *store.Tx) ([]triage.Occurrence, error) {
			return tx.OccurrencesOf(cluster.Fix.Regression.Run, cluster.ID)
		})) == 0 {
			w.T.Fatalf("cluster %s is regressed by run %s, which did not report it", cluster.ID, cluster.Fix.Regression.Run)
		}
	}
	if at := slices.IndexFunc(w.notes, func(note string) bool { return !shown[note] }); at >= 0 {
		w.T.Fatalf("no cluster shows %q", w.notes[at])
	}
	if runs != w.reports {
		w.T.Fatalf("the clusters count %d of %d reports", runs, w.reports)
	}
}

func TestAnySequenceKeepsEveryNoteAndCount(t *testing.T) {
	for seed := range 5 + *moreSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWalk(t, seed)
			for range 60 {
				w.wantNothingLost()
				switch w.random.IntN(4) {
				case 0:
					w.upload()
				case 1:
					w.decide()
				case 2:
					w.regroup()
				default:
					w.try(triage.ID(1+w.random.IntN(len(w.seen))), triage.Decision{Action: triage.Undo})
				}
			}
			w.wantNothingLost()
		})
	}
}

func TestAnUndoRestoresWhatWasThere(t *testing.T) {
	for seed := range 8 + *moreSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w, undone := newWalk(t, seed), 0
			for range 5 {
				for range 3 {
					w.decide()
					w.decide()
					w.upload()
				}
				var undos []triage.ID
				var before [][]triage.Cluster
				for range 5 {
					w.wantNothingLost()
					was := w.AllClusters()
					if id, changed := w.regroup(); id != 0 {
						undos, before = append(undos, id), append(before, was)
					} else if changed {
						undos, before = nil, nil
					}
				}
				// The first may stay, so that later rounds start from merged and split clusters.
				for i := len(undos) - 1; i >= w.random.IntN(2); i-- {
					w.wantNothingLost()
					if undone++; w.try(undos[i], triage.Decision{Action: triage.Undo}).ID == 0 {
						t.Fatalf("cluster %s could not be undone", undos[i])
					}
					if diff := cmp.Diff(before[i], w.AllClusters(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(triage.Workings{}, "Rejoined", "Shares")); diff != "" {
						t.Fatalf("undoing cluster %s left:\n%s", undos[i], diff)
					}
				}
			}
			if undone < 3 {
				t.Errorf("only %d were undone", undone)
			}
		})
	}
}
