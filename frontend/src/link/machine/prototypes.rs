//! The types of the C library's functions, from the host's own headers.
//!
//! The model takes a call's arguments in the order of the source, while machine code has integers
//! and floats in different registers. Only a function's type says how to put them together again.

use std::path::Path;

use inkwell::context::Context;
use inkwell::module::Module;

use crate::compiler::{Compiler, Dialect, Unit};
use crate::library::unpack;
use crate::tools::run_compiler;
use crate::{Error, cache};

const FILE: &str = "prototypes.c";
const FLAGS: [&str; 4] = ["-w", "-g0", "-fno-builtin", "-D_GNU_SOURCE"];
const HEADERS: &str = "\
    arpa/inet assert complex ctype dirent dlfcn err errno error execinfo fcntl fenv fnmatch ftw \
    getopt glob grp iconv ifaddrs inttypes langinfo libintl link locale malloc math net/if netdb \
    poll pthread pwd regex sched search semaphore setjmp signal spawn stdio stdlib string strings \
    sys/auxv sys/epoll sys/eventfd sys/file sys/inotify sys/ioctl sys/mman sys/prctl sys/random \
    sys/resource sys/select sys/sendfile sys/signalfd sys/socket sys/stat sys/statvfs sys/sysinfo \
    sys/time sys/timerfd sys/times sys/uio sys/utsname sys/wait syslog termios threads time \
    ucontext unistd utime wchar wctype";
/// What compilers call of their own accord, and so no header declares.
const IMPLICIT: &str = "
    int __printf_chk(int, const char *, ...), __fprintf_chk(void *, int, const char *, ...);
    int __dprintf_chk(int, int, const char *, ...), __asprintf_chk(char **, int, const char *, ...);
    int __sprintf_chk(char *, int, size_t, const char *, ...);
    int __snprintf_chk(char *, size_t, int, size_t, const char *, ...);
    void __syslog_chk(int, int, const char *, ...), __stack_chk_fail(void);
    double __powidf2(double, int);
    float __powisf2(float, int);
    long double __powixf2(long double, int);
    double _Complex __muldc3(double, double, double, double), __divdc3(double, double, double, double);
    float _Complex __mulsc3(float, float, float, float), __divsc3(float, float, float, float);
    int __cxa_atexit(void *, void *, void *), __cxa_thread_atexit(void *, void *, void *);
    void _Unwind_Resume(void *), __cxa_finalize(void *);
";

/// A module that declares them all.
pub(super) fn read(context: &Context) -> Result<Module<'_>, Error> {
    let compiler = Compiler::find()?;
    let entry = cache::Entry::new("prototypes", &compiler, (FLAGS, HEADERS, IMPLICIT));
    let contents = entry.read_or(|| compile(&compiler))?;
    crate::modules::parse(context, &Unit { path: FILE.into(), contents })
}

/// A declaration reaches the bitcode only if it is used, so clang is first asked what there is.
fn compile(compiler: &Compiler) -> Result<Vec<u8>, Error> {
    let headers = HEADERS.split_whitespace().map(|name| format!("#include <{name}.h>\n"));
    let source = String::from_iter(headers) + IMPLICIT;
    let folder = unpack(&[(FILE, &source)])?;
    let mut command = compiler.command(Dialect::C);
    command.args(FLAGS).args(["-fsyntax-only", "-fno-color-diagnostics", "-Xclang", "-ast-dump"]);
    let tree = run_compiler(command.arg(folder.path().join(FILE)), Path::new(FILE))?.stdout;
    let tree = String::from_utf8_lossy(&tree);
    let declarations = tree
        .lines()
        .filter(|line| line.get(1..).is_some_and(|own| own.starts_with("-FunctionDecl")));
    let names = declarations
        .filter(|line| !line.contains(" implicit "))
        .filter_map(|line| line.split_once(" '")?.0.rsplit(' ').next());
    // A function's name may also be that of a macro.
    let uses = String::from_iter(names.map(|name| format!("#undef {name}\n{name},\n")));
    let folder = unpack(&[(FILE, &format!("{source}void *all[] = {{\n{uses}}};\n"))])?;
    compiler.compile(&folder.path().join(FILE), &FLAGS)
}
