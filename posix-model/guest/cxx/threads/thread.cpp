// `std::thread`, `call_once` and the clocks.

#include <chrono>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <unistd.h>

namespace {

void *run_thread(void *state) {
    std::thread::_State_ptr(static_cast<std::thread::_State *>(state))->_M_run();
    return nullptr;
}

void throw_if(int error) {
    if (error)
        std::__throw_system_error(error);
}

std::chrono::nanoseconds read_clock(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

} // namespace

namespace std {

thread::_State::~_State() {}

void thread::_M_start_thread(_State_ptr state, void (*)()) {
    throw_if(pthread_create(&_M_id._M_thread, nullptr, run_thread, state.get()));
    state.release();
}

void thread::join() {
    throw_if(joinable() ? pthread_join(native_handle(), nullptr) : EINVAL);
    _M_id = id();
}

void thread::detach() {
    throw_if(joinable() ? pthread_detach(native_handle()) : EINVAL);
    _M_id = id();
}

unsigned thread::hardware_concurrency() noexcept { return sysconf(_SC_NPROCESSORS_ONLN); }

__thread void *__once_callable;
__thread void (*__once_call)();

extern "C" void __once_proxy() { __once_call(); }

namespace chrono {

constexpr bool system_clock::is_steady, steady_clock::is_steady;

system_clock::time_point system_clock::now() noexcept {
    return time_point(read_clock(CLOCK_REALTIME));
}

steady_clock::time_point steady_clock::now() noexcept {
    return time_point(read_clock(CLOCK_MONOTONIC));
}

} // namespace chrono
} // namespace std
