// Model-labelled. Two vectors of one type race in the same library code. Reading the size of one is printed, while the other's is only compared with a bound that it never reaches.
// expect: shown output-differs
// expect: bounded k-witness-harmless
#include <cassert>
#include <cstdio>
#include <thread>
#include <vector>

static std::vector<int> shown, bounded;

int main() {
    shown.reserve(4);
    bounded.reserve(4);
    std::thread writer([] {
        bounded.push_back(1); // race:bounded
        shown.push_back(1); // race:shown
    });
    size_t size = bounded.size(); // race:bounded
    assert(size < 4);
    size = shown.size(); // race:shown
    writer.join();
    std::printf("%zu\n", size);
}
