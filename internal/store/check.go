package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/system/tempdir"
	"github.com/racedesk/racedesk/triage"
)

// A report names few problems of each kind, so that one lost index does not hide a lost log.
const (
	maxProblems       = 100
	maxProblemsOfKind = 10
)

// Report is what a check found.
type Report struct {
	api.CheckReport

	// kinds counts all problems, named or not.
	kinds map[string]int
}

func newReport() *Report {
	return &Report{CheckReport: api.CheckReport{Consistent: true, Problems: []string{}}, kinds: map[string]int{}}
}

func (r *Report) add(kind, format string, args ...any) {
	r.Consistent = false
	if r.kinds[kind]++; r.kinds[kind] > maxProblemsOfKind || len(r.Problems) == maxProblems {
		r.MoreProblems = true
		return
	}
	r.Problems = append(r.Problems, kind+": "+fmt.Sprintf(format, args...))
}

// Check checks a data folder that no server holds, and changes nothing in it.
// An error means that it could not tell.
func Check(ctx context.Context, dir string) (Report, error) {
	report := newReport()
	s, err := openStopped(dir)
	if damage, ok := errors.AsType[*damageError](err); ok {
		report.add("database", "%v", damage.cause)
		return *report, nil
	}
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = s.Close() }()
	if err := checkHeaders(s.path); err != nil {
		report.add("database", "%v", err)
	}
	return s.checkStopped(&checker{ctx: ctx, report: report})
}

// checkStopped is for a database that nobody writes to.
func (s *Store) checkStopped(c *checker) (Report, error) {
	if _, ready, _ := s.readFormat(); !ready {
		return s.checkMigrated(c)
	}
	return s.check(s, c)
}

// checkMigrated checks an earlier release's folder as it would be after this one had opened it.
func (s *Store) checkMigrated(c *checker) (Report, error) {
	dir, remove, err := tempdir.New("racedesk-check-")
	if err != nil {
		return Report{}, err
	}
	defer remove()
	var sound bool
	path := filepath.Join(dir, databaseName)
	err = s.View(func(tx *Tx) (err error) {
		if sound, err = checkPages(c.ctx, tx.bolt, c.report); !sound {
			return err
		}
		return tx.bolt.CopyFile(path, 0o600)
	})
	if err != nil || !sound {
		return *c.report, err
	}
	migrated, err := Open(dir)
	if err != nil {
		return Report{}, fmt.Errorf("%s is of an earlier release, and a copy of it could not be migrated for the check: %w", s.dir, err)
	}
	defer func() { _ = migrated.Close() }()
	migrated.dir = s.dir
	return migrated.check(migrated, c)
}

// Check checks the store as of now, while it goes on taking writes.
func (s *Store) Check(ctx context.Context) (Report, error) {
	defer s.holdAllLogs()()
	c := &checker{ctx: ctx, report: newReport()}
	// bbolt reuses no page while a transaction is open, so a busy store would grow for as long as the
	// check took. Only a disk with no room for a copy is checked in place.
	snapshot, err := s.scratchCopy()
	if err != nil {
		return s.check(s, c)
	}
	defer func() {
		_ = snapshot.Close()
		_ = os.Remove(snapshot.path)
	}()
	return s.check(snapshot, c)
}

// ErrNoRoomForCopy refuses a backup that would take the room that uploads need.
var ErrNoRoomForCopy = errors.New("a backup while serving needs free space of twice the database's size on the data folder's disk")

