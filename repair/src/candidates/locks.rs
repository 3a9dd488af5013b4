//! Recognises the statements that take and release locks, and writes such statements.

use tree_sitter::Node;

use crate::source::{File, syntax};
use crate::target::words;

const GUARDS: [&str; 4] = ["lock_guard", "unique_lock", "scoped_lock", "shared_lock"];

/// A lock, and how the code takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Lock {
    /// Its expression without `&`, such as `queue->lock`. Empty for a wrapper that takes none.
    pub name: String,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// A pair of statements.
    Calls { acquire: String, release: String },
    /// A guard of the C++ library, for a mutex of this type.
    Guard { mutex: String },
}

/// What a statement does to a lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Acquire(Lock),
    /// Of the lock with this name.
    Release(String),
}

impl Lock {
    /// One that the patch declares.
    pub fn new(name: &str, is_of_cxx_library: bool) -> Lock {
        let form = match is_of_cxx_library {
            true => Form::Guard { mutex: "std::mutex".to_owned() },
            false => Form::Calls {
                acquire: format!("pthread_mutex_lock(&{name});"),
                release: format!("pthread_mutex_unlock(&{name});"),
            },
        };
        Lock { name: name.to_owned(), form }
    }

    /// The one that a statement takes.
    pub fn taken_by(file: &File, statement: Node<'_>) -> Option<Lock> {
        match Step::of(file, statement)? {
            Step::Acquire(lock) => Some(lock),
            Step::Release(_) => None,
        }
    }

    pub fn is_taken_by(&self, file: &File, statement: Node<'_>) -> bool {
        Lock::taken_by(file, statement).is_some_and(|own| own.name == self.name)
    }

    pub fn is_released_by(&self, file: &File, statement: Node<'_>) -> bool {
        matches!(Step::of(file, statement), Some(Step::Release(name)) if name == self.name)
    }

    /// For a sentence.
    pub fn describe(&self) -> String {
        match &self.form {
            Form::Calls { acquire, .. } if self.name.is_empty() => {
                format!("the lock of `{}`", acquire.trim_end_matches(';'))
            }
            _ => format!("`{}`", self.name),
        }
    }

    /// The same lock in a function that spells it `name`.
    pub fn respelled(&self, name: String) -> Lock {
        let respell = |call: &String| match call.rsplit_once(&self.name) {
            Some((before, after)) => format!("{before}{name}{after}"),
            None => call.clone(),
        };
        let form = match &self.form {
            Form::Calls { acquire, release } => {
                Form::Calls { acquire: respell(acquire), release: respell(release) }
            }
            guard => guard.clone(),
        };
        Lock { name, form }
    }

    /// The side of a read-write lock that suits a section which `writes`, or does not.
    pub fn for_section(mut self, writes: bool) -> Lock {
        let [from, to] = if writes { ["rdlock", "wrlock"] } else { ["wrlock", "rdlock"] };
        if let Form::Calls { acquire, .. } = &mut self.form {
            *acquire = acquire.replacen(from, to, 1);
        }
        self
    }

    /// The statements of the critical section that `statements[0]` begins, if it takes this lock.
    pub fn section<'s, 't>(
        &self,
        file: &File,
        statements: &'s [Node<'t>],
    ) -> Option<&'s [Node<'t>]> {
        let first = statements.first().filter(|&&first| self.is_taken_by(file, first))?;
        let guard = guard_variable(file, *first);
        let is_end = |own: &Node<'_>| match Step::of(file, *own) {
            Some(Step::Release(name)) => name == self.name || Some(name.as_str()) == guard,
            _ => false,
        };
        Some(
            &statements
                [..statements.iter().position(is_end).map_or(statements.len(), |last| last + 1)],
        )
    }

    /// Whether the node is inside a critical section of this lock, within its function.
    pub fn is_held_at(&self, file: &File, node: Node<'_>) -> bool {
        let function = syntax::function_of(node);
        let blocks = syntax::ancestors(node).take_while(|&own| Some(own) != function);
        blocks.filter(|&own| syntax::is_block(own)).any(|block| {
            let statements = syntax::statements(block);
            let mut sections =
                (0..statements.len()).filter_map(|at| self.section(file, &statements[at..]));
            sections.any(|own| {
                (own[0].start_byte()..own[own.len() - 1].end_byte()).contains(&node.start_byte())
            })
        })
    }
}

impl Step {
    /// Any call whose name ends in `lock` counts, so that a project's own wrappers do.
    pub fn of(file: &File, statement: Node<'_>) -> Option<Step> {
        if statement.kind() == "declaration" {
            return guard(file, statement).map(Step::Acquire);
        }
        let call = syntax::call_in(statement)?;
        let (callee, function) =
            (syntax::callee(file, call)?, call.child_by_field_name("function")?);
        let object =
            function.child_by_field_name("argument").or(syntax::arguments(call).first().copied());
        let name = object.map_or("", |own| file.text(own)).trim_start_matches('&').to_owned();
        let lower = callee.to_ascii_lowercase();
        if lower.contains("unlock") {
            return Some(Step::Release(name));
        }
        let verbs = ["lock", "rdlock", "wrlock"];
        let verb = lower
            .split('_')
            .find(|word| verbs.contains(word))
            .filter(|_| !lower.contains("init") && !lower.contains("destroy"))?;
        let at = lower.rfind(verb)?;
        let unlock = if callee[at..].starts_with(char::is_uppercase) { "UNLOCK" } else { "unlock" };
        let opposite = format!("{}{unlock}{}", &callee[..at], &callee[at + verb.len()..]);
        let acquire = file.text(statement).to_owned();
        let start = function.end_byte().checked_sub(statement.start_byte() + callee.len())?;
        let release =
            format!("{}{opposite}{}", acquire.get(..start)?, acquire.get(start + callee.len()..)?);
        Some(Step::Acquire(Lock { name, form: Form::Calls { acquire, release } }))
    }
}

/// The name of the guard that a statement declares.
pub(super) fn guard_variable<'f>(file: &'f File, statement: Node<'_>) -> Option<&'f str> {
    guard(file, statement)?;
    Some(file.text(syntax::declared_name(*syntax::declarators(statement).first()?)?))
}

/// `guard g(m);` parses as the declaration of a function, so the mutex is taken from the text.
fn guard(file: &File, declaration: Node<'_>) -> Option<Lock> {
    let ty = file.text(declaration.child_by_field_name("type")?);
    words(ty).find(|word| GUARDS.contains(word))?;
    let declarator = file.text(*syntax::declarators(declaration).first()?);
    let name = declarator.split_once(['(', '{'])?.1.strip_suffix([')', '}'])?.trim().to_owned();
    let mutex = ty.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>')).unwrap_or_default();
    (!name.contains(',')).then(|| Lock { name, form: Form::Guard { mutex: mutex.to_owned() } })
}
