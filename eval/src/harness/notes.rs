//! The tables in `eval/notes/`, which say of single tests what no rule can tell.

use std::collections::BTreeMap;

use anyhow::Context;

use super::sources;

/// Reasons by test name. A line is the names, a colon and the reason; a table may be absent.
pub fn read(table: &str) -> anyhow::Result<BTreeMap<String, String>> {
    let path = sources::own(&format!("notes/{table}.txt"));
    let text = if path.exists() { sources::read(&path)? } else { String::new() };
    let mut reasons = BTreeMap::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (names, reason) =
            line.split_once(": ").with_context(|| format!("{table} has no reason in {line:?}"))?;
        reasons.extend(names.split_whitespace().map(|name| (name.to_owned(), reason.to_owned())));
    }
    Ok(reasons)
}
