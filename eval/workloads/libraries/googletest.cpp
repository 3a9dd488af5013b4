// Tests with threads and exceptions, on the system's GoogleTest.
#include <gtest/gtest.h>

#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

TEST(Counter, AddsUnderItsLock) {
    std::mutex lock;
    int count = 0;
    auto add = [&] {
        std::lock_guard<std::mutex> held(lock);
        EXPECT_LT(count++, 2);
    };
    std::thread first(add), second(add);
    first.join();
    second.join();
    EXPECT_EQ(count, 2);
}

TEST(Vector, ChecksItsBounds) { EXPECT_THROW((void)std::vector<double>(2).at(2), std::out_of_range); }

int main(int count, char **arguments) {
    GTEST_FLAG_SET(print_time, false);
    testing::InitGoogleTest(&count, arguments);
    return RUN_ALL_TESTS();
}
