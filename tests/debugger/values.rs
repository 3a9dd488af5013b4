//! Variables and their values.

use super::Debuggee;
use crate::common::Scratch;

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
