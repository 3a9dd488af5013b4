//! Resources in memory, most of them on the heap.

use super::resource::Resource;

pub const RESOURCES: &[Resource] = &[
    Resource {
        name: "lazy-object",
        globals: "struct $item { int mark; int size; }; ‹static ¦›struct $item *$item;",
        setup: "",
        changes: &[
            "if (!$item) { ~ $item = ‹malloc(¦calloc(1, ›sizeof *$item); ~ $item->size = 4; }",
            "if (!$item) { ~ struct $item *fresh = malloc(sizeof *fresh); fresh->size = 4; $item = fresh; }",
        ],
        uses: &[
            "if ($item) { ~ EXPECT($item->size == 4); }",
            "if ($item) { ~ EXPECT($item->size < 1000); }",
            "if ($item) { ~ @kept[SELF] = 100 / $item->size; }",
        ],
        teardown: "‹free($item); $item = NULL;¦›",
    },
    Resource {
        name: "freed-object",
        globals: "struct $item { long marks[3]; int size; }; ‹static ¦›struct $item *$item;",
        setup: "$item = calloc(1, sizeof *$item); $item->size = 4;",
        changes: &[
            "if ($item) { ~ free($item); ~ $item = NULL; }",
            "struct $item *old = $item; ~ $item = NULL; free(old);",
            "struct $item *old = $item, *fresh = calloc(1, sizeof *fresh); fresh->size = 4; ~ $item = fresh; free(old);",
        ],
        uses: &[
            "if ($item) { ~ EXPECT($item->size == 4); }",
            "struct $item *held = $item; ~ if (held) EXPECT(held->size == 4);",
            "struct $item *held = $item; ~ if (held) held->marks[SELF] = 1;",
        ],
        teardown: "free($item);",
    },
    Resource {
        name: "growing-array",
        globals: "‹static ¦›int *$cells; ‹static ¦›int $length;",
        setup: "$cells = malloc(sizeof *$cells); $cells[0] = 7; $length = 1;",
        changes: &[
            "int at = $length; $cells = realloc($cells, (at + ‹1¦16›) * sizeof *$cells); ~ $cells[at] = 7; $length = at + 1;",
            "int at = $length++; ~ $cells = realloc($cells, (at + ‹1¦16›) * sizeof *$cells); ~ $cells[at] = 7;",
            "if ($length > 1) { ~ $length--; }",
        ],
        uses: &[
            "int last = $length - 1; ~ EXPECT($cells[last] == 7);",
            "int *cells = $cells; ~ EXPECT(cells[0] == 7);",
        ],
        teardown: "‹EXPECT($cells[$length - 1] == 7); ¦›free($cells);",
    },
    Resource {
        name: "linked-stack",
        globals: "struct $node { struct $node *next; int value; }; ‹static ¦›struct $node *$top;\n\
            static void $push(void) { struct $node *node = malloc(sizeof *node); node->value = 7; node->next = $top; $top = node; }",
        setup: "$push(); $push();",
        changes: &[
            "$push();",
            "struct $node *node = malloc(sizeof *node), *next = $top; node->value = 7; ~ $top = node; ~ node->next = next;",
            "struct $node *node = $top; if (node) { ~ $top = node->next; free(node); }",
        ],
        uses: &[
            "for (struct $node *node = $top; node; node = node->next) { ~ EXPECT(node->value == 7); }",
        ],
        teardown: "while ($top) { struct $node *node = $top; $top = node->next; free(node); }",
    },
    // The address alone says whether the entry is still the same, and `malloc` hands it out again.
    Resource {
        name: "reused-address",
        globals: "‹static ¦›int *$entry; ‹static ¦›int $version;",
        setup: "$entry = malloc(sizeof *$entry); *$entry = 0;",
        changes: &[
            "int *old = $entry; $entry = NULL; free(old); int *fresh = malloc(sizeof *fresh); *fresh = ++$version; $entry = fresh;",
        ],
        uses: &[
            "int *seen = $entry; int version = $version; ~ if (seen && seen == $entry) EXPECT(version == $version);",
        ],
        teardown: "free($entry);",
    },
    Resource {
        name: "member-array",
        globals: "struct $table { int count; int slots[2]; int limit; int spare[4]; }; ‹static ¦›struct $table *$table;",
        setup: "$table = calloc(1, sizeof *$table); $table->count = ‹1¦1¦2›; $table->limit = 2;",
        changes: &[
            "if ($table->count < 2) { ~ $table->slots[$table->count++] = 7; }",
            "if (++$table->count > 2) { ~ $table->count = 1; }",
        ],
        uses: &[
            "int count = $table->count; ~ if (count > 0) $table->slots[$table->count - 1] = 7;",
        ],
        teardown: "‹EXPECT($table->limit == 2); ¦EXPECT($table->limit == 2); ¦›free($table);",
    },
    Resource {
        name: "counted-references",
        globals: "struct $shared { int references; int size; }; ‹static ¦›struct $shared *$shared;",
        setup: "$shared = malloc(sizeof *$shared); $shared->references = 1; $shared->size = 4;",
        changes: &[
            "struct $shared *held = $shared; $shared = NULL; ~ if (held && --held->references == 0) free(held);",
        ],
        uses: &[
            "struct $shared *held = $shared; if (held) { held->references++; ~ EXPECT(held->size == 4); if (--held->references == 0) free(held); }",
        ],
        teardown: "free($shared);",
    },
    Resource {
        name: "lent-local",
        globals: "‹static ¦›int *$lent;\n\
            __attribute__((noinline)) static void $lend(void) { int local = 7; $lent = &local; sched_yield(); $lent = NULL; }",
        setup: "",
        changes: &["$lend();"],
        uses: &["int *lent = $lent; ~ if (lent) ‹EXPECT(*lent == 7)¦@kept[SELF] = *lent›;"],
        teardown: "",
    },
    Resource {
        name: "counter",
        globals: "‹static ¦›‹int¦long¦short› $total; static int $added[3];",
        setup: "",
        changes: &[
            "$total++; $added[SELF]++;",
            "int total = $total; ~ $total = total + 2; $added[SELF] += 2;",
        ],
        uses: &["int total = $total; ~ EXPECT($total >= total);"],
        teardown: "EXPECT($total == $added[0] + $added[1] + $added[2]);",
    },
    Resource {
        name: "bit-fields",
        globals: "‹static ¦›struct { unsigned by0 : 3, by1 : 3, by2 : 3; } $bits; static int $set[3];",
        setup: "",
        changes: &["$bits.bySELF = 5; $set[SELF] = 5;"],
        uses: &["EXPECT($bits.bySELF == $set[SELF]);"],
        teardown: "EXPECT($bits.by0 + $bits.by1 + $bits.by2 == $set[0] + $set[1] + $set[2]);",
    },
];
