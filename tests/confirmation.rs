//! `--confirm` shows natively the harm that an ordinary run would survive or hide.

use crate::common::{Scratch, two_threads};
use crate::machine::{FRESH, violated};

#[test]
fn native_runs_confirm_the_faults_that_a_machine_survives() {
    let globals = "#include <emmintrin.h>
        int flag, seen, grid[2][2], *volatile local; pthread_mutex_t mutex; pthread_cond_t changed;
        struct { int count; char name[6]; int after; } box; _Alignas(16) char line[64] = \"abcdefghi\";
        void put(char *text, int at) { text[at] = 0; }";
    for (last, kind, is_confirmed) in [
        ("if (seen) pthread_mutex_unlock(&mutex)", "lock-misuse", true),
        (
            "if (seen) pthread_mutex_lock(&mutex); pthread_mutex_destroy(&mutex)",
            "lock-misuse",
            true,
        ),
        (
            "if (seen) pthread_cond_destroy(&changed); pthread_cond_signal(&changed)",
            "lock-misuse",
            true,
        ),
        ("memcpy(line, line + 20 - 18 * seen, 10)", "overlapping-copy", true),
        (r#"snprintf(line, 32, "> %s", seen ? line : "")"#, "overlapping-copy", false),
        (
            "volatile __m128i own = _mm_load_si128((void *) (line + 8 * seen))",
            "misaligned-access",
            true,
        ),
        ("box.name[5 + seen] = 0", "out-of-bounds", true),
        ("char *at = box.name; at[5 + seen] = 0", "out-of-bounds", true),
        ("put(box.name + 1, 4 + seen)", "out-of-bounds", true),
        ("char *at = box.name; memset(at + 1, 0, 5 + seen)", "out-of-bounds", true),
        ("grid[0][1 + seen] = 0", "out-of-bounds", true),
        ("int row = 0; grid[row][1 + seen] = 0", "out-of-bounds", true),
        ("strcpy(box.name, line + 4 - seen)", "out-of-bounds", true),
        (
            r#"int ends[2]; pipe(ends); write(ends[1], line, 9); read(ends[0], box.name, 6 + seen)"#,
            "out-of-bounds",
            false,
        ),
        (
            "{ volatile int own = 0; local = (int *)&own; } if (seen) *(volatile int *)local = 1",
            "use-after-return",
            true,
        ),
    ] {
        let scratch = two_threads(globals, "flag = 1", "seen = flag", last);
        let level = if kind == "use-after-return" { "-O2" } else { "-O0" };
        let native = &violated(&scratch, &format!("{level} --confirm"), kind)["native"];
        assert_eq!(native["confirmed"], is_confirmed, "{last}: {native}");
    }
}

#[test]
fn a_native_run_confirms_a_loop_that_the_optimiser_has_emptied() {
    let scratch = two_threads("int stop;", "stop = 1", "while (!stop) {}", "");
    assert_eq!(violated(&scratch, "--confirm", "endless-loop")["native"]["confirmed"], true);
}

#[test]
fn a_native_run_shows_the_buffer_that_snprintf_has_cleared() {
    let rewrite = r#"snprintf(name, 32, "the %s text", "same")"#;
    let scratch =
        two_threads(r#"char name[32] = "the same text";"#, rewrite, "assert(name[0])", "");
    assert_eq!(
        violated(&scratch, "-O0 --confirm", "assertion-failure")["native"]["confirmed"],
        true
    );
}

#[test]
fn native_runs_confirm_leaks_and_reads_of_unwritten_bytes() {
    let native =
        |scratch: Scratch, kind| violated(&scratch, "-O0 --confirm", kind)["native"].clone();
    let fill = "if (!shared) shared = malloc(8)";
    let leak = two_threads("void *shared;", fill, fill, "free(shared)");
    assert_eq!(native(leak, "leak")["confirmed"], true);
    for (write, read, is_confirmed) in [
        ("cell->value = 0", "printf(\"%d\", cell->value)", true),
        ("seen = 1", "int local; if (seen) local = 0; if (local) abort()", true),
        ("cell->value = 0", "if (cell->value > 1024) abort()", true),
        ("cell->value = 0", "if (cell->value == 7) abort()", false),
    ] {
        let native = native(two_threads(FRESH, write, read, ""), "uninitialised-read");
        assert_eq!(native["confirmed"], is_confirmed, "{read}: {native}");
    }
}
