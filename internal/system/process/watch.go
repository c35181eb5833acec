package process

import "os"

// Running is a program that a process of the job was seen to run.
type Running struct {
	PID int
	// Stream names what its standard error leads to.
	Stream string
	// Path is where its executable was, and Executable opens that for as long as the process lives.
	Path, Executable string
	File             FileID
	Dir              string
	Env              []string
	// Relayed is true when its parent is a copy of this program.
	Relayed bool
	// Nested is true when it belongs to a tree that another racedesk inside this one has started.
	Nested bool
	// Heard is true when its standard error is a pipe of this program's, or of a copy's.
	Heard bool
	// Copied is true when it reaches this program's pipe through tee, cat or ts.
	Copied bool

	stderr string
}

// FileID tells one build of an executable from another.
type FileID struct {
	path           string
	size, modified int64
}

// Is reports whether the process runs the given file.
func (r Running) Is(path string) bool { return sameFile(r.Executable, path) }

// OpenStderr opens the process's standard error if that is a plain file, and gives nil otherwise.
func (r Running) OpenStderr() *os.File {
	if info, err := os.Stat(r.stderr); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, _ := os.Open(r.stderr)
	return file
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, _ := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
