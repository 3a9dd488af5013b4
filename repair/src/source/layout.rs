//! Adds and removes statements in the style of their file: its indentation, braces and line ends.

use std::ops::Range;

use tree_sitter::Node;

use super::{Edit, File, syntax};

impl File {
    pub fn line_end(&self) -> &'static str {
        let first = self.bytes.iter().position(|&byte| byte == b'\n');
        if first.is_some_and(|at| self.bytes[..at].ends_with(b"\r")) { "\r\n" } else { "\n" }
    }

    /// The white space that begins the node's first line.
    pub fn indent_of(&self, node: Node<'_>) -> &str {
        let line = &self.bytes[self.line_start(node.start_byte())..];
        let length = line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        std::str::from_utf8(&line[..length]).expect("it is ASCII")
    }

    /// One level of indentation.
    pub fn indent_step(&self) -> &str {
        let bodies =
            syntax::functions(self).filter_map(|function| function.child_by_field_name("body"));
        let mut steps = bodies.filter_map(|body| {
            let first = syntax::statements(body).into_iter().next()?;
            self.indent_of(first).strip_prefix(self.indent_of(body))
        });
        steps.find(|step| !step.is_empty()).unwrap_or("    ")
    }

    /// Puts a statement or a declaration before the node, which is in a block, and before its comments.
    pub fn before(&self, node: Node<'_>, statement: &str) -> Edit {
        match self.starts_line(node) {
            true => {
                let line = format!("{}{statement}{}", self.indent_of(node), self.line_end());
                Edit::insert(self.start_with_comments(node), line)
            }
            false => Edit::insert(node.start_byte(), format!("{statement} ")),
        }
    }

    /// Puts one after it.
    pub fn after(&self, node: Node<'_>, statement: &str) -> Edit {
        match self.own_lines(node) {
            Some(lines) => Edit::insert(
                lines.end,
                format!("{}{}{statement}", self.line_end(), self.indent_of(node)),
            ),
            None => Edit::insert(node.end_byte(), format!(" {statement}")),
        }
    }

    /// Puts statements on both sides of one, with braces if it is the bare body of another.
    pub fn surround(&self, node: Node<'_>, before: &[&str], after: &[&str]) -> Vec<Edit> {
        let is_bare = !node
            .parent()
            .is_some_and(|parent| syntax::is_block(parent) || parent.kind() == "labeled_statement");
        if is_bare && self.own_lines(node).is_none() {
            let opening = String::from_iter(before.iter().map(|own| format!("{own} ")));
            let closing = String::from_iter(after.iter().map(|own| format!(" {own}")));
            return vec![
                Edit::insert(node.start_byte(), format!("{{ {opening}")),
                Edit::insert(node.end_byte(), format!("{closing} }}")),
            ];
        }
        let mut edits = Vec::from_iter(before.iter().map(|statement| self.before(node, statement)));
        edits.extend(after.iter().map(|statement| self.after(node, statement)));
        edits.extend(is_bare.then(|| self.braces(node)).flatten().into_iter().flatten());
        edits
    }

    /// Takes a statement out, with its line if it is alone there.
    pub fn remove(&self, node: Node<'_>) -> Edit {
        let rest = &self.bytes[node.end_byte()..];
        let range = match self.own_lines(node) {
            Some(lines) => lines.start..(lines.end + self.line_end().len()).min(self.bytes.len()),
            None if rest.first().is_none_or(|byte| b"\r\n".contains(byte)) => {
                self.bytes[..node.start_byte()].trim_ascii_end().len()..node.end_byte()
            }
            None => node.start_byte()..node.end_byte() + usize::from(rest.starts_with(b" ")),
        };
        Edit { range, text: Vec::new() }
    }

    /// Moves a statement, with the comment that follows it, to just before another.
    pub fn relocate(&self, node: Node<'_>, next: Node<'_>) -> [Edit; 2] {
        let removal = self.remove(node);
        let insertion = match self.own_lines(node).filter(|_| self.starts_line(next)) {
            Some(lines) => {
                let text = self.reindented(lines, self.indent_of(node), self.indent_of(next));
                Edit::insert(
                    self.start_with_comments(next),
                    [&text, self.line_end().as_bytes()].concat(),
                )
            }
            None => {
                Edit::insert(next.start_byte(), [&self.bytes[node.byte_range()], b" "].concat())
            }
        };
        [removal, insertion]
    }

    /// These bytes, with the indentation `to` in each line that begins with `from`.
    pub fn reindented(&self, range: Range<usize>, from: &str, to: &str) -> Vec<u8> {
        let lines = self.bytes[range].split_inclusive(|&byte| byte == b'\n');
        let shift = |line: &[u8]| match line.strip_prefix(from.as_bytes()) {
            Some(rest) if !rest.trim_ascii().is_empty() => [to.as_bytes(), rest].concat(),
            _ => line.to_vec(),
        };
        lines.flat_map(shift).collect()
    }

    /// What opens a block after the head of a statement with this indentation.
    pub fn opening_brace(&self, indent: &str) -> String {
        let is_of_control = |own: &Node<'_>| {
            own.kind() == "compound_statement"
                && own.parent().is_some_and(|it| syntax::is_loop(it) || it.kind() == "if_statement")
        };
        match syntax::descendants(self.root()).find(is_of_control) {
            Some(block) if self.starts_line(block) => format!("{}{indent}{{", self.line_end()),
            _ => " {".to_owned(),
        }
    }

    /// For a bare body on lines of its own.
    fn braces(&self, body: Node<'_>) -> Option<[Edit; 2]> {
        let mut earlier = std::iter::successors(body.prev_sibling(), Node::prev_sibling);
        let (head, indent) =
            (earlier.find(|own| own.kind() != "comment")?, self.indent_of(body.parent()?));
        let closing = format!("{}{indent}}}", self.line_end());
        Some([
            Edit::insert(head.end_byte(), self.opening_brace(indent)),
            Edit::insert(self.own_lines(body)?.end, closing),
        ])
    }

    fn line_start(&self, offset: usize) -> usize {
        self.bytes[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
    }

    fn starts_line(&self, node: Node<'_>) -> bool {
        self.bytes[self.line_start(node.start_byte())..node.start_byte()].trim_ascii().is_empty()
    }

    /// The start of the node's line, or of the comments and attributes that stand directly above it.
    pub fn start_with_comments(&self, node: Node<'_>) -> usize {
        let mut first = node;
        while let Some(above) = first.prev_sibling()
            && (above.kind().ends_with("comment") || above.kind() == "attribute_item")
            && above.end_position().row + 1 == first.start_position().row
            && self.starts_line(above)
        {
            first = above;
        }
        self.line_start(first.start_byte())
    }

    /// The node's lines without the last line end, if nothing but a comment shares them.
    pub fn own_lines(&self, node: Node<'_>) -> Option<Range<usize>> {
        let rest = &self.bytes[node.end_byte()..];
        let rest =
            &rest[..rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len())];
        let tail = rest.trim_ascii();
        let is_last = tail.is_empty()
            || tail.starts_with(b"//")
            || tail.starts_with(b"/*") && tail.ends_with(b"*/");
        (is_last && self.starts_line(node))
            .then(|| self.line_start(node.start_byte())..node.end_byte() + rest.len())
    }
}
