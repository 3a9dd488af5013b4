// What the parts of the stream library share.
#pragma once

#include <bits/cxxabi_forced.h>
#include <bits/locale_facets.h>
#include <stdio.h>
#include <streambuf>

#include "runtime.h"

// For use in namespace `std`.
#if _GLIBCXX_RELEASE >= 13
#define INSTANTIATE_LOOKUP(...)                                                                    \
    template const __VA_ARGS__ *__try_use_facet<__VA_ARGS__>(const locale &) noexcept;
#else
#define INSTANTIATE_LOOKUP(...)
#endif
#define INSTANTIATE_ACCESSORS(...)                                                                 \
    INSTANTIATE_LOOKUP(__VA_ARGS__)                                                                \
    template const __VA_ARGS__ &use_facet<__VA_ARGS__>(const locale &);                            \
    template bool has_facet<__VA_ARGS__>(const locale &) noexcept;

namespace forebode {

// Each unit sets itself up before any constructor of the program, and only if it is linked. So
// nothing is filled in lazily, which would be a write that threads race on.
enum Stage { LOCALE_STAGE = 1, FACET_STAGE, OUTPUT_STAGE, INPUT_STAGE };

extern Immortal<std::locale::_Impl> classic_locale;

void add_classic_facet(std::locale::id &id, const std::locale::facet &facet, int category);

template <class Facet, class... Arguments> Facet &add_classic(int category, Arguments... arguments) {
    static Immortal<Facet> storage;
    Facet &facet = storage.create(arguments..., size_t(1));
    add_classic_facet(Facet::id, facet, category);
    return facet;
}

// Prepares a locale's `numpunct<wchar_t>` for use. It is null unless wide streams are linked.
extern void (*fill_wide_cache)(const std::locale &);

// For a facet of the classic locale, whose place was settled before `main`.
template <class Facet> size_t place_of() { return Facet::id._M_index - 1; }

inline const std::__numpunct_cache<char> &punctuation(const std::ios_base &stream) {
    auto *cache = stream._M_ios_locale._M_impl->_M_caches[place_of<std::numpunct<char>>()];
    return *static_cast<const std::__numpunct_cache<char> *>(cache);
}

// Returns the width and resets it. Threads may share `cout`, so zero is not written over zero.
inline std::streamsize take_width(std::ios_base &stream) {
    std::streamsize width = stream.width();
    if (width != 0)
        stream.width(0);
    return width;
}

// Runs the body of an input or output function, which returns the state bits to set.
template <class Stream, class Body> Stream &guarded(Stream &stream, Body body) {
    std::ios_base::iostate state = std::ios_base::goodbit;
    try {
        state = body();
    } catch (__cxxabiv1::__forced_unwind &) {
        stream._M_setstate(std::ios_base::badbit);
        throw;
    } catch (...) {
        stream._M_setstate(std::ios_base::badbit);
    }
    if (state)
        stream.setstate(state);
    return stream;
}

// As the header's `__ostream_insert`, but for the width, which that version always writes.
template <class Stream, class Character>
Stream &write_field(Stream &out, const Character *text, std::streamsize length) {
    using std::ios_base;
    typename Stream::sentry is_ready(out);
    if (!is_ready)
        return out;
    return guarded(out, [&] {
        std::streamsize padding = take_width(out) - length;
        auto write = [&](const Character *part, std::streamsize size) {
            return out.rdbuf()->sputn(part, size) == size ? ios_base::goodbit : ios_base::badbit;
        };
        if (padding <= 0)
            return write(text, length);
        bool is_left = (out.flags() & ios_base::adjustfield) == ios_base::left;
        std::basic_string<Character> field(text, length);
        field.insert(is_left ? length : 0, padding, out.fill());
        return write(field.data(), field.size());
    });
}

// The body of `ignore`.
template <class Stream>
std::ios_base::iostate skip_through(Stream &in, std::streamsize limit, typename Stream::int_type delimiter) {
    while (in._M_gcount < limit) {
        auto character = in.rdbuf()->sbumpc();
        if (character == Stream::traits_type::eof())
            return std::ios_base::eofbit;
        in._M_gcount++;
        if (character == delimiter)
            break;
    }
    return std::ios_base::goodbit;
}

template <class Buffer> std::streamsize copy_buffer(Buffer *from, Buffer *to, bool &is_at_end) {
    constexpr auto END = Buffer::traits_type::eof();
    std::streamsize copied = 0;
    auto character = from->sgetc();
    for (; character != END && to->sputc(character) != END; character = from->snextc())
        copied++;
    is_at_end = character == END;
    return copied;
}

// The buffer of a standard stream. It passes everything straight to a `FILE`, and so has no state
// for threads to race on, until `sync_with_stdio(false)` gives it some, as it does natively.
class StandardBuffer final : public std::streambuf {
public:
    explicit StandardBuffer(FILE *file) : file(file) {}

    // The file that `buffer` writes straight to, if there is one.
    static FILE *file_behind(std::streambuf *buffer);
    void stop_synchronising(bool is_input);

private:
    int underflow() override;
    int uflow() override;
    int pbackfail(int character) override;
    std::streamsize xsgetn(char *to, std::streamsize count) override;
    int overflow(int character) override;
    std::streamsize xsputn(const char *text, std::streamsize count) override;
    int sync() override;
    pos_type seekoff(off_type offset, std::ios_base::seekdir from, std::ios_base::openmode) override;
    pos_type seekpos(pos_type position, std::ios_base::openmode mode) override;
    bool write_pending();

    FILE *file;
    // For `unget`. Its accesses are atomic, and order nothing.
    int last_read = EOF;
};

extern Immortal<StandardBuffer> standard_input;

} // namespace forebode
