package brief

import "strings"

// keywords are those of Go, C, C++, Rust, Java and Python.
var keywords = wordSet(`
	break case chan const continue default defer else fallthrough for func go goto if import interface map package range
	return select struct switch type var nil true false iota
	alignas auto bool catch char class const_cast constexpr decltype delete do double dynamic_cast enum explicit extern float
	friend inline int long mutable namespace new noexcept nullptr NULL operator override private protected public
	reinterpret_cast short signed sizeof static static_cast template this thread_local throw try typedef typename union
	unsigned using virtual void volatile while define include ifdef ifndef endif pragma co_await co_return
	as async await crate dyn fn impl in let loop match mod move mut pub ref self Self super trait unsafe use where
	boolean extends final finally implements instanceof null synchronized throws
	and assert def del elif except from global is lambda None nonlocal not or pass raise True False with yield`)

// vocabulary is what masking leaves in code: the words of the languages and of their libraries for
// concurrency. Without them a masked brief could not be analysed, and they tell nothing of a project.
var vocabulary = union(keywords, wordSet(`
	any append byte cap clear close copy error float32 float64 int8 int16 int32 int64 len make max min panic recover rune
	string uint uint8 uint16 uint32 uint64 uintptr main
	sync Mutex RWMutex WaitGroup Once Cond NewCond Map Pool Lock Unlock RLock RUnlock TryLock TryRLock Wait Add Done Go Do
	Signal Broadcast atomic Bool Int32 Int64 Uint32 Uint64 Pointer Load Store Swap CompareAndSwap LoadOrStore Delete
	AddInt32 AddInt64 AddUint32 AddUint64 LoadInt32 LoadInt64 LoadUint32 LoadUint64 LoadPointer StoreInt32 StoreInt64
	StoreUint32 StoreUint64 StorePointer CompareAndSwapInt32 CompareAndSwapInt64 CompareAndSwapUint32 CompareAndSwapUint64
	context Context WithCancel WithTimeout time Sleep After AfterFunc NewTicker NewTimer runtime Gosched errgroup
	testing Parallel Errorf Fatal Fatalf errors fmt slices maps
	std thread jthread join detach mutex shared_mutex recursive_mutex lock unlock try_lock lock_shared unlock_shared
	lock_guard unique_lock scoped_lock shared_lock condition_variable wait wait_for wait_until notify_one notify_all
	call_once once_flag future promise latch barrier this_thread sleep usleep nanosleep sleep_for load store exchange swap fetch_add fetch_sub
	fetch_or fetch_and compare_exchange compare_exchange_weak compare_exchange_strong atomic_thread_fence atomic_flag
	memory_order memory_order_relaxed memory_order_acquire memory_order_release memory_order_acq_rel memory_order_seq_cst
	relaxed acquire release acq_rel seq_cst shared_ptr unique_ptr weak_ptr make_shared make_unique vector deque unordered_map
	push_back pop_back pop_front emplace_back insert erase find begin end size empty size_t int32_t int64_t uint32_t uint64_t
	malloc free memcpy pthread_t pthread_create pthread_join pthread_mutex_t pthread_mutex_lock pthread_mutex_unlock
	pthread_cond_wait pthread_cond_signal pthread_cond_broadcast pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock
	loom model spawn Arc Box Vec Option Some Result Ok Err RwLock Condvar UnsafeCell Cell with_mut Send Sync Drop drop clone
	unwrap read write send recv channel mpsc fence yield_now Ordering Relaxed Acquire Release AcqRel SeqCst AtomicBool
	AtomicUsize AtomicU32 AtomicU64 AtomicPtr u8 u32 u64 usize i32 i64 assert_eq cfg test
	Thread threading start submit Actor Arbiter JCStressTest Outcome Expect FORBIDDEN ACCEPTABLE AtomicInteger ReentrantLock`))

// english is what masking leaves in prose, beside the vocabulary.
var english = union(vocabulary, wordSet(`
	a about after again all also an another are at be because been before between both but by can cannot could did does each
	either every first got had has have into it its last more must neither never no nor now of on once one only other
	same second should so some still than that the their then there these they to too twice two until up want was were what
	when which who will without would expected actual equal differs less greater zero negative failed fails
	access accesses acquires atomics blocked blocks check checks concurrent data deadlock detected goroutine goroutines
	hang happens held hold holds invariant line locks order ordering race reads releases sees stale step take taken takes
	threads unlocks value waits writes written`))

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

func union(a, b map[string]bool) map[string]bool {
	for w := range a {
		b[w] = true
	}
	return b
}
