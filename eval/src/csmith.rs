//! Random programs test the lowering: each prints a checksum of everything that it computed.

use crate::tools::{clang, execute, forebode, succeed};

const FLAGS: &str = "-I/usr/include/csmith";
const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];
/// Some generated programs run almost for ever, and are left out.
const NATIVE_SECONDS: &str = "0.2";

pub fn run(programs: u32) -> anyhow::Result<bool> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let (mut compared, mut wrong) = (0, 0);
    for (seed, level) in (1..=programs).zip(LEVELS.iter().cycle()) {
        succeed(folder, "csmith", &format!("--seed {seed} --output random.c"))?;
        clang(folder, &format!("{level} {FLAGS} -w random.c -o random"))?;
        let native = execute(folder, "timeout", &format!("{NATIVE_SECONDS} ./random"))?;
        if !native.status.success() {
            continue;
        }
        compared += 1;
        let interpreted = forebode(folder, &format!("run {level} {FLAGS} random.c"))?;
        if interpreted.stdout != native.stdout {
            wrong += 1;
            println!(
                "seed {seed} at {level} differs: {}",
                String::from_utf8_lossy(&interpreted.stderr)
            );
        }
    }
    println!(
        "{} of {compared} print the native checksum; {} ran too long natively",
        compared - wrong,
        programs - compared
    );
    Ok(wrong == 0 && compared > 0)
}
