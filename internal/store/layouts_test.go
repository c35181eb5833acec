package store

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/racedesk/racedesk/triage"
)

// unstored names the fields that need not come back.
var unstored = []string{"Checkout.Name", "Rule.Line", "VerdictInputs.Registry"}

// fill gives a value to every field, so that one which is added later is tested too. With holes, some stay zero.
func fill(value reflect.Value, random *rand.Rand, holes bool) {
	if holes && random.IntN(4) == 0 {
		return
	}
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(random.Int64N(1<<31) - 1000)
	case reflect.Uint64:
		value.SetUint(1 + random.Uint64N(1<<40))
	case reflect.String:
		forms := []string{"%x", "%d", "%X", "wörd %d", "%040x", strings.Repeat("long ", 80) + "%d"}
		value.SetString(fmt.Sprintf(forms[random.IntN(len(forms))], random.Uint32()))
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), random, holes)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), random, holes)
		fill(value.Index(1), random, holes)
	case reflect.Map:
		k, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		fill(k, random, false)
		fill(item, random, false)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(k, item)
	case reflect.Struct:
		if at, isTime := value.Addr().Interface().(*time.Time); isTime {
			*at = time.Unix(random.Int64N(4e9), random.Int64N(1e9)).In(time.FixedZone("", 1800*(random.IntN(9)-4)))
			return
		}
		for field, inner := range value.Fields() {
			if !slices.Contains(unstored, value.Type().Name()+"."+field.Name) {
				fill(inner, random, holes)
			}
		}
	default:
		panic("fill does not know " + value.Type().String())
	}
}

// ofRun is all that is stored for one run.
type ofRun struct {
	Run           triage.Run
	Record        triage.Record
	VerdictInputs VerdictInputs
	Trial         triage.Trial
	Occurrences   []triage.Occurrence
}

func filledRun(seed uint64) (all ofRun) {
	random := rand.New(rand.NewPCG(seed, 0))
	fill(reflect.ValueOf(&all).Elem(), random, seed > 0)
	all.VerdictInputs.Registered = random.IntN(len(all.VerdictInputs.Rules) + 1)
	if seed%2 == 1 {
		all.Record.Commit, all.Run.Scope = all.Run.Commit, "at commit "+all.Run.Commit+"; 3 tests run"
	}
	for i := range all.Occurrences {
		all.Occurrences[i].Baseline = []triage.Novelty{triage.NewInChange, triage.PreExisting, triage.UnknownNovelty}[random.IntN(3)]
	}
	return all
}

func TestEveryFieldOfARunComesBackAndGoesWithIt(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		check(t, err)
		var ids []triage.ID
		// The second hundred share their values with the first.
		for n := range uint64(200) {
			given, want := filledRun(n%100), filledRun(n%100)
			check(t, tx.AddRun(project, &given.Run, fmt.Append(nil, n)))
			id := given.Run.ID
			ids, want.Run.ID, want.Run.Project = append(ids, id), id, project.Name
			for i := range want.Occurrences {
				want.Occurrences[i].Run, given.Occurrences[i].Run = id, id
			}
			check(t, errors.Join(tx.SaveRecord(id, given.Record), tx.SaveVerdictInputs(id, given.VerdictInputs),
				trials.save(tx, id, given.Trial), tx.SaveOccurrences(id, given.Occurrences)))
			if diff := cmp.Diff(want, given); diff != "" {
				t.Fatal("saving changed what it was given:\n", diff)
			}
			var got ofRun
			var errs [5]error
			var record *triage.Record
			got.Run, errs[0] = tx.Run(id)
			record, errs[1] = tx.Record(id)
			got.VerdictInputs, errs[2] = tx.VerdictInputs(id)
			got.Trial, errs[3] = tx.Trial(id)
			got.Occurrences, errs[4] = tx.VariantOccurrences(id)
			check(t, errors.Join(errs[:]...))
			got.Record = *record
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatal("a field is not stored: see layouts_runs.go\n", diff)
			}
		}
		for _, id := range ids {
			_, err := tx.Record(id)
			check(t, errors.Join(err, tx.SaveOccurrences(id, nil), tx.SaveVerdict(project, id, triage.Passed, nil), tx.DeleteRun(project, id)))
		}
		for _, d := range append([]dense{sharedUses, uploads, runsByProject, runsByCommit, runsByBranch, runsByPull, runsByCluster}, packedBuckets...) {
			if left := d.ids(tx, nil); len(left) > 0 {
				t.Errorf("%s keeps %v", d.blocks, left)
			}
		}
		if left := len(sharedValues.ids(tx, nil)); left > 0 {
			t.Errorf("%d shared values are kept", left)
		}
		return nil
	}))
}

func TestTheCommitThatARaceWasComparedWithCostsNoSharedValue(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project, err := tx.EnsureProject("acme/shop", time.Now())
		check(t, err)
		var kept []int
		for n := range 3 {
			var run triage.Run
			check(t, tx.AddRun(project, &run, fmt.Append(nil, n)))
			baseline := &triage.Baseline{Comparisons: []triage.Comparison{{Fingerprint: "v1-a", Commit: fmt.Sprintf("%040d", n)}}}
			check(t, tx.SaveVerdictInputs(run.ID, VerdictInputs{Baseline: baseline}))
			kept = append(kept, len(sharedValues.ids(tx, nil)))
		}
		if kept[2] != kept[0] {
			t.Errorf("the shared values grow with each run: %v", kept)
		}
		return nil
	}))
}

func comesBack[T any](t *testing.T, tx *Tx, in table[T]) {
	t.Helper()
	for seed := range uint64(30) {
		var given, want T
		for _, value := range []*T{&given, &want} {
			fill(reflect.ValueOf(value).Elem(), rand.New(rand.NewPCG(seed, 0)), seed > 0)
		}
		check(t, in.put(tx, idKey(1), given))
		got, err := in.get(tx, idKey(1), "it")
		check(t, err)
		if diff := cmp.Diff([]T{want, want}, []T{given, got}); diff != "" {
			t.Fatalf("%s changes what it is given, or loses a field: see layouts_quick.go\n%s", in.bucket, diff)
		}
		stored := in.in(tx).Get(idKey(1))
		for length := range min(len(stored), 300) {
			if _, err := in.decode(stored[:length]); err == nil {
				t.Fatalf("%s reads a value that is cut to %d of %d bytes", in.bucket, length, len(stored))
			}
		}
	}
}

func TestEveryFieldOfAQuickTableComesBack(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		comesBack(t, tx, clusters)
		comesBack(t, tx, samples)
		comesBack(t, tx, variants)
		comesBack(t, tx, excuses)
		comesBack(t, tx, rules)
		comesBack(t, tx, ruleUsage)
		return nil
	}))
}

func TestDigestsThatStartAlikeAreToldApart(t *testing.T) {
	check(t, open(t, t.TempDir()).Update(func(tx *Tx) error {
		project := triage.Project{ID: 1}
		check(t, errors.Join(tx.AddRun(project, &triage.Run{}, []byte("digest 1")), tx.AddRun(project, &triage.Run{}, []byte("digest 2"))))
		for digest, want := range map[string]triage.ID{"digest 1": 1, "digest 2": 2, "digest 3": 0} {
			if run, found, err := tx.RunByDigest(project, []byte(digest)); err != nil || run.ID != want || found != (want != 0) {
				t.Errorf("%s gives run %s, %v, %v", digest, run.ID, found, err)
			}
		}
		return nil
	}))
}
