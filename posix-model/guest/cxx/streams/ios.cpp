// The state that all streams have.

#include <ios>

#include "streams.h"

namespace {

struct StreamCategory : std::error_category {
    const char *name() const noexcept override { return "iostream"; }

    std::string message(int code) const override {
        return std::io_errc(code) == std::io_errc::stream ? "iostream error" : "Unknown error";
    }
};

[[clang::no_destroy]] const StreamCategory stream_errors;

// Null for a facet whose unit is not linked, and which nothing can therefore use.
template <class Facet> void find_facet(const std::locale &locale, const Facet *&facet) {
    bool is_linked = Facet::id._M_index != 0;
    auto *found = is_linked ? locale._M_impl->_M_facets[forebode::place_of<Facet>()] : nullptr;
    facet = static_cast<const Facet *>(found);
}

} // namespace

namespace std {

const error_category &iostream_category() noexcept { return stream_errors; }

ios_base::failure::failure(const string &message) : system_error(io_errc::stream, message) {}
ios_base::failure::failure(const string &message, const error_code &code)
    : system_error(code, message) {}
ios_base::failure::failure(const char *message, const error_code &code)
    : system_error(code, message) {}
ios_base::failure::~failure() noexcept {}
const char *ios_base::failure::what() const noexcept { return runtime_error::what(); }

void __throw_ios_failure(const char *message) { throw ios_base::failure(message); }

void __throw_ios_failure(const char *message, int code) {
    throw ios_base::failure(message, code ? error_code(code, system_category()) : io_errc::stream);
}

const ios_base::fmtflags ios_base::boolalpha, ios_base::dec, ios_base::fixed, ios_base::hex,
    ios_base::internal, ios_base::left, ios_base::oct, ios_base::right, ios_base::scientific,
    ios_base::showbase, ios_base::showpoint, ios_base::showpos, ios_base::skipws, ios_base::unitbuf,
    ios_base::uppercase, ios_base::adjustfield, ios_base::basefield, ios_base::floatfield;
const ios_base::iostate ios_base::badbit, ios_base::eofbit, ios_base::failbit, ios_base::goodbit;
const ios_base::openmode ios_base::app, ios_base::ate, ios_base::binary, ios_base::in,
    ios_base::out, ios_base::trunc;
const ios_base::seekdir ios_base::beg, ios_base::cur, ios_base::end;

ios_base::ios_base() noexcept
    : _M_precision(), _M_width(), _M_flags(), _M_exception(), _M_streambuf_state(), _M_callbacks(),
      _M_word_size(_S_local_word_size), _M_word(_M_local_word) {}

ios_base::~ios_base() {
    _M_call_callbacks(erase_event);
    _M_dispose_callbacks();
    if (_M_word != _M_local_word)
        delete[] _M_word;
}

void ios_base::_M_init() noexcept {
    _M_precision = 6;
    _M_width = 0;
    _M_flags = skipws | dec;
}

locale ios_base::imbue(const locale &next) noexcept {
    locale previous = _M_ios_locale;
    _M_ios_locale = next;
    _M_call_callbacks(imbue_event);
    return previous;
}

int ios_base::xalloc() noexcept {
    // libstdc++ keeps the first four for itself.
    static int next = 4;
    return __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
}

ios_base::_Words &ios_base::_M_grow_words(int index, bool) {
    _Words *words = index < 0 || index == __INT_MAX__ ? nullptr : new (nothrow) _Words[index + 1];
    if (!words) {
        _M_streambuf_state |= badbit;
        if (_M_streambuf_state & _M_exception)
            __throw_ios_failure("ios_base::_M_grow_words is not valid");
        return _M_word_zero = _Words();
    }
    std::copy(_M_word, _M_word + _M_word_size, words);
    if (_M_word != _M_local_word)
        delete[] _M_word;
    _M_word = words;
    _M_word_size = index + 1;
    return words[index];
}

void ios_base::register_callback(event_callback callback, int index) {
    _M_callbacks = new _Callback_list(callback, index, _M_callbacks);
}

void ios_base::_M_call_callbacks(event happened) noexcept {
    for (_Callback_list *entry = _M_callbacks; entry; entry = entry->_M_next)
        entry->_M_fn(happened, *this, entry->_M_index);
}

// `copyfmt` shares the tail of the list. An entry counts its owners beyond the first.
void ios_base::_M_dispose_callbacks() noexcept {
    while (_M_callbacks && _M_callbacks->_M_remove_reference() == 0)
        delete std::__exchange(_M_callbacks, _M_callbacks->_M_next);
    _M_callbacks = nullptr;
}

void ios_base::_M_swap(ios_base &other) noexcept {
    std::swap(_M_precision, other._M_precision);
    std::swap(_M_width, other._M_width);
    std::swap(_M_flags, other._M_flags);
    std::swap(_M_exception, other._M_exception);
    std::swap(_M_streambuf_state, other._M_streambuf_state);
    std::swap(_M_callbacks, other._M_callbacks);
    std::swap(_M_local_word, other._M_local_word);
    std::swap(_M_word_size, other._M_word_size);
    std::swap(_M_word, other._M_word);
    std::swap(_M_ios_locale._M_impl, other._M_ios_locale._M_impl);
    if (_M_word == other._M_local_word)
        _M_word = _M_local_word;
    if (other._M_word == _M_local_word)
        other._M_word = other._M_local_word;
}

// This one is new. The other keeps its format, and gives up its words and callbacks.
void ios_base::_M_move(ios_base &other) noexcept {
    _M_swap(other);
    other._M_precision = _M_precision;
    other._M_width = _M_width;
    other._M_flags = _M_flags;
    other._M_exception = _M_exception;
    other._M_streambuf_state = _M_streambuf_state;
    other._M_ios_locale = _M_ios_locale;
}

template <> void ios::_M_cache_locale(const locale &from) {
    find_facet(from, _M_ctype);
    find_facet(from, _M_num_put);
    find_facet(from, _M_num_get);
}

template class basic_ios<char>;

template <> streamsize __copy_streambufs_eof(streambuf *from, streambuf *to, bool &is_at_end) {
    return forebode::copy_buffer(from, to, is_at_end);
}

template class basic_streambuf<char>;
template streamsize __copy_streambufs(streambuf *, streambuf *);

} // namespace std
