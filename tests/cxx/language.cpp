// Exceptions, run-time types, statics and allocation.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <exception>
#include <new>
#include <pthread.h>
#include <stdexcept>
#include <system_error>
#include <typeinfo>

struct Noisy {
    const char *name;
    ~Noisy() { printf("~%s with %d in flight\n", name, std::uncaught_exceptions()); }
};

struct Top { int top = 1; virtual ~Top() {} };
struct Left : virtual Top { int left = 2; };
struct Right : virtual Top { int right = 3; };
struct Diamond : Left, Right { int own = 4; };
struct Plain { int plain = 5; virtual ~Plain() {} };
struct First : Plain { int first = 6; };
struct Second : Plain { int second = 7; };
struct Twice : First, Second, Left {};
struct Hidden : private First, Right { Plain *inner() { return this; } };
struct Mixed : private virtual Top, Left {};
enum class Colour { red, green };

template <class Caught, class Thrown> void attempt(const char *name, Thrown thrown) {
    try {
        throw thrown;
    } catch (Caught) {
        printf("%s is caught\n", name);
    } catch (...) {
        printf("%s passes\n", name);
    }
}
#define ATTEMPT(Caught, thrown) attempt<Caught>(#thrown " as " #Caught, thrown)

static void quiet() noexcept {}
static void loud() {}

static void handlers() {
    static int number, *pointer;
    static Diamond diamond;
    using Loud = void (*)();
    using Quiet = void (*)() noexcept;
    ATTEMPT(int, 1); ATTEMPT(long, 1); ATTEMPT(Colour, Colour::red); ATTEMPT(int, Colour::red);
    ATTEMPT(Top &, Diamond()); ATTEMPT(Plain &, Twice()); ATTEMPT(Second &, Twice());
    ATTEMPT(First &, Hidden()); ATTEMPT(Top &, Mixed()); ATTEMPT(Diamond &, Left());
    ATTEMPT(const int *, &number); ATTEMPT(int *, (const int *)&number); ATTEMPT(void *, &number);
    ATTEMPT(const int **, &pointer); ATTEMPT(const int *const *, &pointer); ATTEMPT(void **, &pointer);
    ATTEMPT(Top *, (Diamond *)0); ATTEMPT(Plain *, (Twice *)0); ATTEMPT(Top **, (Diamond **)0);
    ATTEMPT(int *, nullptr); ATTEMPT(int Top::*, nullptr); ATTEMPT(int, nullptr);
    ATTEMPT(Loud, &quiet); ATTEMPT(Quiet, &loud); ATTEMPT(void *, &loud);
    ATTEMPT(const int Top::*, &Top::top); ATTEMPT(int Left::*, &Top::top);
    try { throw Diamond(); } catch (Right right) { printf("%d %d\n", right.right, right.top); }
    try { throw &diamond; } catch (Top *top) { printf("%d\n", top == &diamond); }
    try { throw nullptr; } catch (int Top::*member) { printf("%d\n", member == nullptr); }
}

template <class To, class From> void cast(From *from) {
    To *to = dynamic_cast<To *>(from);
    printf("%s: %td\n", typeid(*from).name(), to ? (char *)to - (char *)from : -1);
}

static void casts() {
    Diamond diamond;
    Twice twice;
    Hidden hidden;
    cast<Diamond, Top>(&diamond); cast<Right, Left>(&diamond); cast<Left, Top>(&diamond);
    cast<Plain, Top>(&diamond); cast<void, Right>(&diamond);
    cast<Twice, Plain>((Second *)&twice); cast<First, Plain>((Second *)&twice);
    cast<Plain, Top>(&twice); cast<Second, Top>(&twice); cast<Top, Plain>((First *)&twice);
    cast<Hidden>(hidden.inner()); cast<First>(hidden.inner()); cast<Right>(hidden.inner());
    cast<First, Right>(&hidden);
    Top *volatile none = nullptr;
    try { (void)dynamic_cast<Plain &>((Top &)diamond); } catch (std::exception &e) { puts(e.what()); }
    try { puts(typeid(*none).name()); } catch (std::exception &e) { puts(e.what()); }
    for (auto *type : {&typeid(Diamond), &typeid(std::out_of_range), &typeid(unsigned long)}) {
        int status;
        char *name = abi::__cxa_demangle(type->name(), nullptr, nullptr, &status);
        printf("%s %d %zx\n", name, status, type->hash_code());
        free(name);
    }
}

static void describe(const std::exception &outer) {
    puts(outer.what());
    try { std::rethrow_if_nested(outer); } catch (const std::exception &inner) { describe(inner); }
}

static void lifetimes() {
    std::exception_ptr kept;
    try {
        Noisy local{"local"};
        try {
            throw Noisy{"thrown"};
        } catch (...) {
            kept = std::current_exception();
            try { throw; } catch (Noisy &same) { same.name = "renamed"; }
            try { throw 1; } catch (int) {}
            throw;
        }
    } catch (Noisy &noisy) {
        printf("%s %d\n", noisy.name, kept == std::current_exception());
    }
    try { std::rethrow_exception(kept); } catch (Noisy &noisy) { puts(noisy.name); }
    kept = std::make_exception_ptr(std::range_error("made"));
    try {
        try { std::rethrow_exception(kept); } catch (...) { std::throw_with_nested(std::logic_error("outer")); }
    } catch (const std::exception &error) {
        describe(error);
    }
    describe(std::system_error(ENOENT, std::system_category(), "open"));
    for (int code = 0; code < 135; code++)
        putchar(std::error_code(code, std::system_category()) == std::errc(code) ? 'x' : '.');
    printf(" %d\n", bool(std::current_exception()));
}

static int flaky() {
    static int attempts;
    static int value = ++attempts < 3 ? throw attempts : attempts;
    return value;
}

static void allocation() {
    struct alignas(256) Wide { char byte; };
    Wide *wide = new Wide[3];
    printf("%d\n", int(uintptr_t(wide) % 256));
    delete[] wide;
    volatile size_t huge = SIZE_MAX / 4;
    void *volatile block = operator new[](huge, std::nothrow);
    printf("%d\n", block == nullptr);
    std::set_new_handler([] { puts("no room"), std::set_new_handler(nullptr); });
    try { block = operator new(huge); } catch (std::bad_alloc &error) { puts(error.what()); }
}

static void *leave(void *) {
    thread_local Noisy own{"thread's own"};
    Noisy local{"unwound"};
    try {
        pthread_exit(&own);
    } catch (abi::__forced_unwind &) {
        printf("passing it on: %d\n", bool(std::current_exception()));
        throw;
    }
}

int main() {
    static Noisy last{"static"};
    handlers();
    casts();
    lifetimes();
    allocation();
    for (int round = 0; round < 4; round++)
        try { printf("%d\n", flaky()); } catch (int failed) { printf("failed %d\n", failed); }
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
}
