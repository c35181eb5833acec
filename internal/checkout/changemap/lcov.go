package changemap

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/syntax"
)

const lcovRemedy = "Run the same tests in a separate build with coverage on, write an LCOV file " +
	"with `lcov --capture --directory . --output-file lcov.info`, " +
	"`llvm-cov export -format=lcov -instr-profile PROFDATA PROGRAM >lcov.info` or " +
	"`cargo llvm-cov --lcov --output-path lcov.info`, and give racedesk run `--lcov lcov.info`"

// checkoutSlack allows for a source file and its LCOV file being unpacked together, in any order.
const checkoutSlack = 10 * time.Second

// traces maps each changed file to its measured lines, and those to whether they ran.
type traces map[string]map[int]bool

func readLCOV(in Input) (traces, error) {
	all := traces{}
	for _, name := range in.LCOV {
		place := resolve(in.Dir, name)
		if err := all.readFile(place, locator{in.Change, []string{in.Dir, filepath.Dir(place), in.Change.Root}}); err != nil {
			return nil, fmt.Errorf("the LCOV file %s cannot be used: %w. %s", name, err, lcovRemedy)
		}
	}
	return all, nil
}

func (t traces) readFile(place string, sources locator) error {
	file, err := os.Open(place)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	text, err := parsers.Decode(file)
	if err != nil {
		return err
	}
	defer func() { _ = text.Close() }()
	return t.read(text, func(source string) (string, error) {
		changed := sources.find(source)
		if changed == nil {
			return "", nil
		}
		edited, err := os.Stat(filepath.Join(sources.change.Root, changed.Path))
		if err == nil && edited.ModTime().After(info.ModTime().Add(checkoutSlack)) {
			return "", fmt.Errorf("it is older than the last edit of %s", changed.Path)
		}
		return changed.Path, nil
	})
}

// read takes in the records of the files for which locate gives a path.
func (t traces) read(text io.Reader, locate func(source string) (string, error)) error {
	var current map[int]bool
	var records, ended int
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 16<<20) // Mangled function names can be very long.
	for number := 1; lines.Scan(); number++ {
		switch key, value, _ := strings.Cut(strings.TrimSpace(lines.Text()), ":"); key {
		case "SF":
			name, err := locate(value)
			if err != nil {
				return err
			}
			if name != "" && t[name] == nil {
				t[name] = map[int]bool{}
			}
			current, records = t[name], records+1
		case "DA":
			fields := append(strings.Split(value, ","), "")
			line, lineErr := strconv.Atoi(strings.TrimSpace(fields[0]))
			// Counts overflow, go negative when threads race on them, and are sometimes written as 1e+06.
			count, countErr := strconv.ParseFloat(strings.TrimSpace(fields[1]), 64)
			if lineErr != nil || countErr != nil || math.IsNaN(count) || math.IsInf(count, 0) {
				return fmt.Errorf("line %d is not of the form DA:LINE,COUNT", number)
			}
			if current != nil {
				current[line] = current[line] || count != 0
			}
		case "end_of_record":
			current, ended = nil, records
		}
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case records == 0:
		return errors.New("it has no SF: line, so it is empty or in another format")
	case ended < records:
		return errors.New("it is cut short, with no end_of_record after its last file")
	}
	return nil
}

// locator finds the changed file that an LCOV record names.
type locator struct {
	change *diff.Change
	// dirs are where a relative name may start.
	dirs []string
}

func (l locator) find(source string) *diff.File {
	source = path.Clean(strings.ReplaceAll(source, `\`, "/"))
	for _, dir := range l.dirs {
		if place, err := filepath.EvalSymlinks(resolve(dir, source)); err == nil {
			root, _ := filepath.EvalSymlinks(l.change.Root)
			below, _ := filepath.Rel(root, place)
			return l.change.File(filepath.ToSlash(below))
		}
	}
	// The build ran in a container or on another machine: take the longest ending that is a file here.
	for found := true; found; _, source, found = strings.Cut(source, "/") {
		if _, err := os.Stat(filepath.Join(l.change.Root, source)); err == nil && filepath.IsLocal(source) {
			return l.change.File(source)
		}
	}
	return nil
}

// lineCoverage is LCOV's coverage of one file. It holds nothing for code that was never compiled.
type lineCoverage struct {
	file *syntax.File
	ran  map[int]bool
}

// over is reached if any line of the span ran.
func (c lineCoverage) over(span syntax.Span) reach {
	result := unmeasured
	for line := c.file.Tokens[span.First].Line; line <= c.file.Tokens[span.Last].Line; line++ {
		if ran, measured := c.ran[line]; measured {
			result = max(result, reachOf(ran))
		}
	}
	return result
}

func (c lineCoverage) measures(span syntax.Span) bool { return c.over(span) != unmeasured }

func (c lineCoverage) entered(function syntax.Function) bool { return c.over(function.Span) == reached }

func (c lineCoverage) at(token int) reach { return c.over(syntax.Span{First: token, Last: token}) }

// around judges by the statement, and then by the block, that holds the token. One that has no
// line of its own under #if or #[cfg] was not compiled.
func (c lineCoverage) around(token int, function syntax.Function) reach {
	ends := func(i int) bool {
		text := c.file.Text(i)
		return text == ";" || text == "{" || text == "}" || c.file.Tokens[i].Directive != 0
	}
	statement := syntax.Span{First: token, Last: token}
	for statement.First > function.Body && !ends(statement.First-1) {
		statement.First--
	}
	for statement.Last < function.Last && !ends(statement.Last) {
		statement.Last++
	}
	if reach := c.over(statement); reach != unmeasured {
		return reach
	}
	if c.file.Text(statement.First) == "#" && c.file.Has(statement, "cfg") {
		return missed
	}
	block := c.enclosing(token, function)
	if block.First > block.Last {
		return unmeasured
	}
	return max(missed, c.over(block))
}

// enclosing returns what is inside the braces, or the branch of an #if, around a token.
func (c lineCoverage) enclosing(token int, function syntax.Function) syntax.Span {
	isBranch := func(i int) bool {
		word := c.file.Text(i + 1)
		return c.file.Tokens[i].Directive != 0 && c.file.Text(i) == "#" &&
			(strings.HasPrefix(word, "if") || strings.HasPrefix(word, "el") || word == "endif")
	}
	first, last := token, token
	for first > function.Body && c.file.Text(first) != "{" && !isBranch(first) {
		first = min(first, c.file.MatchingBracket(first)) - 1
	}
	for last < function.Last && c.file.Text(last) != "}" && !isBranch(last) {
		last = max(last, c.file.MatchingBracket(last)) + 1
	}
	return syntax.Span{First: first + 1, Last: last - 1}
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
