//! ThreadSanitizer's patterns, with their quirks.

/// A pattern matches any part of a name, and `*` stands for anything. A `^` that comes first ties it
/// to the name's start. The first `$` ties it to the end, and what follows that is ignored, so
/// `$_0` matches nothing. Each piece takes its first occurrence and never tries a later one, so
/// `a$` does not match `aba`.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    let (pattern, has_start) =
        pattern.strip_prefix('^').map_or((pattern, false), |tail| (tail, true));
    let (pattern, has_end) =
        pattern.split_once('$').map_or((pattern, false), |(head, _)| (head, true));
    let first = pattern.split('*').next().unwrap_or_default();
    let rest = pattern.split('*').try_fold(name, |rest, piece| Some(rest.split_once(piece)?.1));
    !name.is_empty()
        && (!has_start || name.starts_with(first))
        && rest.is_some_and(|rest| !has_end || rest.is_empty() || pattern.ends_with('*'))
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn patterns_match_parts_unless_they_are_anchored() {
        for pattern in ["push", "^queue", "push$", "^queue_push$", "q*_*h", "^q*h$", "*", "^*e*$"] {
            assert!(fits(pattern, "queue_push"), "{pattern}");
        }
        for pattern in ["pop", "^push", "queue$", "^queue$", "push*queue", "^queue_p*_push$"] {
            assert!(!fits(pattern, "queue_push"), "{pattern}");
        }
    }

    #[test]
    fn a_dollar_ends_the_pattern_and_nothing_is_tried_twice() {
        assert!(!fits("$_0", "main::$_0") && !fits("main::$_0", "main::$_0"));
        assert!(fits("main$ and more", "main") && fits("main::*$_0", "main::run"));
        assert!(!fits("a$", "aba") && !fits("*", ""));
    }
}
