//! Races, failures and servers, as the evidence of `check` has them.

use super::{Debuggee, pool_shutdown};
use crate::common::{Scratch, list, project_path, text, two_threads};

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
fn evidence_of_the_first_release_opens() {
    let trace = project_path("tests/fixtures/v1/a745d987/primary.json").display().to_string();
    Debuggee { scratch: Scratch::new(), source: String::new(), trace }
        .expect("c => null dereference…\nlw allocator => in shut_down…New value = 0x0");
}
