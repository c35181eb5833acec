package gorace

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/racedesk/racedesk/internal/probe"
	"github.com/racedesk/racedesk/internal/process"
)

// HookCommand is the hidden racedesk command that must call Hook.
const HookCommand = "go-hook"

// The two hooks. The exec hook is what go test starts in place of each test binary. The go hook
// stands in PATH for the go command, and brings the exec hook back where a script has overwritten
// GOFLAGS or passes an -exec of its own.
const (
	execHook = "exec"
	goHook   = "go"
)

// hooks is what the hooks need to know. Each go test that the go hook sees gets its own copy.
type hooks struct {
	Scratch, Self string
	// Path is the file that holds this copy.
	Path string
	// UserFlags is the variable as the user set it, and ArmedFlags as racedesk did.
	UserFlags, ArmedFlags string
	// Exec is the user's own -exec.
	Exec []string
	// GCFlags are all the -gcflags given, of which a binary remembers only the last.
	GCFlags []string
	// Cover holds the build flags of the coverage pass, and is empty in the detection pass.
	Cover []string
	// CountPrograms is true when the command is itself a Go program, or the go run of one. Any
	// other program that go run starts is a helper.
	CountPrograms bool
	Reruns        bool
	Redact        []string
	// GoTest is true in a copy made for one go test, Status is then how that ended, and Unbuilt
	// the packages that it could not build.
	GoTest  bool
	Status  int
	Unbuilt []string
}

// Hook runs one of the hooks, and ends the process as the program behind it ended.
func Hook(args []string) error {
	if len(args) < 2 || args[0] == execHook && len(args) < 3 {
		return errors.New(HookCommand + " is started by racedesk run, and has no use of its own")
	}
	var h hooks
	if err := readJSON(args[1], &h); err != nil {
		return fmt.Errorf("the racedesk run that started this go command has ended: %w", err)
	}
	run := h.runBinary
	if args[0] == goHook {
		run = h.runGo
	}
	ended, err := run(args[2:], os.Environ())
	if err != nil {
		return err
	}
	ended.Exit()
	return nil
}

// install puts both hooks into an environment.
func (h *hooks) install(env *probe.Env) error {
	h.UserFlags = env.Get("GOFLAGS")
	if err := h.arm(env, nil); err != nil {
		return err
	}
	if !goInstalled(*env) || runtime.GOOS == "windows" {
		return nil
	}
	if err := os.Mkdir(h.binDir(), 0o700); err != nil {
		return err
	}
	env.Set("PATH", h.binDir()+string(os.PathListSeparator)+env.Get("PATH"))
	return writeScript(filepath.Join(h.binDir(), "go"), h.command(goHook))
}

func goInstalled(env probe.Env) bool {
	_, err := process.Find("go", "", env)
	return err == nil
}

// arm saves a new copy of h and names it in GOFLAGS. execs are the -exec flags of a command line.
func (h *hooks) arm(env *probe.Env, execs []string) error {
	file, err := os.CreateTemp(h.Scratch, "*.hooks")
	if err != nil {
		return err
	}
	h.Path = file.Name()
	if err := file.Close(); err != nil {
		return err
	}
	inherited, flags := cutFlag(goFlags(*env), "exec")
	if own := slices.DeleteFunc(append(inherited, execs...), h.owns); len(own) > 0 {
		h.Exec = splitQuoted(last(own))
	}
	launcher, err := h.launcher()
	if err != nil {
		return err
	}
	h.ArmedFlags = joinQuoted(slices.Concat(flags, h.Cover, []string{"-exec=" + launcher}))
	env.Set("GOFLAGS", h.ArmedFlags)
	return writeJSON(h.Path, h)
}

// launcher returns the value of -exec. It is one word where it can be, since scripts put $GOFLAGS
// on command lines.
func (h *hooks) launcher() (string, error) {
	if runtime.GOOS == "windows" {
		return joinQuoted(h.command(execHook)), nil
	}
	script := h.Path + ".sh"
	return joinQuoted([]string{script}), writeScript(script, h.command(execHook))
}

func (h *hooks) command(hook string) []string { return []string{h.Self, HookCommand, hook, h.Path} }

func (h *hooks) binDir() string { return filepath.Join(h.Scratch, "bin") }

func (h *hooks) owns(text string) bool { return strings.Contains(text, h.Scratch) }

// withoutGoHook takes the go hook out of PATH.
func (h *hooks) withoutGoHook(env probe.Env) probe.Env {
	folders := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), h.owns)
	return env.With("PATH", strings.Join(folders, string(os.PathListSeparator)))
}

// uninstall returns the environment that there would be without racedesk.
func (h *hooks) uninstall(env probe.Env) probe.Env {
	env = h.withoutGoHook(env)
	flags := h.UserFlags
	if current := env.Get("GOFLAGS"); current != h.ArmedFlags {
		var kept []string
		for _, flag := range splitQuoted(current) {
			if h.owns(flag) && len(h.Exec) > 0 {
				kept = append(kept, "-exec="+joinQuoted(h.Exec))
			} else if !h.owns(flag) && !slices.Contains(h.Cover, flag) {
				kept = append(kept, flag)
			}
		}
		flags = joinQuoted(kept)
	}
	if flags == "" {
		return env.Without("GOFLAGS")
	}
	return env.With("GOFLAGS", flags)
}

// runGo is the go hook.
func (h *hooks) runGo(args []string, env probe.Env) (process.Relayed, error) {
	verb := subcommand(args)
	if verb != "test" {
		// go build $(GOFLAGS) would refuse an -exec.
		args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-exec=") && h.owns(arg) })
		return process.Relay{Args: append([]string{"go"}, args...), Env: h.withoutGoHook(env)}.Run()
	}

	env = h.uninstall(env)
	execs, args := cutFlag(args, "exec")
	h.GCFlags, _ = cutFlag(args, "gcflags")
	h.UserFlags, h.Exec, h.GoTest = env.Get("GOFLAGS"), nil, true
	if err := h.arm(&env, execs); err != nil {
		return process.Relayed{}, err
	}
	return h.runGoTest(args, env)
}

func writeScript(path string, command []string) error {
	script := "#!/bin/sh\nexec"
	for _, word := range command {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// A child forked while the file is open would keep it from being executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(script+" \"$@\"\n"), 0o700)
}

// writeJSON replaces a file whole, as its writer may be killed at any moment.
func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// readAll reads the files in dir that have the given extension, in the order of their names.
func readAll[T any](dir, extension string) ([]*T, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("the command removed racedesk's temporary folder: %w", err)
	}
	var all []*T
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Size() == 0 || filepath.Ext(entry.Name()) != extension {
			continue
		}
		value := new(T)
		if err := readJSON(filepath.Join(dir, entry.Name()), value); err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}
