//! Each check of the engine, on the smallest program that trips it.

use crate::common::Scratch;

/// `body` is that of `main`, in which `one` is a 1 that the compiler cannot see through.
fn assert_fails(declarations: &str, body: &str, expected: &[&str]) {
    let program = format!("volatile int one = 1;\n{declarations}\nint main(void) {{ {body} }}\n");
    let run = Scratch::with_program(&program).forebode("run program.c");
    assert_eq!(run.status, 134, "{body}: {}", run.stderr);
    for phrase in expected {
        assert!(run.stderr.contains(phrase), "{body}: no `{phrase}` in\n{}", run.stderr);
    }
}

#[test]
fn bad_pointers() {
    assert_fails(
        "struct s { int a, b; } *p;",
        "return p->b;",
        &["null dereference", "read of 4 bytes"],
    );
    assert_fails("void (*f)(void);", "f();", &["null dereference", "call"]);
    assert_fails("", "((void (*)(void))&one)();", &["invalid call"]);
    assert_fails("", "char *s = \"text\"; s[one] = 0;", &["read-only"]);
}

#[test]
fn bounds_are_exact_to_the_byte() {
    assert_fails(
        "int table[3];",
        "return table[2 + one];",
        &["out-of-bounds", "offset 12", "`table`"],
    );
    assert_fails("", "return *(int *)((char *)malloc(6) + 3);", &["out-of-bounds", "6-byte block"]);
    assert_fails("", "char local[5]; local[-one] = 0;", &["out-of-bounds", "offset -1", "`local`"]);
    assert_fails("", "*(int *)((char *)malloc(7) + 4) = 0;", &["out-of-bounds", "7-byte block"]);
    assert_fails(
        "",
        "char *p = malloc(4096); return p[4095 + one];",
        &["out-of-bounds", "offset 4096"],
    );
    assert_fails("", "char s[2] = {'a', 'b'}; return strlen(s);", &["out-of-bounds"]);
    assert_fails("", "char s[4]; memset(s, 0, -one);", &["out-of-bounds"]);
}

#[test]
fn lifetimes() {
    assert_fails(
        "",
        "int *p = malloc(4); free(p); malloc(4); return *p;",
        &["use after free", "freed at program.c"],
    );
    assert_fails("", "int *p = malloc(4); free(p); free(p);", &["double free"]);
    assert_fails("", "free((char *)malloc(4) + one);", &["invalid free", "offset 1"]);
    assert_fails("int global;", "int *p = &global; free(p);", &["invalid free", "`global`"]);
    let leak = "int *leaked; void f(int read) { int local = 0; if (read) one = *leaked; leaked = &local; }";
    assert_fails(leak, "f(0); f(1);", &["use after return"]);
}

#[test]
fn arithmetic_and_giving_up() {
    assert_fails("", "return 1 % (one - 1);", &["division by zero"]);
    assert_fails("", "return (__int128)one / (one - 1);", &["division by zero"]);
    assert_fails("", "return (-2147483647 - one) / -one;", &["division overflow"]);
    assert_fails("", "abort();", &["abort"]);
    assert_fails("", "assert(one == 2);", &["assertion failure", "one == 2"]);
    assert_fails("", "__builtin_unreachable();", &["unreachable"]);
    assert_fails(
        "int down(int n) { return down(n + 1) + 1; }",
        "return down(0);",
        &["stack overflow"],
    );
}

#[test]
fn a_deadlock_names_its_cycle() {
    let declarations = "pthread_mutex_t left, right;
        void *other(void *_) { pthread_mutex_lock(&right); pthread_mutex_lock(&left); return 0; }";
    let body = "pthread_t t; pthread_mutex_lock(&left); pthread_create(&t, 0, other, 0); sleep(1); pthread_mutex_lock(&right);";
    assert_fails(
        declarations,
        body,
        &["cycle", "`right`, held by thread 1", "`left`, held by thread 0"],
    );
    assert_fails("sem_t never;", "sem_wait(&never);", &["deadlock", "`sem_wait`", "`never`"]);
}

#[test]
fn endless_loops() {
    assert_fails("", "while (one) {}", &["endless loop"]);
    assert_fails("", "while (one) usleep(10);", &["endless loop"]);
    assert_fails("", "long polls = 0; while (one) polls++; return polls;", &["endless loop"]);
    assert_fails("long polls;", "while (one) { polls++; puts(\"waiting\"); }", &["endless loop"]);
}

#[test]
fn loops_that_end_are_left_alone() {
    let programs = [
        "int main(void) { long n = 0; while (n < 3000000) n++; return 7; }",
        "atomic_long n; int main(void) { while (n++ < 100000) {} return 7; }",
        "long n; int main(void) { while (++n != 1000000) {} return 7; }",
        "int main(void) { time_t end = time(0) + 1; while (time(0) < end) {} return 7; }",
        "volatile int done; void *later(void *_) { sleep(3600); done = 1; return 0; }
         int main(void) { pthread_t t; long polls = 0; pthread_create(&t, 0, later, 0); while (!done) polls++; return 7 * !!polls; }",
    ];
    for program in programs {
        let run = Scratch::with_program(program).forebode("run program.c");
        assert_eq!(run.status, 7, "{program}: {}", run.stderr);
    }
}
