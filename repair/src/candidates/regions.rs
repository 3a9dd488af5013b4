//! Chooses the runs of statements that become critical sections.
//!
//! Statements with points form one run, together with those between them. A statement that waits
//! for another thread ends the run, and so does a loop, whose rounds get sections of their own.

use std::ops::Range;

use tree_sitter::Node;

use super::locks::Lock;
use super::points::{Point, Width};
use crate::source::{File, syntax};

pub(super) struct Regions<'a> {
    pub file: &'a File,
    pub points: &'a [Point],
    pub lock: &'a Lock,
    pub width: Width,
    /// Whether critical sections that have points are joined even if nothing else needs the lock.
    pub merges: bool,
}

/// Statements that follow each other.
pub(super) type Run<'t> = Vec<Node<'t>>;

pub(super) fn span(statements: &[Node<'_>]) -> Range<usize> {
    statements[0].start_byte()..statements[statements.len() - 1].end_byte()
}

impl Regions<'_> {
    /// Those inside a statement, such as the body of a function.
    pub fn within<'t>(&self, statement: Node<'t>) -> Vec<Run<'t>> {
        if syntax::is_block(statement) {
            return self.among(&syntax::statements(statement));
        }
        let inner = syntax::substatements(statement);
        let is_in_head =
            |point: &Point| inner.iter().all(|own| !own.byte_range().contains(&point.offset));
        let is_whole = syntax::is_loop(statement) && self.width >= Width::Loops
            || self
                .points_in(statement.byte_range())
                .any(|own| is_in_head(own) && (own.is_needed || !syntax::is_loop(statement)));
        match is_whole {
            true => {
                Vec::from_iter(self.needs_lock(statement.byte_range()).then(|| vec![statement]))
            }
            false => inner.into_iter().flat_map(|own| self.within(own)).collect(),
        }
    }

    fn among<'t>(&self, statements: &[Node<'t>]) -> Vec<Run<'t>> {
        // Each unit is a statement, or a critical section that is there already.
        let (mut runs, mut marked, mut at) = (Vec::new(), Vec::<Range<usize>>::new(), 0);
        while at < statements.len() {
            let section = self.section(&statements[at..]);
            let unit = at..at + section.map_or(1, <[_]>::len);
            let has_points = self.points_in(span(&statements[unit.clone()])).next().is_some();
            if section.is_none() && self.separates(statements[at], has_points) {
                runs.extend(self.close(statements, &std::mem::take(&mut marked)));
                runs.extend(self.within(statements[at]));
            } else if has_points {
                marked.push(unit.clone());
            }
            at = unit.end;
        }
        runs.extend(self.close(statements, &marked));
        runs
    }

    /// The critical section that the first statement begins. Ours goes around that of another lock,
    /// unless that one waits.
    fn section<'s, 't>(&self, statements: &'s [Node<'t>]) -> Option<&'s [Node<'t>]> {
        let lock = Lock::taken_by(self.file, statements[0])?;
        let section = lock.section(self.file, statements)?;
        let is_wait =
            |own| syntax::callee(self.file, own).is_some_and(|name| name.contains("wait"));
        let waits = section
            .iter()
            .any(|&own| syntax::waits(self.file, own) || syntax::own_descendants(own).any(is_wait));
        (lock.name == self.lock.name || !waits).then_some(section)
    }

    fn separates(&self, statement: Node<'_>, has_points: bool) -> bool {
        let is_own_loop = has_points && syntax::is_loop(statement) && self.width < Width::Loops;
        let has_test = syntax::condition(statement)
            .is_some_and(|own| self.points_in(own.byte_range()).next().is_some());
        let blocks = syntax::waits(self.file, statement) || syntax::spawns(self.file, statement);
        is_own_loop || blocks && !has_test || statement.kind() == "case_statement"
    }

    fn close<'t>(&self, statements: &[Node<'t>], marked: &[Range<usize>]) -> Vec<Run<'t>> {
        match marked {
            [] => Vec::new(),
            [only] if only.len() == 1 => self.within(statements[only.start]),
            [first, ..] => {
                let run = &statements[first.start..marked[marked.len() - 1].end];
                Vec::from_iter(
                    (self.merges && marked.len() > 1 || self.needs_lock(span(run)))
                        .then(|| run.to_vec()),
                )
            }
        }
    }

    fn points_in(&self, range: Range<usize>) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(move |point| range.contains(&point.offset))
    }

    fn needs_lock(&self, range: Range<usize>) -> bool {
        let is_held =
            |point: &Point| self.lock.is_held_at(self.file, self.file.node_at(point.offset));
        self.points_in(range).any(|point| point.is_needed && !is_held(point))
    }
}
