package tsan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/job/probe"
)

// buildLibrary builds a library from C, with the first compiler whose result loads without a word.
func (p *tsanProbe) buildLibrary(ctx context.Context, path string, source []byte, flags ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	failure := errors.New("no cc, gcc or clang is on the PATH, and CC names none")
	quietly := func(env probe.Env, args ...string) bool {
		var output bytes.Buffer
		status, err := p.job.Exec(ctx, probe.Program{Args: args, Dir: p.job.Scratch, Env: env, Output: &output})
		failure = errors.Join(err, fmt.Errorf("%s exited with status %d: %s", args[0], status, bytes.TrimSpace(output.Bytes())))
		return err == nil && status == 0 && output.Len() == 0
	}
	if err := os.WriteFile(path+".c", source, 0o600); err != nil {
		return err
	}
	for _, name := range []string{"cc", "gcc", "clang", p.job.UserEnv.Get("CC")} {
		compiler, err := exec.LookPath(name)
		if err == nil && quietly(p.job.UserEnv, slices.Concat([]string{compiler, "-w", "-shared", "-fPIC"}, flags, []string{"-o", path, path + ".c"})...) &&
			quietly(preloading(nil, path), "/bin/sh", "-c", ":") {
			return nil
		}
	}
	return failure
}

func preloading(env probe.Env, library string) probe.Env {
	return env.With("LD_PRELOAD", strings.TrimPrefix(env.Get("LD_PRELOAD")+":"+library, ":"))
}
