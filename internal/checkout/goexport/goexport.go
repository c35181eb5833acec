// Package goexport finds the compiled form of Go packages, from which go/types reads their types.
package goexport

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
)

// Files asks the go command, in dir, for the export file of each import that is marked true. With
// -race they are in its cache from the job. An import that it cannot give is left out.
func Files(ctx context.Context, dir string, imports map[string]bool) map[string]string {
	args := []string{"list", "-e", "-export", "-race", "-f", "{{.ImportPath}} {{.Export}}", "--"}
	for path, wanted := range imports {
		if wanted {
			args = append(args, path)
		}
	}
	list := exec.CommandContext(ctx, "go", args...)
	list.Dir = dir
	// What the job did not need is not worth a download.
	list.Env = append(os.Environ(), "GOPROXY=off")
	output, _ := list.Output()
	exports := map[string]string{}
	for line := range bytes.Lines(output) {
		path, file, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		exports[path] = file
	}
	return exports
}
