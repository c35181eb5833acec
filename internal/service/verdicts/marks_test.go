package verdicts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/racedesk/racedesk/ingest"
	"github.com/racedesk/racedesk/internal/service/baselines"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/internal/test/servicetest"
	"github.com/racedesk/racedesk/triage"
)

// history uploads runs of commits that are named by one hexadecimal digit.
type history struct {
	*servicetest.Desk
	// shallow sends no ancestry.
	shallow bool
	parents triage.Ancestry
	runs    int
}

func eachClone(t *testing.T, test func(*history)) {
	for _, shallow := range []bool{false, true} {
		t.Run(fmt.Sprint("shallow=", shallow), func(t *testing.T) {
			test(&history{Desk: servicetest.New(t, ingest.New), shallow: shallow, parents: triage.Ancestry{}})
		})
	}
}

func hash(digit string) string { return strings.Repeat(digit, 40) }

// run is of the default branch for the pull request 0.
func (h *history) run(pr int, commit, parent string, races ...string) triage.Run {
	h.runs++
	origin, record := triage.Origin{Commit: hash(commit), Branch: "main", Job: "race", RunID: fmt.Sprint(h.runs), PR: pr}, map[string]any{}
	if h.parents[hash(commit)] = []string{}; parent != "" {
		h.parents[hash(commit)] = []string{hash(parent)}
	}
	if pr != 0 {
		origin.Branch, record["base_commit"] = fmt.Sprint("topic-", pr), hash(parent)
	}
	if !h.shallow {
		record["repository"] = triage.RepositoryFacts{Ancestry: h.parents}
	}
	return h.Run(servicetest.Job{Origin: origin, Races: races, Record: record})
}

// want checks the stored mark of a run's first race, and that of its rebuilt verdict.
func (h *history) want(run triage.Run, mark triage.Novelty, grounds string) {
	h.T.Helper()
	verdict, err := h.Verdicts.OfRun(h.T.Context(), run)
	if err != nil {
		h.T.Fatal(err)
	}
	stored := servicetest.Read(h.Desk, func(tx *store.Tx) ([]triage.Occurrence, error) { return tx.RunOccurrences(run.ID) })
	if got := verdict.Findings[0]; stored[0].Baseline != mark || got.Baseline != mark || !strings.Contains(got.Grounds, grounds) || run.Result != triage.Failed {
		h.T.Errorf("stored %s, and rebuilt %s since %q; want %s since %q", stored[0].Baseline, got.Baseline, got.Grounds, mark, grounds)
	}
}

func TestWhatAnAncestorReportedIsPreExisting(t *testing.T) {
	eachClone(t, func(h *history) {
		h.run(0, "a", "", "Push")
		h.run(0, "b", "a")
		h.run(0, "c", "b", "Later")
		h.want(h.run(1, "1", "b", "Push"), triage.PreExisting, "aaaaaaa")
		h.want(h.run(2, "2", "b", "Later"), triage.UnknownNovelty, "1 of 1 runs of the change, and in 0 of 1 runs of the base bbbbbbb")
		h.run(0, "d", "c")
		h.want(h.run(0, "e", "d", "Push"), triage.PreExisting, "aaaaaaa")
	})
}

func TestOnlyTheBranchBelowAStackedChangeCounts(t *testing.T) {
	eachClone(t, func(h *history) {
		h.run(0, "a", "")
		h.run(1, "1", "a", "Push")
		h.run(1, "2", "1")
		h.want(h.run(2, "3", "2", "Push"), triage.PreExisting, "1111111")
		h.want(h.run(3, "4", "a", "Push"), triage.UnknownNovelty, "aaaaaaa")
		h.want(h.run(3, "5", "a", "Push"), triage.UnknownNovelty, "aaaaaaa")
	})
}

func TestAReportFromBeforeAFixDoesNotExcuseItsReturn(t *testing.T) {
	eachClone(t, func(h *history) {
		h.run(0, "a", "", "Push")
		h.run(0, "b", "a")
		h.Decide(1, triage.Decision{Action: triage.MarkFixed, Commit: hash("b")})
		h.want(h.run(1, "1", "b", "Push"), triage.UnknownNovelty, "bbbbbbb")
		h.want(h.run(1, "2", "b", "Push"), triage.UnknownNovelty, "bbbbbbb")
	})
}

