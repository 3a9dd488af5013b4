// Wide streams and regular expressions, and conversions to and from UTF-8.
#include <codecvt>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <regex>
#include <sstream>

using std::wcout;

struct Grouped : std::numpunct<wchar_t> {
    wchar_t do_thousands_sep() const override { return L'_'; }
    std::string do_grouping() const override { return "\3"; }
};

template <class Facet, class Wide> void convert(const std::string &text) {
    std::wstring_convert<Facet, Wide> converter("failed", {Wide('?')});
    auto wide = converter.from_bytes(text);
    for (Wide unit : wide)
        wcout << std::hex << unsigned(unit) << L' ';
    wcout << (converter.to_bytes(wide) == text) << std::dec << L'\n';
}

int main() {
    wcout << L"wide " << "narrow " << 'c' << L'w' << std::setw(6) << std::setfill(L'.') << -12
          << std::left << std::setw(4) << L"ab" << std::boolalpha << true << ' ' << 2.5 << ' '
          << std::to_wstring(7) << std::stoi(L"42") << std::endl;

    std::wstringstream text(L" 12 3.5 word skipped,rest of it\nlast");
    int whole;
    double real;
    std::wstring word, line;
    wchar_t last[8];
    (text >> whole >> real >> word).ignore(99, L',');
    std::getline(text, line).getline(last, 8);
    wcout << whole << real << word << L'|' << line << L'|' << last << text.eof() << L'\n';

    std::wostringstream grouped;
    grouped.imbue(std::locale(std::locale(), new Grouped));
    grouped << 1234567;
    std::wofstream("wide.txt") << grouped.str() << L" on file\n";
    wcout << std::wifstream("wide.txt").rdbuf();

    std::wsmatch groups;
    std::regex_search(line, groups, std::wregex(L"(\\w+) [[:lower:]]{2}"));
    wcout << groups[1] << std::toupper(L'x', std::locale()) << L'\n';

    for (const char *bytes : {"aé€", "😀", "\xc0\x80"}) {
        convert<std::codecvt_utf8<wchar_t>, wchar_t>(bytes);
        convert<std::codecvt_utf8<char16_t>, char16_t>(bytes);
        convert<std::codecvt_utf8_utf16<char16_t>, char16_t>(bytes);
    }
    std::filesystem::path path(u"é/😀");
    wcout << path.string().size() << path.u32string().size()
          << std::filesystem::path(L"a/b").filename().wstring() << L'\n';
}
