//! Locales, of which only C is installed.

use forebode_engine::Call;

use crate::call_ext::{CallExt, bytes_of_words};
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, local, not_modelled, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("setlocale", setlocale).using(&LOCALE_NAME),
    local("localeconv", |posix, _| returns(CONVENTIONS.address(posix))).using(&CONVENTIONS),
    local("nl_langinfo", langinfo).using(&ITEMS),
    // There are no catalogues, so every message is its own translation.
    local("gettext textdomain", |_, call| returns(call.value(0))),
    local("dgettext dcgettext bindtextdomain", |_, call| returns(call.value(1))),
    local("bind_textdomain_codeset", |_, call| returns(call.value(1))),
    local("ngettext", |_, call| plural(call, 0)),
    local("dngettext dcngettext", |_, call| plural(call, 1)),
];

const LOCALE_NAME: Storage = Storage { name: "locale", size: 2, image: |_| b"C".to_vec() };

/// A `struct lconv`: ten strings, of which only the decimal point is not empty, and then `CHAR_MAX`
/// for each number.
const CONVENTIONS: Storage = Storage {
    name: "lconv",
    size: 98,
    image: |address| {
        let mut strings = [address + 97; 10];
        strings[0] -= 1;
        [&bytes_of_words(&strings).data[..], &[127; 14], b"\0\0."].concat()
    },
};

const ITEMS: Storage =
    Storage { name: "langinfo", size: 17, image: |_| b".\0ANSI_X3.4-1968".into() };

fn setlocale(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let exists = call.word(1) == 0 || matches!(&call.text(1)?[..], b"" | b"C" | b"POSIX");
    returns(if exists { LOCALE_NAME.address(posix) } else { 0 })
}

fn langinfo(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const CODESET: i32 = 14;
    const RADIXCHAR: i32 = 0x10000;
    const THOUSEP: i32 = 0x10001;
    let offset = match call.int(0) {
        RADIXCHAR => 0,
        THOUSEP => 1,
        CODESET => 2,
        item => return Err(not_modelled(format!("the item {item:#x} of `nl_langinfo`"))),
    };
    returns(ITEMS.address(posix) + offset)
}

fn plural(call: &mut Call<'_>, singular: usize) -> Outcome {
    let is_plural = call.word(singular + 2) != 1;
    returns(call.value(singular + usize::from(is_plural)))
}
