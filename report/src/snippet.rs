//! Source lines with something underlined.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Element, Snippet};
use forebode_evidence::Subject;
use forebode_evidence::report::SourceFrame;

use crate::printable;
use crate::render::note;

pub(crate) struct Mark<'a> {
    pub frame: Option<&'a SourceFrame>,
    /// The variable or function to underline, if the line mentions it.
    pub name: Option<&'a str>,
    pub label: String,
    pub kind: AnnotationKind,
}

/// The innermost frame that has a line.
pub(crate) fn own_frame(stack: &[SourceFrame]) -> Option<&SourceFrame> {
    stack.iter().find(|frame| frame.line.is_some()).or(stack.first())
}

/// One snippet for each file. A mark whose source is not at hand becomes a note.
pub(crate) fn elements<'a>(marks: Vec<Mark<'a>>, subject: &'a Subject) -> Vec<Element<'a>> {
    let mut snippets = BTreeMap::new();
    let (mut files, mut notes) = (Vec::new(), Vec::new());
    for Mark { frame, name, label, kind } in marks {
        let located = frame.and_then(|frame| {
            let file = frame.file.as_deref()?;
            let source = subject.source(file)?;
            Some((file, source, span(source, frame, name)?))
        });
        match located {
            Some((file, source, span)) => {
                let snippet = snippets.remove(file).unwrap_or_else(|| {
                    files.push(file);
                    Snippet::source(source).path(printable::line(file))
                });
                let annotation = kind.span(span).label(printable::line(&label));
                snippets.insert(file, snippet.annotation(annotation));
            }
            None => {
                let place = frame.map_or(String::new(), |frame| format!(" at {frame}"));
                notes.push(note(format!("{label}{place}")).into());
            }
        }
    }
    files.iter().filter_map(|file| snippets.remove(file)).map(Element::from).chain(notes).collect()
}

/// Debug information gives one column: that of the operator for an assignment, and of the member
/// for a field. We underline the nearest mention of `name` with its whole postfix expression.
pub(crate) fn span(source: &str, frame: &SourceFrame, name: Option<&str>) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines.by_ref().take(frame.line? as usize - 1).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let column = line.floor_char_boundary(frame.column.map_or(0, |column| column as usize - 1));
    let words = words(line);
    let wanted = name.map(last_identifiers).unwrap_or_default();
    let mentions = words.iter().filter(|word| wanted.contains(&&line[(*word).clone()]));
    let nearest =
        mentions.min_by_key(|word| word.start.abs_diff(column).min(word.end.abs_diff(column)));
    let at_column = || words.iter().find(|word| frame.column.is_some() && word.contains(&column));
    let within = match nearest.or_else(at_column) {
        Some(word) => widen(line, word.clone()),
        None => {
            line.len() - line.trim_start().len()
                ..line.find(" //").unwrap_or(line.len()).max(line.len() - line.trim_start().len())
        }
    };
    Some(start + within.start..start + within.end)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The identifiers of a line, up to any comment.
fn words(line: &str) -> Vec<Range<usize>> {
    let code = line.split("//").next().unwrap_or(line);
    let offset = |word: &str| word.as_ptr() as usize - line.as_ptr() as usize;
    code.split(|c| !is_word(c))
        .filter(|word| !word.is_empty())
        .map(|word| offset(word)..offset(word) + word.len())
        .collect()
}

/// `head` for `queue->head[i]`, and both bit-fields for `flags.{low, high}`.
fn last_identifiers(name: &str) -> Vec<&str> {
    if let Some((_, fields)) = name.strip_suffix('}').and_then(|name| name.rsplit_once('{')) {
        return fields.split(", ").collect();
    }
    let outside_brackets = name.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
    let mut words = outside_brackets.flat_map(|part| part.split(|c| !is_word(c)));
    words.rfind(|word| !word.is_empty()).into_iter().collect()
}

/// Takes in the `queue->` before an identifier, and the `[i]` after it.
fn widen(line: &str, mut span: Range<usize>) -> Range<usize> {
    while let Some(before) =
        line[..span.start].strip_suffix("->").or(line[..span.start].strip_suffix('.'))
    {
        let before = before
            .strip_suffix(']')
            .and_then(|inner| inner.rfind('['))
            .map_or(before, |open| &before[..open]);
        span.start = before.trim_end_matches(is_word).len();
    }
    while line[span.end..].starts_with('[') {
        let mut depth = 0;
        let close = line[span.end..].find(|c| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            depth == 0
        });
        span.end = close.map_or(line.len(), |close| span.end + close + 1);
    }
    span
}

#[cfg(test)]
mod tests {
    use super::*;

    fn underlined<'a>(line: &'a str, word: &str) -> &'a str {
        let start = line.find(word).unwrap();
        &line[widen(line, start..start + word.len())]
    }

    #[test]
    fn an_identifier_widens_to_its_postfix_expression() {
        assert_eq!(underlined("x = 1 + queue->head;", "head"), "queue->head");
        assert_eq!(
            underlined("é = pool.jobs[i].done[a[j]] + 1", "done"),
            "pool.jobs[i].done[a[j]]"
        );
        assert_eq!(underlined("count[i", "count"), "count[i");
    }

    #[test]
    fn indices_are_not_the_last_identifier() {
        assert_eq!(last_identifiers("queue->slots[i]"), ["slots"]);
        assert_eq!(last_identifiers("table[..].hits"), ["hits"]);
        assert_eq!(last_identifiers("*cursor"), ["cursor"]);
        assert_eq!(last_identifiers("flags->{low, high}"), ["low", "high"]);
    }
}
