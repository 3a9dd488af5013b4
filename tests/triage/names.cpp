// One race, on memory and in code of the kind that a macro chooses. Suppressions name its parts.
#include <thread>
#include <unistd.h>
#include <vector>

namespace app {
struct Stats {
    int hits;
    void bump(int by) { hits += by; }
};
Stats stats, *block;
std::vector<int> row(4);
namespace {
int hidden;
}
template <class T> T *set(T *place, const std::vector<T> &) { return &(*place = 1); }
} // namespace app

void work() {
#if defined MEMBER
    app::stats.bump(1);
#elif defined HEAP || defined LOCAL
    app::block->bump(1);
#elif defined TEMPLATE
    [] { app::set(&app::hidden, app::row); }();
#elif defined LIBRARY
    app::row.assign(4, 1);
#endif
}

void make_block() { app::block = new app::Stats(); }
std::thread start_worker() { return std::thread(work); }

int main() {
    make_block();
#ifdef LOCAL
    app::Stats local{};
    app::block = &local;
#endif
    std::thread worker = start_worker();
    usleep(20000);
    work();
    worker.join();
}
