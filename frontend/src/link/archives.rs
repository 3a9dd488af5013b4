//! Links the members of static libraries that a program needs. The order of libraries matters only
//! where two define the same symbol.

use inkwell::context::Context;
use inkwell::module::Module;

use super::symbols;
use crate::Error;
use crate::input::Member;
use crate::modules::{add, parse};

/// Those that are not linked yet, with what each defines.
pub(super) struct Members<'a>(Vec<(&'a Member, Vec<String>)>);

impl<'a> Members<'a> {
    pub fn new(context: &Context, members: &'a [Member]) -> Result<Members<'a>, Error> {
        let with_definitions = |member: &'a Member| match &member.definitions {
            Some(definitions) => Ok((member, definitions.clone())),
            None => Ok((member, symbols::definitions(&parse(context, &member.units[0])?))),
        };
        members.iter().map(with_definitions).collect::<Result<_, _>>().map(Members)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn link_needed<'c>(
        &mut self,
        context: &'c Context,
        module: &Module<'c>,
    ) -> Result<(), Error> {
        let is_needed = |names: &[String]| names.iter().any(|name| symbols::needs(module, name));
        // As a linker does, go on from the member that was taken last.
        let mut place = 0;
        while let Some(found) =
            (place..self.0.len()).chain(0..place).find(|&index| is_needed(&self.0[index].1))
        {
            place = found;
            for unit in &self.0.remove(found).0.units {
                add(context, module, unit, parse(context, unit)?)?;
            }
        }
        Ok(())
    }
}
