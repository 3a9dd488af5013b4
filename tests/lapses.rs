//! Each fault that a machine survives is blamed on the race that causes it, and its sound twin on none.

use crate::common::{Scratch, list, two_threads, verdicts};

/// The violations of a program whose main thread ends with `last`, in which `seen` races to 0 or 1.
fn violations(globals: &str, last: &str) -> Vec<String> {
    let globals = format!("int flag, seen;\n{globals}");
    let report = two_threads(&globals, "flag = 1", "seen = flag", last).check("");
    assert_eq!(report["complete"], true, "{report:#}");
    let findings = list(&report, "races").iter().chain(list(&report, "failures"));
    findings.filter_map(|own| own["violation"]["kind"].as_str()).map(str::to_owned).collect()
}

fn assert_blamed(globals: &str, kind: &str, flawed: &[&str], sound: &[&str]) {
    flawed.iter().for_each(|last| assert_eq!(violations(globals, last), [kind], "{last}"));
    sound.iter().for_each(|last| assert_eq!(violations(globals, last), [""; 0], "{last}"));
}

#[test]
fn unwritten_bytes_count_wherever_they_leave_the_process() {
    let globals = r#"#include <fcntl.h>
        #include <sys/mman.h>
        int *maybe(void) { int *own = malloc(4); if (seen) *own = 0; return own; }
        int *mapped(void) {
            int file = open("data", O_RDWR | O_CREAT, 0600);
            ftruncate(file, 4);
            return mmap(0, 4, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        }"#;
    let flawed = [
        "return *maybe()",
        "*mapped() = *maybe()",
        "int *own = mapped(); *own = *maybe(); munmap(own, 4)",
    ];
    assert_blamed(
        globals,
        "uninitialised-read",
        &flawed,
        &["return *maybe() & 0x100", r#"*mapped() = *maybe(); unlink("data")"#],
    );
}

#[test]
fn unwritten_bytes_stay_so_through_a_pipe_or_a_move() {
    let globals = "struct { char kind; int value; } *sent, got; int ends[2];
        __attribute__((constructor)) void make(void) { pipe(ends); sent = malloc(16); sent->kind = 1; }";
    let flawed = [
        "if (seen) sent->value = 0; write(ends[1], sent, 8); read(ends[0], &got, 8); exit(got.value)",
        r#"if (seen) sent->value = 0; write(ends[1], &sent->value, 1); fgetc(fdopen(ends[0], "r"))"#,
        "if (seen) sent->value = 0; memmove(sent + 1, sent, seen + 8 - seen); exit(sent[1].value)",
    ];
    let sound = [
        "if (seen) { write(ends[1], sent, 8); read(ends[0], &got, 8); assert(got.kind); }",
        r#"if (seen) { FILE *own = fdopen(ends[1], "w"); fwrite(sent, 8, 1, own); fclose(own); }"#,
    ];
    assert_blamed(globals, "uninitialised-read", &flawed, &sound);
}

#[test]
fn a_block_is_lost_only_if_neither_a_local_nor_the_library_holds_it() {
    let globals = "#include <dirent.h>\n#include <syslog.h>\n_Noreturn void quit(void) { exit(0); }
        __attribute__((noinline)) _Noreturn void die(void) { quit(); }";
    let sound = [
        "char *own = seen ? malloc(8) : 0; die()",
        r#"char *own = 0; for (int i = 0; i <= !!seen; i++) own = realloc(own, 32 << i); puts(strcpy(own, ""))"#,
        r#"char *own = strdup("a"); puts(own); if (seen) exit(0); free(own)"#,
        r#"char *own = strdup("a"); puts(own); if (seen) die(); free(own)"#,
        "char *own = seen ? malloc(8) : 0; exit(0)",
        "char *own = seen ? malloc(8) : 0; quit()",
        "if (seen) setvbuf(stdout, malloc(64), _IOFBF, 64)",
        r#"if (seen) openlog(strdup("name"), 0, 0)"#,
    ];
    assert_blamed(
        globals,
        "leak",
        &[r#"if (seen) opendir(".")"#, r#"if (seen) dprintf(99, "late")"#],
        &sound,
    );
}

#[test]
fn a_child_does_not_lose_what_the_threads_of_its_parent_hold() {
    let (holder, globals) =
        ("char *own = malloc(8); usleep(10); free(own)", "#include <sys/wait.h>");
    for start in [r#"system("echo")"#, "if (fork()) wait(0); else exit(0)"] {
        let report = two_threads(globals, holder, start, "").check("");
        assert!(list(&report, "failures").is_empty(), "{report:#}");
    }
    assert_blamed(globals, "leak", &["if (fork()) wait(0); else if (seen) malloc(8)"], &[]);
}

#[test]
fn a_copy_may_not_overlap_its_source() {
    let flawed = [
        "memcpy(line, line + 20 - 18 * seen, 10)",
        "strcpy(line, line + 20 - 18 * seen)",
        r#"snprintf(line, 32, "> %s", seen ? line : "")"#,
    ];
    let sound = ["memmove(line, line + 20 - 18 * seen, 10)", "memcpy(line, line + 10 * seen, 10)"];
    let globals = r#"char line[64] = "abcdefghijklmnopqrstuvwxyz";"#;
    assert_blamed(globals, "overlapping-copy", &flawed, &sound);
}

#[test]
fn an_index_or_a_string_must_stay_in_its_row() {
    let globals = r#"int grid[3][4], (*rows)[4] = grid, one = 1; char names[3][4], *text = "abcd";
        struct { int before, cells[2][4], after; } board; struct { int items[4], count; } lists[2];"#;
    let flawed = [
        "grid[1][3 + seen] = 0",
        "grid[one][3 + seen] = 0",
        "rows[1][3 + seen] = 0",
        "board.cells[0][3 + seen] = 0",
        "lists[0].items[3 + seen] = 0",
        "lists[1].items[3 + seen] = 0",
        "strcpy(names[1], text + !seen)",
        "strcpy(names[one], text + !seen)",
    ];
    let sound = [
        "grid[1][2 + seen] = 0",
        "((int *) grid)[3 + seen] = 0",
        "memset(grid[one], 0, 16 + 16 * seen)",
        "memset(lists[1].items, 0, 16 * seen)",
        "memset(lists, 0, 20 + 20 * seen)",
    ];
    assert_blamed(globals, "out-of-bounds", &flawed, &sound);
}

#[test]
fn a_vector_must_lie_where_its_type_says() {
    let globals = "#include <emmintrin.h>
        _Alignas(16) char arena[64]; __m128i vector; struct { _Alignas(16) long low, high; } pair;";
    let flawed = [
        "vector = _mm_load_si128((void *) (arena + 8 * seen))",
        "typeof(pair) *own = (void *) (arena + 8 * seen); *own = pair",
    ];
    let sound = [
        "vector = _mm_loadu_si128((void *) (arena + 8 * seen))",
        "vector = _mm_load_si128((void *) (arena + 16 * seen))",
    ];
    assert_blamed(globals, "misaligned-access", &flawed, &sound);
}

#[test]
fn a_mapping_ends_with_its_file() {
    let globals = r#"#include <fcntl.h>
        #include <sys/mman.h>
        #include <sys/wait.h>
        int file; char *map;
        __attribute__((constructor)) void make(void) {
            unlink((file = open("data", O_RDWR | O_CREAT, 0600), "data"));
            map = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        }"#;
    let flawed = [
        "ftruncate(file, 4096 + seen); map[5000] = 1",
        "ftruncate(file, 8192); if (seen) ftruncate(file, 1); map[5000] = 1",
    ];
    let sound = [
        r#"pwrite(file, "x", 1, 4096 + seen); map[5000] = 1"#,
        "char *own = mmap(0, 8192, PROT_READ, MAP_PRIVATE, file, 0);
        if (!fork()) _exit(ftruncate(file, 8192));
        wait(0); exit(seen ? own[5000] : 0)",
    ];
    assert_blamed(globals, "out-of-bounds", &flawed, &sound);
}

#[test]
fn a_handler_may_not_need_a_lock_of_the_call_that_it_interrupts() {
    let check = |handler: &str, work: &str| {
        Scratch::with_program(&format!(
            "#include <signal.h>
            #include <time.h>
            time_t now; struct tm in_handler, in_main; void *block;
            void handle(int _) {{ {handler}; }}
            int main(void) {{ signal(SIGALRM, handle); ualarm(100, 0); {work}; pause(); }}"
        ))
        .check("-O0")
    };
    let convert = "localtime_r(&now, &in_main)";
    for (handler, work) in [
        ("localtime_r(&now, &in_handler); _exit(0)", convert),
        ("malloc(1); _exit(0)", "block = malloc(1)"),
    ] {
        let report = check(handler, work);
        assert_eq!(report["races"][0]["violation"]["kind"], "lock-misuse", "{report:#}");
    }
    let blocked = format!(
        "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); {convert}; sigprocmask(SIG_UNBLOCK, &all, 0)"
    );
    for (handler, work) in [
        ("malloc(1); _exit(0)", convert),
        ("free(0); _exit(0)", "block = malloc(1)"),
        ("localtime_r(&now, &in_handler); _exit(0)", &blocked),
    ] {
        assert!(verdicts(&check(handler, work)).is_empty(), "{work}");
    }
}

#[test]
fn a_local_of_main_is_no_buffer_for_the_flush_at_exit() {
    let print = r#"char own[BUFSIZ]; setbuf(stdout, own); puts("done"); if (seen) fflush(stdout)"#;
    assert_blamed("", "use-after-return", &[print], &[&format!("{print}; exit(0)")]);
}
