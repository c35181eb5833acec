package gobuild

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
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
	// ChildrenFile has "PATH\x00GORACE\n" for each instrumented child that got a GORACE of its own.
	ChildrenFile = "children"
	// ReportsDir takes the detector's log_path files, whose names start with ReportsName.
	ReportsDir, ReportsName = "reports", "race"
)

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
	"common.Fail": "_racedeskFail($0)",
	"M.Run":       "_racedeskMain(); defer _racedeskEvent(`end`, ``)",
	"runExample":  "_racedeskEvent(`RUN`, $0.Name); defer func() { _racedeskExample($0.Name, ok) }()",
}

const (
	raceFailure  = `c.Errorf("race detected during execution of test")`
	startProcess = "c.Process, err = os.StartProcess("
)

func (c *compilation) hookStdlib() error {
	switch name := c.value("-p"); {
	case !c.asked(hooksFlag):
		return nil
	case name == "testing":
		return errors.Join(c.hookEntries(testingEntries), c.hookText(raceFailure, "_racedeskRace(c); "), c.addHook("sink", ""), c.addHook("testing", ""))
	case name == "os/exec" && c.has("-race"):
		return errors.Join(c.hookText(startProcess, "env = _racedeskChild(c, env); "), c.addHook("exec", ""))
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

// hookText puts code in front of each statement that starts with the given text.
func (c *compilation) hookText(statement, code string) error {
	err := fmt.Errorf("%s not found", statement)
	for _, file := range slices.Clone(c.files) {
		if text, _ := os.ReadFile(file); bytes.Contains(text, []byte(statement)) {
			if err = c.replace(file, bytes.ReplaceAll(text, []byte(statement), []byte(code+statement))); err != nil {
				return err
			}
		}
	}
	return err
}
