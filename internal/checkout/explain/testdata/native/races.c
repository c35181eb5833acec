// A comment "race: VARIABLE; LOCKS HERE; LOCKS THERE; SHAPE; ODD ONE OUT" stands on the later access. A dash is none, and ? unknown.
#include <stdlib.h>
#include <string.h>
#include "pair.h"

typedef struct stock_s stock_t;
struct stock_s {
  pthread_mutex_t mu, other;
  pthread_rwlock_t rw;
  long left, sold, price, owed, paid;
  char *label;
  struct entry { long left; } *entries;
};

static void take(pthread_mutex_t *mutex) { pthread_mutex_lock(mutex); }
static void stock_lock(stock_t *s) { pthread_mutex_lock(&s->mu); }

static stock_t *stock_new(void) {
  stock_t *s = calloc(1, sizeof(*s));
  pthread_mutex_init(&s->mu, 0);
  pthread_mutex_init(&s->other, 0);
  pthread_rwlock_init(&s->rw, 0);
  s->left = 3;
  s->label = calloc(32, 1);
  s->entries = calloc(2, sizeof(struct entry));
  return s;
}

static void restock_locked(stock_t *s) { s->left += s->sold; }
static void restock(void *arg) {
  stock_t *s = arg;
  pthread_mutex_lock(&s->mu);
  if (s->left > 100) {
    pthread_mutex_unlock(&s->mu);
    return;
  }
  restock_locked(s);
  pthread_mutex_unlock(&s->mu);
}
volatile long seen;
static void level(void *arg) {
  seen = ((stock_t *)arg)->left; // race: stock_s.left; -; s->mu; missing-lock; 2 of 3 s->mu
}

static void price(void *arg) {
  stock_t *s = arg;
  pthread_rwlock_rdlock(&s->rw);
  s->price++; // race: stock_s.price; read s->rw; read s->rw; write-under-read-lock; -
  pthread_rwlock_unlock(&s->rw);
}

static void owe(void *arg) {
  stock_t *s = arg;
  stock_lock(s);
  s->owed = 1;
  pthread_mutex_unlock(&s->mu);
}
static void settle(void *arg) {
  stock_t *s = arg;
  take(&s->other);
  s->owed = 0; // race: stock_s.owed; s->other; s->mu; different-locks; *
  pthread_mutex_unlock(&s->other);
}

static void bump(long *counter) {
  (*counter)++; // race: stock_s.paid; -; -; missing-lock; -
}
static void pay(void *arg) {
  stock_t *s = arg;
  bump(&s->paid);
}

static const char *label_of(stock_t *s) {
  pthread_mutex_lock(&s->mu);
  const char *label = s->label;
  pthread_mutex_unlock(&s->mu);
  return label;
}
static void relabel(void *arg) {
  stock_t *s = arg;
  stock_lock(s);
  s->label[0] = 't';
  pthread_mutex_unlock(&s->mu);
}
static void show(void *arg) {
  const char *label = label_of(arg);
  __atomic_store_n(&pair_done, 2, __ATOMIC_RELAXED);
  while (__atomic_load_n(&pair_done, __ATOMIC_RELAXED) != 3) usleep(200);
  seen = label[0]; // race: *stock_s.label; -; s->mu; escapes-lock; *
}
static void *show_thread(void *arg) { show(arg); return 0; }

static void count_entry(void *arg) {
  stock_t *s = arg;
  s->entries[1].left = s->sold; // race: entry.left; -; -; missing-lock; -
}

static char *cache;
static void fill(void *unused) {
  if (!cache) // race: cache; -; -; check-then-act; -
    cache = malloc(8);
}

static void by_pointer(void *arg) { *(long *)arg = 1; }
static void by_any_name(void *arg) {
  *(long *)arg = 2; // race: ?; -; -; -; -
}

