// Provokes the ThreadSanitizer report that its argument names.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <thread>

// Relaxed atomics order the threads for us, and for the detector not at all.
static std::atomic<bool> done;

template <class First, class Second> void one_after_the_other(First first, Second second) {
  std::thread thread([&] {
    first();
    done.store(true, std::memory_order_relaxed);
  });
  while (!done.load(std::memory_order_relaxed)) sched_yield();
  second();
  thread.join();
}

long counter;

struct Shape {
  virtual ~Shape() { counter++; }
  virtual void draw() {}
};
struct Square : Shape {
  ~Square() override {}
};

pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;

void lock_both(pthread_mutex_t *first, pthread_mutex_t *second) {
  pthread_mutex_lock(first);
  pthread_mutex_lock(second);
  pthread_mutex_unlock(second);
  pthread_mutex_unlock(first);
}

int main(int, char **argv) {
  alarm(120);
  std::string report = argv[1];
  if (report == "global") {
    one_after_the_other([] { counter = 1; }, [] { counter = 2; });
  } else if (report == "descriptor") {
    int ends[2];
    if (pipe(ends) != 0) return 1;
    one_after_the_other([&] { return write(ends[1], "x", 1); }, [&] { close(ends[1]); });
  } else if (report == "vptr") {
    Shape *shape = new Square;
    one_after_the_other([&] { shape->draw(); }, [&] { shape->~Shape(); });
  } else if (report == "freed") {
    long *cell = new long;
    one_after_the_other([&] { delete cell; }, [&] { *cell = 1; });
  } else if (report == "inversion") {
    std::thread([] {
      lock_both(&left, &right);
      lock_both(&right, &left);
    }).join();
  } else if (report == "unlock") {
    pthread_mutex_unlock(&left);
  } else if (report == "destroy") {
    pthread_mutex_lock(&left);
    pthread_mutex_destroy(&left);
  } else if (report == "leak") {
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * { return nullptr; }, nullptr);
    // Only a thread that has finished is a leak, and the runtime waits for that at exit.
  } else if (report == "signal") {
    signal(SIGUSR1, [](int) { counter = reinterpret_cast<long>(malloc(1)); });
    kill(getpid(), SIGUSR1);
  } else if (report == "errno") {
    signal(SIGUSR1, [](int) {
      if (!done.exchange(true)) errno = 7;
    });
    // gcc's runtime can lose a signal, so it is sent until it has arrived.
    std::thread sender([main = pthread_self()] {
      for (; !done; usleep(10000)) pthread_kill(main, SIGUSR1);
    });
    while (!done) usleep(100);
    sender.join();
  }
}
