//! An access that leaves a member of a structure is a fault, unless its pointer means the whole.

use crate::common::{Scratch, two_threads};
use crate::machine::{assert_harmless, assert_violated, violated};

#[test]
fn an_index_may_leave_only_a_last_member() {
    let program = |members: &str| {
        let globals = format!(
            "struct box {{ {members} }} *box; int at = 1;
            __attribute__((constructor)) void make(void) {{ box = calloc(1, 64); }}"
        );
        two_threads(&globals, "at = 2", "box->items[at] = 1", "")
    };
    assert_violated(&program("int items[2]; int after;"), "out-of-bounds");
    assert_violated(&program("char items[2], after[14];"), "out-of-bounds");
    assert_harmless(&program("int before; int items[2];"));
    assert_harmless(&program("_Alignas(16) int before; char items[1];"));
    assert_harmless(&program("_Alignas(32) int before; int items[2];"));
    assert_violated(
        &program("_Alignas(32) int before; int items[2]; char after[20];"),
        "out-of-bounds",
    );
}

#[test]
fn a_copy_may_not_leave_the_first_member_of_a_global() {
    let globals = "#include <fcntl.h>
        struct { char name[8]; int after; } box; int length = 4;";
    let copy = |copy: &str| two_threads(globals, "length = 12", copy, "");
    assert_violated(&copy("memset(box.name, 0, length)"), "out-of-bounds");
    let read = |what| format!(r#"read(open("/dev/zero", 0), {what})"#);
    assert_violated(&copy(&read("box.name, length")), "out-of-bounds");
    assert_harmless(&copy("if (length) memset(&box, 0, sizeof box)"));
    assert_harmless(&copy("size_t size = length == 4 ? 0 : sizeof box; memset(&box, 0, size)"));
    assert_harmless(&copy(&format!("if (length == 4) {}", read("&box, sizeof box"))));
}

const BOXES: &str = "struct box { int before, items[4], after; char name[8]; long last; } box;
    struct { char tag[4]; int id, more; } tagged; int count = 4;
    void fill(int *at, int count) { while (count--) *at++ = 1; }
    void pass_on(int *at, int count) { fill(at + 1, count - 1); }
    int *next(int *at) { return at + 1; }
    char *name_of(struct box *own) { return own->name; }
    void wipe(void *at, int size) { memset(at, 0, size); }
    int sum(const char *at, int size) { int all = 0; while (size--) all += *at++; return all; }";

#[test]
fn a_pointer_keeps_the_bounds_of_its_member_through_locals_and_calls() {
    for walk in [
        "int *at = box.items; for (int left = count; left--;) *at++ = 1",
        "struct box *own = calloc(1, sizeof box); pass_on(own->items, count); free(own)",
        "next(box.items)[count - 2] = 1",
        "fill(&box.items[1], count - 1)",
        "name_of(&box)[2 * count - 1] = 0",
        "wipe(box.name, 2 * count)",
        "sum(box.name, 2 * count)",
        "static struct { int items[4], after; } first; pass_on(first.items, count)",
    ] {
        assert_violated(&two_threads(BOXES, "count = 5", walk, ""), "out-of-bounds");
    }
}

#[test]
fn an_overflow_by_a_pointer_that_is_not_followed_has_its_native_effect() {
    for walk in [
        "static int *volatile kept; kept = box.items; fill(kept, count)",
        "void (*volatile call)(int *, int) = fill; call(box.items, count)",
    ] {
        let scratch = two_threads(BOXES, "count = 5", walk, "assert(!box.after);");
        for flags in ["-O0", "-O2"] {
            violated(&scratch, flags, "assertion-failure");
        }
    }
}

#[test]
fn the_standard_library_of_cxx_keeps_to_the_member_that_it_is_given() {
    for walk in [
        "std::fill_n(box.items, count, 1)",
        "box.table[count - 1] = 1",
        r#"std::string("a long name").copy(box.name, count)"#,
    ] {
        let scratch = Scratch::new();
        scratch.write(
            "program.cpp",
            format!(
                "#include <algorithm>\n#include <array>\n#include <string>\n#include <thread>
            struct {{ int items[4]; std::array<int, 4> table; char name[4]; long last; }} box;
            int count = 4;
            int main() {{ std::thread other([] {{ count = 5; }}); {walk}; other.join(); }}"
            ),
        );
        let finished = scratch.forebode("check program.cpp");
        assert!(finished.stdout.contains("-byte array within a larger object"), "{walk}");
    }
}

#[test]
fn a_pointer_that_means_the_whole_structure_may_leave_a_member() {
    for walk in [
        "sum((char *)&tagged, sizeof tagged)",
        "int *at = box.items; *at = 0; at = &box.before; at[5] = 0",
        "fill(box.items, 4); int own[9]; fill(own, 9)",
        "char *at = box.name; long *last = (long *)(at - 24) + 4; *last = 0",
        "static struct { int low[2], high[2], last; } two; int *end = two.low + 2; end[-1] = 0",
        "sum((char *)&box + sizeof box.before, sizeof box - sizeof box.before)",
        "sum((char *)&tagged + sizeof tagged.tag, sizeof tagged - sizeof tagged.tag)",
        "char *bytes = (char *)&tagged; bytes[6] = 0",
        "static struct { int items[4], after; } first; void *any = &first; sum(any, 3 + 3 * count)",
        "int *end = &box.before + 1; end[-1] = 0",
        "long offset = 24; sum(box.name - offset, 40)",
        "void *any = &tagged; ((typeof(tagged) *)any)->more = 0",
    ] {
        assert_harmless(&two_threads(
            BOXES,
            "count = 5",
            &format!("if (count == 5) {{ {walk}; }}"),
            "",
        ));
    }
}
