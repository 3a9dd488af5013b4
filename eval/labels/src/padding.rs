//! Makes a labelled program long with private work, which must change none of its verdicts.
//!
//! A guard at the top of a function counts to itself as it is made, and again at each return.
//! It joins an existing line, and is defined after the last one, so no line moves.

/// Of the length, in tenths. The threads divide theirs by function, and then between start and end.
const START_OF_MAIN: u64 = 6;
const END_OF_MAIN: u64 = 1;
const THREADS: u64 = 3;

struct Language {
    /// With `START` and `END` for the turns of the loop.
    guard: &'static str,
    definition: &'static str,
    /// The IR instructions of a turn, as `forebode run` counts them at `-O0`.
    turn: u64,
}

/// It serves C++ too.
const C: Language = Language {
    guard: " void pad(long *); long pad_start = START; pad(&pad_start); \
            __attribute__((cleanup(pad))) long pad_end = END;",
    definition: "
void pad(long *turns) {
    for (volatile long turn = 0; turn < *turns; turn++) {}
}
",
    turn: 10,
};

const RUST: Language = Language {
    guard: " drop(Pad(START)); let _pad = Pad(END);",
    definition: "
struct Pad(u64);

impl Drop for Pad {
    fn drop(&mut self) {
        let mut left = self.0;
        while std::hint::black_box(left) > 0 {
            left -= 1;
        }
    }
}
",
    turn: 16,
};

/// Adds about `instructions` if each thread function runs once. `None` if no `main` is found.
pub fn pad(text: &str, is_rust: bool, instructions: u64) -> Option<String> {
    let language = if is_rust { RUST } else { C };
    let tenth = instructions / 10 / language.turn;
    let guard = |start: u64, end: u64| {
        language.guard.replace("START", &start.to_string()).replace("END", &end.to_string())
    };
    let is_main = |line: &str| line.starts_with("int main(") || line.starts_with("fn main(");
    let threads = text.lines().filter(|line| begins_thread(line, text)).count() as u64;
    let (of_main, of_thread) = match (THREADS * tenth).checked_div(2 * threads) {
        Some(share) => (START_OF_MAIN * tenth, share),
        None => ((START_OF_MAIN + THREADS) * tenth, 0),
    };
    let padded_line = |line: &str| match line {
        _ if is_main(line) => {
            line.replacen('{', &format!("{{{}", guard(of_main, END_OF_MAIN * tenth)), 1)
        }
        _ if begins_thread(line, text) => {
            line.replacen('{', &format!("{{{}", guard(of_thread, of_thread)), 1)
        }
        _ => line.to_owned(),
    };
    let has_main = text.lines().any(|line| is_main(line) && line.contains('{'));
    has_main.then(|| {
        text.lines().map(|line| padded_line(line) + "\n").collect::<String>() + language.definition
    })
}

/// Whether the line's first brace opens the body of a thread.
fn begins_thread(line: &str, text: &str) -> bool {
    let Some((head, _)) = line.split_once('{') else { return false };
    let head = head.trim();
    // One that is also called might be called in a loop, which would multiply its work.
    let function = head.strip_prefix("static void *").and_then(|rest| rest.split_once("(void *"));
    let is_never_called = |name| text.matches(&format!("{name}(")).count() == 1;
    function.is_some_and(|(name, _)| is_never_called(name))
        || head.starts_with("std::thread ") && head.ends_with(']')
        || head.contains("spawn(") && (head.ends_with("||") || head.ends_with("|| unsafe"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers of the lines that change.
    fn changed(text: &str, is_rust: bool) -> Vec<usize> {
        let padded = pad(text, is_rust, 1_000_000).unwrap();
        let lines = (1..).zip(text.lines().zip(padded.lines()));
        lines.filter(|(_, (old, new))| old != new).map(|(number, _)| number).collect()
    }

    #[test]
    fn main_and_threads_are_padded_in_place() {
        let c = "static void *helper(void *p) {\n}\n\
                 static void *work(void *p) { // race:a\n  helper(p);\n}\n\
                 int main() {\n  std::thread other([&] {\n  });\n  std::thread all[2] = {};\n}\n";
        assert_eq!(changed(c, false), [3, 6, 7]);
        let rust = "fn main() {\n  spawn(move || {\n  });\n  spawn(|| format!(\"{a}\"));\n}\n";
        assert_eq!(changed(rust, true), [1, 2]);
    }

    #[test]
    fn a_program_that_cannot_be_padded_does_not_pass_for_long() {
        assert_eq!(pad("int main(void)\n{\n}\n", false, 1000), None);
    }
}
