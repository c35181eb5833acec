package gobuild

import (
	"bytes"
	"errors"
	"fmt"
	goversion "go/version"
	"os"
	"regexp"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// counterPrefix starts the names that the cover tool adds to a package.
const counterPrefix = "goCover_"

// What the cover tool writes under -race. The detector takes each such atomic for synchronisation.
var (
	counterAdd   = lazyregexp.New(`_cover_atomic_\.AddUint32\((&goCover_\w+\[\d+\]), 1\)`)
	counterStore = lazyregexp.New(`_cover_atomic_\.StoreUint32\((&goCover_\w+\[\d+\]), (\w+|uint32\(\d+\))\)`)
)

// The signs that a binary carries of how its packages with counters were compiled. They are in the
// object, so they last as long as the cache keeps that.
const (
	hiddenSign = "hidden from"
	seenSign   = "seen by"
)

func sign(how string) string {
	return fmt.Sprintf("racedesk: coverage counters are %s the race detector", how)
}

// CountersHidden reports whether no coverage counter of an executable orders goroutines.
func CountersHidden(executable []byte) bool {
	return bytes.Contains(executable, []byte(sign(hiddenSign))) && !bytes.Contains(executable, []byte(sign(seenSign)))
}

func (c *compilation) addSign(text string) error {
	return c.addHook("sign", fmt.Sprintf("\nconst _racedeskSign = %q\n", text))
}

// disclaim leaves the package as it is, and says so.
func (c *compilation) disclaim() error {
	var text string
	if c.value("-coveragecfg") != "" {
		text = sign(seenSign)
	}
	if c.asked(sitesFlag) {
		text += fmt.Sprintf("racedesk: %s has no hooks;", c.value("-p"))
	}
	if text == "" {
		return nil
	}
	return c.addSign(text)
}

// hideCounters counts with the runtime's own atomic add, which is exact and which the detector does not see.
func (c *compilation) hideCounters() error {
	if c.value("-coveragecfg") == "" {
		return nil
	}
	files := append([]string{}, c.files...)
	add, err := c.freeStatement("_racedeskAdd(${1}, 1)")
	if err != nil {
		return err
	}
	store, err := c.freeStatement("_racedeskStore(${1}, ${2})")
	if err != nil {
		return err
	}
	config, err := c.coverage()
	if err != nil {
		return err
	}
	declaration := lazyregexp.New(`(?m)^var ` + regexp.QuoteMeta(config.CounterPrefix) + `_?\d+ `)
	declared, rewritten := false, false
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		declared = declared || declaration.Match(text)
		hidden := counterStore.ReplaceAll(counterAdd.ReplaceAll(text, []byte(add)), []byte(store))
		if bytes.Contains(hidden, []byte("Uint32(&"+config.CounterPrefix)) {
			return errors.New("the cover tool counts in an unknown way")
		}
		if !bytes.Equal(hidden, text) {
			if err := c.replace(file, hidden); err != nil {
				return err
			}
			rewritten = true
		}
	}
	if declared != rewritten {
		return errors.New("the cover tool's counters were not found")
	}
	atomics := "internal/runtime/atomic"
	if release := c.value("-goversion"); goversion.IsValid(release) && goversion.Compare(release, "go1.23rc1") < 0 {
		atomics = "runtime/internal/atomic"
	}
	link := "\n//go:linkname _racedeskAdd " + atomics + ".Xadd\n"
	return errors.Join(c.addHook("counters", link), c.addSign(sign(hiddenSign)))
}
