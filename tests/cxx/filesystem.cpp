// Paths, operations on files, and iterators over directories.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

namespace fs = std::filesystem;
using std::cout;

#define SHOW(...) show(#__VA_ARGS__, [&] { return __VA_ARGS__; })

template <class Action> void show(const char *text, Action action) {
    try {
        cout << text << " = " << action() << '\n';
    } catch (const fs::filesystem_error &error) {
        cout << error.what() << ' ' << error.code().value() << ' ' << error.path1() << '\n';
    }
}

void paths() {
    for (fs::path path : {"", "/", "a", "/a", "a/", "a//b.tar.gz", "/a/.hidden", "../..",
                          "./a/../b/.", "/../x.", "a/..", "a/b/../"}) {
        cout << path << path.root_path() << path.relative_path() << path.parent_path()
             << path.filename() << path.stem() << path.extension() << path.lexically_normal()
             << path / "c" << path / "/d" << path / "" << path.lexically_relative("a")
             << path.lexically_proximate("/a/b") << fs::path(path).replace_extension("o")
             << fs::path(path).replace_filename("f") << path.has_parent_path()
             << path.has_filename() << (path < "a/b");
        for (const fs::path &part : path)
            cout << ' ' << part;
        cout << '\n';
    }
    fs::path own = "a/b";
    own += fs::path(own);
    own /= own.filename();
    own = own.parent_path();
    SHOW(own);
    SHOW(fs::path("a//b") == "a/b" && hash_value(fs::path("a//b")) == hash_value(fs::path("a/b")));
}

template <class Iterator> std::string listing(Iterator entries) {
    std::set<std::string> sorted;
    for (const fs::directory_entry &entry : entries)
        sorted.insert(entry.path().string() + (entry.is_symlink()     ? "@"
                                               : entry.is_directory() ? "/"
                                                                      : ""));
    std::string all;
    for (const std::string &name : sorted)
        all += name + ' ';
    return all;
}

void files() {
    SHOW(fs::create_directories("t/a/b/") + fs::create_directories("t/a") +
         fs::create_directory("t"));
    std::ofstream("t/a/file") << "text";
    fs::create_symlink("a", "t/link");
    fs::create_hard_link("t/a/file", "t/twin");
    SHOW(fs::file_size("t/twin") + 10 * fs::hard_link_count("t/twin"));
    SHOW(fs::equivalent("t/twin", "t/link/file") && fs::is_empty("t/a/b") && !fs::exists("t/none"));
    SHOW(fs::read_symlink("t/link"));
    SHOW(fs::relative("t/link/b/none", "t"));
    SHOW(fs::canonical("t/link/.") == fs::current_path() / "t/a" &&
         fs::absolute("t").is_absolute());
    SHOW(fs::is_directory(fs::temp_directory_path()) && fs::space(".").available > 0);
    fs::permissions("t/twin", fs::perms::owner_all);
    fs::permissions("t/twin", fs::perms::owner_exec, fs::perm_options::remove);
    SHOW(int(fs::status("t/twin").permissions()));
    auto earlier = fs::last_write_time("t/twin") - std::chrono::hours(1);
    fs::last_write_time("t/twin", earlier);
    SHOW(fs::last_write_time("t/twin") == earlier);

    SHOW(fs::copy_file("t/twin", "t/copy") +
         fs::copy_file("t/twin", "t/copy", fs::copy_options::update_existing));
    fs::resize_file("t/copy", 2);
    SHOW(std::ifstream("t/copy").rdbuf()->in_avail());
    fs::copy("t", "deep", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    fs::copy("t/a", "shallow");
    fs::rename("deep/copy", "deep/moved");
    SHOW(listing(fs::recursive_directory_iterator("deep")));
    SHOW(listing(
        fs::recursive_directory_iterator("t", fs::directory_options::follow_directory_symlink)));
    SHOW(listing(fs::directory_iterator("shallow")));
    int deepest = 0;
    for (fs::recursive_directory_iterator entry("t"); entry != end(entry); ++entry) {
        deepest = std::max(deepest, entry.depth());
        entry.disable_recursion_pending();
    }
    SHOW(deepest);
}

void failures() {
    SHOW(fs::file_size("t"));
    SHOW(fs::canonical("none"));
    SHOW(fs::create_directories("t/twin/x"));
    SHOW(fs::copy_file("t/twin", "t/copy"));
    SHOW(fs::remove("t"));
    SHOW(listing(fs::directory_iterator("none")));
    std::error_code error;
    SHOW(fs::directory_iterator("none", error) == fs::directory_iterator() &&
         error == std::errc::no_such_file_or_directory);
    SHOW(fs::remove_all("t") + fs::remove_all("t") + fs::remove("t"));
    fs::remove_all("deep");
    fs::remove_all("shallow");
}

int main() {
    paths();
    files();
    failures();
}
