// Strings and containers, with a replaced `operator new` that the runtime must use too.

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <list>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

static int allocations;
void *operator new(size_t size) { return allocations++, malloc(size); }
void operator delete(void *block) noexcept { free(block); }

template <class Body> void report(Body body) {
    try { body(); } catch (const std::exception &error) { puts(error.what()); }
}

static void strings() {
    int before = allocations;
    std::string text = "the quick brown fox";
    text.append(40, '!').insert(4, text, 10, 6).replace(0, 3, "a").resize(30);
    int *volatile array = new int[2];
    delete[] array;
    printf("%s %zu %zu %d\n", text.c_str(), text.capacity(), text.rfind("brown"), allocations - before);
    puts((std::to_string(-12) + std::to_string(2.5) + std::to_string(std::stoi(" 42x"))).c_str());
    report([&] { text.at(99); });
    report([&] { std::stoi("x"); });
    report([&] { std::vector<int>().reserve(-1); });
    report([&] { std::function<void()>()(); });
    std::wstring wide = L"wide";
    wide += wide.substr(1) + std::wstring(20, L'x');
    printf("%zu %zu\n", wide.size(), wide.find(L"ex"));
    printf("%d\n", std::bind(std::minus<int>(), std::placeholders::_2, std::placeholders::_1)(1, 9));
}

static void trees() {
    std::_Rb_tree<int, int, std::_Identity<int>, std::less<int>> tree;
    unsigned digest = 0, broken = 0;
    for (int round = 0; round < 3000; round++) {
        // It grows and shrinks by turns, so it is often tiny or empty.
        if (rand() % 8 < (round / 100 % 3 ? 1 : 7))
            tree._M_insert_equal(rand() % 50);
        else if (!tree.empty())
            tree.erase(std::next(tree.begin(), rand() % tree.size()));
        broken += !tree.__rb_verify();
        for (auto at = tree.rbegin(); at != tree.rend(); ++at)
            digest = digest * 31 + *at;
    }
    printf("%u broken, %x\n", broken, digest);
}

static void lists() {
    std::list<int> one{5, 3, 9, 1, 7}, other{4, 8}, empty;
    one.splice(std::next(one.begin()), other, other.begin());
    one.sort();
    one.reverse();
    one.remove(7);
    one.swap(other);
    one.swap(empty);
    for (auto *list : {&one, &other, &empty}) {
        for (int value : *list)
            printf("%d ", value);
        printf("(%d)\n", list->empty() ? 0 : list->back());
    }
}

static void tables() {
    std::unordered_map<std::string, int> table;
    for (int index = 0; index < 150; index++)
        table[std::string(index % 19, '\xe9') + std::to_string(index)] = index;
    for (auto &[key, value] : table)
        printf("%d ", value);
    for (size_t size = 0; size < 100000; size += 1 + size / 8) {
        std::unordered_map<int, int> sized;
        sized.max_load_factor(size % 2 ? 1 : 0.7);
        sized.reserve(size);
        sized[1] = 1;
        printf("%zu ", sized.bucket_count());
    }
    puts("");
}

int main() {
    strings();
    trees();
    lists();
    tables();
}
