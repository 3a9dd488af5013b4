//! What is known about the functions that a program does not define.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

/// By a reproducer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// It only computes, so the real one runs.
    Real,
    /// The real `_setjmp` runs, and the plan notes where its buffer is.
    SetsJump,
    /// Its effects and its result come from the plan, and it never reaches the system.
    Injected,
}

const HEAP: &str = "\
    malloc calloc realloc reallocarray aligned_alloc memalign posix_memalign valloc free \
    malloc_usable_size strdup strndup asprintf vasprintf";

/// These reach nothing but their arguments and `errno`, and keep no state.
const PURE: &str = "\
    __errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc \
    memcpy memmove mempcpy bcopy memset bzero explicit_bzero memccpy memcmp bcmp \
    memchr memrchr rawmemchr memmem strlen strnlen strcpy stpcpy strncpy stpncpy strcat strncat \
    strcmp strncmp strcasecmp strncasecmp strchr strrchr strchrnul index rindex \
    strspn strcspn strpbrk strstr strcasestr strsep strtok_r \
    atoi atol atoll atof strtol strtoll strtoul strtoull strtoimax strtoumax strtod strtof strtold \
    sprintf vsprintf snprintf vsnprintf \
    isalnum isalpha isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper \
    isxdigit tolower toupper abs labs llabs div ldiv lldiv \
    __powisf2 __powidf2 __powixf2 __mulsc3 __muldc3 __divsc3 __divdc3";

/// Each with the suffix of each precision.
const MATHEMATICAL: &str = "\
    acos asin atan atan2 cbrt ceil copysign cos cosh exp exp10 exp2 expm1 fabs floor fma fmax fmin \
    fmod frexp hypot ldexp llrint llround log log10 log1p log2 lrint lround modf nearbyint pow \
    rint round roundeven scalbn sin sinh sqrt tan tanh trunc";

/// What lowering makes of intrinsics and assembly. Natively, the processor answers.
const PROCESSOR: &str = "\
    __builtin_setjmp __builtin_longjmp __forebode_return_address __forebode_cpuid \
    __forebode_fnstcw __forebode_fldcw __forebode_stmxcsr __forebode_ldmxcsr";

const SETTING_JUMPS: [&str; 4] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"];

const SENDING: [&str; 11] = [
    "write", "writev", "pwrite", "pwrite64", "send", "sendto", "sendmsg", "fwrite", "fputs",
    "fprintf", "dprintf",
];

/// What the interpreter calls for the time stamp counter.
pub const TIME_STAMP: &str = "__forebode_rdtsc";

pub fn is_pure(function: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let precisions = |name| ["", "f", "l"].map(|suffix| format!("{name}{suffix}"));
        let plain = PURE.split(' ').chain(PROCESSOR.split(' ')).map(str::to_owned);
        plain.chain(MATHEMATICAL.split(' ').flat_map(precisions)).collect()
    });
    NAMES.contains(function)
}

pub fn is_among(names: &str, function: &str) -> bool {
    names.split(' ').any(|name| name == function)
}

pub fn treatment_of(function: &str) -> Treatment {
    match function {
        _ if is_pure(function) || is_among(HEAP, function) => Treatment::Real,
        _ if SETTING_JUMPS.contains(&function) => Treatment::SetsJump,
        _ => Treatment::Injected,
    }
}

/// Whether what it reads from the program's memory may leave the process.
pub fn sends(function: &str) -> bool {
    SENDING.contains(&function)
}

/// For `printf` and its kin: which argument is the format, and whether a `va_list` follows it.
pub fn format_of(function: &str) -> Option<(u64, bool)> {
    let fortified = function.strip_prefix("__").and_then(|name| name.strip_suffix("_chk"));
    let plain = fortified.unwrap_or(function);
    let index = match plain.trim_start_matches('v') {
        "printf" => 0,
        "fprintf" | "dprintf" => 1,
        _ => return None,
    };
    Some((index + u64::from(fortified.is_some()), plain.starts_with('v')))
}
