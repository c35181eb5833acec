package client

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/evidence"
	"github.com/racedesk/racedesk/internal/job/ci"
	"github.com/racedesk/racedesk/triage"
)

// ErrNoProject is for an upload whose project nothing names.
var ErrNoProject = errors.New("the project is not known: name it with --project OWNER/REPO")

// Plan groups paths into runs. Each folder that holds a record or a proof, at any depth, is an upload of its own,
// and all else is one run. What is not given is taken from a record, and then from the CI job.
func Plan(project string, origin triage.Origin, job ci.Job, paths []string) ([]Upload, error) {
	var uploads []Upload
	var loose []string
	for _, path := range paths {
		folders, rest, err := splitRunFolders(path)
		if err != nil {
			return nil, err
		}
		for _, folder := range folders {
			uploads = append(uploads, Upload{Paths: []string{folder}})
		}
		loose = append(loose, rest...)
	}
	if len(loose) > 0 {
		uploads = append(uploads, Upload{Paths: loose})
	}
	for i := range uploads {
		upload := &uploads[i]
		record := recordIn(upload.Paths)
		upload.Origin = job.FillUpload(origin, record)
		upload.Project = cmp.Or(project, cmp.Or(record, &triage.Record{}).Project, job.Project)
		if upload.Project == "" {
			return nil, ErrNoProject
		}
		if err := triage.CheckProjectName(upload.Project); err != nil {
			return nil, err
		}
	}
	return uploads, nil
}

// splitRunFolders returns the run folders at or below path, and paths that cover all else there.
func splitRunFolders(path string) (folders, rest []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case !info.IsDir() && !info.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s is a pipe or a device, which a retry could not read again: pipe it to '-'", path)
	case !info.IsDir():
		return nil, []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, nil, err
	}
	if evidence.IsProof(path) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == evidence.RecordFile }) {
		return []string{path}, nil, nil
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if entry.Type().IsRegular() && entry.Name() != ".DS_Store" {
			rest = append(rest, child)
		}
		if entry.IsDir() && entry.Name() != ".git" {
			below, others, err := splitRunFolders(child)
			if err != nil {
				return nil, nil, err
			}
			folders, rest = append(folders, below...), append(rest, others...)
		}
	}
	if len(folders) == 0 {
		return nil, []string{path}, nil
	}
	return folders, rest, nil
}

// recordIn finds the record among an upload's paths. It leaves it to the server to say what is wrong with one.
func recordIn(paths []string) *triage.Record {
	for _, path := range paths {
		if evidence.IsProof(path) {
			path = filepath.Join(path, evidence.AfterDir)
		}
		if filepath.Base(path) != evidence.RecordFile {
			path = filepath.Join(path, evidence.RecordFile)
		}
		if file, err := os.Open(path); err == nil {
			record, _ := evidence.DecodeRecord(file, nil)
			_ = file.Close()
			return record
		}
	}
	return nil
}
