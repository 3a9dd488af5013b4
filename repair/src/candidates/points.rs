//! The places in the source that a critical section must take in.

use std::collections::BTreeMap;
use std::rc::Rc;

use forebode_classifier::report::{Access, SourceFrame};
use tree_sitter::Node;

use crate::Sources;
use crate::source::{File, syntax};
use crate::target::{Target, words};

/// How far the values that are read at a point are followed through local variables.
const MAX_HOPS: usize = 3;

/// A place in a file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub offset: usize,
    /// One that is not only joins a section that is made for another.
    pub is_needed: bool,
    pub writes: bool,
}

/// By the name of their file.
pub(super) type Points = BTreeMap<Rc<str>, Vec<Point>>;

/// How much code a critical section takes in beside the accesses, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    /// The statements between accesses that follow each other.
    Accesses,
    /// Also those that name the variables, use what was read, or fail.
    Uses,
    /// Also the loops around and between them.
    Loops,
    /// The whole function.
    Function,
}

/// One way to place critical sections.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reach {
    pub width: Width,
    /// The sections go around the calls of the functions that make the accesses.
    pub is_in_callers: bool,
}

impl Reach {
    /// The narrowest first.
    pub fn all() -> impl Iterator<Item = Reach> {
        let own = [
            (Width::Accesses, false),
            (Width::Uses, false),
            (Width::Uses, true),
            (Width::Loops, false),
        ];
        let wide = [(Width::Loops, true), (Width::Function, false), (Width::Function, true)];
        own.into_iter().chain(wide).map(|(width, is_in_callers)| Reach { width, is_in_callers })
    }

    /// The end of a candidate's summary.
    pub fn describe(self) -> &'static str {
        match (self.width, self.is_in_callers) {
            (Width::Accesses, _) => "",
            (Width::Uses, false) => ", and while their values are used",
            (Width::Uses, true) => ", in the callers",
            (Width::Loops, false) => ", for whole loops",
            (Width::Loops, true) => ", for whole loops of the callers",
            (Width::Function, false) => ", for whole functions",
            (Width::Function, true) => ", for the whole of the callers",
        }
    }

    /// The points of the target. Accesses that are not `is_bare` hold the lock already.
    pub fn points(
        self,
        sources: &Sources,
        target: &Target<'_>,
        is_bare: impl Fn(&Access) -> bool,
    ) -> Points {
        let (mut points, mut names) = (Points::new(), target.names());
        let mut add = |stack: &[SourceFrame], is_needed, writes| {
            let caller = stack.iter().position(|frame| frame.function != stack[0].function);
            let depth = caller.filter(|_| self.is_in_callers).unwrap_or(0);
            let Some((file, offset)) = stack.get(depth).and_then(|frame| sources.find(frame))
            else {
                return;
            };
            points.entry(file.name.clone()).or_default().push(Point { offset, is_needed, writes });
            let callee = stack[0].function.split('(').next().and_then(|own| words(own).last());
            names.extend(callee.filter(|_| depth > 0).map(str::to_owned));
        };
        for access in target.accesses() {
            add(&access.stack, is_bare(access), access.kind == "write");
        }
        // A failure with no race shows in one place, and is caused where a thread is interrupted.
        let causes = target.failures.iter().filter_map(|failure| failure.cause.as_ref());
        let interruptions = Vec::from_iter(causes.flat_map(|cause| &cause.interruptions));
        for interruption in interruptions.iter().filter(|_| self.width > Width::Accesses) {
            add(std::slice::from_ref(&interruption.before), true, true);
        }
        for violation in target.violations().filter(|_| self.width > Width::Accesses) {
            add(
                &violation.stack,
                target.races.is_empty() && (interruptions.is_empty() || self.is_in_callers),
                true,
            );
        }
        for (name, own) in points.iter_mut().filter(|_| self.width > Width::Accesses) {
            self.widen(sources.named(name), own, &names);
        }
        points
    }

    fn widen(self, file: &File, points: &mut Vec<Point>, names: &[String]) {
        let needed = points.iter().filter(|point| point.is_needed);
        let mut bodies = Vec::from_iter(needed.filter_map(|point| {
            syntax::function_of(file.node_at(point.offset))?.child_by_field_name("body")
        }));
        bodies.sort_by_key(Node::start_byte);
        bodies.dedup();
        let beside =
            |node: Node<'_>| Point { offset: node.start_byte(), is_needed: false, writes: false };
        for body in bodies {
            points.extend(syntax::mentions(file, body, names).into_iter().map(beside));
            for _ in 0..MAX_HOPS {
                let inside =
                    points.iter().filter(|point| body.byte_range().contains(&point.offset));
                let copies =
                    Vec::from_iter(inside.filter_map(|point| copy_made_at(file, point.offset)));
                for copy in copies {
                    let uses = syntax::mentions(file, body, &[file.text(copy)]).into_iter();
                    points.extend(
                        uses.filter(|own| own.start_byte() > copy.start_byte()).map(beside),
                    );
                }
                points.sort_by_key(|point| (point.offset, !point.is_needed, !point.writes));
                points.dedup_by(|later, first| later.offset == first.offset && !later.writes);
            }
            if self.width == Width::Function {
                let statements = syntax::statements(body).into_iter();
                points
                    .extend(statements.filter(|own| own.kind() != "return_statement").map(beside));
            }
        }
    }
}

/// The variable that gets a value which is computed from what is at the offset.
fn copy_made_at(file: &File, offset: usize) -> Option<Node<'_>> {
    let mut expressions =
        syntax::ancestors(file.node_at(offset)).take_while(|&own| !syntax::is_statement(own));
    expressions.find_map(|own| match own.kind() {
        "init_declarator" => syntax::declared_name(own),
        "assignment_expression" => {
            own.child_by_field_name("left").filter(|left| left.kind() == "identifier")
        }
        _ => None,
    })
}
