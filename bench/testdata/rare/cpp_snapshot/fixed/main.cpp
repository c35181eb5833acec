#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <unistd.h>

struct Schema {
    long columns = 4;
};

class Exporter {
public:
    long run(std::shared_ptr<const Schema> schema) {
        std::lock_guard<std::mutex> lock(mu_);
        long cells = schema->columns * pageSize_;
        schema.reset();
        return cells;
    }

    void resize(long n) {
        std::lock_guard<std::mutex> lock(mu_);
        pageSize_ = n;
    }

private:
    std::mutex mu_;
    long pageSize_ = 100;
};

int main() {
    Exporter exporter;
    std::shared_ptr<const Schema> schema = std::make_shared<Schema>();
    auto cached = schema;
    long cells = 0;
    std::thread job([&, mine = schema]() mutable { cells = exporter.run(std::move(mine)); });
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    cached.reset();
    exporter.resize(50);
    job.join();
    std::printf("%ld cells\n", cells);
    return cells != 400 && cells != 200;
}
