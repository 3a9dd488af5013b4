//! `forebode debug`, from a pipe and from an editor's client.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use crate::common::{Finished, Scratch, list, project_path, text, two_threads};

const FOREBODE: &str = env!("CARGO_BIN_EXE_forebode");

/// A trace, and the source of its program.
struct Debuggee {
    scratch: Scratch,
    source: String,
    trace: String,
}

impl Debuggee {
    /// The natural run of one of the project's files.
    fn run_of(path: &str, flags: &str) -> Debuggee {
        let scratch = Scratch::with_copy_of(path);
        let name = format!("program.{}", path.rsplit('.').next().unwrap());
        scratch.forebode(&format!("detect {name} --schedules 1 --trace run.json {flags}"));
        Debuggee { source: scratch.read(&name), scratch, trace: "run.json".to_owned() }
    }

    /// The failing trace of the worst race.
    fn failure_of(scratch: Scratch, flags: &str) -> Debuggee {
        let report = scratch.check(flags);
        let worst = list(&report, "races").iter().chain(list(&report, "failures")).next().unwrap();
        let trace = text(&worst["evidence"], "failing").to_owned();
        Debuggee { source: scratch.read("program.c"), scratch, trace }
    }

    /// Replaces each `@{words}` with the number of the line that has them.
    fn with_lines(&self, template: &str) -> String {
        let mut pieces = template.split("@{");
        let start = pieces.next().unwrap().to_owned();
        pieces.fold(start, |text, piece| {
            let (words, rest) = piece.split_once('}').unwrap();
            let line = self.source.lines().position(|line| line.contains(words)).expect(words) + 1;
            format!("{text}{line}{rest}")
        })
    }

    /// The errors are among the output, in their places.
    fn pipe(&self, commands: &str) -> Finished {
        self.scratch.write("commands", self.with_lines(commands));
        let line = format!("\"$0\" debug {} <commands 2>&1", self.trace);
        let finished = self.scratch.run(Command::new("sh").args(["-c", &line, FOREBODE]));
        assert!(!finished.stdout.contains("panicked at debugger"), "{}", finished.stdout);
        finished
    }

    /// Each line of the script is a command, and after `=>` what it must print: pieces that are
    /// parted by `…`, of which the last ends a line.
    fn expect(&self, script: &str) {
        let steps: Vec<(&str, &str)> =
            script.lines().map(|line| line.split_once("=>").unwrap_or((line, ""))).collect();
        let commands: String = steps.iter().map(|step| format!("END\n{}\n", step.0)).collect();
        let finished = self.pipe(&commands);
        assert_eq!(finished.status, 0, "{}", finished.stdout);
        let answers: Vec<&str> =
            finished.stdout.split("error: `END` is not known").skip(1).collect();
        assert_eq!(answers.len(), steps.len(), "{}", finished.stdout);
        for ((command, expected), answer) in steps.into_iter().zip(answers) {
            let expected = self.with_lines(expected.trim()) + "\n";
            let rest =
                expected.split('…').try_fold(answer, |rest, piece| Some(rest.split_once(piece)?.1));
            assert!(
                rest.is_some() && answer.contains("error:") == expected.contains("error:"),
                "`{}` should print `{expected}`, and prints{answer}\nin all:\n{}",
                command.trim(),
                finished.stdout
            );
        }
    }
}

fn pool_shutdown() -> Debuggee {
    Debuggee::failure_of(Scratch::with_copy_of("programs/blame/pool_shutdown.c"), "")
}

/// The numbers of the source lines that were shown.
fn lines_shown(output: &str) -> Vec<u32> {
    output.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect()
}

