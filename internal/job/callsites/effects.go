package callsites

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/internal/job/binaries"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
)

// effect is a set of things that a call may do.
type effect uint8

const (
	reads effect = 1 << iota
	writes
	calls
	syncs
	locks
	// syncsBelow is for a call of one of the project's functions, which has sites of its own for that.
	syncsBelow
)

var (
	locking = lazyregexp.New(`^(pthread_(mutex|rwlock|spin)_(try|timed|clock)?(rd|wr)?lock|mtx_(try|timed)?lock|uv_(mutex|rwlock)_(try)?(rd|wr)?lock|g_(rec_)?mutex_lock)$`)
	// The detector takes a write to a descriptor to come before a read of it.
	synchronising = lazyregexp.New(`^(__tsan_atomic|__cxa_guard_|(pthread_(mutex|rwlock|spin)|mtx|uv_mutex|uv_rwlock|g_mutex)_\w*unlock$|` +
		`(pthread_cond|cnd|uv_cond|pthread_barrier|sem|uv_sem)_\w*(wait|signal|broadcast|post)$|(pthread|thrd|uv_thread)_(create|\w*join\w*|once)$|call_once$|` +
		`(read|write|readv|writev|send\w*|recv\w*|accept4?|connect|p?poll|epoll_p?wait|select|eventfd_read|eventfd_write)$|` +
		`_ZNSt(3__1)?\d+(condition_variable\d+(wait|notify|__do_timed_wait)|thread\d+(join|_M_start_thread)|__atomic_futex|(recursive_)?mutex6unlock))`)
	libcxxLock = lazyregexp.New(`^_ZNSt3__1\d+(recursive_)?mutex(4lock|8try_lock)`)
	// writing matches the library functions that write to their first argument.
	writing = lazyregexp.New(`^(__tsan_|__)?(mem(cpy|move|set)|strn?(cpy|cat)|strl(cpy|cat)|v?sn?printf|free|realloc|f?close|_Zd[la]Pv\w*)(_chk)?$`)
)

// effects works out what each function does, with all that it calls.
type effects struct {
	functions map[uint64]*binaries.Function
	sources   *sources
	known     map[uint64]effect
	bySymbol  map[string]effect
}

func newEffects(functions []binaries.Function, sources *sources) *effects {
	e := &effects{functions: map[uint64]*binaries.Function{}, sources: sources, known: map[uint64]effect{}, bySymbol: map[string]effect{}}
	for i, function := range functions {
		e.functions[function.Start] = &functions[i]
	}
	return e
}

// ofCall looks through a library's code, such as std::lock_guard, to what that calls.
func (e *effects) ofCall(call *binaries.Call) effect {
	function := e.functions[call.Target]
	if function == nil {
		if _, known := e.bySymbol[call.Callee]; !known {
			e.bySymbol[call.Callee] = effectOf(call.Callee)
		}
		return e.bySymbol[call.Callee]
	}
	sum, known := e.known[call.Target]
	if known {
		return sum
	}
	sum, e.known[call.Target] = calls, calls // it may call itself
	for i := range function.Calls {
		sum |= e.ofCall(&function.Calls[i])
	}
	own := slices.ContainsFunc(function.Calls, func(call binaries.Call) bool { return e.sources.find(call.Source[len(call.Source)-1].File) != nil })
	if own && sum&(syncs|syncsBelow) != 0 {
		sum = calls | syncsBelow
	} else if own {
		sum = calls
	}
	e.known[call.Target] = sum
	return sum
}

func effectOf(symbol string) effect {
	switch {
	case isBookkeeping(symbol):
		return 0
	case locking.MatchString(symbol) || libcxxLock.MatchString(symbol):
		return calls | syncs | locks
	case synchronising.MatchString(symbol):
		return calls | syncs
	case writing.MatchString(symbol):
		return calls | reads | writes
	case !strings.HasPrefix(symbol, "__tsan_"):
		return calls | reads
	case strings.Contains(symbol, "write") || symbol == "__tsan_vptr_update":
		return reads | writes
	}
	return reads
}
