// Every way in which the library orders threads. The plain variables make `detect` check each.

#include <atomic>
#include <barrier>
#include <condition_variable>
#include <future>
#include <iostream>
#include <latch>
#include <memory>
#include <semaphore>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using std::cout;

template <class Body> void in_threads(Body body) {
    std::jthread one(body, 0), two(body, 1), three(body, 2);
}

static void initialisation() {
    std::once_flag once;
    int calls = 0, seen[3];
    in_threads([&](int index) {
        static std::string slow = (std::this_thread::sleep_for(1ms), "initialised once, slowly");
        std::call_once(once, [&] { calls++; });
        seen[index] = slow.size() + calls;
    });
    cout << seen[0] << seen[1] << seen[2] << '\n';
}

static void conditions() {
    std::mutex lock;
    std::condition_variable changed;
    int turn = 0;
    in_threads([&](int index) {
        std::unique_lock guard(lock);
        changed.wait(guard, [&] { return turn == 2 - index; });
        cout << index << turn++;
        std::notify_all_at_thread_exit(changed, std::move(guard));
    });
    std::unique_lock guard(lock);
    cout << (changed.wait_for(guard, 1ms, [] { return false; })) << '\n';
    std::condition_variable_any any;
    std::jthread stoppable([&](std::stop_token stop) {
        std::shared_mutex shared;
        std::shared_lock reading(shared);
        any.wait(reading, stop, [] { return false; });
    });
}

static void futures() {
    int plain = 0;
    std::shared_future<int> failing = std::async(std::launch::async, [&]() -> int {
        plain = 7;
        throw std::runtime_error("shared by all");
    });
    size_t lengths[3];
    in_threads([&, failing](int index) {
        try { failing.get(); } catch (const std::exception &error) { lengths[index] = std::string(error.what()).size() + plain; }
    });
    std::promise<int> late;
    std::future<int> result = late.get_future();
    cout << lengths[2] << int(result.wait_for(1ms)) << int(result.wait_until(std::chrono::system_clock::now() + 1ms));
    std::jthread setter([&] { late.set_value_at_thread_exit(1), plain = 8; });
    cout << result.get() << plain << '\n';
    try { std::promise<void>().get_future(); result.get(); } catch (const std::future_error &error) { cout << error.what() << '\n'; }
    try { std::thread().join(); } catch (const std::system_error &error) { cout << error.what() << '\n'; }
}

static void atomics() {
    int parts[3], total = 0, guarded = 0;
    std::atomic<int> gate = 0;
    std::latch started(3);
    std::binary_semaphore token(1);
    std::barrier meeting(3, [&]() noexcept { total += parts[0] + parts[1] + parts[2]; });
    auto shared = std::make_shared<int>(0);
    in_threads([&](int index) {
        started.arrive_and_wait();
        if (index == 0)
            gate = 1, gate.notify_all();
        gate.wait(0);
        parts[index] = index + *std::atomic_exchange(&shared, std::make_shared<int>(0));
        meeting.arrive_and_wait();
        token.acquire();
        guarded += total;
        token.release();
    });
    cout << guarded << '\n';
}

struct Grouped : std::numpunct<char> {
    std::string do_grouping() const override { return "\1"; }
};

// Nothing orders these threads. What they print is the same in any order.
static void streams() {
    std::locale grouped(std::locale(), new Grouped);
    auto print = [=](int) {
        std::ostringstream own;
        own.imbue(grouped);
        own << 12.5 << std::hex << 255;
        cout << 1 << 1.0 << '1' << "1" << std::string("1") << true << 1ul << std::flush;
        std::cerr << own.str() << &own << std::endl;
        std::clog << 22 << '\n';
    };
    in_threads(print);
    std::clog.imbue(grouped);
    in_threads(print);
    cout << std::endl;
}

int main() {
    initialisation();
    conditions();
    futures();
    atomics();
    streams();
}
