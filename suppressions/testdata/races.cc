// One defect for each argument, with the names that are hardest to write a rule for.
#include <atomic>
#include <mutex>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

// Relaxed atomics put the two halves in order without telling the detector.
static std::atomic<bool> done;

template <class A, class B> void collide(A first, B second) {
  std::thread a([&] { first(); done.store(true, std::memory_order_relaxed); });
  std::thread b([&] { while (!done.load(std::memory_order_relaxed)) std::this_thread::yield(); second(); });
  a.join();
  b.join();
}

namespace depot {
template <class T> struct Shelf {
  T item;
  template <class U> void put(U const *value, void (*)(int)) { item = *value; }
  void operator<<(T value) { item = value; }
};
struct Bin {
  std::vector<int> parts;
  void add(int part) { parts.push_back(part); }
};
void inOrder(std::mutex &a, std::mutex &b) { std::lock_guard<std::mutex> x(a), y(b); }
void release(pthread_mutex_t *gate) { pthread_mutex_unlock(gate); }
} // namespace depot

namespace {
void restock(int *level) { ++*level; }
} // namespace

long tally;

int main(int, char **argv) {
  std::string which = argv[1];
  int *level = new int(0);
  if (which == "lambda") collide([=] { *level = 1; }, [=] { *level = 2; });
  if (which == "global") collide([] { tally = 1; }, [] { tally = 2; });
  if (which == "internal") collide([=] { restock(level); }, [=] { restock(level); });
  depot::Shelf<long> shelf;
  int value = 1;
  if (which == "template") collide([&] { shelf.put(&value, nullptr); }, [&] { shelf.put(&value, nullptr); });
  if (which == "operator") collide([&] { shelf << 1; }, [&] { shelf << 2; });
  depot::Bin bin;
  if (which == "vector") collide([&] { bin.add(1); }, [&] { bin.add(2); });
  std::mutex a, b;
  if (which == "inversion") { depot::inOrder(a, b); depot::inOrder(b, a); }
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  if (which == "unlock") depot::release(&gate);
}
