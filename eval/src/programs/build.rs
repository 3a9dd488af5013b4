//! Builds each program by its own build system, with `forebode cc` as the compiler.
//!
//! The executables run natively too, which gives the right answers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use forebode_frontend::Compiler;

use crate::harness::process::{Process, forebode_path};
use crate::harness::{cache, sources};

const FLAGS: &str = "-O1 -g";
const RUSTC: &str = "rustc --edition 2024 -Copt-level=2 -g";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Toolchain {
    Forebode,
    /// clang alone, with ThreadSanitizer.
    Sanitizer,
}

/// One of `eval/workloads/`. `flags` are as a shell reads them. The bitcode of one in Rust is beside
/// its executable.
pub fn own(name: &str, flags: &str, toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    let folder = sources::own("workloads");
    let file = sources::matches(&folder, &format!("{name}.*"))?.pop();
    let source = folder.join(file.with_context(|| format!("there is no workload `{name}`"))?);
    let compiler = match source.extension().and_then(OsStr::to_str) {
        Some("rs") if toolchain == Toolchain::Sanitizer => {
            format!(
                "RUSTC_BOOTSTRAP=1 {RUSTC} -Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer"
            )
        }
        Some("rs") => format!("{RUSTC} -Clto=fat --emit=link,llvm-bc={name}.bc"),
        Some("cpp") => "$CXX $CXXFLAGS -pthread".to_owned(),
        _ => "$CC $CFLAGS -pthread".to_owned(),
    };
    let script = format!(r#"{compiler} {flags} "{}" -o {name}"#, source.display());
    let recipe = format!("{script}\n{}", sources::read(&source)?);
    let entry = format!("{name}-{:016x}", forebode_engine::fingerprint_of(flags));
    let folder =
        make(&entry, &recipe, toolchain, |shell, _| shell.arg(&script).succeed().map(drop))?;
    Ok(folder.join(name))
}

pub fn sqlite(toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    let script = format!("$CC $CFLAGS {} -pthread -o sqlite", super::sqlite::SOURCES);
    let recipe = format!("{script}\n{}", sources::read(&sources::own("workloads/sqlite_wal.c"))?);
    let folder = make("sqlite", &recipe, toolchain, |shell, folder| {
        super::sqlite::copy_sources(folder)?;
        shell.arg(&script).succeed().map(drop)
    })?;
    Ok(folder.join("sqlite"))
}

pub fn pbzip2(toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    let bzip2 = build(toolchain, "bzip2", r#"make CC="$CC" CFLAGS="$CFLAGS" libbz2.a"#)?;
    // CXXFLAGS on the command line replaces the Makefile's definitions, so they are repeated.
    let script = format!(
        r#"make LDFLAGS="-L{0}" CXXFLAGS="$CXXFLAGS -I{0} -pthread -Wno-reserved-user-defined-literal \
           -D_LARGEFILE64_SOURCE -D_FILE_OFFSET_BITS=64 -DUSE_STACKSIZE_CUSTOMIZATION -D_POSIX_PTHREAD_SEMANTICS""#,
        bzip2.display()
    );
    Ok(build(toolchain, "pbzip2", &script)?.join("pbzip2"))
}

pub fn xz(toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    let script = "./configure --disable-shared --disable-nls
        make -C src/liblzma
        make -C src/xz";
    Ok(build(toolchain, "xz-utils", script)?.join("src/xz/xz"))
}

pub fn memcached(toolchain: Toolchain) -> anyhow::Result<PathBuf> {
    let script = "cmake -B objects -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=installed \
            -DEVENT__LIBRARY_TYPE=STATIC -DEVENT__DISABLE_OPENSSL=ON -DEVENT__DISABLE_TESTS=ON \
            -DEVENT__DISABLE_SAMPLES=ON -DEVENT__DISABLE_BENCHMARK=ON
        make -C objects install";
    let libevent = build(toolchain, "libevent", script)?.join("installed");
    // Its own -Werror would stop at warnings that are newer than it is.
    let script = format!(
        r#"./configure --with-libevent="{}" --disable-docs CFLAGS="$CFLAGS -w"
        make memcached"#,
        libevent.display()
    );
    Ok(build(toolchain, "memcached", &script)?.join("memcached"))
}

/// Runs a shell script in a copy of the package's source, and gives that folder.
fn build(toolchain: Toolchain, package: &str, script: &str) -> anyhow::Result<PathBuf> {
    in_copy(toolchain, package, &sources::upstream(package, &[])?, script)
}

/// The same for any `source` folder.
pub fn in_copy(
    toolchain: Toolchain,
    package: &str,
    source: &Path,
    script: &str,
) -> anyhow::Result<PathBuf> {
    make(package, script, toolchain, |shell, folder| {
        eprintln!("building {package}");
        // Autotools would want to regenerate their files if the copy changed the times.
        Process::new(folder, "cp").arg("-a").arg(source.join(".")).arg(".").succeed()?;
        shell.arg(script).succeed().map(drop)
    })
}

/// The folder that `fill` has filled. It gets a shell there, which knows the toolchain.
fn make(
    name: &str,
    recipe: &str,
    toolchain: Toolchain,
    fill: impl FnOnce(Process, &Path) -> anyhow::Result<()>,
) -> anyhow::Result<PathBuf> {
    let suffix = if toolchain == Toolchain::Sanitizer { "-tsan" } else { "" };
    let (name, recipe) = (format!("builds/{name}{suffix}"), format!("{FLAGS} {recipe}"));
    Ok(cache::entry(&name, &recipe, |folder| fill(shell(folder, toolchain)?, folder))?.0)
}

fn shell(folder: &Path, toolchain: Toolchain) -> anyhow::Result<Process> {
    let own = forebode_path()?.with_file_name("");
    let path = format!("PATH={}:{}", own.display(), std::env::var("PATH")?);
    let flags = ["CFLAGS", "CXXFLAGS"].map(|name| format!("{name}={FLAGS}"));
    let compilers = match toolchain {
        Toolchain::Forebode => ["CC=forebode cc".to_owned(), "CXX=forebode c++".to_owned()],
        Toolchain::Sanitizer => {
            let clang = format!("{} -fsanitize=thread", Compiler::find()?.path().display());
            [format!("CC={clang}"), format!("CXX={clang} --driver-mode=g++")]
        }
    };
    Ok(Process::new(folder, "env").arg(path).args(flags).args(compilers).line("sh -ec"))
}
