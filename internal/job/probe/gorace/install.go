package gorace

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/racedesk/racedesk/internal/job/gobuild"
	"github.com/racedesk/racedesk/internal/job/probe"
	"github.com/racedesk/racedesk/internal/system/process"
)

// install puts the hooks into an environment.
func (h *hooks) install(env *probe.Env) error {
	h.UserFlags = env.Get("GOFLAGS")
	if _, err := h.arm(env, nil, true); err != nil {
		return err
	}
	if _, missing := process.Find("go", "", *env); missing == nil && runtime.GOOS != "windows" {
		if err := os.Mkdir(h.binDir(), 0o700); err != nil {
			return err
		}
		*env = h.withGoHook(*env)
		return writeScript(filepath.Join(h.binDir(), "go"), execLine(append(h.command(goHook), "go")))
	}
	return nil
}

// arm saves a new copy of h and names it in GOFLAGS. It takes over the flags of the command line that
// would displace its own, and returns the rest. Without instrument, only coverage counters change,
// so that what the job builds for itself stays as it would be.
func (h *hooks) arm(env *probe.Env, args []string, instrument bool) ([]string, error) {
	file, err := os.CreateTemp(h.Scratch, "*.hooks")
	if err != nil {
		return nil, err
	}
	h.Path, h.Own = file.Name(), map[string][]string{}
	if err := file.Close(); err != nil {
		return nil, err
	}
	flags := goFlags(*env)
	for _, hook := range []string{execHook, toolHook} {
		var inherited, given []string
		inherited, flags = cutFlag(flags, hook)
		given, args = cutFlag(args, hook)
		h.Own[hook] = splitQuoted(last(append(inherited, given...)))
		launcher, err := h.launcher(hook)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "-"+hook+"="+launcher)
	}
	if instrument {
		var given []string
		given, args = cutFlag(args, "gcflags")
		inherited, _ := cutFlag(flags, "gcflags")
		dir, _ := os.Getwd()
		for _, value := range slices.Concat(given, h.Plan.GCFlags(slices.Concat(inherited, given), dir)) {
			flags = append(flags, "-gcflags="+value)
		}
	}
	// A go command that is killed leaves its work folder behind.
	if goSetting(*env, "GOTMPDIR") == "" && !slices.Contains(slices.Concat(flags, args), "-work") {
		env.Set("GOTMPDIR", h.Scratch)
	}
	h.ArmedFlags = joinQuoted(flags)
	env.Set("GOFLAGS", h.ArmedFlags)
	return args, writeJSON(h.Path, h)
}

// launcher returns the value of -exec or -toolexec. It is one word where it can be, since scripts put
// $GOFLAGS on command lines.
func (h *hooks) launcher(hook string) (string, error) {
	if runtime.GOOS == "windows" {
		return joinQuoted(h.command(hook)), nil
	}
	script, body := h.script(hook), execLine(h.command(hook))
	if hook == toolHook {
		body = h.putOffLinks() + `case "$*" in ` + gobuild.ToolPatterns + ") " + body + " ;; esac\n" + execLine(h.Own[hook])
	}
	return joinQuoted([]string{script}), writeScript(script, body)
}

func (h *hooks) command(hook string) []string { return []string{h.Self, HookCommand, hook, h.Path} }

func (h *hooks) script(hook string) string { return h.Path + "." + hook + ".sh" }

func (h *hooks) binDir() string { return filepath.Join(h.Scratch, "bin") }

func (h *hooks) owns(text string) bool { return strings.Contains(text, h.Scratch) }

func (h *hooks) ownsFlag(flag string) bool {
	name, value, _ := strings.Cut(flag, "=")
	return (name == "-"+execHook || name == "-"+toolHook) && h.owns(value) || name == "-gcflags" && strings.Contains(value, gobuild.FlagPrefix)
}

func (h *hooks) withGoHook(env probe.Env) probe.Env {
	return env.With("PATH", h.binDir()+string(os.PathListSeparator)+env.Get("PATH"))
}

// withoutGoHook takes the go hook out of PATH.
func (h *hooks) withoutGoHook(env probe.Env) probe.Env {
	folders := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), h.owns)
	return env.With("PATH", strings.Join(folders, string(os.PathListSeparator)))
}

// uninstall returns the environment that there would be without racedesk.
func (h *hooks) uninstall(env probe.Env) probe.Env {
	env = h.withoutGoHook(env)
	if h.owns(env.Get("GOTMPDIR")) {
		env = env.Without("GOTMPDIR")
	}
	flags := h.UserFlags
	if current := env.Get("GOFLAGS"); current != h.ArmedFlags {
		var kept []string
		for _, flag := range splitQuoted(current) {
			if name, _, _ := strings.Cut(flag, "="); !h.ownsFlag(flag) {
				kept = append(kept, flag)
			} else if own := h.Own[name[1:]]; len(own) > 0 {
				kept = append(kept, name+"="+joinQuoted(own))
			}
		}
		flags = joinQuoted(kept)
	}
	if flags == "" {
		return env.Without("GOFLAGS")
	}
	return env.With("GOFLAGS", flags)
}

// execLine is the shell's command to become a program, with the script's own arguments last.
func execLine(command []string) string {
	line := "exec"
	for _, word := range command {
		line += " " + shellWord(word)
	}
	return line + ` "$@"`
}

func shellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func writeScript(path, body string) error {
	// A child forked while the file is open would keep it from being executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700)
}
