#include <chrono>
#include <cstdio>
#include <future>
#include <mutex>
#include <thread>
#include <unistd.h>

using namespace std::chrono_literals;

class Shard {
public:
    long hold(std::promise<void> &renewed) {
        renewed.set_value();
        std::this_thread::sleep_for(40ms); // serve one term
        note();
        std::lock_guard<std::mutex> lock(stateMu_);
        return checkpoint_;
    }

    void standBy(std::future<void> renewed) {
        if (renewed.wait_for(50ms) == std::future_status::ready)
            return;
        takeOver();
        note();
    }

private:
    void takeOver() {
        std::lock_guard<std::mutex> lock(stateMu_);
        checkpoint_ += 100;
    }

    void note() {
        std::lock_guard<std::mutex> lock(auditMu_);
        audited_++;
    }

    std::mutex stateMu_, auditMu_;
    long checkpoint_ = 7;
    long audited_ = 0;
};

int main() {
    Shard shard;
    std::promise<void> renewed;
    auto watch = renewed.get_future();
    long seen = 0;
    std::thread holder([&] { seen = shard.hold(renewed); });
    std::thread standby([&] { shard.standBy(std::move(watch)); });
    holder.join();
    standby.join();
    std::printf("checkpoint %ld\n", seen);
    return seen != 7 && seen != 107;
}
