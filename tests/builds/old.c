// clang-14.bc is this, by `clang-14 -c -emit-llvm -g -O0 -fdebug-compilation-dir=.`. It has typed
// pointers, and debug intrinsics instead of records.
int pthread_create(unsigned long *, const void *, void *(*)(void *), void *);
int pthread_join(unsigned long, void **);
int printf(const char *, ...);

struct account { int number, balance; };
static struct account opening;

__attribute__((constructor)) static void prepare(void) { opening.balance = 40; }

static void *deposit(void *argument) {
    struct account *account = argument;
    account->balance++;
    return 0;
}

int main(void) {
    struct account shared = opening;
    unsigned long other;
    pthread_create(&other, 0, deposit, &shared);
    deposit(&shared);
    pthread_join(other, 0);
    printf("%d\n", shared.balance > 40);
    return 0;
}
