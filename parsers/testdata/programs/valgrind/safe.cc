// Provokes the Helgrind or DRD report that its argument names.
#include <unistd.h>

#include <mutex>
#include <string>
#include <thread>

namespace shop {
struct Safe {
  std::mutex in, out;
  long total = 0;
  void deposit() { std::lock_guard<std::mutex> held(in); total = 1; }
  void withdraw() { std::lock_guard<std::mutex> held(out); total = 2; }
  void open() { std::lock_guard<std::mutex> first(in), second(out); }
  void close() { std::lock_guard<std::mutex> first(out), second(in); }
};
}  // namespace shop

int main(int, char **argv) {
  auto safe = new shop::Safe;
  if (std::string(argv[1]) == "locks") {
    std::thread other([&] { safe->deposit(); });
    usleep(100000);
    safe->withdraw();
    other.join();
  } else {
    safe->open();
    safe->close();
  }
}
