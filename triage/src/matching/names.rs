//! Each compiler and symboliser spells a name its own way. These are the parts that all agree on.

const LIBRARY_NAMESPACES: [&str; 4] = ["std::", "core::", "alloc::", "__gnu_cxx::"];

/// The last identifier of a function or variable, without parameters, template arguments, hashes
/// and the suffixes of clones. All operators are `operator`, but for `new` and `delete`.
pub fn identifier(name: &str) -> String {
    let plain = without_brackets(&forebode_engine::program::demangle(name));
    if let Some(operator) = operator_in(&plain) {
        return operator.to_owned();
    }
    let is_hash = |part: &str| {
        part.len() == 17
            && part.starts_with('h')
            && part[1..].bytes().all(|b| b.is_ascii_hexdigit())
    };
    let is_noise = |word: &&str| {
        matches!(*word, "" | "const" | "volatile" | "part" | "isra" | "constprop" | "cold")
            || matches!(*word, "lto_priv" | "llvm" | "__uniq")
            || word.starts_with(|first: char| first.is_ascii_digit())
            || is_hash(word)
    };
    let unversioned = plain.split('@').next().unwrap_or_default();
    let mut words = unversioned.split([':', '.', ' ', '*', '&']).filter(|word| !word.is_empty());
    // A function may itself be called `part`.
    let first = words.next().filter(|word| !is_hash(word));
    words.rfind(|word| !is_noise(word)).or(first).unwrap_or_default().to_owned()
}

fn operator_in(name: &str) -> Option<&'static str> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut parts =
        name.match_indices("operator").map(|(at, word)| (&name[..at], &name[at + word.len()..]));
    let (_, rest) =
        parts.find(|(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))?;
    let named = ["new", "delete"].into_iter().find(|word| rest.trim_start().starts_with(word));
    Some(named.unwrap_or("operator"))
}

pub(super) fn without_brackets(name: &str) -> String {
    let mut depth = 0_u32;
    let is_outside = |character: &char| {
        let before = depth;
        depth += u32::from("<([{".contains(*character));
        depth = depth.saturating_sub(">)]}".contains(*character).into());
        before == 0 && depth == 0
    };
    name.replace("->", "").chars().filter(is_outside).collect()
}

pub(super) fn is_of_library(function: &str) -> bool {
    let starts = |text: &str| LIBRARY_NAMESPACES.iter().any(|space| text.starts_with(space));
    // A return type may come first, and Rust puts the type of a method in brackets.
    let plain = without_brackets(function);
    function.strip_prefix('<').is_some_and(starts)
        || plain.split(' ').rfind(|word| word.contains("::")).is_some_and(starts)
}

/// One name for library functions that compilers and tools put in each other's place.
pub(super) fn family(function: &str) -> String {
    let name = identifier(function.trim_start_matches("llvm.").split(".p0").next().unwrap_or(""));
    let prefixes = ["tsan_", "interceptor_", "GI_", "libc_"];
    let name = prefixes.iter().fold(name.as_str(), |name, prefix| {
        let name = name.trim_start_matches('_');
        name.strip_prefix(prefix).unwrap_or(name)
    });
    match name.trim_end_matches("_chk") {
        "memmove" | "mempcpy" | "strcpy" | "stpcpy" | "bcopy" => "memcpy",
        "bcmp" => "memcmp",
        "bzero" => "memset",
        "delete" | "cfree" => "free",
        "puts" | "vprintf" | "printf_common" => "printf",
        other => other,
    }
    .to_owned()
}

/// The last part of a path from any system.
pub(super) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// How many of their last parts two paths share.
pub(super) fn shared_parts(a: &str, b: &str) -> usize {
    let parts = |path| str::rsplit(path, ['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    parts(a).zip(parts(b)).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_spellings_give_one_identifier() {
        for (name, expected) in [
            ("push", "push"),
            ("part", "part"),
            ("push.part.0", "push"),
            ("push(int) [clone .isra.0]", "push"),
            ("pthread_create@@GLIBC_2.34", "pthread_create"),
            ("int* app::Queue<std::pair<int, int> >::push<int>(void (*)(int)) const", "push"),
            ("(anonymous namespace)::push()", "push"),
            ("_ZN9Histogram6recordEi", "record"),
            ("app::Base::~Base()", "~Base"),
            ("main::$_0::operator()() const", "operator"),
            ("main::{lambda()#1}::operator()() const", "operator"),
            ("Key::operator<(Key const&) const", "operator"),
            ("operator delete[](void*)", "delete"),
            ("cooperator_count", "cooperator_count"),
            ("meter::main::{{closure}}::h0123456789abcdef", "main"),
            ("<meter::Log as core::ops::Drop>::drop", "drop"),
            ("app::table[abi:cxx11]", "table"),
            ("next_id.count", "count"),
            ("count.0", "count"),
        ] {
            assert_eq!(identifier(name), expected, "{name}");
        }
    }

    #[test]
    fn a_library_type_in_a_signature_does_not_make_a_library_function() {
        assert!(is_of_library("void std::__invoke_impl<void, main::$_0>(main::$_0&&)"));
        assert!(is_of_library("<alloc::vec::Vec<T> as core::ops::Drop>::drop"));
        assert!(!is_of_library("std::string app::name<int>(std::vector<int>)"));
        assert!(!is_of_library("<meter::Log as core::ops::Drop>::drop"));
    }

    #[test]
    fn copies_are_one_family() {
        for name in ["__tsan_memcpy", "__interceptor_memmove", "llvm.memcpy.p0.p0.i64", "memcpy"] {
            assert_eq!(family(name), "memcpy", "{name}");
        }
    }
}
