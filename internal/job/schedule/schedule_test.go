package schedule

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/racedesk/racedesk/triage"
)

// No plain run of these shows the race between "write x" and "read x".
var rare = map[string][]string{
	"ordered by a logger":          {"write x; sync log", "sleep 4; sync log; read x"},
	"a check that passes early":    {"sleep 4; unless closed; write x", "set closed; read x"},
	"a third thread that is late":  {"set beat", "sleep 30; unless beat; write x", "sleep 60; read x"},
	"a select's other case":        {"select; write x", "sleep 4; read x"},
	"two threads that are late":    {"set beat", "set renewed", "sleep 30; unless beat; unless renewed; write x", "sleep 60; read x"},
	"a late thread, then a logger": {"set beat", "sleep 30; unless beat; write x; sync log", "sleep 60; sync log; read x"},
}

func TestReproduce(t *testing.T) {
	for name, threads := range rare {
		t.Run(name, func(t *testing.T) {
			p := simulate(threads...)
			race := raceOf(p.site("write x"), p.site("read x"))
			found, err := Reproduce(t.Context(), p, Target{Conflict: race, Budget: time.Minute})
			if err != nil || found.Plan == nil {
				t.Fatalf("no plan after %d runs: %v", found.Runs, err)
			}
			plan := *found.Plan
			if plan.Rate != (triage.Hits{Hits: confirmRuns, Runs: confirmRuns}) || plan.PlainRate.Hits != 0 || found.Runs > 60 || plan.Check() != nil {
				t.Errorf("after %d runs: %+v", found.Runs, plan)
			}
			for i := range plan.Pauses {
				smaller := plan
				smaller.Pauses = slices.Delete(slices.Clone(plan.Pauses), i, i+1)
				if result, _ := p.Run(t.Context(), smaller, 0); len(result.Conflicts) > 0 {
					t.Errorf("pause %d is not needed: %+v", i, plan.Pauses)
				}
			}
			accesses := slices.DeleteFunc(slices.Clone(plan.Steps), func(step triage.PlanStep) bool { return !step.Access })
			if len(accesses) != 2 || accesses[0].Thread == accesses[1].Thread || len(plan.Steps) < 3 {
				t.Errorf("steps: %+v", plan.Steps)
			}
		})
	}
}

func TestASearchThatFindsNothingKeepsToItsBudgetAndSaysWhatItTried(t *testing.T) {
	p := simulate("set beat", "sync a; unless a; set a; unless a; write x", "sleep 4; read x")
	found, err := Reproduce(t.Context(), p, Target{Conflict: raceOf(p.site("write x"), p.site("read x")), Budget: 5 * time.Second})
	if err != nil || found.Plan != nil || found.Spent > 8*time.Second || found.SitesHeld < 5 {
		t.Errorf("%+v, %v", found, err)
	}
	if len(found.Unreached) != 1 || found.Unreached[0].Statement != "write x" {
		t.Errorf("unreached: %v", found.Unreached)
	}
}

func TestHunt(t *testing.T) {
	for name, threads := range rare {
		t.Run(name, func(t *testing.T) {
			p := simulate(threads...)
			sum, err := Hunt{Runs: 40, Budget: time.Hour}.Run(t.Context(), []Program{p})
			if err != nil || len(sum.Plans) != 1 || p.runs != 40 || sum.Runs != 40 || sum.PlainRuns < 3 {
				t.Fatalf("after %d runs: %+v, %v", p.runs, sum, err)
			}
			if plan := sum.Plans[0]; plan.Rate.Runs == 0 || plan.Rate.Hits != plan.Rate.Runs || plan.PlainRate.Hits != 0 {
				t.Errorf("the plan: %+v", plan)
			}
		})
	}
}

func TestHuntSaysWhetherAChangedLineMetAnotherThread(t *testing.T) {
	p := simulate("sleep 1; write x; write y; sync log", "sleep 4; sync log; read x")
	sum, _ := Hunt{Runs: 20, Budget: time.Hour, Changed: func(place triage.Place) bool { return strings.HasPrefix(place.Statement, "write") }}.Run(t.Context(), []Program{p})
	want := []triage.SharedLine{{Path: "main.go", Line: 102, State: "x", Held: true, Met: true}, {Path: "main.go", Line: 103, State: "y", Held: true}}
	if !slices.Equal(sum.Shared, want) {
		t.Errorf("got %+v", sum.Shared)
	}
}

