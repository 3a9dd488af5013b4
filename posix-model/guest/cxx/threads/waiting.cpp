// Condition variables and futures.

#include <condition_variable>
#include <future>
#include <stdlib.h>

#include "futex.h"

namespace {

using ExitAction = std::__at_thread_exit_elt;

__thread ExitAction *exit_actions;
__thread pthread_key_t exit_key;

void run_exit_actions() {
    while (ExitAction *action = exit_actions) {
        exit_actions = action->_M_next;
        action->_M_cb(action);
    }
}

// The destructors of keys run after those of thread-local variables, as these actions must. Each
// thread makes its own key, since agreeing on one would order the threads.
void at_thread_exit(ExitAction *action, void (*run)(void *)) {
    if (!exit_actions) {
        auto finish = [](void *) {
            run_exit_actions();
            pthread_key_delete(exit_key);
        };
        if (int error = pthread_key_create(&exit_key, finish))
            std::__throw_system_error(error);
        pthread_setspecific(exit_key, action);
        atexit(run_exit_actions);
    }
    *action = {exit_actions, run};
    exit_actions = action;
}

bool wait_on_word(unsigned *word, unsigned expected, bool has_deadline, timespec deadline,
                  int clock) {
    if (has_deadline && deadline.tv_sec < 0)
        return false;
    return forebode::futex_wait(word, expected, has_deadline ? &deadline : nullptr, clock);
}

struct FutureCategory : std::error_category {
    const char *name() const noexcept override { return "future"; }

    std::string message(int code) const override {
        switch (std::future_errc(code)) {
        case std::future_errc::future_already_retrieved:
            return "Future already retrieved";
        case std::future_errc::promise_already_satisfied:
            return "Promise already satisfied";
        case std::future_errc::no_state:
            return "No associated state";
        case std::future_errc::broken_promise:
            return "Broken promise";
        default:
            return "Unknown error";
        }
    }
};

[[clang::no_destroy]] const FutureCategory future_errors;

} // namespace

namespace std {

condition_variable::condition_variable() noexcept = default;
condition_variable::~condition_variable() noexcept = default;
void condition_variable::notify_one() noexcept { pthread_cond_signal(native_handle()); }
void condition_variable::notify_all() noexcept { pthread_cond_broadcast(native_handle()); }

void condition_variable::wait(unique_lock<mutex> &lock) noexcept(_GLIBCXX_RELEASE < 12) {
    pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}

void notify_all_at_thread_exit(condition_variable &condition, unique_lock<mutex> lock) {
    struct Notification : ExitAction {
        condition_variable &condition;
        unique_lock<mutex> lock;
    };
    at_thread_exit(new Notification{{}, condition, std::move(lock)}, [](void *action) {
        // The lock goes last, because a waiter that gets it may destroy the condition.
        unique_ptr<Notification>(static_cast<Notification *>(action))->condition.notify_all();
    });
}

bool __atomic_futex_unsigned_base::_M_futex_wait_until(unsigned *word, unsigned expected,
                                                       bool has_deadline, chrono::seconds whole,
                                                       chrono::nanoseconds part) {
    timespec deadline{whole.count(), part.count()};
    return wait_on_word(word, expected, has_deadline, deadline, FUTEX_CLOCK_REALTIME);
}

bool __atomic_futex_unsigned_base::_M_futex_wait_until_steady(unsigned *word, unsigned expected,
                                                              bool has_deadline,
                                                              chrono::seconds whole,
                                                              chrono::nanoseconds part) {
    return wait_on_word(word, expected, has_deadline, {whole.count(), part.count()}, 0);
}

void __atomic_futex_unsigned_base::_M_futex_notify_all(unsigned *word) {
    forebode::futex_wake_all(word);
}

const error_category &future_category() noexcept { return future_errors; }
future_error::~future_error() noexcept {}
const char *future_error::what() const noexcept { return logic_error::what(); }
void __throw_future_error(int code) { throw future_error(make_error_code(future_errc(code))); }

__future_base::_Result_base::_Result_base() = default;
__future_base::_Result_base::~_Result_base() = default;

void __future_base::_State_baseV2::_Make_ready::_M_set() { at_thread_exit(this, _S_run); }

void __future_base::_State_baseV2::_Make_ready::_S_run(void *action) {
    unique_ptr<_Make_ready> self(static_cast<_Make_ready *>(action));
    if (auto state = self->_M_shared_state.lock())
        state->_M_status._M_store_notify_all(_Status::__ready, memory_order_release);
}

} // namespace std