func (s *Store) scratchCopy() (*Store, error) {
	if space, err := s.Space(); err == nil && space.Free < 2*space.Database {
		return nil, ErrNoRoomForCopy
	}
	file, err := s.ScratchFile()
	if err != nil {
		return nil, err
	}
	err = s.View(func(tx *Tx) error {
		_, err := tx.bolt.WriteTo(file)
		return err
	})
	var copied *Store
	if err = errors.Join(err, file.Close()); err == nil {
		copied, err = openReadOnly(s.dir, file.Name())
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return copied, err
}

// check compares the database of snapshot with itself, and with the logs of s.
func (s *Store) check(snapshot *Store, c *checker) (Report, error) {
	err := snapshot.View(c.checkDatabase)
	if err == nil && c.read != nil {
		err = s.checkLogs(c)
	}
	return *c.report, err
}

// checker reads every record twice at most, and remembers little more than the projects and a few bytes for each log.
type checker struct {
	ctx    context.Context
	tx     *Tx
	report *Report
	// takeLog, if set, is given each log file that is in use.
	takeLog func(sum string) error
	// naming is true in the second reading, which only names the entries that the first found to differ.
	naming  bool
	ledgers map[string]*ledger
	// read holds the buckets that have been read from end to end.
	read     map[bucket]bool
	projects map[triage.ID]triage.Project
	named    map[string]triage.Project
	logs     []logUse
	// recounting holds the clusters whose counts are known to be behind.
	recounting map[triage.ID]bool
}

// checks account for every bucket between them. Projects come first, because the others look them up.
var checks = []func(*checker){
	(*checker).checkProjects,
	(*checker).checkRecounts,
	(*checker).checkRuns,
	(*checker).checkRemoved,
	(*checker).checkOccurrences,
	(*checker).checkClusters,
	(*checker).checkVariants,
	(*checker).checkPlans,
	(*checker).checkIntroductions,
	(*checker).checkAwaitingBase,
	(*checker).checkProofs,
	(*checker).checkDiagnoses,
	(*checker).checkSuppressions,
	(*checker).checkAccess,
	(*checker).checkCodeHost,
	(*checker).checkCounters,
}

func (c *checker) checkDatabase(tx *Tx) error {
	if sound, err := checkPages(c.ctx, tx.bolt, c.report); !sound {
		// bbolt trusts its pages, and may crash or never return on a damaged one.
		return err
	}
	if c.naming = c.readFirst(tx); c.naming {
		c.readAll()
		c.nameDifferences()
	}
	return c.ctx.Err()
}

// readFirst reports whether an index or a counter differs from what the records imply.
func (c *checker) readFirst(tx *Tx) (differs bool) {
	c.tx, c.ledgers, c.read = tx, map[string]*ledger{}, map[bucket]bool{}
	c.projects, c.named = map[triage.ID]triage.Project{}, map[string]triage.Project{}
	c.readAll()
	for _, project := range c.projects {
		// checkCounters names one that is malformed.
		_ = visitSafely(func(key, []byte) error {
			c.report.Runs += tx.RunCount(project, "")
			c.report.Clusters += tx.ClusterCount(project)
			return nil
		}, nil, nil)
	}
	return c.pickSuspects()
}

func (c *checker) readAll() {
	for _, check := range checks {
		check(c)
	}
}

func (c *checker) problem(in bucket, format string, args ...any) {
	if !c.naming {
		c.report.add(string(in), format, args...)
	}
}

// each visits every entry of a bucket, and reports an error as a problem of the entry.
func (c *checker) each(b bucket, visit func(k key, value []byte) error) {
	c.read[b] = true
	opened := b.in(c.tx)
	if opened == nil {
		c.problem(b, "the bucket is missing")
		return
	}
	cursor := opened.Cursor()
	for k, value := cursor.First(); k != nil && c.ctx.Err() == nil; k, value = cursor.Next() {
		if err := visitSafely(visit, k, value); err != nil {
			c.problem(b, "%s: %s", describe(k), strings.ReplaceAll(err.Error(), "\n", "; "))
		}
	}
}

// visitSafely lets a check use the store's own decoders, which take the length of a key or a value on trust.
func visitSafely(visit func(k key, value []byte) error, k, value []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed, or refers to something that is (%v)", cause)
		}
	}()
	return visit(k, value)
}

// eachValue is each for a table.
func eachValue[T any](c *checker, t table[T], visit func(k key, value T) error) {
	c.each(t.bucket, func(k key, data []byte) error {
		value, err := t.decode(data)
		if err != nil {
			return err
		}
		return visit(k, value)
	})
}

// eachOfProject is each for keys that start with a project. visit may be nil.
func (c *checker) eachOfProject(b bucket, visit func(project triage.Project, k key, value []byte) error) {
	c.each(b, func(k key, value []byte) error {
		project, found := c.projects[firstID(k)]
		if !found {
			return fmt.Errorf("project %s is missing", firstID(k))
		}
		if visit == nil {
			return nil
		}
		return visit(project, k, value)
	})
}

// eachValueOfProject is eachOfProject for a table.
func eachValueOfProject[T any](c *checker, t table[T], visit func(project triage.Project, k key, value T) error) {
	c.eachOfProject(t.bucket, func(project triage.Project, k key, data []byte) error {
		value, err := t.decode(data)
		if err != nil || visit == nil {
			return err
		}
		return visit(project, k, value)
	})
}

func (c *checker) project(name string) (triage.Project, error) {
	project, found := c.named[name]
	if !found {
		return project, fmt.Errorf("project %q is missing", name)
	}
	return project, nil
}

// has fails unless a bucket holds each of the IDs, of which 0 stands for none.
func (c *checker) has(b bucket, ids ...triage.ID) error {
	for _, id := range ids {
		if id != 0 && b.in(c.tx).Get(idKey(id)) == nil {
			return fmt.Errorf("%s lacks %s", b, id)
		}
	}
	return nil
}

// issued fails for a record that is not under its own ID, or whose ID would be given out again.
func (c *checker) issued(b bucket, id triage.ID, k key) error {
	if id != lastID(k) {
		return fmt.Errorf("it holds the record of %s", id)
	}
	if next := b.in(c.tx).Sequence() + 1; uint64(id) >= next {
		return fmt.Errorf("its ID would be given out again, since the next is %d", next)
	}
	return nil
}

func firstID(k []byte) triage.ID { return lastID(k[:8:len(k)]) }
