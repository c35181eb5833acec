package changemap

import (
	"slices"

	"github.com/racedesk/racedesk/internal/checkout/diff"
	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/parsers/syntax"
)

// vocabulary maps words of C, C++ and Rust to what they mean. The first match counts.
type vocabulary []term

type term struct {
	words *lazyregexp.Regexp
	what  string
}

func words(expression, what string) term {
	return term{lazyregexp.New("^(" + expression + ")$"), what}
}

func (v vocabulary) lookUp(word string) string {
	for _, term := range v {
		if term.words.MatchString(word) {
			return term.what
		}
	}
	return ""
}

var (
	// unmistakable words count wherever they stand.
	unmistakable = vocabulary{
		words(`pthread_(mutex|rwlock|spin)\w*|mtx_(t|init|destroy|\w*lock)|(lock_guard|(unique|scoped|shared)_lock)|\w*MutexLock`, aLock),
		words(`pthread_(cond|barrier|once)\w*|cnd_(t|init|signal|broadcast|\w*wait)|sem_(t|post|\w*wait)|call_once|condition_variable(_any)?|Condvar`, aWait),
		words(`pthread_(t|create|join|detach|cancel|exit)|thrd_(t|create|join|detach)|JoinHandle`, aThread),
		words(`_Atomic|__(atomic|sync|c11_atomic)_\w+|memory_order\w*|SeqCst|AcqRel|Atomic(Bool|Ptr|Cell|[UI](\d+|size))|`+
			`atomic_(load|store|exchange|compare_exchange|fetch|flag|thread_fence|bool|u?int|u?long|size_t)\w*`, anAtomic),
		words(`Mutex|RwLock|MutexGuard|OnceLock`, aLock),
		words(`UnsafeCell`, "an UnsafeCell"),
	}
	// templates count when type arguments follow, or after std::.
	templates = vocabulary{
		words(`atomic(_ref)?`, anAtomic),
		words(`(shared_)?future|promise|packaged_task|counting_semaphore`, aWait),
		words(`(Sync|Unbounded)?Sender|(Unbounded)?Receiver`, aChannel),
	}
	// qualified words count after std:: and its like.
	qualified = vocabulary{
		words(`j?thread|async`, aThread),
		words(`(recursive_|shared_)?(timed_)?mutex|(try_)?lock`, aLock),
		words(`latch|barrier|binary_semaphore`, aWait),
	}
	// paths are Rust's "module::item".
	paths = vocabulary{
		words(`(thread|tokio|task|rayon)::(spawn\w*|scope|Builder|park\w*)`, aThread),
		words(`Ordering::(Relaxed|Acquire|Release)|atomic::(compiler_)?fence`, anAtomic),
		words(`(mpsc|oneshot|broadcast|\w*channel)::(\w*channel|(un)?bounded)`, aChannel),
		words(`(Barrier|Once|Notify|Semaphore)::new`, aWait),
	}
	// methods count when they are called, and bareMethods when they are called with no arguments.
	methods = vocabulary{
		words(`fetch_(add|sub|and|or|xor|max|min|update)|compare_exchange\w*|test_and_set`, anAtomic),
		words(`notify_(one|all)|wait_(for|until|while|timeout)|arrive_and_wait|unpark`, aWait),
		words(`try_send|try_recv|recv_timeout`, aChannel),
		words(`with_mut`, "an UnsafeCell"),
	}
	bareMethods = vocabulary{
		words(`(try_|un)?lock(_shared)?|(Try)?Lock|Unlock`, aLock),
		words(`join|detach`, aThread),
		words(`recv`, aReceive),
	}
)

// nativeTouches finds the concurrent code in one version of a C, C++ or Rust file.
func nativeTouches(root string, changed *diff.File, old bool) touches {
	file := changed.Code().New
	if old {
		file = changed.Code().Old
	}
	names := declare(append(headersOf(root, changed.Path, file), file))
	found := touches{}
	for i, token := range file.Tokens {
		if !token.IsWord() {
			continue
		}
		if what := names.touch(file, i); what != "" {
			found[i] = what
		}
	}
	return found
}

// primitive says what the word at index means, if it names a type or function for concurrency.
func primitive(file *syntax.File, i int) string {
	word := file.Text(i)
	if what := unmistakable.lookUp(word); what != "" {
		return what
	}
	fromLibrary := file.Language == syntax.C && file.Text(i-1) == "::" && (file.Text(i-2) == "std" || file.Text(i-2) == "boost")
	if what := templates.lookUp(word); what != "" && (fromLibrary || file.Text(i+1) == "<") {
		return what
	}
	if fromLibrary {
		return qualified.lookUp(word)
	}
	if file.Language == syntax.Rust && file.Text(i-1) == "::" {
		return paths.lookUp(file.Text(i-2) + "::" + word)
	}
	return ""
}

func isMember(file *syntax.File, i int) bool { return file.Text(i-1) == "." || file.Text(i-1) == "->" }

func (d *declared) touch(file *syntax.File, i int) string {
	word := file.Text(i)
	if what := primitive(file, i); what != "" {
		return what
	}
	if isMember(file, i) && file.Text(i+1) == "(" {
		return d.method(file, i)
	}
	if function, ok := file.FunctionAt(i); ok && !isMember(file, i) && d.locals[local{file, function.Span, word}] != "" {
		return d.locals[local{file, function.Span, word}]
	}
	if what := d.typed[word]; what != "" && !isLocal(file, i) {
		return what
	}
	if d.written[word] && isGlobal(file, i) {
		return aVariable + word
	}
	return ""
}

func (d *declared) method(file *syntax.File, i int) string {
	word, receiver, bare := file.Text(i), file.Text(i-2), file.Text(i+2) == ")"
	if receiver == ")" {
		receiver = file.Text(file.MatchingBracket(i-2) - 1)
	}
	switch {
	case d.weak[receiver] || slices.Contains([]string{"stdout", "stderr", "stdin", "weak_from_this"}, receiver):
		return ""
	case file.Language == syntax.Rust && (word == "read" || word == "write") && bare && d.mentioned[aLock]:
		return aLock
	case file.Language == syntax.Rust && word == "send" && d.mentioned[aChannel]:
		return "a channel send"
	case file.Language == syntax.Rust && word == "spawn" && !bare:
		return aThread
	case slices.Contains([]string{"load", "store", "swap", "exchange"}, word) && d.mentioned[anAtomic]:
		return anAtomic
	case bare && bareMethods.lookUp(word) != "":
		return bareMethods.lookUp(word)
	}
	return methods.lookUp(word)
}
