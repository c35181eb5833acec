// Command bench measures racedesk against its targets. It makes its own data, and runs both sides of
// each comparison in one run. Start it from the repository's root: go -C bench run . [PART...]
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// part is a group of figures that share their data.
type part struct {
	name string
	run  func(*lab) error
}

var parts = []part{
	{"rates", benchRates},
	{"run", benchRun},
	{"rare", benchRare},
	{"bisect", benchBisect},
	{"parse", benchParse},
	{"uploads", benchUploads},
	{"upload-memory", benchUploadMemory},
	{"size", benchSize},
	{"disk", benchDisk},
	{"regroup", benchRegroup},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func run(names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	for _, p := range chosen {
		fmt.Printf("\n%s\n", p.name)
		if err := p.run(l); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func choose(names []string) ([]part, error) {
	if len(names) == 0 {
		return parts, nil
	}
	var chosen []part
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no part %q: choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, parts[i])
	}
	return chosen, nil
}