#define BOTH(s) ((s)->sold = 1)
static void in_macro(void *arg) {
  stock_t *s = arg;
  s->price = BOTH(s); // race: ?; -; -; -; -
}
#define SELL(s, n) do { (s)->sold += (n); } while (0)
static void sell(void *arg) {
  stock_t *s = arg;
  SELL(s, 2); // race: stock_s.sold; -; -; missing-lock; -
}
static void through_pointer(void *arg) { ((long *)arg)[(sizeof(pthread_mutex_t) * 2 + sizeof(pthread_rwlock_t)) / sizeof(long) + 1] = 4; }

static pthread_mutex_t stats_mu = PTHREAD_MUTEX_INITIALIZER;
static long hits, misses, stopped;
#define STATS_LOCK() pthread_mutex_lock(&stats_mu)
#define STATS_UNLOCK() pthread_mutex_unlock(&stats_mu)
#define LOCK(x) do { pthread_mutex_lock(&(x)->other); } while (0)
#define UNLOCK(x) pthread_mutex_unlock(&(x)->other)
static void hit(void *arg) {
  STATS_LOCK();
  hits++;
  STATS_UNLOCK();
}
static void hit_stock(void *arg) {
  stock_t *stock = arg;
  LOCK(stock);
  hits = 0; // race: hits; stock->other; stats_mu; different-locks; *
  UNLOCK(stock);
}

static void stop(void *arg) {
#ifdef _WIN32
#else
  pthread_mutex_lock(&stats_mu);
#endif
  stopped = 1;
  stopped += misses;
  pthread_mutex_unlock(&stats_mu);
}
static void is_stopped(void *arg) {
  seen = stopped; // race: stopped; -; stats_mu; missing-lock; 2 of 3 stats_mu
}

typedef struct { pthread_mutex_t handle; } os_mutex_t;
static os_mutex_t miss_mu = {PTHREAD_MUTEX_INITIALIZER};
static void os_thread_lock(os_mutex_t *m) { pthread_mutex_lock(&m->handle); }
static void miss(void *arg) {
  os_thread_lock(&miss_mu);
  misses = 1;
  pthread_mutex_unlock(&miss_mu.handle);
}
static void count_misses(void *arg) {
  seen = misses; // race: misses; -; miss_mu; missing-lock; *
}

struct call { union { long depth; } u; };
struct text { union { long depth; } u; };
static void deepen(void *arg) {
  struct text *t = arg;
  t->u.depth = 1; // race: text.u.depth; -; -; missing-lock; -
}

static long *heap, *spare, *list;
static void store(void *unused) {
  *heap = 2; // race: *heap; -; -; missing-lock; -
}
static void wipe(void *size) {
  memset(list, 0, (size_t)size); // race: *list; -; -; missing-lock; -
}
static void forget(long **p) {
  *p = 0; // race: spare; -; -; missing-lock; -
}
static void forget_spare(void *unused) { forget(&spare); }

int main(void) {
  heap = malloc(8), list = malloc(8);
  pair(store, store, 0);
  pair(wipe, wipe, (void *)8);
  pair(forget_spare, forget_spare, 0);
  pair(deepen, deepen, malloc(8));
  pair(hit, hit_stock, stock_new());
  pair(stop, is_stopped, 0);
  pair(miss, count_misses, 0);
  pair(restock, level, stock_new());
  pair(price, price, stock_new());
  pair(owe, settle, stock_new());
  pair(pay, pay, stock_new());
  pair(count_entry, count_entry, stock_new());
  pair(fill, fill, 0);
  pair(by_pointer, by_any_name, malloc(8));
  pair(sell, sell, stock_new());
  pair(through_pointer, in_macro, stock_new());

  pthread_t thread;
  stock_t *s = stock_new();
  pthread_create(&thread, 0, show_thread, s);
  while (__atomic_load_n(&pair_done, __ATOMIC_RELAXED) != 2) usleep(200);
  relabel(s);
  __atomic_store_n(&pair_done, 3, __ATOMIC_RELAXED);
  pthread_join(thread, 0);
}
