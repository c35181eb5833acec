package binaries

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"slices"
	"sort"
)

// Code is what a binary's debug information and its instructions say of its functions.
type Code struct {
	Functions []Function
	// State maps the name of each global variable and each member to the files that declare one.
	State map[string][]string
}

// Function is one that was compiled with ThreadSanitizer. Its calls are in the order of their addresses.
type Function struct {
	Symbol string
	Start  uint64
	Calls  []Call
}

// Source is a place in a function. That is named by its symbol, or by its bare name if it has none.
type Source struct {
	Function, File string
	Line, Column   int
}

// ErrOtherMachine is the error for code whose calls cannot be read.
var ErrOtherMachine = errors.New("only programs for Linux on x86-64 can be paused")

// Code is empty for a binary that was built without -g.
func (f *File) Code() (code Code, err error) {
	if !f.decodable() || f.elf.Machine != elf.EM_X86_64 {
		return Code{}, ErrOtherMachine
	} else if f.elf.Section(".debug_info") == nil {
		return Code{}, nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged debug information: %v", cause)
		}
	}()
	data, err := f.elf.DWARF()
	if err != nil {
		return Code{}, err
	}
	r := codeReader{
		callReader: f.newCallReader(), data: data, code: Code{State: map[string][]string{}},
		names: map[dwarf.Offset]string{}, done: map[uint64]bool{},
	}
	entries := data.Reader()
	for {
		unit, err := entries.Next()
		if unit == nil || err != nil {
			return r.code, err
		}
		if err := errors.Join(r.readLines(unit), r.readChildren(entries, unit, nil, false)); err != nil {
			return Code{}, err
		}
	}
}

type codeReader struct {
	callReader
	data  *dwarf.Data
	code  Code
	names map[dwarf.Offset]string
	// done holds the starts of the functions that were read, since each unit that has a copy of one describes it.
	done map[uint64]bool
	// files and rows are the current unit's.
	files []string
	rows  []row
}

// row is a run of instructions from one place.
type row struct {
	start, end uint64
	Source
}

func (r *codeReader) readLines(unit *dwarf.Entry) error {
	r.files, r.rows = nil, nil
	lines, err := r.data.LineReader(unit)
	if lines == nil {
		return err
	}
	dir, _ := unit.Val(dwarf.AttrCompDir).(string)
	paths := map[*dwarf.LineFile]string{}
	for _, file := range lines.Files() {
		if file != nil {
			if paths[file] = path.Clean(file.Name); !path.IsAbs(file.Name) && path.IsAbs(dir) {
				paths[file] = path.Join(dir, file.Name)
			}
		}
		r.files = append(r.files, paths[file])
	}
	last := dwarf.LineEntry{EndSequence: true}
	for next := last; lines.Next(&next) == nil; last = next {
		if !last.EndSequence && last.Address < next.Address {
			r.rows = append(r.rows, row{last.Address, next.Address, Source{File: paths[last.File], Line: last.Line, Column: last.Column}})
		}
	}
	slices.SortFunc(r.rows, func(a, b row) int { return cmp.Compare(a.start, b.start) })
	return nil
}

func number(entry *dwarf.Entry, attribute dwarf.Attr) int {
	value, _ := entry.Val(attribute).(int64)
	return int(value)
}

func (r *codeReader) file(entry *dwarf.Entry, attribute dwarf.Attr) string {
	if index := number(entry, attribute); entry.Val(attribute) != nil && index >= 0 && index < len(r.files) {
		return r.files[index]
	}
	return ""
}

