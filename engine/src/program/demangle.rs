//! Symbols as their authors spelled them.

/// The C++ or Rust name that a symbol stands for, without parameters or hashes. Any other symbol
/// is returned as it is.
pub fn demangle(symbol: &str) -> String {
    // Rust's older scheme is valid C++ too, and is told apart by the hash that ends it.
    if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        let plain = format!("{rust:#}");
        if symbol.starts_with("_R") || plain != rust.to_string() {
            return plain;
        }
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok());
    let name = parsed.flatten().and_then(|parsed| parsed.demangle_with_options(&options).ok());
    name.unwrap_or_else(|| symbol.to_owned())
}

/// As [`demangle`], but as one would look the function up in a manual: `std::vector::push_back`.
pub fn short_name(symbol: &str) -> String {
    let full = demangle(symbol);
    let (path, operator) = full.split_at(full.rfind("::operator").unwrap_or(full.len()));
    let path = match path.strip_prefix('<') {
        // Rust's `<Type as Trait>::method`.
        Some(rest) => {
            let end = rest.find(['<', ' ', '>']).unwrap_or(rest.len());
            format!("{}{}", &rest[..end], without_arguments(path))
        }
        None => without_arguments(path),
    };
    let operator = without_operator_arguments(operator);
    let name = format!("{path}{operator}").replace("::::", "::");
    let name = name.trim_end_matches("::").trim_start_matches("__isoc99_");
    name.trim_start_matches("__isoc23_").replace("__cxx11::", "")
}

/// Leaves out all that is in angle brackets.
fn without_arguments(path: &str) -> String {
    let mut depth = 0_u32;
    let is_outside = |character: &char| {
        let before = depth;
        depth = (depth + u32::from(*character == '<')).saturating_sub((*character == '>').into());
        before == 0 && depth == 0
    };
    path.replace("->", "").chars().filter(is_outside).collect()
}

/// `::operator<<` for `::operator<< <char>`.
fn without_operator_arguments(operator: &str) -> &str {
    let opens_arguments = |(index, _): &(usize, &str)| {
        operator[index + 1..].starts_with(|next: char| next.is_alphabetic() || next == '_')
    };
    let end = operator.match_indices('<').find(opens_arguments).map_or(operator.len(), |at| at.0);
    operator[..end].trim_end()
}

#[cfg(test)]
mod tests {
    use super::{demangle, short_name};

    #[test]
    fn short_names_have_no_template_arguments() {
        for (symbol, name) in [
            ("__isoc99_sscanf", "sscanf"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
            ("_ZNSt6vectorIiSaIiEEixEm", "std::vector::operator[]"),
            ("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"),
            ("_ZN5alloc3vec16Vec$LT$T$C$A$GT$4push17h0123456789abcdefE", "alloc::vec::Vec::push"),
            (
                "_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
                "alloc::vec::Vec::drop",
            ),
        ] {
            assert_eq!(short_name(symbol), name);
        }
    }

    #[test]
    fn each_language_gets_its_own_spelling() {
        for (symbol, name) in [
            ("i", "i"),
            ("_Zebra", "_Zebra"),
            ("_ZN9Histogram6recordEi", "Histogram::record"),
            ("_ZN5store5countE", "store::count"),
            ("_ZN5meter7account17h0123456789abcdefE", "meter::account"),
            ("_RNvCs1234_5meter7account", "meter::account"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
