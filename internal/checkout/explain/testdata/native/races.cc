// The comments are as in races.c.
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>
#include "pair.h"

volatile long seen;

namespace shop {
struct Counted { long hits = 0; };

class Shelf : public Counted {
 public:
  Shelf() { size_ = 0; }
  void Add(long item);
  void Hit() {
    std::shared_lock<std::shared_mutex> lock(rw_);
    hits++; // race: Counted.hits; read rw_; read rw_; write-under-read-lock; -
  }
  void Price(int item) {
    std::unique_lock lock(mu_);
    lock.unlock();
    prices_[item] = size_; // race: Shelf.prices_; -; -; missing-lock; -
  }
  void Grow() {
    { std::scoped_lock lock(mu_, spare_); Resize(); }
  }
  long Size() const {
    return size_; // race: Shelf.size_; -; mu_ spare_; missing-lock; *
  }
  long Count() const {
    return items_.size(); // race: Shelf.items_; -; mu_; missing-lock; 1 of 2 mu_
  }

 private:
  void Resize() { size_ = 2; }
  std::mutex mu_, spare_;
  std::shared_mutex rw_;
  std::vector<long> items_;
  std::map<int, long> prices_;
  long size_;
};

void Shelf::Add(long item) {
  const std::lock_guard<std::mutex> guard{mu_};
  items_.push_back(item);
}
}  // namespace shop

struct Order { long total; };
struct Till { long total; std::vector<std::unique_ptr<Order>> orders; };

void add_up(void *arg) {
  auto *till = static_cast<Till *>(arg);
  for (auto &order : till->orders)
    order->total += till->total; // race: Order.total; -; -; missing-lock; -
}

class Mutex {
 public:
  void Lock() { pthread_mutex_lock(&handle_); }
  void Unlock() { pthread_mutex_unlock(&handle_); }
 private:
  pthread_mutex_t handle_ = PTHREAD_MUTEX_INITIALIZER;
};
struct MutexLock {
  explicit MutexLock(Mutex *mu) : mu_(mu) { mu_->Lock(); }
  ~MutexLock() { mu_->Unlock(); }
  Mutex *const mu_;
};
struct Door {
  void Open() {
    MutexLock lock(&latch_);
    open_ = true;
  }
  bool IsOpen() const {
    return open_; // race: Door.open_; -; latch_; missing-lock; 1 of 2 latch_
  }
  Mutex latch_;
  bool open_ = false;
};

struct Gate {
  void Shut() {
    std::unique_lock<std::mutex> lock(mu_, std::defer_lock);
    lock.lock();
    shut_ = true;
  }
  bool IsShut() const {
    return shut_; // race: Gate.shut_; -; mu_; missing-lock; 1 of 2 mu_
  }
  std::mutex mu_;
  bool shut_ = false;
};

template <typename F, typename G> void both(F first, G second) {
  struct Two { F f; G g; } two{first, second};
  pair([](void *p) { static_cast<Two *>(p)->f(); }, [](void *p) { static_cast<Two *>(p)->g(); }, &two);
}

int main() {
  auto shelf = std::make_shared<shop::Shelf>();
  both([&] { shelf->Hit(); }, [&] { shelf->Hit(); });
  both([&] { shelf->Price(1); }, [&] { shelf->Price(1); });
  both([&] { shelf->Grow(); }, [&] { seen = shelf->Size(); });
  both([&] { shelf->Add(1); }, [&] { seen = shelf->Count(); });

  Door door;
  both([&] { door.Open(); }, [&] { seen = door.IsOpen(); });

  Gate gate;
  both([&] { gate.Shut(); }, [&] { seen = gate.IsShut(); });

  Till till{};
  till.orders.push_back(std::make_unique<Order>());
  pair(add_up, add_up, &till);

  auto boxed = std::make_unique<long>();
  both([&] { *boxed = 1; },
       [&] { seen = *boxed; }); // race: *boxed; -; -; missing-lock; -

  long *front = nullptr, *spare = nullptr;
  both([&] { std::swap(front, spare); },
       [&] { seen = front != nullptr; }); // race: front; -; -; captured-variable; -

  long sum = 0, step = 2;
  both([&] { sum += step; },
       [&sum, step] { sum -= step; }); // race: sum; -; -; captured-variable; -
}