// readChildren is given the calls of the function that the parent is part of.
func (r *codeReader) readChildren(entries *dwarf.Reader, parent *dwarf.Entry, calls []Call, local bool) error {
	for parent.Children {
		entry, err := entries.Next()
		if entry == nil || entry.Tag == 0 {
			return err
		}
		inside := calls
		switch name, _ := entry.Val(dwarf.AttrName).(string); entry.Tag {
		case dwarf.TagSubprogram:
			inside = r.readFunction(entry)
		case dwarf.TagInlinedSubroutine:
			r.readInlined(entry, calls)
		case dwarf.TagMember, dwarf.TagVariable:
			shared := entry.Tag == dwarf.TagMember || !local || hasAddress(entry)
			if file := r.file(entry, dwarf.AttrDeclFile); shared && name != "" && !slices.Contains(r.code.State[name], file) {
				r.code.State[name] = append(r.code.State[name], file)
			}
		}
		if err := r.readChildren(entries, entry, inside, local || entry.Tag == dwarf.TagSubprogram); err != nil {
			return err
		}
	}
	return nil
}

// hasAddress tells a function's static variable from its others.
func hasAddress(variable *dwarf.Entry) bool {
	const opAddr, opAddrx = 0x03, 0xa1
	location, _ := variable.Val(dwarf.AttrLocation).([]byte)
	return len(location) > 0 && (location[0] == opAddr || location[0] == opAddrx)
}

func (r *codeReader) readFunction(entry *dwarf.Entry) []Call {
	ranges, _ := r.data.Ranges(entry)
	// The linker moves the ranges of discarded code to where no function is.
	if len(ranges) == 0 || r.functions[ranges[0][0]] == "" || r.done[ranges[0][0]] {
		return nil
	}
	function := Function{Symbol: r.functions[ranges[0][0]], Start: ranges[0][0]}
	r.done[function.Start] = true
	for _, span := range ranges {
		const longestFunction = 1 << 24
		code := r.read(span[0], int(min(span[1]-span[0], longestFunction)))
		for _, row := range r.rows[sort.Search(len(r.rows), func(i int) bool { return r.rows[i].start >= span[0] }):] {
			if row.end-span[0] > uint64(len(code)) {
				break
			}
			row.Function = function.Symbol
			for _, call := range r.calls(code[row.start-span[0]:row.end-span[0]], row.start) {
				call.Source = []Source{row.Source}
				function.Calls = append(function.Calls, call)
			}
		}
	}
	if !slices.ContainsFunc(function.Calls, func(call Call) bool { return isTSanHook(call.Callee) }) {
		return nil
	}
	slices.SortFunc(function.Calls, func(a, b Call) int { return cmp.Compare(a.End, b.End) })
	function.Calls = slices.CompactFunc(function.Calls, func(a, b Call) bool { return a.End == b.End })
	r.code.Functions = append(r.code.Functions, function)
	return function.Calls
}

// readInlined comes to an outer call before those that were inlined into it.
func (r *codeReader) readInlined(entry *dwarf.Entry, calls []Call) {
	if len(calls) == 0 {
		return
	}
	ranges, _ := r.data.Ranges(entry)
	for _, span := range ranges {
		for i := sort.Search(len(calls), func(i int) bool { return calls[i].End > span[0] }); i < len(calls) && calls[i].End <= span[1]; i++ {
			own := &calls[i].Source[0]
			caller := Source{own.Function, r.file(entry, dwarf.AttrCallFile), number(entry, dwarf.AttrCallLine), number(entry, dwarf.AttrCallColumn)}
			own.Function = r.nameOf(entry)
			calls[i].Source = slices.Insert(calls[i].Source, 1, caller)
		}
	}
}

func (r *codeReader) nameOf(entry *dwarf.Entry) string {
	if symbol, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
		return symbol
	} else if name, ok := entry.Val(dwarf.AttrName).(string); ok {
		return name
	}
	origin, _ := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
	if _, known := r.names[origin]; !known && origin != 0 {
		r.names[origin] = ""
		entries := r.data.Reader()
		entries.Seek(origin)
		if other, _ := entries.Next(); other != nil {
			r.names[origin] = r.nameOf(other)
		}
	}
	return r.names[origin]
}
