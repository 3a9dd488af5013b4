// Model-labelled. A relaxed flag keeps the reader behind the writer, but orders nothing.
// expect: message single-ordering
#include <atomic>
#include <iostream>
#include <string>
#include <thread>

int main() {
    std::string message;
    std::atomic<bool> ready{false};
    std::thread writer([&] {
        message = "a text that is too long for the string itself"; // race:message
        ready.store(true, std::memory_order_relaxed);
    });
    while (!ready.load(std::memory_order_relaxed))
        std::this_thread::yield();
    std::cout << message << '\n'; // race:message
    writer.join();
}
