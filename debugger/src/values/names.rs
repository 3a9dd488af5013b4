//! The variables that can be seen from a frame.

use std::iter::successors;

use anyhow::{Context, Result};
use forebode_engine::program::declarations::{Declarations, Home, Hop, Local, Static, TypeRef};
use forebode_engine::program::{ScopeId, Storage};

use super::{Place, Scene, Value};
use crate::stack::Frame;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variables {
    Parameters,
    /// With the function's `static`s.
    Locals,
    /// Those of the program's own files.
    Globals,
}

impl<'s> Scene<'s> {
    fn declarations(&self) -> Option<&'s Declarations> {
        self.program().debug.declarations.as_ref()
    }

    /// Innermost first.
    fn scopes(&self) -> impl Iterator<Item = ScopeId> {
        let innermost = self.frame.and_then(|frame| frame.location).map(|location| location.scope);
        let outer = |scope: &ScopeId| self.declarations()?.outer_scopes[scope.index()];
        successors(innermost, outer).take(self.program().debug.scopes.len())
    }

    fn locals_in(&self, scope: ScopeId) -> impl Iterator<Item = &'s Local> {
        let all = self.declarations().map_or(&[][..], |all| &all.locals);
        self.frame.into_iter().flat_map(move |frame| {
            let call = frame.location.and_then(|location| location.inlined_at);
            let own = all[all.partition_point(|local| local.function < frame.function)..].iter();
            own.take_while(move |local| local.function == frame.function)
                .filter(move |local| local.scope == scope && local.inlined_at == call)
        })
    }

    fn statics_in(&self, scope: Option<ScopeId>) -> impl Iterator<Item = &'s Static> + Clone {
        let all = self.declarations().map_or(&[][..], |all| &all.statics);
        all.iter().filter(move |variable| variable.scope == scope)
    }

    /// Those of inner blocks come first.
    pub fn variables(&self, which: Variables) -> Vec<(&'s str, Value)> {
        let named = |variable: &'s Static| (variable.name.as_str(), self.static_value(variable));
        if which == Variables::Globals {
            let files = &self.program().debug.files;
            let own = self.statics_in(None).filter(|global| !files[global.file.index()].is_library);
            return own.filter(|global| !global.name.contains("{vtable}")).map(named).collect();
        }
        let (mut found, wants_parameters) = (Vec::new(), which == Variables::Parameters);
        for scope in self.scopes() {
            let is_wanted = |local: &&Local| local.parameter.is_some() == wants_parameters;
            let mut locals: Vec<_> = self.locals_in(scope).filter(is_wanted).collect();
            locals.sort_by_key(|local| local.parameter);
            found.extend(locals.iter().map(|local| (local.name.as_str(), self.local_value(local))));
            found.extend(self.statics_in(Some(scope)).filter(|_| !wants_parameters).map(named));
        }
        found
    }

    pub(super) fn lookup(&self, name: &str) -> Result<Value> {
        let member = || self.member(&self.local("this")?, name).ok();
        let enumerator = || self.types.enumerator(name).map(|(ty, n)| Value::integer(ty, n));
        let found = match name.strip_prefix("::") {
            Some(name) => self.global(name),
            None => self.local(name).or_else(member).or_else(|| self.global(name)),
        };
        found
            .or_else(enumerator)
            .with_context(|| format!("no symbol `{name}` can be seen from here"))
    }

    fn local(&self, name: &str) -> Option<Value> {
        self.scopes().find_map(|scope| {
            let local = self.locals_in(scope).find(|local| local.name == name);
            local.map(|local| self.local_value(local)).or_else(|| {
                Some(self.static_value(self.statics_in(Some(scope)).find(|s| s.name == name)?))
            })
        })
    }

    /// Of several, the one of the frame's file, and then the one that is named in full.
    fn global(&self, name: &str) -> Option<Value> {
        let file = self.frame.and_then(|frame| frame.line()).map(|(file, _)| file);
        let candidates = self.statics_in(None).filter(|global| {
            let namespace = global.name.strip_suffix(name);
            namespace.is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        });
        let best = candidates.min_by_key(|global| (Some(global.file) != file, global.name.len()));
        best.map(|global| self.static_value(global))
    }

    fn static_value(&self, variable: &Static) -> Value {
        let global = &self.program().globals[variable.global.index()];
        let place = match global.storage {
            // The optimiser has split or narrowed it.
            _ if global.size < self.types.size(variable.ty) => Place::OptimisedOut,
            Storage::ThreadLocal => {
                Place::Memory(self.run.thread_local_base(self.thread) + global.address)
            }
            _ => Place::Memory(global.address),
        };
        Value::new(variable.ty, place)
    }

    fn local_value(&self, local: &Local) -> Value {
        let place = self.frame.and_then(|frame| self.place_of(local, &frame));
        Value::new(local.ty, place.unwrap_or(Place::OptimisedOut))
    }

    fn place_of(&self, local: &Local, frame: &Frame<'_>) -> Option<Place> {
        let mut pieces = Vec::new();
        for (_, home) in local.homes.iter().filter(|(sites, _)| sites.contains(&frame.site.0)) {
            let Home::Piece(bytes, home) = home else {
                return self.place_at(home, self.types.size(local.ty), frame);
            };
            let place = self.place_at(home, bytes.end - bytes.start, frame);
            pieces.extend(place.map(|place| (bytes.clone(), place)));
        }
        (!pieces.is_empty()).then_some(Place::Pieces(pieces))
    }

    /// For so many bytes that are all in one `home`.
    fn place_at(&self, home: &Home, size: u64, frame: &Frame<'_>) -> Option<Place> {
        match home {
            Home::Constant(word) => {
                let bytes = word.to_le_bytes().to_vec();
                (size <= bytes.len() as u64).then_some(Place::Computed(bytes))
            }
            Home::Piece(..) => None,
            Home::Slot(slot, hops) => {
                hops.iter().try_fold(Place::in_slot(frame, *slot), |place, hop| match *hop {
                    Hop::Follow => self.word_at(&place).ok().map(Place::Memory),
                    Hop::Offset(bytes) => Some(place.plus(bytes)),
                })
            }
        }
    }

    /// What the function of `frame` returns.
    pub fn result_type(&self, frame: &Frame<'_>) -> Option<TypeRef> {
        let mut results = self.declarations()?.results.iter();
        results.find(|result| result.0 == frame.function).map(|result| result.1)
    }
}
