// Sets of bytes, and the bracket expressions that spell them.

static void add(Set *set, unsigned char byte) { set->bits[byte / 8] |= 1 << byte % 8; }
static void take_out(Set *set, unsigned char byte) { set->bits[byte / 8] &= ~(1 << byte % 8); }

// No class of the C locale reaches beyond ASCII.
static void add_class(Set *set, int (*holds)(int)) {
    for (int byte = 0; byte < 128; byte++)
        if (holds(byte)) add(set, byte);
}

static void invert(Set *set) {
    for (size_t index = 0; index < sizeof set->bits; index++) set->bits[index] ^= 0xff;
}

static void add_other_cases(Set *set) {
    for (int lower = 'a', upper = 'A'; lower <= 'z'; lower++, upper++)
        if (has(set, lower) || has(set, upper)) add(set, lower), add(set, upper);
}

// A byte, or what stands between `[:`, `[=` or `[.` and its mirror image.
typedef struct {
    char mark;
    const char *text;
    size_t length;
} Element;

static int take_element(const char **at, Element *element) {
    const char *start = *at;
    if (!*start) return REG_EBRACK;
    if (*start != '[' || !start[1] || !strchr(":=.", start[1])) {
        *element = (Element){0, (*at)++, 1};
        return 0;
    }
    const char *end = strstr(start + 2, (char[]){start[1], ']', 0});
    if (!end) return REG_EBRACK;
    *element = (Element){start[1], start + 2, end - start - 2};
    *at = end + 2;
    return 0;
}

static int add_element(Set *set, Element element) {
    static const struct {
        const char *name;
        int (*holds)(int);
    } classes[] = {
        {"alnum", isalnum}, {"alpha", isalpha}, {"blank", isblank}, {"cntrl", iscntrl},
        {"digit", isdigit}, {"graph", isgraph}, {"lower", islower}, {"print", isprint},
        {"punct", ispunct}, {"space", isspace}, {"upper", isupper}, {"xdigit", isxdigit},
    };
    if (element.mark != ':') {
        if (element.length != 1) return REG_ECOLLATE;
        add(set, *element.text);
        return 0;
    }
    for (size_t index = 0; index < COUNT(classes); index++) {
        const char *name = classes[index].name;
        if (strlen(name) != element.length || strncmp(name, element.text, element.length)) continue;
        add_class(set, classes[index].holds);
        return 0;
    }
    return REG_ECTYPE;
}

static bool can_bound_range(Element element) { return element.mark != ':' && element.mark != '='; }

// Without regard to case, glibc takes the bounds as capitals.
static int add_range(Set *set, Element from, Element to, int flags) {
    if (!can_bound_range(to)) return REG_ERANGE;
    if (from.length != 1 || to.length != 1) return REG_ECOLLATE;
    int first = (unsigned char)*from.text, last = (unsigned char)*to.text;
    bool folds = flags & REG_ICASE;
    if (folds) first = toupper(first), last = toupper(last);
    if (first > last) return REG_ERANGE;
    for (int byte = first; byte <= last; byte++)
        if (!folds || !islower(byte)) add(set, byte);
    return 0;
}

// Takes what follows a `[`. Returns an error code.
static int take_brackets(const char **at, Set *set, int flags) {
    bool is_inverted = **at == '^';
    *at += is_inverted;
    if (!**at) return REG_BADPAT;
    for (const char *first = *at; *at == first || **at != ']';) {
        if (**at == '-' && *at != first && (*at)[1] != ']') return REG_ERANGE;
        Element from, to;
        int error = take_element(at, &from);
        if (error) return error;
        if (can_bound_range(from) && **at == '-' && (*at)[1] != ']') {
            ++*at;
            error = take_element(at, &to) ?: add_range(set, from, to, flags);
        } else {
            error = add_element(set, from);
        }
        if (error) return error;
    }
    ++*at;
    if (flags & REG_ICASE) add_other_cases(set);
    if (is_inverted) invert(set);
    if (is_inverted && flags & REG_NEWLINE) take_out(set, '\n');
    return 0;
}
