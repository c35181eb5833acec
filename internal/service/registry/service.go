package registry

import (
	"context"
	"errors"
	"time"

	"github.com/racedesk/racedesk/internal/api"
	"github.com/racedesk/racedesk/internal/store"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Service gives each use of a registry its transaction.
type Service struct {
	Store *store.Store
	Now   func() time.Time
	// Changed is called after each change, to have stored verdicts follow it.
	Changed func(context.Context)
}

func read[T any](s Service, project triage.Project, from func(*Registry) (T, error)) (T, error) {
	return store.Read(s.Store, func(tx *store.Tx) (value T, err error) {
		rules, err := Open(tx, project, s.Now())
		if err != nil {
			return value, err
		}
		return from(rules)
	})
}

// Terms gives what a project holds its rules to.
func (s Service) Terms(project triage.Project) (suppressions.Terms, error) {
	return read(s, project, func(r *Registry) (suppressions.Terms, error) { return r.Terms, nil })
}

// Item assesses one of the project's rules.
func (s Service) Item(project triage.Project, id triage.ID) (suppressions.Item, error) {
	return read(s, project, func(r *Registry) (suppressions.Item, error) {
		stored, err := r.tx.Rule(id)
		if err != nil {
			return suppressions.Item{}, err
		}
		return r.Item(stored.Entry)
	})
}

// List gives a page of the rules, newest first.
func (s Service) List(project triage.Project, withRemoved bool, page store.Page) (store.List[suppressions.Item], error) {
	return read(s, project, func(r *Registry) (store.List[suppressions.Item], error) { return r.List(withRemoved, page) })
}

// Find gives a page of the rules that pass a filter, newest first.
func (s Service) Find(project triage.Project, filter suppressions.Filter, page store.Page) (store.List[suppressions.Item], error) {
	return read(s, project, func(r *Registry) (store.List[suppressions.Item], error) { return r.Find(filter, page) })
}

// Jobs names the jobs of the project's latest runs.
func (s Service) Jobs(project triage.Project) ([]string, error) {
	return read(s, project, (*Registry).recentJobs)
}

// ExportJobs names those jobs, and the ones that rules are limited to.
func (s Service) ExportJobs(project triage.Project) ([]string, error) {
	return read(s, project, (*Registry).exportJobs)
}

// Covering gives the rules that bear on a cluster.
func (s Service) Covering(project triage.Project, id triage.ID) ([]suppressions.Item, error) {
	return read(s, project, func(r *Registry) ([]suppressions.Item, error) {
		cluster, err := r.Cluster(id.String())
		if err != nil {
			return nil, err
		}
		return r.Covering(cluster)
	})
}

// Agenda gives the open meeting.
func (s Service) Agenda(project triage.Project) (suppressions.Agenda, error) {
	return read(s, project, (*Registry).Agenda)
}

// Review gives the open meeting with its notes.
func (s Service) Review(project triage.Project) (Review, error) {
	return read(s, project, (*Registry).Review)
}

// EditNotes is Registry.EditNotes in a transaction of its own. No verdict follows from it.
func (s Service) EditNotes(project triage.Project, meeting int, edit suppressions.NotesEdit) error {
	return s.Store.Update(func(tx *store.Tx) error {
		rules, err := Open(tx, project, s.Now())
		if err != nil {
			return err
		}
		return rules.EditNotes(meeting, edit)
	})
}

// write makes one change, and the project if it is new. It loads the known clusters if asked to.
func write[T any](ctx context.Context, s Service, project triage.Project, withKnown bool, change func(*Registry, suppressions.Clusters) (T, error)) (value T, err error) {
	var known suppressions.Clusters
	if withKnown {
		if known, err = LoadClusters(s.Store, project); err != nil {
			return value, err
		}
	}
	err = s.Store.Update(func(tx *store.Tx) error {
		project, err := tx.EnsureProject(project.Name, s.Now())
		if err != nil {
			return err
		}
		rules, err := Open(tx, project, s.Now())
		if err == nil {
			value, err = change(rules, known)
		}
		return err
	})
	if err == nil {
		s.Changed(ctx)
	}
	return value, err
}

// Preview says what Add would do.
func (s Service) Preview(project triage.Project, request api.AddRequest) (api.Preview, error) {
	known, err := LoadClusters(s.Store, project)
	if err != nil {
		return api.Preview{}, err
	}
	return read(s, project, func(r *Registry) (api.Preview, error) { return r.Preview(request, known) })
}

// DoubtJob is Registry.DoubtJob in a transaction of its own.
func (s Service) DoubtJob(project triage.Project, rule suppressions.Rule) (string, error) {
	return read(s, project, func(r *Registry) (string, error) { return r.DoubtJob(rule) })
}

// Add adds a rule.
func (s Service) Add(ctx context.Context, project triage.Project, request api.AddRequest) (suppressions.Item, error) {
	return write(ctx, s, project, true, func(r *Registry, known suppressions.Clusters) (suppressions.Item, error) {
		entry, err := r.Add(request, known)
		if err != nil {
			return suppressions.Item{}, err
		}
		return r.Item(entry)
	})
}

// Change changes one of the project's rules.
func (s Service) Change(ctx context.Context, project triage.Project, id triage.ID, request api.ChangeRequest) (suppressions.Item, error) {
	return write(ctx, s, project, request.NeedsKnown(), func(r *Registry, known suppressions.Clusters) (item suppressions.Item, err error) {
		stored, err := r.tx.Rule(id)
		if err != nil {
			return item, err
		}
		entry, err := r.Change(stored.Entry, request, known)
		if err != nil {
			return item, err
		}
		return r.Item(entry)
	})
}

// errPreviewed undoes the transaction of an import that was only to be shown.
var errPreviewed = errors.New("only a preview")

// Import adds the rules of a file, or shows what that would do.
func (s Service) Import(ctx context.Context, project triage.Project, request api.ImportRequest) ([]api.Imported, error) {
	results, err := write(ctx, s, project, true, func(r *Registry, known suppressions.Clusters) ([]api.Imported, error) {
		results, err := r.Import(request.Items, known, request.By)
		if err == nil && request.Preview {
			err = errPreviewed
		}
		return results, err
	})
	if errors.Is(err, errPreviewed) {
		err = nil
	}
	return results, err
}

// Adopt is Registry.Adopt in a transaction of its own.
func (s Service) Adopt(ctx context.Context, project triage.Project, request api.AdoptRequest) ([]suppressions.Adoption, error) {
	return write(ctx, s, project, true, func(r *Registry, known suppressions.Clusters) ([]suppressions.Adoption, error) {
		return r.Adopt(request, known)
	})
}

// CloseMeeting ends the review meeting with that number.
func (s Service) CloseMeeting(ctx context.Context, project triage.Project, number int, by, notes string) (suppressions.Meeting, error) {
	return write(ctx, s, project, false, func(r *Registry, _ suppressions.Clusters) (suppressions.Meeting, error) {
		return r.CloseMeeting(number, by, notes)
	})
}

// Export writes a project's rules as "native", "json" or "csv". Only the native format heeds job.
func (s Service) Export(project triage.Project, format, job string) (file []byte, err error) {
	var known suppressions.Clusters
	if format == "native" {
		if known, err = LoadClusters(s.Store, project); err != nil {
			return nil, err
		}
	}
	return read(s, project, func(rules *Registry) ([]byte, error) {
		if format == "native" {
			return rules.Export(known, job)
		}
		all, err := rules.Rules()
		if err != nil {
			return nil, err
		}
		if format == "json" {
			return suppressions.JSON(all)
		}
		return suppressions.CSV(all, rules.Terms)
	})
}
