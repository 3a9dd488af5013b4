//! Stepping, in both directions.

use super::{Debuggee, lines_shown};
use crate::common::{Scratch, two_threads};

#[test]
fn steps_and_values_are_those_of_gdb_on_a_native_build() {
    let debuggee = Debuggee::run_of("tests/debugging/values.c", "");
    debuggee.scratch.clang("-g -O0 program.c -o native");
    let with_gdb = |commands: &str| {
        let setup = "set width 0\nset debug-file-directory\nset auto-solib-add off\nstart\n";
        debuggee.scratch.write("script", debuggee.with_lines(&format!("{setup}{commands}")));
        debuggee.scratch.execute("gdb", "-nx -batch -x script native").stdout
    };
    for commands in ["next\n".repeat(26), "step\n".repeat(50)] {
        let theirs = lines_shown(&with_gdb(&commands));
        assert!(theirs.len() > commands.lines().count(), "gdb did not get through: {theirs:?}");
        assert_eq!(lines_shown(&debuggee.pipe(&commands).stdout), theirs);
    }

    let expressions = "colour; letter; big; third; wide; grid; zeros; grid[1][2] * 2 - 1; tail; \
        packet.delta; packet.halves; *packet.halves@2; list->next->key; /x big; \
        /x grid; /t letter; ((node_t *)opaque)->key; (*list).next->next; 7 / 2 + 1.5; *(text + 1); \
        &grid[1][1] - &grid[0][0]; (char)321; 1 << 4 | 3 & ~1; total; -packet.weight";
    let prints: String = expressions.split("; ").map(|text| format!("print {text}\n")).collect();
    let commands = format!("break @{{// outer}}\ncontinue\n{prints}");
    let values = |output: String| -> Vec<String> {
        output.lines().filter(|line| line.starts_with('$')).map(str::to_owned).collect()
    };
    let theirs = values(with_gdb(&commands));
    assert_eq!(theirs.len(), prints.lines().count());
    assert_eq!(values(debuggee.pipe(&commands).stdout), theirs);
}

#[test]
fn calls_are_entered_left_and_stepped_over_in_both_directions() {
    Debuggee::run_of("tests/debugging/values.c", "").expect(
        "tbreak sum if n == 0
         c => sum (n=0) at program.c:@{n == 0}
         bt => #1  sum (n=1)…#3  sum (n=3)…#4  main () at program.c:@{// recursion}
         info b => No breakpoints or watchpoints.
         frame 2 => sum (n=2) at program.c:@{below = sum}
         finish => Value returned is $1 = 3…sum (n=3) at program.c:@{below + n}
         lw below => in sum at program.c:@{below = sum}…New value = 3
         rn => sum (n=3) at program.c:@{below = sum}
         watch below
         c => in sum at program.c:@{below = sum}…Old value = 0…New value = 3…sum (n=3) at program.c:@{below + n}
         c => Watchpoint 2 is deleted, since its frame has been left.
         rs => sum (n=3)…\t}
         reverse-finish => main () at program.c:@{// recursion}
         next => main () at program.c:@{twice(twice}
         step => twice (n=1) at program.c:@{calls++}
         rwatch calls
         c => Value = 3
         d 3
         next => at program.c:@{2 * n}
         next => main () at program.c:@{// outer}
         list => @{// recursion}\t    long total = sum(3); // recursion
         list twice => @{calls++}\t    calls++;",
    );
}

#[test]
fn handlers_and_callbacks_are_stepped_into() {
    let scratch = Scratch::with_program(
        "#include <signal.h>
         int got, numbers[2] = {2, 1};
         void handle(int signal) {
             got = signal; }
         int compare(const void *a, const void *b) {
             return *(int *)a - *(int *)b; }
         int main(void) {
             signal(SIGUSR1, handle);
             raise(SIGUSR1);
             qsort(numbers, got / 5, sizeof(int), compare);
             for (;;)
                 got = 0;
         }",
    );
    Debuggee::failure_of(scratch, "").expect(
        "step 2 => handle (signal=10) at program.c:@{got = signal}
         step => main () at program.c:@{qsort}
         p got => = 10
         step => compare (a=…) at program.c:@{return *}
         bt => #1  main () at program.c:@{qsort}
         finish => main () at program.c:…
         p numbers => = {1, 2}
         c => endless loop…",
    );
}

/// The run is long enough for checkpoints to be merged.

#[test]
fn going_back_meets_the_states_that_going_forward_met() {
    let work = "for (int i = 0; i < 400000; i++) {
                    int mixed = mix(i);
                    if (i % 20000 == 0)
                        note(mixed);
                }";
    let functions = "int count, last; pthread_mutex_t lock;
        int mix(int n) { return n * n ^ n >> 3; }
        void note(int n) {
            pthread_mutex_lock(&lock);
            count++;
            last += n;
            pthread_mutex_unlock(&lock);
            usleep(10);
        }";
    let scratch = two_threads(functions, work, work, "return 0");
    scratch.forebode("detect program.c --schedules 1 --trace run.json");
    let debuggee =
        Debuggee { source: scratch.read("program.c"), scratch, trace: "run.json".into() };
    let states = |setup: &str, command: &str, count: usize| -> Vec<String> {
        let look =
            format!("{command}\nEND\ninfo threads\ninfo locals\ninfo globals\ninfo locks\nEND\n");
        let output = debuggee.pipe(&format!("{setup}\n{}", look.repeat(count))).stdout;
        output.split("`END` is not known").skip(1).step_by(2).map(str::to_owned).collect()
    };
    for (setup, forward, backward, count) in [
        ("b @{count++}", "continue", "reverse-continue", 40),
        ("tbreak note\nc", "step", "reverse-step", 300),
        ("tbreak @{int mixed}\nc", "next", "reverse-next", 100),
    ] {
        let there = states(setup, forward, count);
        let mut back = states(&format!("{setup}\n{forward} {count}"), backward, count - 1);
        back.reverse();
        assert!(there.windows(2).all(|pair| pair[0] != pair[1]), "`{forward}` stands still");
        assert_eq!(there[..count - 1], back);
    }
}
