//! Translation without a program around it, for tests and for fuzzing.

use crate::lift::Ending;
use crate::{Host, Image, Signature, Translator};

/// A [`Host`] that has nothing.
pub struct Alone;

impl Host for Alone {
    fn defines(&self, _: &str) -> bool {
        false
    }

    fn has_function(&self, _: &str) -> bool {
        false
    }

    fn provides(&self, _: &str) -> bool {
        false
    }

    fn replaces(&self, _: &str) -> bool {
        false
    }

    fn signature(&self, _: &str) -> Option<Signature> {
        None
    }

    fn source_name(&self, symbol: &str) -> String {
        symbol.to_owned()
    }
}

/// Whether the bytes are instructions that have a translation and then go on to what follows.
///
/// ```
/// assert!(forebode_translate::is_translated(b"\x48\x0f\x47\xc1")); // cmova %rcx, %rax
/// assert!(!forebode_translate::is_translated(b"\xc5\xfc\x77")); // vzeroall
/// ```
pub fn is_translated(code: &[u8]) -> bool {
    const RETURN: u8 = 0xc3;
    let translator = Translator::new(vec![Image::of_main([code, &[RETURN]].concat())], &Alone);
    !translator.bodies.iter().flat_map(|body| &body.blocks).any(|own| matches!(own.1, Ending::Stop))
}