#[test]
fn a_crash_is_traced_back_to_its_race() {
    pool_shutdown().expect(
        "bt => #0  main () at program.c:@{pthread_create}
         info race => first: write by thread 0…(to come)…second: read by thread 1…(to come)
         c => shutting down…Thread 1 fails at program.c:@{reserved = 4}: null dereference…worker (arg=0x0) at program.c:@{reserved = 4}
         p allocator => = (struct allocator *) 0x0
         p allocator->block_size => error: cannot access memory at 0x0
         info threads =>   0   …* 1   worker (arg=0x0)…, failing
         last-write allocator => Last write by thread 0 in shut_down at program.c:@{allocator = NULL}…<default_allocator>…New value = 0x0
         lw default_allocator => has not written `default_allocator`.
         watch allocator
         reverse-continue => [Switching to thread 0]…Watchpoint 1: allocator, write by thread 0…shut_down () at program.c:@{allocator = NULL}
         p *allocator => = {block_size = 64}
         up => #1  main () at program.c:@{    shut_down();}
         delete
         race second => worker (arg=0x0) at program.c:@{reserved = 4}
         p allocator == 0 => = true
         other-order => Now in …worker (arg=0x0) at program.c:@{reserved = 4}
         p allocator == 0 => = false
         race => first: read by thread 1…second: write by thread 0…(to come)
         oo
         p allocator == 0 => = true
         rn 3 => Thread 1 is made here.…main () at program.c:@{pthread_create}
         rc => This is the start of the run.
         thread 1 => error: there is no thread 1 at this point
         oo
         c => reserved 256 bytes…The program exits with status 0.",
    );
}

#[test]
fn the_racing_accesses_are_those_of_the_report() {
    for program in ["blame/pool_shutdown.c", "basic/torn_snapshot.c", "paper/fig14a_double_free.c"]
    {
        let scratch = Scratch::with_copy_of(format!("programs/{program}"));
        let report = scratch.check("--paths 1");
        let mut debuggee = Debuggee { scratch, source: String::new(), trace: String::new() };
        let races = list(&report, "races").iter().filter(|race| race["depends_on"].is_null());
        for race in races.filter(|race| race["evidence"].is_object()) {
            debuggee.trace = text(&race["evidence"], "primary").to_owned();
            let [first, second] = [0, 1].map(|index| {
                let access = &race["accesses"][index];
                let (kind, line) = (text(access, "kind"), &access["stack"][0]["line"]);
                format!("{kind} by thread {} in …program.c:{line}…", access["thread"])
            });
            debuggee.expect(&format!(
                "race => first: {first}second: {second}\noo\nrace => first: {second}second: {first}"
            ));
        }
        assert!(!debuggee.trace.is_empty(), "{program}");
    }
}

#[test]
fn stale_reads_and_overtaken_writes_are_shown_as_such() {
    let open = |name: &str| Debuggee {
        scratch: Scratch::new(),
        source: String::new(),
        trace: project_path("tests/fixtures/weak").join(name).display().to_string(),
    };
    open("stale-read.json").expect(
        "race => read by thread 0 in main at missed_writes.c:14, stale: it misses thread 1's write (to come)
         race second
         p message => = 1…Thread 0 will read it as 0, missing thread 1's write.
         rwatch message
         c => Value = 0
         p message => = 1…Thread 0 has read it as 0, missing thread 1's write.",
    );
    open("overtaken-write.json").expect(
        "race => missed_writes.c:15, overtaken by thread 1's earlier write (to come)
         c
         last-write owner => thread 1 in publish at missed_writes.c:5…",
    );
}

