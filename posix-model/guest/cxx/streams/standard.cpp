// `cout`, `cerr` and `clog`, and the buffers of all standard streams.

#include <ostream>
#include <stdlib.h>
#include <typeinfo>

#include "streams.h"

// These have the names and sizes that <iostream> declares.
namespace std {
forebode::Immortal<ostream> cout, cerr, clog;
}

namespace forebode {

Immortal<StandardBuffer> standard_input;
static Immortal<StandardBuffer> standard_output, standard_error;

FILE *StandardBuffer::file_behind(std::streambuf *buffer) {
    bool is_standard = buffer == &*standard_output || buffer == &*standard_error;
    return is_standard && !buffer->pbase() ? static_cast<StandardBuffer *>(buffer)->file : nullptr;
}

// Input has room for the present character and the one before it.
void StandardBuffer::stop_synchronising(bool is_input) {
    char *room = static_cast<char *>(malloc(is_input ? 2 : BUFSIZ));
    if (is_input)
        setg(room + 1, room + 1, room + 1);
    else
        setp(room, room + BUFSIZ);
}

int StandardBuffer::underflow() {
    int character = getc(file);
    if (character == EOF || !gptr())
        return ungetc(character, file);
    // The first character goes in the second place, and each later one pushes it to the first.
    bool is_first = eback() == egptr();
    char *present = is_first ? egptr() : egptr() - 1;
    if (!is_first)
        present[-1] = *present;
    *present = character;
    setg(present - !is_first, present, present + 1);
    return character;
}

int StandardBuffer::uflow() {
    if (gptr())
        return std::streambuf::uflow();
    int character = getc(file);
    __atomic_store_n(&last_read, character, __ATOMIC_RELAXED);
    return character;
}

int StandardBuffer::pbackfail(int character) {
    if (gptr()) {
        if (gptr() == eback() || character == EOF)
            return EOF;
        gbump(-1);
        return traits_type::to_int_type(*gptr() = character);
    }
    int last = __atomic_exchange_n(&last_read, EOF, __ATOMIC_RELAXED);
    return ungetc(character == EOF ? last : character, file);
}

std::streamsize StandardBuffer::xsgetn(char *to, std::streamsize count) {
    if (gptr())
        return std::streambuf::xsgetn(to, count);
    size_t length = fread(to, 1, count, file);
    __atomic_store_n(&last_read, length ? to[length - 1] & 0xff : EOF, __ATOMIC_RELAXED);
    return length;
}

bool StandardBuffer::write_pending() {
    size_t length = pptr() - pbase();
    if (length == 0)
        return true;
    setp(pbase(), epptr());
    return fwrite(pbase(), 1, length, file) == length;
}

int StandardBuffer::overflow(int character) {
    if (character == EOF)
        return sync();
    return write_pending() ? putc(character, file) : EOF;
}

std::streamsize StandardBuffer::xsputn(const char *text, std::streamsize count) {
    return pbase() ? std::streambuf::xsputn(text, count) : fwrite(text, 1, count, file);
}

int StandardBuffer::sync() { return write_pending() ? fflush(file) : EOF; }

std::streampos StandardBuffer::seekoff(off_type offset, std::ios_base::seekdir from,
                                       std::ios_base::openmode) {
    return write_pending() && fseek(file, offset, from) == 0 ? ftell(file) : -1;
}

std::streampos StandardBuffer::seekpos(pos_type position, std::ios_base::openmode mode) {
    return seekoff(position, std::ios_base::beg, mode);
}

[[gnu::constructor(OUTPUT_STAGE)]] static void create_output_streams() {
    standard_input.create(stdin);
    // The first call of `fill` writes.
    std::cout.create(&standard_output.create(stdout)).fill();
    std::cerr.create(&standard_error.create(stderr)).fill();
    std::clog.create(&*standard_error).fill();
    (*std::cerr).setf(std::ios_base::unitbuf);
    (*std::cerr).tie(&*std::cout);
}

[[gnu::destructor(OUTPUT_STAGE)]] static void flush_output_streams() {
    for (std::ostream *stream : {&*std::cout, &*std::cerr, &*std::clog}) {
        try {
            if (!StandardBuffer::file_behind(stream->rdbuf()))
                stream->flush();
        } catch (...) {
        }
    }
}

} // namespace forebode

namespace std {

// The streams exist before the first of these, and are flushed after the last.
ios_base::Init::Init() {}
ios_base::Init::~Init() {}

bool ios_base::sync_with_stdio(bool is_wanted) {
    bool was_synchronised = !(*forebode::standard_output).pbase();
    if (was_synchronised && !is_wanted) {
        (*forebode::standard_input).stop_synchronising(true);
        (*forebode::standard_output).stop_synchronising(false);
        (*forebode::standard_error).stop_synchronising(false);
    }
    return was_synchronised;
}

} // namespace std
