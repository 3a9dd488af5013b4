// From a pattern to its program, in one pass.

enum { MOST_INSTRUCTIONS = 1 << 20, UNBOUNDED = -1 };

typedef struct {
    const char *at;
    Program *program;
    int room, depth;
    // A bit for each of the first nine groups that a back-reference may name here.
    unsigned closed_groups;
    // The first one. The rest of the pattern is then dropped.
    int error;
} Parser;

static void fail(Parser *parser, int error) {
    if (!parser->error) parser->error = error;
    parser->at = "";
}

static bool is_extended(const Parser *parser) { return parser->program->flags & REG_EXTENDED; }

// The length of this operator if it is spelled at `at`. Basic patterns escape all but `*`.
static int operator_at(const Parser *parser, const char *at, char symbol) {
    if (is_extended(parser) || symbol == '*') return *at == symbol;
    return at[0] == '\\' && at[1] == symbol ? 2 : 0;
}

static bool sees(const Parser *parser, char symbol) {
    return operator_at(parser, parser->at, symbol);
}

static bool takes(Parser *parser, char symbol) {
    int length = operator_at(parser, parser->at, symbol);
    parser->at += length;
    return length;
}

static Instruction *extend(Parser *parser, int count) {
    Program *program = parser->program;
    program->length += count;
    if (program->length > MOST_INSTRUCTIONS)
        __forebode_unsupported("a regular expression of more than a million steps");
    if (program->length > parser->room) {
        parser->room = 2 * program->length + 16;
        program->code = realloc(program->code, parser->room * sizeof(Instruction));
    }
    return program->code + program->length - count;
}

// Returns its place.
static int emit(Parser *parser, Operation operation, int operand) {
    *extend(parser, 1) = (Instruction){operation, operand};
    return parser->program->length - 1;
}

static void aim_at_end(Program *program, int place) {
    program->code[place].operand = program->length - place;
}

static void emit_set(Parser *parser, const Set *set) {
    Program *program = parser->program;
    program->sets = realloc(program->sets, (program->set_count + 1) * sizeof(Set));
    program->sets[program->set_count] = *set;
    emit(parser, ONE_OF, program->set_count++);
}

static void emit_byte(Parser *parser, unsigned char byte) {
    if (!(parser->program->flags & REG_ICASE) || !isalpha(byte)) {
        emit(parser, BYTE, byte);
        return;
    }
    Set cases = {0};
    add(&cases, tolower(byte));
    add(&cases, toupper(byte));
    emit_set(parser, &cases);
}

// Code that has been taken off the end of the program, to be put back in another shape.
typedef struct {
    Instruction *code;
    int length;
} Piece;

static Piece cut_from(Program *program, int start) {
    int length = program->length - start;
    size_t size = length * sizeof(Instruction);
    program->length = start;
    return (Piece){memcpy(malloc(size + 1), program->code + start, size), length};
}

static void paste(Parser *parser, Piece piece) {
    memcpy(extend(parser, piece.length), piece.code, piece.length * sizeof(Instruction));
}

// An optional turn must match something, unless it is the first.
static void paste_later_turn(Parser *parser, Piece body) {
    if (body.length == 1 && body.code->operation != SAME_AS) return paste(parser, body);
    int turn_start = -++parser->program->loop_count;
    emit(parser, NOTE, turn_start);
    paste(parser, body);
    emit(parser, PAST, turn_start);
}

static void repeat(Parser *parser, int start, int least, int most) {
    Program *program = parser->program;
    Piece body = cut_from(program, start);
    int turns = most == UNBOUNDED ? (least ?: 1) + 1 : most, fork_count = 0;
    int *forks = malloc((turns + 1) * sizeof *forks);
    for (int turn = 0; turn < turns; turn++) {
        if (turn >= least) forks[fork_count++] = emit(parser, FORK, 0);
        if (turn < least || turn == 0) paste(parser, body);
        else paste_later_turn(parser, body);
    }
    if (most == UNBOUNDED) emit(parser, JUMP, forks[fork_count - 1] - program->length);
    while (fork_count) aim_at_end(program, forks[--fork_count]);
    free(forks);
    free(body.code);
}

static int take_count(Parser *parser, int absent) {
    if (!isdigit((unsigned char)*parser->at)) return absent;
    int count = 0;
    for (; isdigit((unsigned char)*parser->at); parser->at++)
        if (count <= RE_DUP_MAX) count = 10 * count + *parser->at - '0';
    return count;
}

static void take_interval(Parser *parser, int start) {
    const char *first = parser->at;
    int least = take_count(parser, 0), most = least;
    if (*parser->at == ',') parser->at++, most = take_count(parser, UNBOUNDED);
    bool is_empty = parser->at == first;
    if (!takes(parser, '}')) {
        bool ends = strstr(parser->at, is_extended(parser) ? "}" : "\\}");
        fail(parser, ends ? REG_BADBR : REG_EBRACE);
    } else if (is_empty || (most != UNBOUNDED && least > most)) {
        fail(parser, REG_BADBR);
    } else if (least > RE_DUP_MAX || most > RE_DUP_MAX) {
        fail(parser, REG_ESIZE);
    } else {
        repeat(parser, start, least, most);
    }
}

static void take_repetitions(Parser *parser, int start) {
    for (;;) {
        if (takes(parser, '*')) repeat(parser, start, 0, UNBOUNDED);
        else if (takes(parser, '+')) repeat(parser, start, 1, UNBOUNDED);
        else if (takes(parser, '?')) repeat(parser, start, 0, 1);
        else if (takes(parser, '{')) take_interval(parser, start);
        else return;
        if (!is_extended(parser) && (sees(parser, '*') || sees(parser, '{')))
            fail(parser, REG_BADRPT);
    }
}

