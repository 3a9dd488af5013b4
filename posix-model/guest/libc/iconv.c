// Converting between ASCII, Latin-1 and the encodings of Unicode that need no byte-order mark.

#include <iconv.h>
#include <stdint.h>

typedef struct {
    // In capitals, without hyphens, and each between spaces.
    const char *names;
    int unit;
    uint32_t last;
    bool is_big_endian;
} Encoding;

enum { LAST_BASIC = 0xffff, LAST = 0x10ffff };

static const Encoding ENCODINGS[] = {
    {"  ASCII USASCII ANSI_X3.41968 ", 1, 0x7f},
    {" ISO88591 LATIN1 ", 1, 0xff},
    {" UTF8 ", 1, LAST},
    {" UCS2 UCS2LE ", 2, LAST_BASIC},
    {" UCS2BE ", 2, LAST_BASIC, true},
    {" UTF16LE ", 2, LAST},
    {" UTF16BE ", 2, LAST, true},
    {" UTF32LE UCS4LE WCHAR_T ", 4, LAST},
    {" UTF32BE UCS4 UCS4BE ", 4, LAST, true},
};

typedef struct {
    const Encoding *to, *from;
    // Whether a suffix asked to drop or replace what cannot be converted.
    bool is_lenient;
} Conversion;

static const Encoding *encoding_named(const char *name) {
    char key[32] = " ", *end = key + 1;
    for (const char *at = name; *at && *at != '/' && end < key + sizeof key - 2; at++)
        if (*at != '-') *end++ = toupper((unsigned char)*at);
    *end = ' ';
    for (size_t index = 0; index < COUNT(ENCODINGS); index++)
        if (strstr(ENCODINGS[index].names, key)) return &ENCODINGS[index];
    unsupported("the encoding", name);
}

iconv_t iconv_open(const char *to, const char *from) {
    Conversion *conversion = malloc(sizeof *conversion);
    *conversion = (Conversion){encoding_named(to), encoding_named(from), strstr(to, "//")};
    return conversion;
}

int iconv_close(iconv_t conversion) {
    if (conversion == (iconv_t)-1) return fail_with(EBADF);
    free(conversion);
    return 0;
}

static bool is_utf8(const Encoding *encoding) {
    return encoding->unit == 1 && encoding->last == LAST;
}
static bool has_pairs(const Encoding *encoding) {
    return encoding->unit == 2 && encoding->last == LAST;
}
static int utf8_size(uint32_t point) {
    return point < 0x80 ? 1 : point < 0x800 ? 2 : point <= LAST_BASIC ? 3 : 4;
}
static int shift_of(const Encoding *encoding, int byte) {
    return 8 * (encoding->is_big_endian ? encoding->unit - 1 - byte : byte);
}

static uint32_t unit_at(const Encoding *encoding, const uint8_t *bytes) {
    uint32_t unit = 0;
    for (int byte = 0; byte < encoding->unit; byte++)
        unit |= (uint32_t)bytes[byte] << shift_of(encoding, byte);
    return unit;
}

// Returns how many bytes it takes, or a negated error.
static int decode(const Encoding *encoding, const uint8_t *bytes, size_t left, uint32_t *point) {
    int size = encoding->unit;
    if (left < size) return -EINVAL;
    *point = unit_at(encoding, bytes);
    if (has_pairs(encoding) && *point >> 10 == 0xd800 >> 10) {
        if (left < (size = 4)) return -EINVAL;
        uint32_t second = unit_at(encoding, bytes + 2);
        if (second >> 10 == 0xdc00 >> 10)
            *point = 0x10000 + ((*point & 0x3ff) << 10 | (second & 0x3ff));
    } else if (is_utf8(encoding) && *point >= 0x80) {
        size = __builtin_clz(~(*point << 24));
        if (*point < 0xc2 || size > 4) return -EILSEQ;
        *point &= 0x7f >> size;
        for (int index = 1; index < size; index++) {
            if (index == left) return -EINVAL;
            if (bytes[index] >> 6 != 2) return -EILSEQ;
            *point = *point << 6 | (bytes[index] & 0x3f);
        }
        if (utf8_size(*point) != size) return -EILSEQ;
    }
    return *point > encoding->last || *point >> 11 == 0xd800 >> 11 ? -EILSEQ : size;
}

// Returns how many bytes it gives, or a negated error.
static int encode(const Encoding *encoding, uint32_t point, uint8_t bytes[4]) {
    if (point > encoding->last) return -EILSEQ;
    if (has_pairs(encoding) && point > LAST_BASIC) {
        encode(encoding, 0xd800 + ((point - 0x10000) >> 10), bytes);
        return 2 + encode(encoding, 0xdc00 + (point & 0x3ff), bytes + 2);
    }
    if (is_utf8(encoding) && point >= 0x80) {
        int size = utf8_size(point);
        for (int index = size; --index; point >>= 6) bytes[index] = 0x80 | (point & 0x3f);
        *bytes = 0xff00 >> size | point;
        return size;
    }
    for (int byte = 0; byte < encoding->unit; byte++)
        bytes[byte] = point >> shift_of(encoding, byte);
    return encoding->unit;
}

size_t iconv(iconv_t handle, char **from, size_t *left, char **to, size_t *room) {
    const Conversion *conversion = handle;
    if (handle == (iconv_t)-1) return fail_with(EBADF);
    while (from && *from && *left) {
        uint32_t point;
        uint8_t bytes[4];
        int taken = decode(conversion->from, (uint8_t *)*from, *left, &point);
        int given = taken < 0 ? taken : encode(conversion->to, point, bytes);
        if (given == -EILSEQ && conversion->is_lenient)
            __forebode_unsupported("dropping or replacing a character with `iconv`");
        if (given < 0 || given > *room) return fail_with(given < 0 ? -given : E2BIG);
        *to = mempcpy(*to, bytes, given), *room -= given;
        *from += taken, *left -= taken;
    }
    return 0;
}
