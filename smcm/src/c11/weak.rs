//! `weak`: the write buffers of Portend+ (section 4.5.3). A plain read may see any write, unless
//! another one happens after that write and before the read.
//!
//! The paper binds a thread to the first value that it reads, which would hang every wait loop. We
//! only keep it from going back to an older one.

use forebode_engine::ThreadId;

use super::Tag;
use super::view::View;
use crate::history::Write;

pub(super) fn is_hidden(
    writes: &[Write<Tag>],
    index: usize,
    reader: ThreadId,
    seen: &View,
) -> bool {
    let hides = |later: &Write<Tag>| {
        let follows = index == 0 || later.tag.after.has_any(&writes[index].tag.made);
        later.tag.read.get(reader) > 0 || follows && seen.has_any(&later.tag.made)
    };
    writes[index + 1..].iter().any(hides)
}
