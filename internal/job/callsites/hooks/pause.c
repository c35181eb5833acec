// Preloaded into a test program, this sends the calls that racedesk lists through visit(), which
// may hold the thread. Each call then goes on to its own target with its own return address, so
// reports keep their frames.
//
// Nothing here may order threads, or be seen by the detector. So it is not instrumented, and calls
// no library: the detector stands in front of the C library's functions. It is built to leave the
// vector registers alone.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

// The files of a run, as hooks.go writes and reads them.
struct table { uint64_t modules, sites; };
struct module { int64_t size, modified, first, calls; };
struct call { uint64_t end; uint32_t length, site; };
struct event { uint32_t kind, thread, subject, count; };
enum { VISITED = 1, HELD, MET, EXPIRED, TEST_STARTED };

enum {
  // A test's trace has so many visits of each site, and a pause meets so often.
  MAX_VISITS = 64, MAX_MEETINGS = 200,
  // MAX_ROUNDS is how many tests of a process get each pause's holds anew.
  MAX_ROUNDS = 4,
  MAX_PAUSES = 64, MAX_POINTS = MAX_PAUSES * (MAX_PAUSES + 1), MAX_DEPTH = 64,
  // A call of this site starts a test.
  TEST_SITE = 0,
  PAGE = 4096, STUB = 32,
};

struct site { uint32_t visits, planned; };
struct point { long site, under, visits, waiting, seen; };
struct pause {
  struct point *at, *until[MAX_PAUSES];
  long untils, skip, times, hold, then;
  // spent counts the holds that have not met, and met those that have.
  long spent, met, rounds;
};
// A stub jumps to next, which is its own rest or, once its site is of no more interest, the target.
struct route { void *next, *target, *rest; struct route *bypassed; uint64_t site; };

static struct site *sites;
static struct point points[MAX_POINTS];
static struct pause pauses[MAX_PAUSES];
static struct route *bypassed;
static struct event *trace;
static long site_count, point_count, pause_count, trace_size;
static volatile int locked, over;

// The calls that this thread is in. Each has the place of its return address, and that address.
static __thread struct {
  struct frame { void **slot, *back; long site; } frames[MAX_DEPTH];
  int depth;
  volatile int busy;
} self __attribute__((tls_model("initial-exec")));

static long sys(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
  return number;
}

static void yield(void) { sys(SYS_sched_yield, 0, 0, 0, 0, 0); }

