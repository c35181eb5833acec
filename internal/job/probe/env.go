package probe

import (
	"runtime"
	"slices"
	"strings"
)

// Env is an environment, as NAME=VALUE entries of which the last for a name wins.
type Env []string

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if sets(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// sets ignores case on Windows, where PATH is most often spelled Path.
func sets(entry, name string) bool {
	variable, _, found := strings.Cut(entry, "=")
	return found && (variable == name || runtime.GOOS == "windows" && strings.EqualFold(variable, name))
}

// With returns a copy in which the variable has the given value.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// Without returns a copy that lacks the variable.
func (e Env) Without(name string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return sets(entry, name) })
}

// Set gives the variable a value.
func (e *Env) Set(name, value string) { *e = e.With(name, value) }
