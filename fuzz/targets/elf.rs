//! Reads an ELF file, and translates all that its `main`, its constructors and its data reach.

#![no_main]

use forebode_translate::{Alone, Crossings, Image, Role, Translator};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for role in [Role::Executable, Role::Object] {
        if let Ok(image) = Image::parse("file", bytes, role) {
            Translator::new(vec![image], &Alone).finish(&Crossings::default());
        }
    }
});
