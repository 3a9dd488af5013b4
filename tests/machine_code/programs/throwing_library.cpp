#include <cstdio>
#include <pthread.h>
#include <stdexcept>
#include <string>

namespace {
struct Noisy {
    const char *name;
    ~Noisy() { std::printf("leaving %s\n", name); }
};
} // namespace

void fail(int how) {
    Noisy own{"fail"};
    if (how == 0)
        throw std::runtime_error("from the library");
    if (how == 1)
        throw 4.5;
    if (how == 2)
        std::string("short").at(9) = '!';
    if (how == 3)
        pthread_exit(nullptr);
}

int shield(void (*risky)(int), int how) {
    Noisy own{"shield"};
    try {
        risky(how);
    } catch (const std::logic_error &) {
        return 1;
    } catch (int number) {
        return number;
    } catch (const std::exception &error) {
        std::printf("passing on `%s`\n", error.what());
        throw;
    }
    return 0;
}

void promise(void (*risky)(int)) noexcept { risky(1); }
