//! Makes critical sections of runs of statements, with the lock released on every way out.

use tree_sitter::Node;

use super::locks::{Form, Lock, guard_variable};
use super::loops::open_conditions;
use super::points::{Point, Points, Width};
use super::regions::{Regions, span};
use crate::Sources;
use crate::source::{Edit, File, syntax};

/// How a lock is put around some points.
pub(super) struct Guarding<'a> {
    /// The lock, as the function at an offset of a file spells it.
    pub lock_at: &'a dyn Fn(&File, usize) -> Lock,
    pub width: Width,
    /// As [`Regions::merges`].
    pub merges: bool,
}

impl Guarding<'_> {
    /// `None` if the code has a shape that we cannot rewrite.
    pub fn apply(&self, sources: &Sources, points: Points) -> Option<Sources> {
        let guard = |sources: Sources, (name, own): (std::rc::Rc<str>, _)| {
            Some(sources.with(self.apply_to(sources.named(&name).clone(), own)?))
        };
        points.into_iter().try_fold(sources.clone(), guard)
    }

    fn apply_to(&self, mut file: File, mut points: Vec<Point>) -> Option<File> {
        if self.width < Width::Loops {
            file = open_conditions(file, &mut points, self.lock_at)?;
        }
        let mut edits = Vec::new();
        for function in syntax::functions(&file) {
            let is_own =
                |point: &&Point| syntax::function_of(file.node_at(point.offset)) == Some(function);
            let own = Vec::from_iter(points.iter().filter(is_own).copied());
            let Some(needed) = own.iter().find(|point| point.is_needed) else { continue };
            let lock = (self.lock_at)(&file, needed.offset)
                .for_section(own.iter().any(|point| point.writes));
            let Guarding { width, merges, .. } = *self;
            let regions = Regions { file: &file, points: &own, lock: &lock, width, merges };
            let mut used = Vec::from_iter(
                syntax::descendants(function)
                    .filter(|&it| syntax::is_name(it))
                    .map(|it| file.text(it).to_owned()),
            );
            for run in regions.within(function.child_by_field_name("body")?) {
                let guard =
                    syntax::unused_name("guard", &Vec::from_iter(used.iter().map(String::as_str)));
                edits.extend(
                    Section { file: &file, run: &run, lock: &lock, points: &own }.edits(&guard)?,
                );
                used.push(guard);
            }
        }
        file.edited(&edits)
    }
}

struct Section<'a> {
    file: &'a File,
    run: &'a [Node<'a>],
    lock: &'a Lock,
    points: &'a [Point],
}

impl<'a> Section<'a> {
    /// `guard` is a name that the function does not use.
    fn edits(&self, guard: &str) -> Option<Vec<Edit>> {
        match &self.lock.form {
            Form::Calls { acquire, release } => self.with_calls(acquire, release),
            Form::Guard { mutex } => self.with_guard(mutex, guard),
        }
    }

    fn with_calls(&self, acquire: &str, release: &str) -> Option<Vec<Edit>> {
        let (file, first, last) = (self.file, self.run[0], self.run[self.run.len() - 1]);
        let begins_locked = self.lock.is_taken_by(file, first);
        let ends_unlocked = self.lock.is_released_by(file, last) || self.is_exit(last);
        let mut edits =
            self.dissolve(|own| own == first && begins_locked || own == last && ends_unlocked)?;
        let opening = Vec::from_iter((!begins_locked).then_some(acquire));
        for exit in self.statements().filter(|&own| self.is_exit(own)) {
            edits.extend(self.leave(exit, if exit == first { &opening } else { &[] }, release)?);
        }
        edits.extend(self.around_waits(acquire, release));
        if !self.is_exit(first) {
            edits.extend(
                self.enclose(&opening, &Vec::from_iter((!ends_unlocked).then_some(release))),
            );
        }
        Some(edits)
    }

    fn with_guard(&self, mutex: &str, fresh: &str) -> Option<Vec<Edit>> {
        let (file, first, last) = (self.file, self.run[0], self.run[self.run.len() - 1]);
        // A wait on a condition names its guard, so one that is there keeps its declaration.
        let old = self.statements().find(|&own| self.lock.is_taken_by(file, own));
        let old = old.and_then(|own| Some((file.text(own), guard_variable(file, own)?)));
        let rest = std::iter::successors(last.next_named_sibling(), Node::next_named_sibling);
        let mut rest = rest.filter(|own| own.kind() != "comment");
        let ends_block = !last.parent().is_some_and(syntax::is_block)
            || rest.all(|own| self.is_exit(own) && self.is_plain(own));
        let is_scoped = ends_block && !self.statements().any(|own| self.is_wait(own));
        let ty = if mutex.is_empty() { String::new() } else { format!("<{mutex}>") };
        let (declaration, name) = match old {
            Some((text, name)) if is_scoped || text.contains("unique_lock") => {
                (text.to_owned(), name)
            }
            _ => {
                let kind = if is_scoped { "lock_guard" } else { "unique_lock" };
                (format!("std::{kind}{ty} {fresh}({});", self.lock.name), fresh)
            }
        };
        let (acquire, release) = (format!("{name}.lock();"), format!("{name}.unlock();"));
        let mut edits = self.dissolve(|_| false)?;
        edits.extend(self.around_waits(&acquire, &release));
        let is_released = is_scoped || self.is_exit(last);
        edits.extend(
            self.enclose(
                &[&declaration],
                &Vec::from_iter((!is_released).then_some(release.as_str())),
            ),
        );
        if self.lock.is_taken_by(file, first) && file.text(first) == declaration {
            edits.retain(|own| own.range.start > first.start_byte());
        }
        Some(edits)
    }