func TestShardsSplitTheFirstSchedules(t *testing.T) {
	first := map[string]int{}
	for shard := 1; shard <= 2; shard++ {
		p := simulate("sync a; sync b; sync c; sync d; sync e; sync f; sync g; sync h", "sync i; sync j; sync k; sync l; sync m; sync n; sync o; sync p")
		_, _ = Hunt{Runs: 30, Budget: time.Hour, Shard: shard, Shards: 2, Seen: func(_ Program, plan triage.Plan, _ Result) {
			for _, pause := range plan.Pauses {
				if p.runs > 5 {
					return
				}
				if other := first[pause.At.Statement]; other != 0 && other != shard {
					t.Errorf("both shards hold %s", pause.At.Statement)
				}
				first[pause.At.Statement] = shard
			}
		}}.Run(t.Context(), []Program{p})
	}
	if len(first) < 8 {
		t.Errorf("held only %v", first)
	}
}

func TestAPlaceSurvivesEdits(t *testing.T) {
	site := func(function, statement string, repeat, line int) *Site {
		return &Site{Place: triage.Place{Function: function, Statement: statement, Repeat: repeat, Line: line}}
	}
	sites := []*Site{site("Put", "p.mu.Lock()", 0, 30), site("Put", "p.mu.Lock()", 1, 40), site("Put", "p.size.Store(n)", 0, 41), site("Get", "p.items = nil", 0, 9)}
	for wanted, want := range map[*Site]*Site{
		site("Put", "p.mu.Lock()", 1, 12):   sites[1],
		site("Put", "p.size = n", 0, 13):    sites[2],
		site("Put", "p.items = nil", 0, 9):  nil,
		site("Gone", "p.mu.Lock()", 0, 30):  nil,
		site("Get", "close(p.done)", 0, 10): nil,
	} {
		if got := Find(wanted.Place, sites); got != want {
			t.Errorf("%s in %s: got %+v", wanted.Statement, wanted.Function, got)
		}
	}
}

// interrupted ends its context after so many runs.
type interrupted struct {
	*simulated
	after  int
	cancel func()
}

func (p interrupted) Run(ctx context.Context, plan triage.Plan, limit time.Duration) (Result, error) {
	if p.runs == p.after {
		p.cancel()
	}
	return p.simulated.Run(ctx, plan, limit)
}

func TestAnInterruptedSearchKeepsItsBestPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := interrupted{simulate(rare["ordered by a logger"]...), 20, cancel}
	found, err := Reproduce(ctx, p, Target{Conflict: raceOf(p.site("write x"), p.site("read x")), Budget: time.Minute})
	if err != nil || found.Plan == nil || found.Plan.Fingerprint == "" || found.Plan.Rate.Hits < LeastRuns {
		t.Errorf("%+v, %v", found.Plan, err)
	}
}

func TestHuntNamesTheProgramsThatItsBudgetLeftUnpaused(t *testing.T) {
	empty := &simulated{}
	sum, err := Hunt{Runs: 20, Budget: time.Millisecond}.Run(t.Context(), []Program{empty, simulate("write x", "sleep 4; read y")})
	if !errors.Is(err, ErrNothingHeld) || empty.runs != 1 || sum.Runs != sum.PlainRuns || !slices.Equal(sum.Unpaused, []string{"simulated"}) {
		t.Errorf("%+v, %v", sum, err)
	}
}

// exitsEarly fails before it starts a thread, as a program does whose fixture is gone.
type exitsEarly struct{ *simulated }

func (p exitsEarly) Run(context.Context, triage.Plan, time.Duration) (Result, error) {
	return Result{Hooked: true, Failed: []string{"main"}, Trace: []Event{{Kind: Visited, Site: p.site("read x")}}}, nil
}

func TestAProgramThatBreaksOffIsNotTakenForSequential(t *testing.T) {
	sum, err := Hunt{Runs: 20, Budget: time.Hour}.Run(t.Context(), []Program{exitsEarly{simulate("read x")}})
	if !errors.Is(err, ErrNothingHeld) || len(sum.Unpaused) != 1 {
		t.Errorf("%+v, %v", sum, err)
	}
}

func TestAPlanGetsAWideLeadWhereThatFiresAsWell(t *testing.T) {
	p := simulate(rare["ordered by a logger"]...)
	write, read := p.site("write x"), p.site("read x")
	s := &search{
		target: Target{Budget: time.Hour}, program: p, fingerprint: triage.Fingerprint(raceOf(write, read)), held: map[triage.Place]bool{},
	}
	narrow := s.plan([]triage.Pause{wait(write.point(), justAfterUS, read.point())})
	got, err := s.confirm(t.Context(), &tried{plan: narrow})
	if err != nil || got.rate.Hits != confirmRuns || len(got.plan.Pauses) != 1 || got.plan.Pauses[0].ThenUS != wellAfterUS {
		t.Errorf("%+v, %v", got, err)
	}
}
