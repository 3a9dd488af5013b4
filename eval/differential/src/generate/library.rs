//! Resources that are reached through the C library.

use super::resource::Resource;

pub const RESOURCES: &[Resource] = &[
    Resource {
        name: "copied-bytes",
        globals: "‹static ¦›char $bytes[SIZE];",
        setup: "",
        changes: &[
            "memset($bytes, 'a' + SELF, SIZE);",
            "char own[SIZE]; memset(own, 'a' + SELF, SIZE); ‹memcpy¦memmove›($bytes, own, SIZE);",
        ],
        uses: &[
            "char own[SIZE]; memcpy(own, $bytes, SIZE); EXPECT(own[0] == own[SIZE - 1]);",
            "EXPECT(memcmp($bytes, $bytes + SIZE / 2, SIZE / 2) == 0);",
        ],
        teardown: "EXPECT($bytes[0] == $bytes[SIZE - 1]);",
    },
    Resource {
        name: "copied-struct",
        globals: "struct $span { long first, middle[‹1¦2¦6›], last; }; ‹static ¦›struct $span $span;",
        setup: "",
        changes: &[
            "struct $span own = {SELF + 1, {0}, SELF + 1}; $span = own;",
            "$span.first = 9; ~ $span.last = 9;",
        ],
        uses: &["struct $span own = $span; EXPECT(own.first == own.last);"],
        teardown: "‹EXPECT($span.first == $span.last);¦›",
    },
    Resource {
        name: "string",
        globals: "‹static ¦›char $name[64] = \"short\";",
        setup: "",
        changes: &[
            "strcpy($name, ‹\"short\"¦\"something that is a good deal longer\"›);",
            "snprintf($name, sizeof $name, \"%s that is a good %s longer\", \"something\", \"deal\");",
            "strcpy($name, \"something that\"); ~ strcat($name, \" is a good deal longer\");",
        ],
        uses: &[
            "size_t length = strlen($name); EXPECT(length == 5 || length == 36);",
            "char *copy = malloc(strlen($name) + 1); ~ strcpy(copy, $name); @kept[SELF] = copy[0]; free(copy);",
            "char *copy = strdup($name); EXPECT(!strcmp(copy, \"short\") || strlen(copy) == 36); free(copy);",
            "char own[80]; int length = snprintf(own, sizeof own, \"<%s>\", $name); EXPECT(length == 7 || length == 38);",
        ],
        teardown: "",
    },
    Resource {
        name: "environment",
        globals: "",
        setup: "setenv(\"MODE\", \"fast\", 1);",
        changes: &[
            "unsetenv(\"MODE\");",
            "setenv(\"MODE\", \"slow\", 1);",
            "setenv(\"BY_SELF\", \"1\", 1);",
        ],
        uses: &[
            "if (getenv(\"MODE\")) { ~ assert(strlen(getenv(\"MODE\")) == 4); }",
            "setenv(\"MODE\", \"ownSELF\", 1); ~ const char *mode = getenv(\"MODE\"); EXPECT(mode && mode[3] == '0' + SELF);",
        ],
        teardown: "",
    },
    Resource {
        name: "tokens",
        globals: "static char $lines[3][8];",
        setup: "",
        changes: &[
            "strcpy($lines[SELF], \"a,SELF\"); strtok($lines[SELF], \",\"); ~ char *next = strtok(NULL, \",\"); EXPECT(‹next && ¦›*next == '0' + SELF);",
        ],
        uses: &["strcpy($lines[SELF], \"b c\"); EXPECT(*strtok($lines[SELF], \" \") == 'b');"],
        teardown: "",
    },
    Resource {
        name: "closed-stream",
        globals: "static int $ends[2]; ‹static ¦›FILE *$log;",
        setup: "pipe($ends); $log = fdopen($ends[1], \"w\");",
        changes: &[
            "if ($log) { ~ fclose($log); ~ $log = NULL; }",
            "FILE *old = $log; ~ $log = NULL; if (old) fclose(old);",
        ],
        uses: &[
            "if ($log) { ~ ‹fputs(\"entry\", $log)¦fprintf($log, \"%d\", SELF)¦EXPECT(fputc('x', $log) == 'x')›; }",
        ],
        teardown: "if ($log) fclose($log); close($ends[0]);",
    },
    // Every line is the same, so only a race can change the output.
    Resource {
        name: "printed-buffer",
        globals: "‹static ¦›char $line[16] = \"status: ok\";",
        setup: "",
        changes: &[
            "strcpy($line, \"status: \"); strcat($line, \"ok\");",
            "memset($line, 0, sizeof $line); snprintf($line, sizeof $line, \"status: %s\", \"ok\");",
        ],
        uses: &["~ ‹puts($line)¦printf(\"%s\\n\", $line)›;"],
        teardown: "",
    },
    Resource {
        name: "sorted-array",
        globals: "‹static ¦›int $keys[4] = {1, 2, 3, 4};\n\
            static int $compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }",
        setup: "",
        changes: &[
            "int first = $keys[0]; $keys[0] = $keys[3]; $keys[3] = first; ~ qsort($keys, 4, sizeof *$keys, $compare);",
        ],
        uses: &[
            "int key = ‹1¦2¦4›; EXPECT(bsearch(&key, $keys, 4, sizeof key, $compare) != NULL);",
        ],
        teardown: "EXPECT($keys[0] + $keys[3] == 5);",
    },
];
