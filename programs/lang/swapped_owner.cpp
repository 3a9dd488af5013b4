// Model-labelled. One thread replaces a shared_ptr while another copies it. The copy can count a block that has just been freed.
// expect: current spec-violated
#include <memory>
#include <thread>

struct Config {
    int limit;
};

int main() {
    auto current = std::make_shared<Config>(Config{1});
    std::thread reloader([&] {
        auto fresh = std::make_shared<Config>(Config{1});
        current = fresh; // race:current
    });
    {
        std::shared_ptr<Config> own = current; // race:current
    } // race:current
    reloader.join();
}
