package gobuild

import (
	"errors"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"slices"
	"strings"
)

// DirVariable names, to a test binary, the folder that its hooks write to.
const DirVariable = "_RACEDESK_PROCESS"

// What is in that folder.
const (
	// EventsFile has a line "PID EVENT TEXT" for each of the events below, and "PID " and a mark's line.
	EventsFile = "events"
	// ChildrenFile has a line for each instrumented child, with NUL between the fields: its ID, any text
	// if its standard error reaches racedesk, its path, and its GORACE.
	ChildrenFile = "children"
	// StderrDir has a copy of what each such child wrote to its standard error.
	StderrDir = "stderr"
	// InputsFile, if it is there, takes each variable and file that is read: one of the kinds below, a name and a NUL.
	InputsFile = "inputs"
	// PlanFile, if it is there, has the pauses. The events then include a trace.
	PlanFile = "plan"
	// ToolexecLink leads to the -toolexec for a build with coverage that a test starts.
	ToolexecLink = "toolexec"
	// ReportsDir takes the detector's log_path files.
	ReportsDir = "reports"
	// ReportsName starts the names of those.
	ReportsName = "race"
)

// The kinds of input.
const (
	InputVariable = 'e'
	InputStat     = 's'
	InputOpen     = 'o'
	// InputFolder is a change of the working folder.
	InputFolder = 'c'
	// InputUnknown is what cannot be listed: the whole environment, or all that is read by a child or through a new link.
	InputUnknown = '?'
)

// osEntries note the inputs that package os does not tell its logger of.
var osEntries = map[string]string{
	"Environ":      "_racedeskInput('?', ``)",
	"StartProcess": "_racedeskInput('?', ``)",
	"Readlink":     "_racedeskInput('s', $0)",
	// What is read under a new name may be in a temporary folder, which is gone when the inputs are checked.
	"Link":    "_racedeskInput('o', $0)",
	"Rename":  "_racedeskInput('o', $0)",
	"Symlink": "_racedeskInput('?', ``)",
}

// The events of package testing. TEXT is a test's name, unless a comment says otherwise.
const (
	// EventBegin has the GORACE that the process got.
	EventBegin = "begin"
	// EventTestMain says that the package's own TestMain called M.Run, and EventEnd that M.Run returned.
	EventTestMain = "testmain"
	EventEnd      = "end"
	EventRun      = "RUN"
	EventPass     = "PASS"
	EventFail     = "FAIL"
	EventSkip     = "SKIP"
	// EventBenchmark says that one is being measured.
	EventBenchmark = "benchmark"
	// EventFailure is any call of Fail, and EventRace one that a report caused. Both name the top-level test.
	EventFailure = "failure"
	EventRace    = "race"
)

var hookedPackages = []string{"testing", "os/exec"}

// testingEntries are put at the start of package testing's functions. $0 is the receiver or first parameter.
var testingEntries = map[string]string{
	"tRunner":     "_racedeskStart(&$0.common)",
	"fRunner":     "_racedeskStart(&$0.common)",
	"T.report":    "_racedeskEnd(&$0.common)",
	"F.report":    "_racedeskEnd(&$0.common)",
	"B.doBench":   "if $0.name != `` { _racedeskLine(`benchmark`, $0.name) }",
	"common.Fail": "_racedeskFail($0)",
	"M.Run":       "_racedeskMain(); defer _racedeskLine(`end`, ``); defer _racedeskRelease()",
	"runExample":  "_racedeskLine(`RUN`, $0.Name); defer func() { _racedeskExample($0.Name, ok) }()",
}

// These replace text, which $0 stands for.
var (
	testingText = map[string]string{`c.Errorf("race detected during execution of test")`: "_racedeskRace(c); $0"}
	execText    = map[string]string{
		"\ntype Cmd struct {":               "$0 _racedeskStderr *os.File;",
		"c.Process, err = os.StartProcess(": "defer _racedeskChild(c, &env, childFiles)(); $0",
		"io.Copy(w, pr)":                    "io.Copy(w, _racedeskCopy(c, pw, pr))",
	}
)

func (c *compilation) hookStdlib() error {
	switch name := c.value("-p"); {
	case !c.asked(hooksFlag):
		return nil
	case name == "testing":
		return errors.Join(c.hookEntries(testingEntries), c.hookText(testingText), c.addSink(), c.addHook("testing", ""), c.addHook("pause", ""))
	case name == "os" && c.has("-race"):
		return errors.Join(c.hookEntries(osEntries), c.addHook("inputs", ""))
	case name == "os/exec" && c.has("-race"):
		return errors.Join(c.hookText(execText), c.addHook("exec", ""))
	}
	return nil
}

func (c *compilation) hookEntries(entries map[string]string) error {
	found := 0
	for _, file := range slices.Clone(c.files) {
		s, err := readSource(file)
		if err != nil {
			return err
		}
		for _, declaration := range s.tree.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || function.Body == nil {
				continue
			}
			if name, first := describe(function); entries[name] != "" {
				s.insert(function.Body.Lbrace+1, strings.ReplaceAll(entries[name], "$0", first)+";")
				found++
			}
		}
		if len(s.inserts) > 0 {
			if err := c.replace(file, s.edited()); err != nil {
				return err
			}
		}
	}
	if found != len(entries) {
		return fmt.Errorf("%d of %d functions found", found, len(entries))
	}
	return nil
}

// describe names a function as "Type.method" or "function", and gives its receiver or first parameter.
func describe(function *ast.FuncDecl) (name, first string) {
	name, fields := function.Name.Name, function.Type.Params.List
	if function.Recv != nil {
		fields = function.Recv.List
		if pointer, ok := fields[0].Type.(*ast.StarExpr); ok {
			name = fmt.Sprint(pointer.X) + "." + name
		}
	}
	if len(fields) > 0 && len(fields[0].Names) > 0 {
		first = fields[0].Names[0].Name
	}
	return name, first
}

func (c *compilation) hookText(edits map[string]string) error {
	missing := maps.Clone(edits)
	for _, file := range slices.Clone(c.files) {
		text, _ := os.ReadFile(file)
		edited := string(text)
		for old, replacement := range edits {
			if strings.Contains(edited, old) {
				edited = strings.ReplaceAll(edited, old, strings.ReplaceAll(replacement, "$0", old))
				delete(missing, old)
			}
		}
		if edited != string(text) {
			if err := c.replace(file, []byte(edited)); err != nil {
				return err
			}
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("not found: %v", missing)
	}
	return nil
}