func TestARenamedRaceIsNotNewHoweverManyRunsShowIt(t *testing.T) {
	eachClone(t, func(h *history) {
		var renamed, added triage.Run
		for range 6 {
			h.run(0, "a", "", "Push")
			renamed, added = h.run(1, "1", "a", "Add"), h.run(2, "2", "a", "Pop", "Push")
		}
		h.want(renamed, triage.UnknownNovelty, "under another name")
		h.want(added, triage.NewInChange, "0 of 6 runs")
	})
}

func TestAForkCannotMakeARacePreExisting(t *testing.T) {
	h := &history{Desk: servicetest.New(t, ingest.New), parents: triage.Ancestry{}}
	h.Run(servicetest.Job{Origin: triage.Origin{Commit: hash("a"), Branch: "main", Job: "race", Trust: triage.Fork}, Races: []string{"Push"}})
	h.want(h.run(1, "1", "a", "Push"), triage.UnknownNovelty, "")
}

func TestACleanRerunFollowsALateRunOfTheBase(t *testing.T) {
	eachClone(t, func(h *history) {
		h.run(1, "1", "b", "Push")
		rerun := h.run(1, "1", "b")
		h.run(0, "b", "a", "Push")
		verdict, err := h.Verdicts.OfRun(t.Context(), rerun)
		if err != nil || len(verdict.Findings) != 1 || verdict.Findings[0].Baseline != triage.PreExisting {
			t.Errorf("the rerun has %+v, %v", verdict.Findings, err)
		}
	})
}

func TestALateRunCanTakeAwayTheGroundsForNew(t *testing.T) {
	eachClone(t, func(h *history) {
		var renamed triage.Run
		for range 6 {
			h.run(0, "a", "")
			renamed = h.run(1, "1", "a", "Add")
		}
		h.want(renamed, triage.NewInChange, "0 of 6 runs")
		h.run(0, "a", "", "Push")
		h.want(renamed, triage.UnknownNovelty, "under another name")
	})
}

func TestMarksFollowRunsOfTheBaseThatComeLate(t *testing.T) {
	eachClone(t, func(h *history) {
		h.run(2, "2", "b", "Pop", "Push")
		old, fresh := h.run(1, "1", "b", "Push"), h.run(2, "2", "b", "Pop", "Push")
		h.want(old, triage.UnknownNovelty, "")
		h.run(0, "b", "a", "Push")
		h.want(old, triage.PreExisting, "bbbbbbb")
		h.want(fresh, triage.UnknownNovelty, "0 of 1 runs of the base bbbbbbb")
		for range 19 {
			h.run(0, "b", "a", "Push")
		}
		h.want(fresh, triage.NewInChange, "0 of 20 runs of the base bbbbbbb")
		// It was merged, and the default branch now has its race.
		h.run(0, "c", "b", "Pop")
		h.run(0, "b", "a", "Push")
		if h.want(fresh, triage.NewInChange, "0 of 21 runs"); !h.shallow {
			h.run(0, "a", "", "Pop")
			h.want(fresh, triage.PreExisting, "aaaaaaa")
		}
	})
}

// A job that asks before its upload names only its commit.
func TestARerunWithNoBaseIsNotHeldAgainstItsOwnBranch(t *testing.T) {
	eachClone(t, func(h *history) {
		first := h.run(1, "1", "a", "Push")
		h.run(1, "2", "1", "Push")
		got := servicetest.Read(h.Desk, func(tx *store.Tx) (triage.Baseline, error) {
			reported, err := tx.RunOccurrences(first.ID)
			if err != nil {
				return triage.Baseline{}, err
			}
			query := baselines.Query{Job: "race", Head: hash("2")}
			return baselines.Compare(tx, h.Project, query, []string{reported[0].Fingerprint}, func(string) triage.Hits { return triage.Hits{} })
		})
		if len(got.Fingerprints) > 0 {
			t.Errorf("the baseline is %+v", got)
		}
	})
}
