//! Compiles a batch of programs into one executable, as a compiler takes longer to start than to
//! compile one of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use super::points;
use crate::program::{HEADERS, Program};

/// A way to compile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    O0,
    O2,
    Asan,
    Msan,
}

impl Build {
    /// The cheapest to run come first.
    pub const ALL: [Self; 4] = [Self::O0, Self::O2, Self::Msan, Self::Asan];

    pub fn is_sanitized(self) -> bool {
        matches!(self, Self::Asan | Self::Msan)
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::O0 => &["-O0"],
            Self::O2 => &["-O2"],
            Self::Asan => &["-O0", "-fsanitize=address"],
            Self::Msan => &["-O0", "-fsanitize=memory"],
        }
    }

    /// Makes an executable in `folder` that runs any of the programs by its index.
    pub fn compile(
        self,
        clang: &Path,
        programs: &[Program],
        folder: &Path,
    ) -> anyhow::Result<PathBuf> {
        let compile = |arguments: &[&str]| {
            let mut command = Command::new(clang);
            command.current_dir(folder).arg("-w").args(self.flags()).args(arguments);
            let output =
                command.output().with_context(|| format!("cannot start {}", clang.display()))?;
            ensure!(
                output.status.success(),
                "{command:?}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            Ok(())
        };
        fs::write(folder.join("batch.c"), translation_unit(programs))?;
        fs::write(folder.join("driver.c"), include_str!("driver.c"))?;
        fs::write(folder.join("delays.h"), include_str!("delays.h"))?;
        fs::write(folder.join("delays.c"), include_str!("delays.c"))?;

        // The optimiser runs before the points are put in, and a sanitizer after.
        let no_passes: &[&str] = &["-Xclang", "-disable-llvm-passes"];
        let (before, after) =
            if self.is_sanitized() { (no_passes, &[][..]) } else { (&[][..], no_passes) };
        compile(&[before, &["-S", "-emit-llvm", "batch.c"]].concat())?;
        let ir = folder.join("batch.ll");
        fs::write(&ir, points::insert(&fs::read_to_string(&ir)?))?;
        compile(&[after, &["-c", "batch.ll"]].concat())?;
        let name = format!("{self:?}");
        compile(&["-pthread", "-O2", "batch.o", "driver.c", "delays.c", "-o", &name])?;
        Ok(folder.join(name))
    }
}

fn translation_unit(programs: &[Program]) -> String {
    let (mut definitions, mut table) = (String::new(), String::new());
    for (index, program) in programs.iter().enumerate() {
        definitions += &program.with_prefix(&format!("p{index}_"));
        table += &format!("p{index}_main, ");
    }
    let waits = "#define pthread_cond_wait wait_or_wake_spuriously\n";
    format!("{waits}{HEADERS}{definitions}int (*const programs[])(void) = {{{table}}};\n")
}
