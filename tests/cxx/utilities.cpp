// The less common parts of the library.

#include <charconv>
#include <complex>
#include <iomanip>
#include <iostream>
#include <memory_resource>
#include <random>
#include <regex>

using std::chars_format, std::cout;

template <class Float, class... Format> void spell(Float value, Format... format) {
    char text[40];
    auto [end, error] = std::to_chars(text, text + sizeof text, value, format...);
    cout << (error == std::errc() ? std::string(text, end) : "long") << ' ';
}

static void conversions() {
    const auto formats = {chars_format::general, chars_format::fixed, chars_format::scientific, chars_format::hex};
    for (double value : {0.0, -0.1, 1.0 / 3, 100.0, 1e5, 123456.0, 1234567.0, 1e-4, 1e-5, 1e23, 0x1p-44, -HUGE_VAL}) {
        spell(value), spell(float(value));
        for (auto format : formats)
            spell(value, format), spell(float(value), format, 3);
        cout << '\n';
    }
    for (std::string text : {"", "-", "+1", " 1", "--1", "-1.5e2x", "1e", "0x10", "1.8p1", "1e999", "1e-999", "-inf", "nano"}) {
        for (auto format : formats) {
            double value = 7;
            auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, format);
            cout << value << '/' << end - text.data() << '/' << int(error) << ' ';
        }
        cout << '\n';
    }
}

static void dates() {
    for (auto [text, format] : {std::pair("2024-02-29 11:05 PM", "%Y-%m-%d %I:%M %p"), {"3 march 99", "%d %B %y"},
                                {"2023 200", "%Y %j"}, {"25:00", "%H:%M"}}) {
        std::tm date{};
        bool is_read = bool(std::istringstream(text) >> std::get_time(&date, format));
        cout << is_read << std::put_time(&date, " %F %T %a %j\n");
    }
}

struct Counting : std::pmr::memory_resource {
    long held = 0;
    void *do_allocate(size_t size, size_t to) override { return held += size, std::pmr::new_delete_resource()->allocate(size, to); }
    void do_deallocate(void *at, size_t size, size_t to) override { held -= size, std::pmr::new_delete_resource()->deallocate(at, size, to); }
    bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }
};

template <class Resource> void borrow() {
    Counting upstream;
    {
        Resource resource(&upstream);
        std::pmr::vector<std::pmr::string> words(&resource);
        for (int index = 0; index < 40; index++)
            words.emplace_back(index, 'w');
        cout << words[30] << uintptr_t(resource.allocate(3, 64)) % 64 << (upstream.held > 0);
    }
    cout << upstream.held << '\n';
}

int main() {
    conversions();
    dates();
    borrow<std::pmr::monotonic_buffer_resource>();
    borrow<std::pmr::unsynchronized_pool_resource>();
    borrow<std::pmr::synchronized_pool_resource>();
    std::complex<double> point;
    std::istringstream("(1.5,-2)") >> point;
    std::random_device device;
    cout << point * point << (device() != device() || device() != device()) << '\n';
    cout << std::regex_replace("Key=12, b=3", std::regex("([[:alpha:]]+)=(\\d+)", std::regex::icase), "$2:$1") << '\n';
    try { std::regex("(a"); } catch (const std::regex_error &error) { cout << error.code() << '\n'; }
}
