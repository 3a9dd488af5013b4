//! Builds each program by its own build system, with `forebode cc` as the compiler.
//!
//! The executables run natively too, which gives the right answers.

use std::path::{Path, PathBuf};

use crate::harness::process::{Process, forebode_path};
use crate::harness::{cache, sources};

const FLAGS: &str = "-O1 -g";

pub fn pbzip2() -> anyhow::Result<PathBuf> {
    let bzip2 = build("bzip2", r#"make CC="$CC" CFLAGS="$CFLAGS" libbz2.a"#)?;
    // CXXFLAGS on the command line replaces the Makefile's definitions, so they are repeated.
    let script = format!(
        r#"make LDFLAGS="-L{0}" CXXFLAGS="$CXXFLAGS -I{0} -pthread -Wno-reserved-user-defined-literal \
           -D_LARGEFILE64_SOURCE -D_FILE_OFFSET_BITS=64 -DUSE_STACKSIZE_CUSTOMIZATION -D_POSIX_PTHREAD_SEMANTICS""#,
        bzip2.display()
    );
    Ok(build("pbzip2", &script)?.join("pbzip2"))
}

pub fn xz() -> anyhow::Result<PathBuf> {
    let script = "./configure --disable-shared --disable-nls
        make -C src/liblzma
        make -C src/xz";
    Ok(build("xz-utils", script)?.join("src/xz/xz"))
}

pub fn memcached() -> anyhow::Result<PathBuf> {
    memcached_by(build)
}

/// By clang alone, with ThreadSanitizer.
pub fn sanitized_memcached() -> anyhow::Result<PathBuf> {
    let clang = forebode_frontend::Compiler::find()?;
    let setup =
        format!(r#"export CC="{}" CFLAGS="$CFLAGS -fsanitize=thread""#, clang.path().display());
    memcached_by(|package, script| {
        build_as(&format!("{package}-sanitized"), package, &format!("{setup}\n{script}"))
    })
}

fn memcached_by(build: impl Fn(&str, &str) -> anyhow::Result<PathBuf>) -> anyhow::Result<PathBuf> {
    let script = "cmake -B objects -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_PREFIX=installed \
            -DEVENT__LIBRARY_TYPE=STATIC -DEVENT__DISABLE_OPENSSL=ON -DEVENT__DISABLE_TESTS=ON \
            -DEVENT__DISABLE_SAMPLES=ON -DEVENT__DISABLE_BENCHMARK=ON
        make -C objects install";
    let libevent = build("libevent", script)?.join("installed");
    // Its own -Werror would stop at warnings that are newer than it is.
    let script = format!(
        r#"./configure --with-libevent="{}" --disable-docs CFLAGS="$CFLAGS -w"
        make memcached"#,
        libevent.display()
    );
    Ok(build("memcached", &script)?.join("memcached"))
}

/// Runs a shell script in a copy of the package's source, and gives that folder.
fn build(package: &str, script: &str) -> anyhow::Result<PathBuf> {
    build_as(package, package, script)
}

fn build_as(name: &str, package: &str, script: &str) -> anyhow::Result<PathBuf> {
    let source = sources::upstream(package, &[])?;
    let (folder, ()) =
        cache::entry(&format!("builds/{name}"), &format!("{FLAGS} {script}"), |folder| {
            eprintln!("building {package}");
            // Autotools would want to regenerate their files if the copy changed the times.
            Process::new(folder, "cp").arg("-a").arg(source.join(".")).arg(".").succeed()?;
            shell(folder)?.arg(script).succeed().map(drop)
        })?;
    Ok(folder)
}

fn shell(folder: &Path) -> anyhow::Result<Process> {
    let own = forebode_path()?.with_file_name("");
    let path = format!("PATH={}:{}", own.display(), std::env::var("PATH")?);
    let flags = ["CFLAGS", "CXXFLAGS"].map(|name| format!("{name}={FLAGS}"));
    let compilers = ["CC=forebode cc", "CXX=forebode c++"];
    Ok(Process::new(folder, "env").arg(path).args(flags).args(compilers).line("sh -ec"))
}
