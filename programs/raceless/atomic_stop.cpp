// Model-labelled. stop() clears the flag and notifies without the mutex, so the notify can fall between the worker's test and its wait. The flag is atomic, so there is no data race: the right report is a deadlock under `failures`.
// expect: failure
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

class Encoder {
    std::mutex m;
    std::condition_variable wake, drained;
    std::deque<int> frames;
    std::atomic<bool> running{true};
    unsigned digest = 0;
    std::thread worker;

    void loop() {
        std::unique_lock<std::mutex> lock(m);
        while (running) {
            if (frames.empty()) {
                drained.notify_all();
                wake.wait(lock);
                continue;
            }
            int frame = frames.front();
            for (int i = 0; i < 3000; i++)
                digest = digest * 131 + frame + i;
            frames.pop_front();
        }
    }

public:
    Encoder() { worker = std::thread([this] { loop(); }); }

    void submit(int frame) {
        std::lock_guard<std::mutex> lock(m);
        frames.push_back(frame);
        wake.notify_one();
    }

    void flush() {
        std::unique_lock<std::mutex> lock(m);
        drained.wait(lock, [&] { return frames.empty(); });
    }

    void poke() {
        std::lock_guard<std::mutex> lock(m);
        wake.notify_one();
    }

    unsigned stop() {
        running = false;
        wake.notify_all();
        worker.join();
        return digest;
    }
};

int main() {
    Encoder e;
    for (int f = 0; f < 100; f++)
        e.submit(f);
    e.flush();
    e.poke();
    std::printf("%x\n", e.stop());
    return 0;
}
