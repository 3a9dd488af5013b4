//! Races and sloppy habits that do no harm, or the same in every order.

use super::part::Part;

/// Code that needs no guard.
pub struct Habit {
    name: &'static str,
    globals: &'static str,
    setup: &'static str,
    roles: [&'static str; 2],
    teardown: &'static str,
}

impl Habit {
    pub fn part(&self) -> Part {
        Part {
            name: self.name.into(),
            globals: self.globals.into(),
            setup: self.setup.into(),
            roles: self.roles.map(String::from).into(),
            teardown: self.teardown.into(),
            waits: false,
        }
    }
}

pub const HABITS: &[Habit] = &[
    Habit {
        name: "same-value",
        globals: "‹static ¦›‹int¦long¦char› $ready;",
        setup: "",
        roles: ["$ready = 1;", "‹¦if (!$ready) ›$ready = 1; EXPECT($ready == 1);"],
        teardown: "printf(\"ready %d\\n\", (int)$ready);",
    },
    Habit {
        name: "same-bytes",
        globals: "‹static ¦›char $text[24] = \"always the same\";",
        setup: "",
        roles: [
            "‹strcpy($text, \"always the same\")¦memcpy($text, \"always the same\", 16)›;",
            "‹strcpy($text, \"always the same\")¦EXPECT(strlen($text) == 15)›;",
        ],
        teardown: "puts($text);",
    },
    Habit {
        name: "unread-counter",
        globals: "‹static ¦›unsigned $hits;",
        setup: "",
        roles: ["$hits++;", "‹$hits += 2¦@kept[SELF] = $hits›;"],
        teardown: "",
    },
    Habit {
        name: "either-value",
        globals: "‹static ¦›int $choice; static const int $sizes[2] = {8, 16};",
        setup: "",
        roles: ["$choice = 1;", "EXPECT($sizes[$choice] % 8 == 0);"],
        teardown: "",
    },
    Habit {
        name: "constant-leak",
        globals: "static char *volatile $last;",
        setup: "",
        roles: ["$last = malloc(24);", "$last = ‹malloc(24)¦calloc(3, 8)›;"],
        teardown: "$last = NULL;",
    },
    Habit {
        name: "copied-padding",
        globals: "struct $record { char tag; long value; }; static struct $record *$record; static int $ends[2];",
        setup: "pipe($ends); $record = malloc(sizeof *$record); $record->tag = 1; $record->value = 2;",
        roles: [
            "$record->tag = 1;",
            "struct $record own = *$record; EXPECT(own.tag == 1);‹¦ write($ends[1], &own, sizeof own);›",
        ],
        teardown: "free($record); close($ends[0]); close($ends[1]);",
    },
    Habit {
        name: "over-read-word",
        globals: "static char *$text;\n\
            __attribute__((no_sanitize(\"address\"))) static int $first(void) { return *(volatile long *)$text & 0xff; }",
        setup: "$text = malloc(5); strcpy($text, \"word\");",
        roles: ["$text[‹0] = 'w'¦1] = 'a'›;", "EXPECT($first() == 'w');"],
        teardown: "free($text);",
    },
    Habit {
        name: "held-at-exit",
        globals: "static pthread_mutex_t $lock = PTHREAD_MUTEX_INITIALIZER; static int $closing;",
        setup: "",
        roles: ["$closing = 1;", "$closing = 1;"],
        teardown: "if ($closing) pthread_mutex_lock(&$lock); pthread_mutex_destroy(&$lock);",
    },
    Habit {
        name: "private-descriptors",
        globals: "static void $echo(void) { int ends[2]; char byte = 0; pipe(ends); write(ends[1], \"p\", 1);\n\
            close(ends[1]); read(ends[0], &byte, 1); close(ends[0]); EXPECT(byte == 'p'); }",
        setup: "",
        roles: ["$echo();", "$echo();"],
        teardown: "",
    },
];
