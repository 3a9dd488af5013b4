// Model-labelled. The reader checks that a key is there and then fetches it, with the lock. The flag that it trusts is read without one, so `at` can throw and nothing catches it.
// expect: present spec-violated
#include <map>
#include <mutex>
#include <string>
#include <thread>

static std::mutex lock;
static std::map<std::string, int> table;
static bool present;

int main() {
    std::thread writer([] {
        present = true; // race:present
        std::lock_guard<std::mutex> guard(lock);
        table["answer"] = 42;
    });
    if (present) { // race:present
        std::lock_guard<std::mutex> guard(lock);
        table.at("answer");
    }
    writer.join();
}
