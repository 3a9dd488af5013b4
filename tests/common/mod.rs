//! Runs the `forebode` executable in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub struct Scratch(tempfile::TempDir);

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no report: {}", self.stderr))
    }
}

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The C, C++ and Rust files of one of the project's folders.
pub fn sources_in(folder: &str) -> Vec<PathBuf> {
    let paths = project_path(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut sources: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|e| e == "c" || e == "cpp" || e == "rs"))
        .collect();
    sources.sort();
    assert!(!sources.is_empty(), "{folder} has no programs");
    sources
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    /// With one of the project's files copied in as `program`, with its own extension.
    pub fn with_copy_of(source: impl AsRef<Path>) -> Scratch {
        let scratch = Scratch::new();
        let copy = scratch.path("program").with_extension(source.as_ref().extension().unwrap());
        std::fs::copy(project_path("").join(source), copy).unwrap();
        scratch
    }

    /// With `program.c`, which has the usual headers before `text`.
    pub fn with_program(text: &str) -> Scratch {
        let headers = [
            "assert",
            "pthread",
            "semaphore",
            "stdatomic",
            "stdio",
            "stdlib",
            "string",
            "time",
            "unistd",
        ];
        let includes = headers.map(|header| format!("#include <{header}.h>\n")).concat();
        let scratch = Scratch::new();
        scratch.write("program.c", includes + text);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at white space.
    pub fn forebode(&self, line: &str) -> Finished {
        self.execute(env!("CARGO_BIN_EXE_forebode"), line)
    }

    pub fn execute(&self, program: impl AsRef<Path>, line: &str) -> Finished {
        self.run(Command::new(program.as_ref()).args(line.split_whitespace()))
    }

    pub fn run(&self, command: &mut Command) -> Finished {
        self.run_reading(command, Stdio::null())
    }

    pub fn run_reading(&self, command: &mut Command, stdin: Stdio) -> Finished {
        command.current_dir(self.0.path()).stdin(stdin);
        let output = command
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("TZ", "UTC")
            .output()
            .unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let is_own_panic =
            |line: &str| line.contains("panicked at") && !line.contains("program.rs");
        assert!(!stderr.lines().any(is_own_panic), "{stderr}");
        Finished { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    pub fn clang(&self, line: &str) {
        let compiled = self.execute(forebode_frontend::Compiler::find().unwrap().path(), line);
        assert_eq!(compiled.status, 0, "{}", compiled.stderr);
    }

    /// The JSON report of `check` on `program.c`.
    pub fn check(&self, rest: &str) -> Value {
        self.forebode(&format!("check program.c --format json {rest}")).json()
    }
}

pub fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no list `{key}` in {value}"))
}

pub fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_else(|| panic!("no text `{key}` in {value}"))
}

/// `first` and `second` run in two threads, and then `last` in `main`.
pub fn two_threads(globals: &str, first: &str, second: &str, last: &str) -> Scratch {
    Scratch::with_program(&format!(
        "{globals}
         void *first(void *_) {{ {first}; return 0; }}
         void *second(void *_) {{ {second}; return 0; }}
         int main(int argc, char **argv) {{
             pthread_t a, b;
             pthread_create(&a, 0, first, argv[1]); pthread_create(&b, 0, second, argv[1]);
             pthread_join(a, 0); pthread_join(b, 0);
             {last};
         }}"
    ))
}

pub fn verdicts(report: &Value) -> Vec<&str> {
    list(report, "races").iter().map(|race| text(race, "verdict")).collect()
}
