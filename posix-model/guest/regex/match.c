// Finds the leftmost match, and the longest there. Among those, groups are as the first path gave
// them, which prefers earlier branches and more turns.

// A fork to come back to, or else a register to restore on the way there.
typedef struct {
    bool is_fork;
    int place, position;
} Retreat;

typedef struct {
    const Program *program;
    const unsigned char *text;
    int end, flags;
    int *registers;
    // The groups of the longest match so far.
    int *best;
    // A bit for each fork and position that has been tried, which keeps the time linear in the
    // text. With back-references, what follows depends on the path, and this is null.
    unsigned char *tried;
    Retreat *retreats;
    size_t retreat_count, room;
} Matcher;

static void remember(Matcher *matcher, Retreat retreat) {
    if (matcher->retreat_count == matcher->room) {
        matcher->room = 2 * matcher->room + 32;
        matcher->retreats = realloc(matcher->retreats, matcher->room * sizeof retreat);
    }
    matcher->retreats[matcher->retreat_count++] = retreat;
}

static bool is_first_try(Matcher *matcher, int place, int position) {
    if (!matcher->tried) return true;
    size_t bit = (size_t)position * matcher->program->length + place;
    if (matcher->tried[bit / 8] >> bit % 8 & 1) return false;
    matcher->tried[bit / 8] |= 1 << bit % 8;
    return true;
}

static bool is_at(const Matcher *matcher, char anchor, int position) {
    bool is_start = position == 0, is_end = position == matcher->end;
    int before = is_start ? 0 : matcher->text[position - 1],
        after = is_end ? 0 : matcher->text[position];
    bool has_lines = matcher->program->flags & REG_NEWLINE;
    switch (anchor) {
    case '^': return is_start ? !(matcher->flags & REG_NOTBOL) : has_lines && before == '\n';
    case '$': return is_end ? !(matcher->flags & REG_NOTEOL) : has_lines && after == '\n';
    case '`': return is_start;
    case '\'': return is_end;
    case '<': return !is_word(before) && is_word(after);
    case '>': return is_word(before) && !is_word(after);
    default: return (is_word(before) != is_word(after)) == (anchor == 'b');
    }
}

static bool takes_same_as(const Matcher *matcher, int group, int *position) {
    int start = matcher->registers[start_of(group)], end = matcher->registers[end_of(group)];
    if (start < 0 || end < start || end - start > matcher->end - *position) return false;
    const char *earlier = (const char *)matcher->text + start;
    const char *here = (const char *)matcher->text + *position;
    *position += end - start;
    bool folds = matcher->program->flags & REG_ICASE;
    return (folds ? strncasecmp(earlier, here, end - start) : memcmp(earlier, here, end - start)) ==
           0;
}

// Follows one path, and returns whether it is accepted.
static bool follow(Matcher *matcher, int place, int position) {
    const Program *program = matcher->program;
    for (;; place++) {
        int operand = program->code[place].operand;
        switch (program->code[place].operation) {
        case BYTE:
            if (position == matcher->end || matcher->text[position++] != operand) return false;
            break;
        case ONE_OF:
            if (position == matcher->end) return false;
            if (!has(&program->sets[operand], matcher->text[position++])) return false;
            break;
        case SAME_AS:
            if (!takes_same_as(matcher, operand, &position)) return false;
            break;
        case AT:
            if (!is_at(matcher, operand, position)) return false;
            break;
        case NOTE:
            remember(matcher, (Retreat){false, operand, matcher->registers[operand]});
            matcher->registers[operand] = position;
            break;
        case PAST:
            if (matcher->registers[operand] == position) return false;
            break;
        case JUMP: place += operand - 1; break;
        case FORK:
            if (!is_first_try(matcher, place, position)) return false;
            remember(matcher, (Retreat){true, place + operand, position});
            break;
        case ACCEPT: return true;
        }
    }
}

static bool matches_from(Matcher *matcher, int start, bool wants_longest) {
    int *registers = matcher->registers, *best = matcher->best;
    remember(matcher, (Retreat){true, 0, start});
    while (matcher->retreat_count) {
        Retreat next = matcher->retreats[--matcher->retreat_count];
        if (!next.is_fork) {
            registers[next.place] = next.position;
        } else if (follow(matcher, next.place, next.position) &&
                   registers[end_of(0)] > best[end_of(0)]) {
            memcpy(best, registers, start_of(matcher->program->group_count + 1) * sizeof *best);
            if (!wants_longest || best[end_of(0)] == matcher->end) break;
        }
    }
    return best[end_of(0)] >= 0;
}

int regexec(const regex_t *restrict compiled, const char *restrict text, size_t count,
            regmatch_t groups[restrict count], int flags) {
    if (flags & ~(REG_NOTBOL | REG_NOTEOL | REG_STARTEND)) return REG_BADPAT;
    const Program *program = (const Program *)compiled->buffer;
    int start = flags & REG_STARTEND ? groups->rm_so : 0;
    int end = flags & REG_STARTEND ? groups->rm_eo : strlen(text);
    if (program->flags & REG_NOSUB) count = 0;

    int group_registers = start_of(program->group_count + 1);
    size_t size = (program->loop_count + 2 * group_registers) * sizeof(int);
    int *all_registers = memset(malloc(size), -1, size);
    Matcher matcher = {program, (const unsigned char *)text, end, flags};
    matcher.registers = all_registers + program->loop_count;
    matcher.best = matcher.registers + group_registers;
    if (!program->refers_back) matcher.tried = calloc(end + 1L, program->length / 8 + 1);

    while (start <= end && !matches_from(&matcher, start, count > 0)) start++;
    for (size_t group = 0; start <= end && group < count; group++) {
        bool exists = group <= program->group_count;
        groups[group].rm_so = exists ? matcher.best[start_of(group)] : -1;
        groups[group].rm_eo = exists ? matcher.best[end_of(group)] : -1;
    }
    free(matcher.retreats);
    free(matcher.tried);
    free(all_registers);
    return start <= end ? 0 : REG_NOMATCH;
}
