// Runs two functions on two threads, one after the other, with nothing that the detector takes for an order.
#include <pthread.h>
#include <unistd.h>

typedef void (*step_t)(void *);
static struct { step_t first; void *shared; } pair_job;
static int pair_done;

static void *pair_first(void *unused) {
  pair_job.first(pair_job.shared);
  __atomic_store_n(&pair_done, 1, __ATOMIC_RELAXED);
  return unused;
}

static void pair(step_t first, step_t second, void *shared) {
  pthread_t thread;
  pair_job.first = first;
  pair_job.shared = shared;
  __atomic_store_n(&pair_done, 0, __ATOMIC_RELAXED);
  pthread_create(&thread, 0, pair_first, 0);
  while (!__atomic_load_n(&pair_done, __ATOMIC_RELAXED)) usleep(200);
  second(shared);
  pthread_join(thread, 0);
}
