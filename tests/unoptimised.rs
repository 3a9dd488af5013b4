//! Unoptimised code is streamlined as it is loaded, and that hides no access and no fault.

use serde_json::Value;

use crate::common::{Scratch, list, verdicts};

/// The main thread does `first` while another does `second`.
fn check_rust(statics: &str, first: &str, second: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write(
        "program.rs",
        format!(
            "#![allow(warnings)]
            {statics}
            fn main() {{
                let other = std::thread::spawn(|| unsafe {{ {second}; }});
                unsafe {{ {first}; }}
                other.join().unwrap();
            }}"
        ),
    );
    scratch.forebode("check program.rs --format json").json()
}

fn violation_of(report: &Value) -> &Value {
    &list(report, "races").first().unwrap_or_else(|| panic!("{report}"))["violation"]["kind"]
}

#[test]
fn a_read_whose_value_goes_nowhere_still_races() {
    for first in ["let _pair = (PAIR.0, 1_u8)", "let _copy = ROW"] {
        let statics = "static mut PAIR: (u64, u64) = (0, 0); static mut ROW: [u64; 4] = [0; 4];";
        let report = check_rust(statics, first, "PAIR.0 = 1; ROW[3] = 1");
        assert_eq!(verdicts(&report), ["k-witness-harmless"], "{first}: {report}");
    }
}

#[test]
fn a_write_past_a_private_local_is_still_out_of_bounds() {
    let first =
        "let mut cells = [0_u64; 2]; if LATE { *(&raw mut cells).cast::<u64>().add(2) = 1 }";
    let report = check_rust("static mut LATE: bool = false;", first, "LATE = true");
    assert_eq!(violation_of(&report), "out-of-bounds", "{report}");
}

#[test]
fn a_private_local_can_still_be_read_unwritten() {
    let first = "let mut row = std::mem::MaybeUninit::<[u64; 3]>::uninit();
        if !LATE { *row.as_mut_ptr() = [0; 3] }
        if (*row.as_ptr())[1] == 7 { println!() }";
    let report = check_rust("static mut LATE: bool = false;", first, "LATE = true");
    assert_eq!(violation_of(&report), "uninitialised-read", "{report}");
}

#[test]
fn a_temporary_that_is_made_late_lives_as_long_as_ever() {
    let scratch = Scratch::new();
    scratch.write(
        "program.cpp",
        r#"#include <cstdio>
        #include <string>
        int length(const std::string &text) { return text.size(); }
        int main(int argc, char **) {
            int sum = 0;
            // A temporary for each round would exhaust the stack.
            if (argc > 0) for (int round = 0; round < 300000; round++) sum += length(std::string());
            try { if (argc > 0) throw std::string("four"); }
            catch (const std::string &text) { sum += length(text + "+"); }
            std::printf("%d", sum);
        }"#,
    );
    let run = scratch.forebode("run program.cpp");
    assert_eq!((run.status, run.stdout.as_str()), (0, "5"), "{}", run.stderr);
}

#[test]
fn a_rust_union_can_be_read_before_it_is_written() {
    let scratch = Scratch::new();
    let program = r#"static mut LATE: bool = false;
        #[derive(Clone, Copy)] union Row { none: (), cells: [i32; 2] }
        fn main() {
            let other = std::thread::spawn(|| unsafe { LATE = true });
            let mut row = Row { none: () };
            unsafe {
                if !LATE { row.cells[1] = 0 }
                if row.cells[1] == 7 { println!("seven") }
            }
            other.join().unwrap();
        }"#;
    scratch.write("program.rs", program);
    let report = scratch.forebode("check program.rs -O0 --format json").json();
    assert_eq!(report["races"][0]["violation"]["kind"], "uninitialised-read", "{report}");
}
