package process

import "os"

const markPrefix = "RACEDESK_TREE_"

// tree is a program and everything that it started.
type tree struct {
	// root is the program's process ID, and that of its process group.
	root int
	// mark is an environment entry, and output the pipe, that children inherit. They give away
	// one that has left the group and whose parent is gone.
	mark   string
	output os.FileInfo
}
