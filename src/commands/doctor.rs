//! `forebode doctor`

use std::io::Write;

use forebode_frontend::Compiler;

use super::status;

/// Needs the C library's headers, and a compiler whose bitcode our LLVM reads.
const SAMPLE: &str =
    "#include <pthread.h>\n#include <stdio.h>\nint main(void) { return puts(\"\"); }\n";

pub fn run() -> anyhow::Result<u8> {
    let compiler = Compiler::find()
        .and_then(|found| Ok(format!("{} ({})", found.version()?, found.path().display())));
    let checks = [
        ("LLVM", Ok(forebode_frontend::llvm_version())),
        ("Z3", Ok(forebode_engine::symbolic::z3_version().to_owned())),
        ("compiler", compiler.map_err(anyhow::Error::from)),
        ("C sources", compile_sample().map(|()| "compile and load".to_owned())),
    ];
    let mut text = String::new();
    for (name, result) in &checks {
        text += &match result {
            Ok(found) => format!("ok       {name}: {found}\n"),
            Err(error) => format!("missing  {name}: {error:#}\n"),
        };
    }
    let is_healthy = checks.iter().all(|(_, result)| result.is_ok());
    if !is_healthy {
        text += "\nOn Debian or Ubuntu: apt-get install clang-22 libc6-dev\nBitcode can be checked without a compiler.\n";
    }
    crate::analysis::print(&text)?;
    Ok(if is_healthy { status::CLEAN } else { status::FINDING })
}

fn compile_sample() -> anyhow::Result<()> {
    let mut source = tempfile::Builder::new().suffix(".c").tempfile()?;
    source.write_all(SAMPLE.as_bytes())?;
    crate::loader::load(&[source.path().to_owned()], std::iter::empty()).map(drop)
}