static long now(void) {
  struct timespec t;
  sys(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&t, 0, 0, 0);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

static void rest(long nanoseconds) {
  struct timespec t = {nanoseconds / 1000000000, nanoseconds % 1000000000};
  sys(SYS_nanosleep, (long)&t, 0, 0, 0, 0);
}

// In the child of a fork, the lock's holder may be gone.
static void lock(void) {
  for (int tries = 0; __atomic_exchange_n(&locked, 1, __ATOMIC_ACQUIRE) && tries < 1000000; tries++) yield();
}

static void unlock(void) { __atomic_store_n(&locked, 0, __ATOMIC_RELEASE); }

// All processes of a run share the trace, whose first entry counts the others.
static void note(int kind, long subject, long count) {
  long at = __atomic_add_fetch(&trace->count, 1, __ATOMIC_RELAXED);
  if (at >= trace_size) return;
  trace[at].thread = sys(SYS_gettid, 0, 0, 0, 0, 0), trace[at].subject = subject, trace[at].count = count;
  __atomic_store_n(&trace[at].kind, kind, __ATOMIC_RELEASE);
}

static long count_others(struct pause *pause, long *seen) {
  long waiting = *seen = 0;
  for (long i = 0; i < pause->untils; i++) waiting += pause->until[i]->waiting, *seen += pause->until[i]->seen;
  return waiting;
}

static void hold(struct pause *pause) {
  long before, seen;
  lock();
  // One who finds another waiting has met it. Any later arrival is another's, since this one is held.
  int met = count_others(pause, &before) > 0;
  if (over || pause->met >= MAX_MEETINGS || (!met && pause->spent >= pause->times)) {
    unlock();
    return;
  }
  pause->spent++, pause->at->waiting += !met;
  unlock();
  note(HELD, pause - pauses, 0);

  if (met) {
    // The other sleeps. Both go on once it has woken.
    for (long end = now() + 20000000; count_others(pause, &seen) > 0 && now() < end;) yield();
  } else {
    for (long end = now() + pause->hold; !met && !over && now() < end; met = seen != before) {
      rest(200000);
      count_others(pause, &seen);
    }
    lock();
    pause->at->waiting--;
    unlock();
  }
  note(met ? MET : EXPIRED, pause - pauses, 0);
  if (!met) return;
  lock();
  pause->spent--, pause->met++;
  unlock();
  for (long left = pause->then, end = now() + left; left > 0; left = end - now()) left < 500000 ? yield() : rest(left);
}

// next_test counts visits and holds anew.
static void next_test(void) {
  lock();
  for (; bypassed; bypassed = bypassed->bypassed) bypassed->next = bypassed->rest;
  for (long i = 0; i < site_count; i++) sites[i].visits = 0;
  for (long i = 0; i < point_count; i++) points[i].visits = 0;
  for (struct pause *pause = pauses; pause < pauses + pause_count; pause++)
    if ((pause->rounds += pause->spent > 0) < MAX_ROUNDS) pause->spent = pause->met = 0;
  unlock();
  note(TEST_STARTED, 0, 0);
}

// enter is false for a later call of the statement that the thread is already in.
static int enter(long site, void **slot) {
  while (self.depth > 0 && self.frames[self.depth - 1].slot < slot) self.depth--;
  int same = self.depth > 0 && self.frames[self.depth - 1].slot == slot;
  if (!same && self.depth < MAX_DEPTH) self.depth++;
  struct frame *top = &self.frames[self.depth - 1];
  int continues = same && top->site == site && top->back < *slot;
  top->slot = slot, top->back = *slot, top->site = site;
  return !continues;
}

static int is_mapped(void *address) {
  unsigned char resident;
  return sys(SYS_mincore, (long)address & -4096, 1, (long)&resident, 0, 0) != -ENOMEM;
}

// A frame on another stack, as of a coroutine that has ended, must not be read.
static int called_from(long site, void **slot) {
  for (struct frame *frame = self.frames; frame < self.frames + self.depth - 1; frame++)
    if (frame->site == site && frame->slot - slot < 1 << 15 && is_mapped(frame->slot) && *frame->slot == frame->back) return 1;
  return 0;
}

static void arrive(struct route *route, void **slot) {
  struct site *site = &sites[route->site];
  if (site->visits >= MAX_VISITS && !site->planned) {
    lock();
    if (route->next == route->rest) route->next = route->target, route->bypassed = bypassed, bypassed = route;
    unlock();
    return;
  }
  if (!enter(route->site, slot)) return;
  uint32_t visits = __atomic_add_fetch(&site->visits, 1, __ATOMIC_RELAXED);
  if (visits <= 4 || (visits <= MAX_VISITS && !(visits & (visits - 1)))) note(VISITED, route->site, visits);
  for (struct point *point = points; site->planned && point < points + point_count; point++) {
    if (point->site != (long)route->site || (point->under && !called_from(point->under, slot))) continue;
    lock();
    long visit = ++point->visits;
    point->seen++;
    unlock();
    for (struct pause *pause = pauses; pause < pauses + pause_count; pause++)
      if (pause->at == point && visit > pause->skip) hold(pause);
  }
}

// The stack has the stub's route, and above it the return address of the program's call.
__attribute__((used)) static void visit(void **stack) {
  struct route *route = stack[0];
  if (self.busy) return;  // a signal handler
  self.busy = 1;
  route->site == TEST_SITE ? next_test() : arrive(route, stack + 1);
  self.busy = 0;
}

__attribute__((visibility("hidden"))) void save_and_visit(void);
__asm__(".pushsection .text\n"
        "save_and_visit: endbr64\n"
        "  push %rbp; mov %rsp, %rbp\n"
        "  push %rax; push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %r10; push %r11\n"
        "  lea 16(%rbp), %rdi; and $-16, %rsp; call visit; lea -72(%rbp), %rsp\n"
        "  pop %r11; pop %r10; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi; pop %rax\n"
        "  pop %rbp; ret\n"
        ".popsection");

static void *map(long address, long size, long protection, long flags, long fd) {
  long got = sys(SYS_mmap, address, size, protection, flags, fd);
  return got < 0 ? 0 : (void *)got;
}

// map_file maps the file that a variable names. A descriptor that stayed open would be the program's to close.
static void *map_file(char **env, const char *variable, int writable, long *size) {
  for (; *env; env++) {
    const char *path = *env, *name = variable;
    while (*name && *name == *path) name++, path++;
    if (*name) continue;
    long fd = sys(SYS_open, (long)path, writable ? O_RDWR : O_RDONLY, 0, 0, 0);
    *size = sys(SYS_lseek, fd, 0, 2, 0, 0);
    void *data = map(0, *size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd);
    sys(SYS_close, fd, 0, 0, 0, 0);
    return data;
  }
  return 0;
}

static long next_number(const char **text) {
  long number = 0;
  while (**text != '\t') ++*text;
  for (++*text; **text >= '0' && **text <= '9'; ++*text) number = 10 * number + **text - '0';
  return number;
}

// read_plan takes the lines of schedule.Compile. A point has its site, and that of its caller or 0.
static void read_plan(const char *text, long size) {
  for (const char *end = text + size; text < end; text++) {
    if (text[1] == 'o') {
      struct point *point = &points[point_count++];
      point->site = next_number(&text), point->under = next_number(&text);
      sites[point->site].planned = sites[point->under].planned = 1;
      continue;
    }
    struct pause *pause = &pauses[pause_count++];
    pause->at = &points[next_number(&text)], pause->skip = next_number(&text), pause->times = next_number(&text);
    next_number(&text);  // there is no select to steer
    pause->hold = next_number(&text) * 1000000, pause->then = next_number(&text) * 1000;
    while (*text == '\t') pause->until[pause->untils++] = &points[next_number(&text)];
  }
}

// A call reaches 2 GB, so the stubs lie near the code: below it, or else well past its heap.
static uint8_t *map_near(long code, long size) {
  const long step = 1 << 20, steps = 1024;
  for (long i = 0; i < 2 * steps; i++) {
    long wanted = (code & -PAGE) + (i < steps ? -size - i * step : (i - steps / 2) * step);
    uint8_t *got = wanted > step ? map(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1) : 0;
    if (got && (long)got == wanted) return got;
    if (got) sys(SYS_munmap, (long)got, size, 0, 0, 0);
  }
  return 0;
}

// emit writes an instruction of two bytes and the distance to its operand.
static uint8_t *emit(uint8_t *at, int first, int second, void *operand) {
  at[0] = first, at[1] = second;
  *(int32_t *)(at + 2) = (uint8_t *)operand - (at + 6);
  return at + 6;
}

// redirect takes calls in the order of their addresses. Only this process's copy of the code changes.
static void redirect(uint8_t *base, const struct call *calls, long count) {
  struct routes { void (*entry)(void); struct { struct route route, *address; } each[]; } *routes;
  long code_size = (count * STUB + PAGE) & -PAGE, size = code_size + ((count * sizeof routes->each[0] + 2 * PAGE) & -PAGE);
  long from = (long)(base + calls[0].end - 6) & -PAGE, span = (long)(base + calls[count - 1].end) - from;
  // Another file may have the same size and time.
  for (long i = 0; i < count; i++)
    if (base[calls[i].end - 5] != (calls[i].length == 5 ? 0xe8 : 0x15)) return;
  uint8_t *stubs = map_near(from, size);
  if (!stubs || sys(SYS_mprotect, from, span, PROT_READ | PROT_WRITE | PROT_EXEC, 0, 0)) return;
  routes = (struct routes *)(stubs + code_size), routes->entry = save_and_visit;
  for (long i = 0; i < count; i++) {
    struct route *route = routes->each[i].address = &routes->each[i].route;
    uint8_t *end = base + calls[i].end, *operand = end + *(int32_t *)(end - 4);
    route->site = calls[i].site, route->target = calls[i].length == 5 ? operand : *(void **)operand;
    uint8_t *at = route->next = route->rest = emit(stubs + i * STUB, 0xff, 0x25, &route->next);  // jmp
    at = emit(at, 0xff, 0x35, &routes->each[i].address);                                         // push
    at = emit(at, 0xff, 0x15, &routes->entry);                                                   // call
    *(uint32_t *)at = 0x08c48348;                                                                // add $8, %rsp
    emit(at + 4, 0xff, 0x25, &route->target);                                                    // jmp
  }
  if (!sys(SYS_mprotect, (long)stubs, code_size, PROT_READ | PROT_EXEC, 0, 0))
    for (long i = 0; i < count; i++) {
      // A call through the global offset table is a byte longer, and becomes a nop and a call.
      uint8_t *start = base + calls[i].end - 6;
      emit(start, calls[i].length == 5 ? *start : 0x90, 0xe8, stubs + i * STUB);
    }
  sys(SYS_mprotect, from, span, PROT_READ | PROT_EXEC, 0, 0);
}

__attribute__((constructor)) static void start(int argc, char **argv, char **env) {
  long size = 0;
  const struct table *table = map_file(env, "RACEDESK_CALLS=", 0, &size);
  if (!table || !(trace = map_file(env, "RACEDESK_TRACE=", 1, &trace_size))) return;
  trace_size /= sizeof *trace, site_count = table->sites;
  if (!(sites = map(0, site_count * sizeof *sites, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1))) return;
  const char *plan = map_file(env, "RACEDESK_PAUSES=", 0, &size);
  if (plan) read_plan(plan, size);

  const struct module *modules = (const void *)(table + 1), *end = modules + table->modules;
  for (struct link_map *loaded = _r_debug.r_map; loaded; loaded = loaded->l_next) {
    static struct stat file;
    if (sys(SYS_stat, (long)(*loaded->l_name ? loaded->l_name : "/proc/self/exe"), (long)&file, 0, 0, 0)) continue;
    for (const struct module *module = modules; module < end; module++)
      if (module->size == file.st_size && module->modified == file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec) {
        redirect((uint8_t *)loaded->l_addr, (const struct call *)end + module->first, module->calls);
        break;
      }
  }
}

// Those that are held when the program ends run before the detector does.
__attribute__((destructor)) static void finish(void) { over = 1; }
