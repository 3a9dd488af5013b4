// Formatting and parsing on standard, string and file streams.

#include <climits>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <locale>
#include <sstream>

using std::cout, std::ios;

struct European : std::numpunct<char> {
    ~European() { cout << "~European\n"; }
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3\2"; }
    std::string do_truename() const override { return "oui"; }
};

template <class... Values> void row(std::ostream &out, int width, Values... values) {
    ((out << std::setw(width) << values << '|'), ...) << '\n';
}

static void formats(std::ostream &out) {
    for (auto flags : {ios::dec, ios::dec | ios::showpos | ios::left | ios::boolalpha,
                       ios::hex | ios::showbase | ios::internal | ios::fixed,
                       ios::hex | ios::uppercase | ios::showbase | ios::scientific,
                       ios::oct | ios::showbase | ios::internal | ios::showpoint,
                       ios::internal | ios::showpos | ios::boolalpha, ios::floatfield | ios::internal})
        for (int width : {0, 14})
            for (char fill : {' ', '*'}) {
                out.flags(flags);
                out << std::setfill(fill) << std::setprecision(width ? 3 : 9);
                row(out, width, 0, -42, short(-1), 1234567u, LLONG_MIN, true, (void *)0xbeef, (void *)0);
                row(out, width, 0.0, -1.5f, 1234567.891, 1e-7L, -INFINITY, "text", 'c', std::string("s"));
            }
    out << std::resetiosflags(out.flags()) << std::setfill(' ') << std::fixed << 1e80 << std::endl;
    out.flags(ios::dec | ios::skipws);
}

template <class Value> void parse(const char *text, ios::fmtflags base = ios::dec, std::locale in = {}) {
    std::istringstream stream(text);
    stream.imbue(in);
    stream.setf(base, ios::basefield | ios::boolalpha);
    Value value{};
    stream >> value;
    cout << value << '/' << stream.rdstate() << '/' << stream.rdbuf()->in_avail() << ' ';
}

static void numbers(const std::locale &european) {
    for (const char *text : {"", " ", "-", "+7x", " \t-0012 ", "65536", "-65535", "2147483648", "0x1F", "017",
                             "-9223372036854775808", "9223372036854775808", "-99999999999999999999",
                             "1.5e3z", "1e", "1e999", ".5", "true", "12.34.567,25", "1.2.3"}) {
        parse<int>(text); parse<unsigned short>(text); parse<long>(text); parse<unsigned long>(text);
        parse<int>(text, ios::hex); parse<int>(text, {}); parse<float>(text); parse<double>(text);
        parse<bool>(text, ios::boolalpha); parse<std::string>(text);
        parse<long>(text, ios::dec, european); parse<double>(text, ios::dec, european);
        cout << '\n';
    }
}

static void lines() {
    for (const char *text : {"", "\n", "abc", "abc\n", "abcd", "abcd\nef", "  ab cdefg"})
        for (int way = 0; way < 8; way++) {
            std::istringstream in(text);
            std::string line = "old";
            char small[4] = "old";
            switch (way) {
            case 0: std::getline(in, line); break;
            case 1: in.getline(small, sizeof small); break;
            case 2: in.ignore(3); break;
            case 3: in.ignore(std::numeric_limits<std::streamsize>::max(), '\n'); break;
            case 4: in >> std::setw(4) >> small; break;
            case 5: in >> std::setw(3) >> line; break;
            case 6: in >> std::ws; break;
            case 7: in.ignore(3, 'c'); break;
            }
            cout << line << ',' << small << ',' << in.gcount() << ',' << in.rdstate() << ','
                 << in.rdbuf()->in_avail() << (way == 7 ? '\n' : ' ');
        }
}

static void state() {
    std::stringstream one("12 34"), other;
    int slot = ios::xalloc();
    one.iword(slot + 20) = 5;
    one.register_callback([](ios::event event, std::ios_base &, int) { cout << "event " << event << '\n'; }, 0);
    other.copyfmt(one << std::hex);
    std::stringstream moved = std::move(one);
    moved.swap(other);
    cout << other.iword(slot + 20) << moved.iword(slot + 20) << other.rdbuf() << '\n';
    try {
        moved.exceptions(ios::failbit);
        moved >> slot;
    } catch (const ios::failure &error) {
        cout << error.what() << ' ' << error.code() << '\n';
    }
    std::streambuf *before = cout.rdbuf(one.rdbuf());
    cout << 255;
    cout.rdbuf(before);
    cout << one.str() << std::toupper('a', cout.getloc()) << std::ispunct('_', cout.getloc()) << '\n';
}

static void files() {
    std::ofstream("notes.txt") << "first 1\n" << std::string(20000, 'x') << '\n';
    std::ofstream("notes.txt", ios::app) << "last 2.5";
    std::fstream file("notes.txt");
    file.seekp(6) << 7;
    file.seekg(0);
    for (std::string line; std::getline(file, line);)
        cout << line.substr(0, 8) << ' ' << line.size() << '\n';
    std::ifstream whole("notes.txt", ios::ate), missing("missing.txt");
    cout << whole.tellg() << missing.fail() << ' ';
    whole.seekg(0);
    cout << std::string(std::istreambuf_iterator<char>(whole), {}).size() << '\n';
}

int main() {
    std::ostringstream memory;
    formats(cout);
    formats(memory);
    {
        std::locale european(std::locale(""), new European);
        memory.imbue(european);
        formats(memory);
        memory.imbue(std::locale::classic());
        cout << memory.str() << european.name() << cout.getloc().name() << '\n';
        numbers(european);
    }
    lines();
    state();
    files();
    int number = 9;
    cout << bool(std::cin >> number) << std::cin.eof() << number << '\n';
    cout << ios::sync_with_stdio(false) << "buffered\n";
    printf("direct\n");
    fflush(stdout);
    cout << "until the end " << 1 << '\n';
}
