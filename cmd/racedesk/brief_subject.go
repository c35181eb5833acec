package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/brief"
	"github.com/racedesk/racedesk/internal/checkout/git"
	"github.com/racedesk/racedesk/triage"
	"github.com/racedesk/racedesk/triage/diagnosis"
)

func (j *briefJob) briefCode(ctx context.Context, args []string) (err error) {
	subject := brief.Subject{Redactor: j.redactor, Repaired: j.after != ""}
	if j.cluster != "" {
		err = j.readCluster(ctx, &subject)
	} else {
		subject.Conflict, subject.Commit, err = conflictChoice{finding: j.finding}.fromReport(j.cmd, args[0], j.redactor)
	}
	if err != nil {
		return err
	}
	for _, file := range j.earlier {
		text, err := brief.ReadText(file)
		if err != nil {
			return err
		}
		findings, err := diagnosis.Findings(text)
		if err != nil {
			return fmt.Errorf("--earlier %s:\n%w", file, err)
		}
		subject.Earlier = append(subject.Earlier, findings...)
	}
	remove, err := j.checkOut(ctx, &subject)
	if err != nil {
		return err
	}
	defer remove()
	material, err := brief.Gather(ctx, subject)
	if err != nil {
		return err
	}
	for _, note := range material.Notes {
		j.warn("%s", note)
	}
	return j.write(material)
}

func (j *briefJob) readCluster(ctx context.Context, subject *brief.Subject) error {
	id, err := triage.ParseID(j.cluster)
	if err != nil {
		return fmt.Errorf("--cluster: %w", err)
	}
	if j.server, err = connect(j.cmd); err != nil {
		return err
	}
	cluster, err := j.server.SampledCluster(ctx, id)
	subject.Conflict, subject.Commit, j.stored.Cluster = cluster.Conflict, cluster.SampleCommit, id
	if err != nil || !subject.Repaired {
		return err
	}
	all, err := j.server.Diagnoses(ctx, id)
	// Only the newest of each analyst, who may have corrected an older one.
	var analysts []string
	for _, d := range all {
		if !d.After && !slices.Contains(analysts, d.Analyst) {
			analysts, subject.Earlier = append(analysts, d.Analyst), append(subject.Earlier, d.Findings...)
		}
	}
	return err
}

// checkOut finds the source: the commit that is asked about, in a worktree unless it is checked out.
func (j *briefJob) checkOut(ctx context.Context, subject *brief.Subject) (remove func(), err error) {
	remove = func() {}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, here)
	if errors.Is(err, git.ErrNoRepository) && j.after == "" {
		subject.Root, subject.Commit = here, ""
		return remove, j.placeSources(here, subject)
	}
	if err != nil {
		return nil, err
	}
	subject.Root = repo.Root
	if err = j.placeSources(here, subject); err != nil || j.after == "" && subject.Commit == "" {
		return remove, err
	}
	if subject.Commit, err = repo.Resolve(ctx, cmp.Or(j.after, subject.Commit)); err != nil && j.after == "" {
		j.warn("%v, so the brief shows the working tree", err)
		return remove, nil
	} else if err != nil {
		return nil, err
	}
	if head, _ := repo.Resolve(ctx, "HEAD"); head == subject.Commit {
		if !repo.Modified(ctx) {
			return remove, nil
		}
		// A local run saw the changes that are not committed.
		if j.cluster == "" && j.after == "" {
			subject.Commit = ""
			return remove, nil
		}
	}
	tree, remove, err := repo.Worktree(ctx, subject.Commit)
	if err == nil {
		subject.Root = tree.Root
	}
	return remove, err
}

func (j *briefJob) placeSources(here string, subject *brief.Subject) error {
	workdir, _ := filepath.Rel(subject.Root, here)
	subject.Workdir = filepath.ToSlash(workdir)
	for _, file := range j.sources {
		if !filepath.IsAbs(file) {
			file = filepath.Join(here, file)
		}
		below, err := filepath.Rel(subject.Root, file)
		if err != nil || !filepath.IsLocal(below) {
			return fmt.Errorf("--source %s: %w in the project", file, fs.ErrNotExist)
		}
		subject.Extra = append(subject.Extra, filepath.ToSlash(below))
	}
	return nil
}
