// Exceptions and the end of a thread pass through frames of both kinds.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <thread>

void fail(int how);
int shield(void (*risky)(int), int how);
void promise(void (*risky)(int)) noexcept;

int main() {
    for (int how : {0, 1, 2, 4}) {
        try {
            std::printf("%d\n", shield(fail, how));
        } catch (const std::exception &error) {
            std::printf("caught `%s`\n", error.what());
        } catch (double number) {
            std::cout << "caught " << number << std::endl;
        }
    }
    std::printf("%d\n", shield([](int how) { throw how; }, 7));
    std::thread(shield, fail, 3).join();
    std::set_terminate([] { std::exit(std::puts("terminated") < 0); });
    try {
        promise(fail);
    } catch (...) {
        std::puts("not reached");
    }
}
