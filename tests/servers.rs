//! Scripted clients: what they send, what they are told, and how a server's run ends.

use crate::common::{Finished, Scratch, list, text};

/// `body` runs for each connection in turn, which it knows as `peer`.
fn server(globals: &str, body: &str) -> Scratch {
    Scratch::with_program(&format!(
        "#include <netinet/in.h>
         {globals}
         int main(void) {{
             struct sockaddr_in address = {{AF_INET, htons(80)}};
             int listener = socket(AF_INET, SOCK_STREAM, 0);
             bind(listener, (struct sockaddr *)&address, sizeof address), listen(listener, 4);
             for (char bytes[64];;) {{
                 int peer = accept(listener, 0, 0), size;
                 {body};
             }}
         }}"
    ))
}

fn echo() -> Scratch {
    server("", "while ((size = read(peer, bytes, 64)) > 0) write(peer, bytes, size); close(peer)")
}

fn play(scratch: &Scratch, scripts: &[&str]) -> Finished {
    let flag = |(number, script)| {
        scratch.write(&format!("{number}.txt"), script);
        format!(" --client 80={number}.txt")
    };
    let flags: String = (1..).zip(scripts).map(flag).collect();
    scratch.forebode(&format!("run program.c{flags}"))
}

fn assert_stops(run: &Finished, status: i32, message: &str) {
    assert!(run.status == status && run.stderr.contains(message), "{}: {}", run.status, run.stderr);
}

#[test]
fn replies_are_shown_client_by_client_and_an_idle_server_has_ended() {
    let run =
        play(&echo(), &["send one\\n\nwait\npause 3s\nsend \"\\x00 #\"\nexpect \"#\"", "raw\r\n"]);
    assert_eq!(run.stdout, "[client 1] one\n[client 1] \\x00 #\n[client 2] raw\n");
    assert_eq!(run.status, 0, "{}", run.stderr);
}

#[test]
fn a_server_with_no_client_ends_normally() {
    let run = play(&echo(), &[]);
    assert_eq!((run.status, run.stderr.as_str()), (0, ""));
}

#[test]
fn a_thread_that_only_ticks_is_no_endless_loop() {
    let ticker = "long ticks; void *tick(void *_) { for (;; usleep(50000)) ticks++; }";
    let scratch =
        server(ticker, "pthread_t t; pthread_create(&t, 0, tick, 0); write(peer, \"hi\", 2)");
    let run = play(&scratch, &["expect hi"]);
    assert_eq!((run.status, run.stdout.as_str()), (0, "[client 1] hi\n"), "{}", run.stderr);
}

#[test]
fn a_request_that_is_never_answered_is_a_deadlock() {
    let run = play(&server("", "read(peer, bytes, 64)"), &["send hello\nexpect bye"]);
    assert_stops(&run, 134, "client 1 waits for \"bye\" at 1.txt:2");
}

#[test]
fn idling_hides_no_deadlock() {
    let stuck = "pthread_mutex_t lock; \
                 void *relock(void *_) { for (;;) pthread_mutex_lock(&lock); }";
    let scratch = server(stuck, "pthread_t t; pthread_create(&t, 0, relock, 0); close(peer)");
    assert_stops(&play(&scratch, &["send x"]), 134, "a thread waits for itself");
}

#[test]
fn mistakes_in_the_call_are_named() {
    let scratch = echo();
    assert_stops(&play(&scratch, &["send x\nrecv y"]), 2, "1.txt:2: `recv` is none of");
    assert_stops(&play(&scratch, &["pause 10"]), 2, "1.txt:1: `pause` needs a time");
    scratch.write("good.txt", "send x");
    let with = |flag: &str| scratch.forebode(&format!("run program.c --client {flag}"));
    assert_stops(&with("81=good.txt"), 3, "never listens on TCP port 81");
    assert_stops(&with("70000=good.txt"), 2, "neither a port");
    assert_stops(&with("80=absent.txt"), 2, "cannot read `absent.txt`");
    assert_stops(&with("80"), 2, "wants PORT=FILE");
}

#[test]
fn evidence_holds_the_bytes_that_a_client_would_have_to_send() {
    let scratch = Scratch::with_copy_of("programs/servers/motd_reload.c");
    scratch.write("look.txt", "send L\nwait");
    scratch.write("help.txt", "send H\nwait");
    let report = scratch.check("--client 7000=look.txt --client 7000=help.txt");
    let race = &list(&report, "races")[0];
    let sent: Vec<_> = list(&race["input"], "clients").iter().map(|c| text(c, "sends")).collect();
    assert!(sent.contains(&"R"), "{race}");

    for script in ["look.txt", "help.txt"] {
        std::fs::remove_file(scratch.path(script)).unwrap();
    }
    let replayed = scratch.forebode(&format!("replay {}", text(&race["evidence"], "failing")));
    assert_eq!(replayed.status, 0, "{}", replayed.stderr);
    assert!(replayed.stdout.contains("free"), "{}", replayed.stdout);
}