    /// Removes the statements that take or release the lock inside the run, unless they are kept.
    fn dissolve(&self, is_kept: impl Fn(Node<'_>) -> bool) -> Option<Vec<Edit>> {
        let is_step = |own: &Node<'_>| {
            self.lock.is_taken_by(self.file, *own) || self.lock.is_released_by(self.file, *own)
        };
        let steps = self.statements().filter(is_step).filter(|&own| !is_kept(own));
        steps
            .map(|own| own.parent().is_some_and(syntax::is_block).then(|| self.file.remove(own)))
            .collect()
    }

    fn enclose(&self, before: &[&str], after: &[&str]) -> Vec<Edit> {
        match *self.run {
            [only] => self.file.surround(only, before, after),
            [first, .., last] => {
                [self.file.surround(first, before, &[]), self.file.surround(last, &[], after)]
                    .concat()
            }
            [] => unreachable!("a run has a statement"),
        }
    }

    fn around_waits(&self, acquire: &str, release: &str) -> Vec<Edit> {
        let waits = self.statements().filter(|&own| self.is_wait(own));
        waits.flat_map(|wait| self.file.surround(wait, &[release], &[acquire])).collect()
    }

    /// Releases the lock at an exit, after the value that it returns has been computed.
    fn leave(&self, exit: Node<'_>, opening: &[&str], release: &str) -> Option<Vec<Edit>> {
        let file = self.file;
        if self.is_plain(exit) {
            return Some(file.surround(exit, &[opening, &[release]].concat(), &[]));
        }
        let function = syntax::function_of(exit)?;
        let names = syntax::descendants(function).filter(|&own| syntax::is_name(own));
        let result =
            syntax::unused_name("result", &Vec::from_iter(names.map(|own| file.text(own))));
        let mut edits = file.surround(exit, opening, &[release, &format!("return {result};")]);
        edits.push(Edit::replace(
            exit.child(0)?,
            format!("{}{result} =", result_type(file, function)?),
        ));
        Some(edits)
    }

    fn statements(&self) -> impl Iterator<Item = Node<'a>> {
        self.run
            .iter()
            .flat_map(|&own| syntax::own_descendants(own))
            .filter(|&own| syntax::is_statement(own))
    }

    fn is_wait(&self, statement: Node<'_>) -> bool {
        statement.kind() == "expression_statement" && syntax::waits(self.file, statement)
    }

    /// Whether the statement jumps out of the run.
    fn is_exit(&self, statement: Node<'_>) -> bool {
        let inside = span(self.run);
        let mut enclosing = syntax::ancestors(statement)
            .take_while(|own| inside.start <= own.start_byte() && own.end_byte() <= inside.end);
        let label = |own: Node<'_>| own.child_by_field_name("label").map(|it| self.file.text(it));
        match statement.kind() {
            "return_statement" => true,
            "break_statement" => {
                !enclosing.any(|own| syntax::is_loop(own) || own.kind() == "switch_statement")
            }
            "continue_statement" => !enclosing.any(syntax::is_loop),
            "goto_statement" => !self
                .statements()
                .any(|own| own.kind() == "labeled_statement" && label(own) == label(statement)),
            _ => syntax::call_in(statement)
                .is_some_and(|call| syntax::callee(self.file, call) == Some("pthread_exit")),
        }
    }

    /// Whether an exit computes nothing that needs the lock.
    fn is_plain(&self, exit: Node<'_>) -> bool {
        let reaches_memory = |own: Node<'_>| {
            matches!(
                own.kind(),
                "call_expression"
                    | "field_expression"
                    | "pointer_expression"
                    | "subscript_expression"
            )
        };
        let has_point =
            self.points.iter().any(|own| own.is_needed && exit.byte_range().contains(&own.offset));
        exit.kind() != "return_statement"
            || !has_point && !syntax::descendants(exit).any(reaches_memory)
    }
}

/// The text that comes before the name of a variable of the function's result type.
fn result_type(file: &File, function: Node<'_>) -> Option<String> {
    if file.is_cxx {
        return Some("auto ".to_owned());
    }
    let qualifiers =
        syntax::children(function).into_iter().filter(|own| own.kind() == "type_qualifier");
    let words = Vec::from_iter(
        qualifiers.chain(function.child_by_field_name("type")).map(|own| file.text(own)),
    );
    let declarators = std::iter::successors(function.child_by_field_name("declarator"), |own| {
        own.child_by_field_name("declarator")
    });
    let stars = declarators.take_while(|own| own.kind() == "pointer_declarator").count();
    (!words.is_empty()).then(|| format!("{} {}", words.join(" "), "*".repeat(stars)))
}
