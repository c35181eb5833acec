package probe

import (
	"slices"
	"strings"
)

// Env is an environment, as NAME=VALUE entries of which the last for a name wins.
type Env []string

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy in which the variable has the given value.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// Without returns a copy that lacks the variable.
func (e Env) Without(name string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// Set gives the variable a value.
func (e *Env) Set(name, value string) { *e = e.With(name, value) }
