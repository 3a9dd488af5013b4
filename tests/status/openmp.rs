//! A `#pragma omp` is run or named.

use super::{check, incomplete};
use crate::common::{Scratch, two_threads, verdicts};

fn summing(clauses: &str, inner: &str) -> Scratch {
    Scratch::with_program(&format!(
        "int main(void) {{
             int total = 0;
             #pragma omp parallel for {clauses}
             for (int n = 1; n <= 8; n++) {{
                 {inner}
                 total += n;
             }}
             printf(\"%d\\n\", total);
         }}"
    ))
}

#[test]
fn a_dropped_pragma_is_named_whatever_the_flags_say_of_warnings() {
    let scratch = summing("", "");
    for flags in ["", "--cflag=-w", "--cflag=-Werror", "--cflag=-fcolor-diagnostics"] {
        incomplete(&check(&scratch, flags), &["at program.c:12 was dropped", "-fopenmp"]);
    }
    scratch.forebode("detect program.c --trace run.json");
    incomplete(&scratch.forebode("classify run.json --format json"), &["-fopenmp"]);
    assert_eq!(scratch.forebode("cc program.c -o built").status, 0);
    incomplete(&scratch.forebode("check built --format json"), &["no second thread", "-fopenmp"]);
    let doctor = scratch.forebode("doctor program.c");
    assert!(doctor.status == 1 && doctor.stdout.contains("-fopenmp"), "{}", doctor.stdout);
}

#[test]
fn it_counts_beside_other_threads_unless_it_is_not_meant() {
    let pragma = "\n#pragma omp parallel\n{}\n";
    let scratch = two_threads("", "", "", pragma);
    incomplete(&check(&scratch, ""), &["-fopenmp"]);
    assert_eq!(check(&scratch, "--cflag=-fno-openmp").status, 0);
    assert_eq!(check(&two_threads("", "", "", &format!("\n#if 0{pragma}#endif\n")), "").status, 0);
}

#[test]
fn with_openmp_an_unguarded_sum_differs_and_a_guarded_one_has_no_race() {
    let report = summing("", "").check("--cflag=-fopenmp");
    let found = verdicts(&report);
    assert!(!found.is_empty() && found.iter().all(|&own| own == "output-differs"), "{report}");
    for (clauses, inner) in [
        ("reduction(+: total)", ""),
        ("", "#pragma omp critical"),
        ("num_threads(2)", "#pragma omp atomic"),
    ] {
        let report = summing(clauses, inner).check("--cflag=-fopenmp");
        assert!(report["complete"] == true && verdicts(&report).is_empty(), "{report}");
    }
}
