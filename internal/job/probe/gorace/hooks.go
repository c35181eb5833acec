package gorace

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

// HookCommand is the hidden racedesk command that must call Hook.
const HookCommand = "go-hook"

// The hooks. The exec hook is what go test starts in place of each test binary, and the tool hook in
// place of the compiler. The go hook stands in PATH for the go command, and brings the other two
// back where a script has overwritten GOFLAGS or passes flags that would displace them.
const (
	execHook = "exec"
	toolHook = "toolexec"
	goHook   = "go"
)

// hooks is what the hooks need to know. Each go test that the go hook sees gets its own copy.
type hooks struct {
	Scratch, Self string
	// Path is the file that holds this copy.
	Path string
	// UserFlags is the variable as the user set it, and ArmedFlags as racedesk did.
	UserFlags, ArmedFlags string
	// Own holds the user's own -exec and -toolexec.
	Own  map[string][]string
	Plan gobuild.Plan
	// CountPrograms is true when the command is itself a Go program, or the go run of one. Any
	// other program that go run starts is a helper.
	CountPrograms bool
	// BuildOnly has test binaries kept, and not run.
	BuildOnly bool
	Reruns    bool
	Redact    []string
	Excuses   probe.Excuses
	// Cache is the folder of the clean runs, which are used and kept if Reuse is set.
	Cache string
	Reuse *probe.Reuse
	// MayPutOffLinks is true for a go test that only runs its binaries.
	MayPutOffLinks bool
	// GoTest is true in a copy made for one go test, Status is then how that ended, and Unbuilt
	// the packages that it could not build.
	GoTest  bool
	Status  int
	Unbuilt []string
}

// Hook runs one of the hooks, and ends the process as the program behind it ended.
func Hook(args []string) error {
	if len(args) < 3 {
		return errors.New(HookCommand + " is started by racedesk run, and has no use of its own")
	}
	var h hooks
	if err := readJSON(args[1], &h); err != nil {
		return fmt.Errorf("the racedesk run that started this go command has ended: %w", err)
	}
	run := h.runBinary
	switch args[0] {
	case goHook:
		run = h.runGo
	case toolHook:
		run = h.runTool
	}
	ended, err := run(args[2:], os.Environ())
	if err != nil {
		return err
	}
	ended.Exit()
	return nil
}

func (h *hooks) runTool(args []string, env probe.Env) (process.Relayed, error) {
	if err := h.noteLink(args); err != nil {
		return process.Relayed{}, err
	}
	return h.Plan.Tool(h.Own[toolHook], args, env)
}

// runGo is the go hook. command starts with the name or the path of go.
func (h *hooks) runGo(command []string, env probe.Env) (process.Relayed, error) {
	// A script may have put $GOFLAGS on the command line.
	args := slices.DeleteFunc(command[1:], h.ownsFlag)
	verb := subcommand(args)
	compiles := verb == "build" || verb == "install" || verb == "test" && slices.Contains(args, "-c")
	var err error
	switch toolexec, _ := cutFlag(slices.Concat(goFlags(env), args), toolHook); {
	case verb == "test" || compiles:
		env = h.uninstall(env)
		h.UserFlags, h.GoTest = env.Get("GOFLAGS"), verb == "test"
		h.MayPutOffLinks = h.GoTest && !keepsBinary(slices.Concat(goFlags(env), args))
		if args, err = h.arm(&env, args, !compiles); err != nil {
			return process.Relayed{}, err
		}
	case verb == "vet" || verb == "list" || !h.owns(last(toolexec)):
		env = h.uninstall(env)
	default:
		// go tool may start a program that runs go test, and puts the real go first in its PATH.
		env = h.withoutGoHook(env)
	}
	command = slices.Concat(command[:1], args)
	if h.GoTest {
		return h.runGoTest(command, env)
	}
	return process.Relay{Args: command, Env: env}.Run()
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
