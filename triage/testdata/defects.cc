// Each argument provokes one race, in code that gcc and clang name differently.
#include <sched.h>

#include <atomic>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#ifndef ITEM
#define ITEM int
#endif
#define KEEP __attribute__((noinline))

long cell;
char text[64];

namespace {
KEEP void hidden_write(int value) { cell = value; }
struct Hidden {
  KEEP void write() { cell = 3; }
};
}  // namespace

namespace till {
KEEP static void file_write(const char *) { cell = 4; }
KEEP void shared_write() { cell = 5; }

template <class T> struct Box {
  std::vector<T> items;
  KEEP void operator<<(T item) { items.push_back(item); }
  KEEP std::size_t size() const { return items.size(); }
};

struct Label {
  KEEP void set(const std::string &from) { std::memcpy(text, from.data(), from.size()); }
};
struct Price {
  KEEP void set(const std::string &from) { std::memcpy(text, from.data(), from.size()); }
};

struct Clerk {
  KEEP std::function<void()> open() const { return [] { cell = 6; }; }
  KEEP std::function<void()> close() const { return [] { cell = 7; }; }
};
}  // namespace till

KEEP void reset() { cell = 0; }

auto pay = [] { cell = 8; };
auto refund = [] { cell = 9; };

// A relaxed atomic orders the threads for us, and for the detector not at all.
void race(std::function<void()> first, std::function<void()> second) {
#ifdef SWAPPED
  std::swap(first, second);
#endif
  std::atomic<bool> done{false};
  std::thread thread([&] {
    first();
    done.store(true, std::memory_order_relaxed);
  });
  while (!done.load(std::memory_order_relaxed)) sched_yield();
  second();
  thread.join();
}

int main(int, char **argv) {
  std::string defect = argv[1];
  till::Box<ITEM> box;
  box.items.reserve(4);
  auto label = [&] { till::Label().set(defect); };
  auto price = [&] { till::Price().set(defect); };
  if (defect == "anonymous") race([] { hidden_write(2); }, reset);
  if (defect == "anonymous-class") race([] { Hidden().write(); }, reset);
  if (defect == "static") race([] { till::file_write(""); }, reset);
  if (defect == "namespace") race(till::shared_write, reset);
  if (defect == "template") race([&] { box << ITEM(); }, [&] { cell = box.size(); });
  if (defect == "memcpy-label") race(label, label);
  if (defect == "memcpy-price") race(price, price);
  if (defect == "lambda-open") race(till::Clerk().open(), reset);
  if (defect == "lambda-close") race(till::Clerk().close(), reset);
  if (defect == "global-pay") race(pay, reset);
  if (defect == "global-refund") race(refund, reset);
}
