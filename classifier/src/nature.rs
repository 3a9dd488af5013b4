//! Whether an access in machine code was an atomic in its source. On x86, an atomic load and a store
//! that releases are plain moves, so often nothing tells.

use forebode_engine::program::Op;

use crate::Subject;
use crate::evidence::Side;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Nature {
    Plain,
    /// A move of an aligned word, of which nothing more is known.
    Either,
    Atomic,
}

impl Nature {
    /// Atomics that race with each other have one size.
    pub fn of_both(subject: &Subject, sides: &[Side; 2]) -> [Nature; 2] {
        let is_one_word = sides[0].access.size == sides[1].access.size;
        sides
            .each_ref()
            .map(|side| if is_one_word { Nature::of(subject, side) } else { Nature::Plain })
    }

    fn of(subject: &Subject, side: &Side) -> Nature {
        let (program, access) = (subject.program(), side.access);
        let is_move = |&site: &_| {
            program.function_at(site).is_machine_code
                && matches!(program.op(site), Op::Load { .. } | Op::Store { .. })
                && access.address.is_multiple_of(access.size)
        };
        let Some(site) = side.whole_stack.first().copied().filter(is_move) else {
            return if access.kind.is_atomic() { Nature::Atomic } else { Nature::Plain };
        };
        let place = program.locations(site).next();
        let source = place.and_then(|own| subject.source(&program.debug.file_of(own).path));
        let Some((place, source)) = place.zip(source) else { return Nature::Either };
        let line = source.lines().nth((place.line as usize).wrapping_sub(1)).unwrap_or_default();
        let spelled = line.get((place.column as usize).wrapping_sub(1)..).unwrap_or_default();
        let call = if access.kind.writes() { "atomic_store" } else { "atomic_load" };
        let name = spelled.split_once('(').map_or("", |own| own.0.trim_end());
        let suffix = name.trim_start_matches('_').strip_prefix(call);
        // A macro of that name may stand for a plain access, and may come from a header that we have not seen.
        let is_standard = name.starts_with("__")
            || source.contains("<stdatomic.h>") && !source.contains(&format!("define {name}"));
        match () {
            _ if is_standard && matches!(suffix, Some("" | "_explicit" | "_n")) => Nature::Atomic,
            _ if source.contains("atomic") || source.contains("_Atomic") => Nature::Either,
            _ => Nature::Plain,
        }
    }
}