static void take_alternatives(Parser *parser);

static void take_group(Parser *parser) {
    int group = ++parser->program->group_count;
    emit(parser, NOTE, start_of(group));
    parser->depth++;
    take_alternatives(parser);
    parser->depth--;
    if (!takes(parser, ')')) fail(parser, REG_EPAREN);
    emit(parser, NOTE, end_of(group));
    if (group <= 9) parser->closed_groups |= 1 << group;
}

static void take_escape(Parser *parser) {
    char letter = *parser->at++;
    if (!letter) {
        fail(parser, REG_EESCAPE);
    } else if (letter >= '1' && letter <= '9') {
        if (!(parser->closed_groups >> (letter - '0') & 1)) fail(parser, REG_ESUBREG);
        parser->program->refers_back = true;
        emit(parser, SAME_AS, letter - '0');
    } else if (strchr("wWsS", letter)) {
        Set set = {0};
        add_class(&set, tolower(letter) == 'w' ? is_word : isspace);
        if (isupper(letter)) invert(&set);
        emit_set(parser, &set);
    } else {
        emit_byte(parser, letter);
    }
}

// In a basic pattern, an operator with nothing to repeat stands for itself.
static void take_atom(Parser *parser) {
    if (takes(parser, '(')) return take_group(parser);
    bool is_invalid_here = is_extended(parser) ? !!strchr("*+?{", *parser->at) : sees(parser, '{');
    if (is_invalid_here) return fail(parser, REG_BADRPT);
    if (!is_extended(parser) && sees(parser, ')')) return fail(parser, REG_EPAREN);
    char byte = *parser->at++;
    if (byte == '\\') return take_escape(parser);
    if (byte != '.' && byte != '[') return emit_byte(parser, byte);
    Set set = {0};
    if (byte == '.') {
        memset(&set, 0xff, sizeof set);
        take_out(&set, 0);
        if (parser->program->flags & REG_NEWLINE) take_out(&set, '\n');
    } else {
        int error = take_brackets(&parser->at, &set, parser->program->flags);
        if (error) fail(parser, error);
    }
    emit_set(parser, &set);
}

// In a basic pattern, `^` and `$` are anchors only at the ends of a branch.
static bool takes_anchor(Parser *parser, bool is_first) {
    const char *at = parser->at;
    bool is_last = !at[1] || operator_at(parser, at + 1, '|') || operator_at(parser, at + 1, ')');
    if (*at == '\\' && at[1] && strchr("<>bB`'", at[1])) at++;
    else if (*at != '^' && *at != '$') return false;
    else if (!is_extended(parser) && !(*at == '^' ? is_first : is_last)) return false;
    emit(parser, AT, *at);
    parser->at = at + 1;
    return true;
}

static void take_branch(Parser *parser) {
    const char *first = parser->at;
    while (*parser->at && !sees(parser, '|') && !(parser->depth && sees(parser, ')'))) {
        if (takes_anchor(parser, parser->at == first)) continue;
        int start = parser->program->length;
        take_atom(parser);
        take_repetitions(parser, start);
    }
}

static void take_alternatives(Parser *parser) {
    Program *program = parser->program;
    int start = program->length;
    unsigned closed_before = parser->closed_groups;
    take_branch(parser);
    if (!takes(parser, '|')) return;
    Piece branch = cut_from(program, start);
    emit(parser, FORK, branch.length + 2);
    paste(parser, branch);
    free(branch.code);
    int jump = emit(parser, JUMP, 0);
    unsigned closed_in_branch = parser->closed_groups;
    parser->closed_groups = closed_before;
    take_alternatives(parser);
    parser->closed_groups |= closed_in_branch;
    aim_at_end(program, jump);
}

void regfree(regex_t *compiled) {
    Program *program = (Program *)compiled->buffer;
    compiled->buffer = NULL;
    if (!program) return;
    free(program->code);
    free(program->sets);
    free(program);
}

int regcomp(regex_t *compiled, const char *pattern, int flags) {
    Program *program = calloc(1, sizeof *program);
    program->flags = flags;
    Parser parser = {.at = pattern, .program = program};
    emit(&parser, NOTE, start_of(0));
    take_alternatives(&parser);
    emit(&parser, NOTE, end_of(0));
    emit(&parser, ACCEPT, 0);
    *compiled = (regex_t){.buffer = (void *)program, .re_nsub = program->group_count};
    if (parser.error) regfree(compiled);
    return parser.error;
}

size_t regerror(int error, const regex_t *compiled, char *buffer, size_t room) {
    static const char *const messages[] = {
        [REG_NOERROR] = "Success",
        [REG_NOMATCH] = "No match",
        [REG_BADPAT] = "Invalid regular expression",
        [REG_ECOLLATE] = "Invalid collation character",
        [REG_ECTYPE] = "Invalid character class name",
        [REG_EESCAPE] = "Trailing backslash",
        [REG_ESUBREG] = "Invalid back reference",
        [REG_EBRACK] = "Unmatched [, [^, [:, [., or [=",
        [REG_EPAREN] = "Unmatched ( or \\(",
        [REG_EBRACE] = "Unmatched \\{",
        [REG_BADBR] = "Invalid content of \\{\\}",
        [REG_ERANGE] = "Invalid range end",
        [REG_ESPACE] = "Memory exhausted",
        [REG_BADRPT] = "Invalid preceding regular expression",
        [REG_EEND] = "Premature end of regular expression",
        [REG_ESIZE] = "Regular expression too big",
        [REG_ERPAREN] = "Unmatched ) or \\)",
    };
    if (error < 0 || error > REG_ERPAREN) abort();
    size_t length = strlen(messages[error]);
    if (room) *(char *)mempcpy(buffer, messages[error], length < room ? length : room - 1) = 0;
    return length + 1;
}