#[test]
fn a_local_is_written_when_its_value_arrives_and_is_watched_while_it_lives() {
    let scratch = Scratch::with_program(
        "void set(int *to) { *to = 2; }
         int make(void) {
             int kept = 1;
             set(&kept); // inner
             return kept;
         }
         int main(void) {
             int result = 7; // first
             result = make(); // second
             abort();
         }",
    );
    Debuggee::failure_of(scratch, "").expect(
        "break @{// inner}
         c
         up
         last-write result => program.c:@{// first}…
         watch result
         run => program.c:@{// inner}
         watch kept
         c => New value = 2
         c => is deleted…
         break +1 => error: offsets are not supported; name a line",
    );
}

#[test]
fn values_are_shown_by_their_source_types() {
    Debuggee::run_of("tests/debugging/values.c", "").expect(
        r#"break program.c:@{// inner} if i == 2
           c
           info locals => shadow = 4…i = 2…colour = BLUE…shadow = 1
           p is_set => = true
           p huge => = 1267650600228229401496703205376
           p text => "say \"hi\"\n"
           p packet => = {kind = 5, delta = -3, word = 131073, halves = {1, 2}, name = "ping", weight = 2.5}
           p list->next => = (struct node *) 0x… <tail>
           p function => <twice>
           p own => = 11
           p *block@2 => = {12, 15}
           p $[1] + 1 => = 16
           p colour == BLUE && !list->next->next => = true
           whatis &grid => type = short (*)[2][3]
           p *opaque => error: it points to `void`; cast it first, as in `*(int *)p`
           p block[3] => error: cannot access memory at …, at offset 12 of the 12-byte block allocated at program.c:@{malloc(}
           p calls => error: no symbol `calls` can be seen from here
           p shadow = 3 => error: a replay cannot be changed
           p twice(3) => error: functions cannot be called in a replay
           b @{// freed}
           c
           p block => <freed>
           p *block => error: …has been freed
           lw *block => Last write by thread 0 in main at program.c:@{free(}, through `free`…Old value = 12
           p i => error: no symbol `i` can be seen from here"#,
    );
    Debuggee::run_of("tests/debugging/values.cpp", "").expect(
        r#"b Cart::total
           c => shop::Cart::total (this=0x…, discount=4) at program.cpp:@{int sum}
           p *this => = {id = 7, prices = {10, 20}, owner = "someone with a long name"}
           p prices[1] + id + shop::opened + opened => = 33
           p prices[2] => error: it has only 2 elements
           step => at program.cpp:@{// method}
           finish => Value returned is $3 = 23
           p cart->owner[0] => = 115 's'
           p *shared => = 9"#,
    );
    Debuggee::run_of("tests/debugging/values.rs", "").expect(
        r#"bt => #0  program::main () at program.rs:@{let shapes}
           b @{// captured}
           c => [Switching to thread 1]
           p low + high == sum => = true
           p shared.1 => = 120 'x'
           b @{// all}
           c => [Switching to thread 0]
           p shapes => = {Dot, Circle(3), Block {width = -1, height = 2}}
           p shapes[2].width => = -1
           p name => = "né"
           p owned => = "text"
           p *maybe.0 => = 5
           p nothing => = None
           p pair => = (true, 120 'x')
           p middle => = {2, 3}
           p result => = 11"#,
    );
}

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
fn optimised_code_shows_what_is_known_and_nothing_else() {
    Debuggee::run_of("tests/debugging/optimised.c", "-O1").expect(
        "p i => error: no symbol `i` can be seen from here
         b @{// inlined} if by == 2
         c => scale (value=3, by=2) at program.c:@{// inlined}
         p product => = 6
         up => #1  main () at program.c:@{// call}
         p i => = 2
         p sum => = 3
         p parsed => = 42
         d
         b @{// after}
         c
         p sum => = 9
         rc
         p sum => = 3
         d
         next 2 => main () at program.c:@{// call}
         next => main () at program.c:@{// after}
         b @{// stale}
         c
         p text => = <optimised out>",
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

#[test]
fn a_deadlock_shows_who_holds_and_awaits_each_lock() {
    let take = |a: &str, b: &str| {
        format!(
            "pthread_mutex_lock(&{a}); usleep(9);\n pthread_mutex_lock(&{b}); // then {b}
             pthread_mutex_unlock(&{b}); pthread_mutex_unlock(&{a})"
        )
    };
    let (first, second) = (take("left", "right"), take("right", "left"));
    Debuggee::failure_of(two_threads("pthread_mutex_t left, right;", &first, &second, ""), "").expect(
        "info locks => No lock is held or awaited.
         c => deadlock: the threads wait in a cycle…
         info locks => thread 0 waits…for thread 1…thread 1 holds `left`…program.c:@{then right} for `right`, held by thread 2…thread 2 holds `right`…for `left`, held by thread 1
         thread apply all bt => Thread 2, waiting in `pthread_mutex_lock`:…second (_=0x0) at program.c:@{then left}
         race => error: this trace is not the evidence of one race
         oo => error: there is no other order…",
    );
}

#[test]
fn a_server_is_debugged_with_its_clients() {
    let scratch = Scratch::with_program(
        "#include <arpa/inet.h>
         int main(void) {
             int door = socket(AF_INET, SOCK_STREAM, 0);
             struct sockaddr_in address = {AF_INET, htons(80)};
             bind(door, (void *)&address, sizeof address); listen(door, 1);
             int client = accept(door, 0, 0);
             char request[8] = {0};
             read(client, request, 4);
             write(client, request, 4);
             close(client);
             abort();
         }",
    );
    scratch.write("script", "send ping\n");
    Debuggee::failure_of(scratch, "--client 80=script").expect(
        r#"c => [To client 1] "ping"…fails at program.c:@{abort()}: abort…
           lw request => at program.c:@{read(}, through `read`…New value = "ping"
           rn 4 => main () at program.c:@{read(}
           p request => = """#,
    );
}

#[test]
fn bad_commands_and_bad_evidence_get_clear_errors() {
    let debuggee = pool_shutdown();
    debuggee.expect(&format!(
        "frobnicate => error: `frobnicate` is not known; `help` lists the commands
         reverse => error: say which is meant: reverse-continue, reverse-step, reverse-next, reverse-finish
         b other.c:3 => error: the program has no source file `other.c`
         b 4000 => error: no code that `main` can reach is at line 4000 or later
         b printf => error: `printf` is no function of the program's own that `main` can reach
         step many => error: `many` is not a number that fits here
         frame 7 => error: thread 0 has no frame 7
         watch 3 => error: that is no variable, field or element
         delete 9 => error: there is no breakpoint 9
         list 900 => error: `program.c` has no lines from 895 to 904
         p (1 => error: a `)` is missing
         p 1 / 0 => error: division by zero
         p '' => error: `''` is not expected here
         p {}1 => error: the expression is too long
         p jobs_done@0xffffffffffffffff => cannot access memory…
         b worker if absent
         c => The condition of breakpoint 1 cannot be tested: no symbol `absent` can be seen from here",
        "(".repeat(100_000)
    ));
    let with_returns = debuggee.pipe("\u{feff}p 1\r\np 2\rquit\np 3\n").stdout;
    assert!(with_returns.ends_with("$1 = 1\n$2 = 2\n"), "{with_returns}");

    let Debuggee { scratch, trace, .. } = &debuggee;
    scratch.write(trace, scratch.read(trace).replace("null-dereference", "deadlock"));
    let refused = debuggee.pipe("continue\n");
    assert_eq!(refused.status, 2);
    assert!(refused.stdout.contains("the trace cannot be followed"), "{}", refused.stdout);

    scratch.write("noise", "Content-Length: 99999999999999\r\n\r\n{");
    let noise = File::open(scratch.path("noise")).unwrap();
    let served = Command::new(FOREBODE).args(["debug", "--dap"]).stdin(noise).output().unwrap();
    assert_eq!(served.status.code(), Some(2));
    assert_eq!(String::from_utf8_lossy(&served.stderr), "error: a message is cut short\n");
}

#[test]
fn evidence_of_the_first_release_opens() {
    let trace = project_path("tests/fixtures/v1/a745d987/primary.json").display().to_string();
    Debuggee { scratch: Scratch::new(), source: String::new(), trace }
        .expect("c => null dereference…\nlw allocator => in shut_down…New value = 0x0");
}

#[test]
fn an_editors_client_goes_through_a_session() {
    let (own, installed) = (
        project_path("tests/debugging/editor"),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("editor"),
    );
    let lock = |folder: &Path| std::fs::read(folder.join("package-lock.json")).ok();
    if lock(&own) != lock(&installed) || !installed.join("node_modules/.package-lock.json").exists()
    {
        std::fs::create_dir_all(&installed).unwrap();
        for name in ["package.json", "package-lock.json"] {
            std::fs::copy(own.join(name), installed.join(name)).unwrap();
        }
        let mut npm = Command::new("npm");
        npm.args(["ci", "--ignore-scripts", "--no-audit"]).current_dir(&installed);
        let output = npm.output().expect("this test needs npm");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let Debuggee { scratch, trace, .. } = pool_shutdown();
    let mut node = Command::new("node");
    node.arg(own.join("session.js")).args([FOREBODE, &trace]).arg(scratch.path("program.c"));
    let finished = scratch.run(node.env("NODE_PATH", installed.join("node_modules")));
    assert_eq!(finished.stdout, "the session went as expected\n", "{}", finished.stderr);
}
