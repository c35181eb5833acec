package callsites

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// siteKey joins all copies of a statement: those of a template, and those that were inlined.
type siteKey struct {
	path, function string
	line           int
	// after names the call that this part of the line follows.
	after string
}

type builder struct {
	*Index
	sources *sources
	byKey   map[siteKey]*site
	// state holds the names of the project's globals and members.
	state map[string]bool
}

// testFactory matches the function by which GoogleTest makes each test, just before it runs it.
var testFactory = lazyregexp.New(`^_ZN7testing8internal\d+(TestFactoryImpl|ParameterizedTestFactory)I.*E10CreateTestEv$`)

func (b *builder) add(path string) error {
	file, err := binaries.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	code, err := file.Code()
	if err != nil {
		return err
	}
	for name, files := range code.State {
		b.state[name] = b.state[name] || slices.ContainsFunc(files, func(file string) bool { return b.sources.find(file) != nil })
	}
	var m module
	effects := newEffects(code.Functions, b.sources)
	for _, function := range code.Functions {
		if testFactory.MatchString(function.Symbol) {
			m.calls = append(m.calls, hookedCall{Call: &function.Calls[0]})
		} else {
			m.calls = append(m.calls, b.addFunction(function, effects)...)
		}
	}
	slices.SortFunc(m.calls, func(a, b hookedCall) int { return cmp.Compare(a.End, b.End) })
	if m.file, err = os.Stat(path); len(m.calls) > 0 {
		b.modules = append(b.modules, m)
	}
	return err
}

// addFunction starts a site at each line, and within a line after each call that may synchronise:
// in `total += fetch()` a hold before the line would be far from the write.
func (b *builder) addFunction(function binaries.Function, effects *effects) (hooked []hookedCall) {
	var last siteKey
	var synced bool
	for i := range function.Calls {
		call := &function.Calls[i]
		source, at := b.sources.innermost(call)
		// A function's end is worth a hold only as the first place after its last unlock.
		if source == nil || isBookkeeping(call.Callee) && (call.Callee != "__tsan_func_exit" || !synced) {
			continue
		}
		key := siteKey{path: source.path, function: functionName(at.Function), line: at.Line, after: last.after}
		if key != last {
			key.after = ""
		}
		each := b.byKey[key]
		if each == nil {
			each = &site{path: source.path}
			each.Place, each.Callers = source.place(key), true
			b.byKey[key], b.sites = each, append(b.sites, each)
		}
		effect := effects.ofCall(call)
		each.calls, each.columns = append(each.calls, call), append(each.columns, at.Column)
		each.Sync, each.Locks, each.Calls = each.Sync || effect&syncs != 0, each.Locks || effect&locks != 0, each.Calls || effect&calls != 0
		each.reads, each.writes = each.reads || effect&reads != 0, each.writes || effect&writes != 0
		hooked = append(hooked, hookedCall{call, each})
		if last, synced = key, effect&(syncs|syncsBelow) != 0; synced {
			last.after = calleeName(call, at)
		}
	}
	return hooked
}

// isBookkeeping is true for the calls that a compiler adds, and that no schedule depends on.
func isBookkeeping(callee string) bool {
	return strings.HasPrefix(callee, "__tsan_func_") || slices.Contains([]string{
		"__tsan_init", "__tls_get_addr", "__errno_location", "__stack_chk_fail", "_Unwind_Resume", "__clang_call_terminate",
	}, callee)
}

// calleeName is what the source at the given place calls, which may have been inlined.
func calleeName(call *binaries.Call, at binaries.Source) string {
	name := call.Callee
	if i := slices.Index(call.Source, at); i > 0 {
		name = call.Source[i-1].Function
	}
	name = functionName(name)
	if _, operation, atomic := strings.Cut(name, "__tsan_atomic"); atomic {
		return "atomic" + strings.TrimLeft(operation, "0123456789")
	}
	return name[strings.LastIndex(name, ":")+1:]
}
