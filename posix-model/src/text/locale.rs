//! Locales, of which only C is modelled.

use forebode_engine::Call;

use crate::call_ext::{CallExt, bytes_of_words};
use crate::environ;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, local, not_modelled, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("setlocale", setlocale).using(&LOCALE_NAME),
    local("localeconv", |posix, _| returns(CONVENTIONS.address(posix))).using(&CONVENTIONS),
    local("nl_langinfo", langinfo).using(&ITEMS),
    // There are no catalogues, so every message is its own translation.
    local("gettext", |_, call| returns(call.value(0))),
    local("dgettext dcgettext", |_, call| returns(call.value(1))),
    local("textdomain", |posix, call| set_catalogue(posix, call, "textdomain", 0)),
    local("bindtextdomain", |posix, call| set_catalogue(posix, call, "bindtextdomain", 1)),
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
    if call.word(1) != 0 && !posix.world.edition.guesses() {
        require_c_locale(posix, call)?;
    }
    returns(if exists { LOCALE_NAME.address(posix) } else { 0 })
}

/// An empty name stands for the locale that the environment gives each category.
fn require_c_locale(posix: &Posix, call: &mut Call<'_>) -> Result<()> {
    const LC_ALL: i32 = 6;
    const CATEGORIES: [&str; 6] =
        ["LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY", "LC_MESSAGES"];
    let (wanted, name) = (call.int(0), String::from_utf8_lossy(&call.text(1)?).into_owned());
    for (_, variable) in (0..).zip(CATEGORIES).filter(|own| wanted == own.0 || wanted == LC_ALL) {
        let mut locale = Some(name.clone()).filter(|name| !name.is_empty());
        for variable in ["LC_ALL", variable, "LANG"] {
            if locale.is_none() {
                locale = environ::setting(posix, call, variable)?;
            }
        }
        if let Some(other) = locale.filter(|name| !matches!(name.as_str(), "C" | "POSIX")) {
            return Err(not_modelled(format!("the locale `{other}`")));
        }
    }
    Ok(())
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

/// The setting is not kept, so a null argument, which asks for it, has no answer.
fn set_catalogue(posix: &Posix, call: &mut Call<'_>, function: &str, argument: usize) -> Outcome {
    if call.word(argument) == 0 {
        posix.world.edition.refuse_to_guess(format_args!("asking `{function}` for its setting"))?;
    }
    returns(call.value(argument))
}

fn plural(call: &mut Call<'_>, singular: usize) -> Outcome {
    let is_plural = call.word(singular + 2) != 1;
    returns(call.value(singular + usize::from(is_plural)))
}
