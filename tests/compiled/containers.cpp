// Hot calls into the library, whose accesses are charged to the call, back out of it, and through
// an exception.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <vector>

static int checked(int value) {
    if (value % 1009 == 0) throw std::range_error("rare");
    return value % 13;
}

int main() {
    std::vector<int> values(600);
    long sum = 0;
    for (int round = 1; round <= 40; round++) {
        for (size_t i = 0; i < values.size(); i++) values[i] = (i * 7919 + round) % 5003;
        sum += std::count_if(values.begin(), values.end(), [&](int own) { return own > round; });
        sum += std::accumulate(values.begin(), values.end(), 0L);
        for (int value : values) {
            try {
                sum += std::max(checked(value), round % 7);
            } catch (const std::range_error &) {
                sum -= value;
            }
        }
    }
    std::printf("%ld\n", sum);
}
