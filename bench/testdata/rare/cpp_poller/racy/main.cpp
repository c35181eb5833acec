#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <thread>
#include <unistd.h>

static std::atomic<int> polls{0};

class Poller {
public:
    virtual ~Poller() {
        // Race: the vptr has changed before the thread is joined.
        stop();
    }
    void start() {
        thread_ = std::thread([this] { run(); });
    }
    void stop() {
        if (thread_.joinable())
            thread_.join();
    }

protected:
    virtual int poll() { return 0; }

private:
    void run() {
        int found = poll();
        polls += found;
    }
    std::thread thread_;
};

class DiskPoller : public Poller {
protected:
    int poll() override { return 1; }
};

int main() {
    std::unique_ptr<Poller> p = std::make_unique<DiskPoller>();
    p->start();
    std::this_thread::sleep_for(std::chrono::milliseconds(40));
    std::printf("%d polls so far\n", polls.load());
    p.reset();
    return polls.load() > 1;
}
