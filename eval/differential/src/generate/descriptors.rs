//! Resources that hold descriptors, whose numbers are handed out again.

use super::resource::Resource;

pub const RESOURCES: &[Resource] = &[
    Resource {
        name: "closed-descriptor",
        globals: "static int $ends[2]; ‹static ¦›int $out;",
        setup: "pipe($ends); $out = dup($ends[1]);",
        changes: &[
            "if ($out >= 0) { ~ ‹close($out)¦EXPECT(close($out) == 0)›; ~ $out = -1; }",
            "int old = $out; $out = dup($ends[1]); ~ if (old >= 0) close(old);",
        ],
        uses: &[
            "if ($out >= 0) { ~ EXPECT(write($out, \"x\", 1) == 1); }",
            "int out = $out; ~ if (out >= 0) ‹EXPECT(write(out, \"x\", 1) == 1)¦write(out, \"x\", 1)›;",
        ],
        teardown: "if ($out >= 0) close($out); close($ends[0]); close($ends[1]);",
    },
    // A stale write fails unnoticed, unless its number has a new owner.
    Resource {
        name: "reused-descriptor",
        globals: "static int $log[2], $data[2]; ‹static ¦›int $out;",
        setup: "pipe($log); pipe($data); $out = dup($log[1]);",
        changes: &[
            "int old = $out; $out = -1; if (old >= 0) close(old); int own = dup($data[1]); ~ write(own, \"d\", 1); close(own);",
        ],
        uses: &[
            "int out = $out; ~ if (out >= 0) write(out, \"l\", 1);",
            "int out = $out; ~ if (out >= 0) dprintf(out, \"l%d\", SELF);",
        ],
        teardown: "char got[32]; write($data[1], \"d\", 1); long count = read($data[0], got, sizeof got); EXPECT(!memchr(got, 'l', count));",
    },
    Resource {
        name: "lazy-descriptor",
        globals: "static int $ends[2]; ‹static ¦›int $out = -1;",
        setup: "pipe($ends); fcntl($ends[0], F_SETFL, O_NONBLOCK);",
        changes: &["if ($out < 0) { ~ $out = dup($ends[1]); }"],
        uses: &["if ($out < 0) { ~ $out = dup($ends[1]); } EXPECT(write($out, \"\", 0) == 0);"],
        // A lost descriptor keeps the pipe from ending.
        teardown: "char byte; close($out); close($ends[1]); EXPECT(read($ends[0], &byte, 1) == 0);",
    },
    Resource {
        name: "counted-pipe",
        globals: "static int $ends[2]; ‹static ¦›int $queued = 1;",
        setup: "pipe($ends); write($ends[1], \"x\", 1); ‹¦fcntl($ends[0], F_SETFL, O_NONBLOCK);›",
        changes: &[
            "if ($queued > 0) { char byte; ~ assert(read($ends[0], &byte, 1) == 1); $queued--; }",
        ],
        uses: &[
            "$queued++; ~ write($ends[1], \"x\", 1);",
            "write($ends[1], \"x\", 1); ~ $queued++;",
        ],
        teardown: "close($ends[0]); close($ends[1]);",
    },
    Resource {
        name: "broken-pipe",
        globals: "static int $ends[2]; ‹static ¦›int $listening = 1;",
        setup: "pipe($ends);",
        changes: &[
            "if ($listening) { ‹$listening = 0; ~ close($ends[0]);¦close($ends[0]); ~ $listening = 0;› }",
        ],
        uses: &["if ($listening) { ~ write($ends[1], \"x\", 1); }"],
        teardown: "close($ends[1]);",
    },
];
