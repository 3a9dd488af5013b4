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

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn each_language_gets_its_own_spelling() {
        for (symbol, name) in [
            ("i", "i"),
            ("_Zoo", "_Zoo"),
            ("_ZN9Histogram6recordEi", "Histogram::record"),
            ("_ZN5store5countE", "store::count"),
            ("_ZN5meter7account17h0123456789abcdefE", "meter::account"),
            ("_RNvCs1234_5meter7account", "meter::account"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
