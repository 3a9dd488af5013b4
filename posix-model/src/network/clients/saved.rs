//! A client's file as a person has saved it.
//!
//! A file with no directive is a captured request, and is sent as it is. So a script that an editor
//! or a slip has changed past recognition would go to the server as raw bytes, and the check would
//! pass having done nothing. Such a file is refused here. Traces hold what passed, and are not
//! judged again.

use super::script::{Client, ClientError, KEYWORDS, has_directive};

const SPELL_IT_OUT: &str = "to send these very bytes, write them after `send`";

impl Client {
    /// As [`Client::new`], for the contents of a user's file.
    pub fn from_file(address: &str, name: &str, contents: &[u8]) -> Result<Client, ClientError> {
        let refuse = |line, problem| ClientError::Script { name: name.to_owned(), line, problem };
        let (text, encoding, _) = encoding_rs::UTF_8.decode(contents);
        if text.is_empty() {
            return Err(refuse(
                1,
                "it is empty; for a client that sends nothing, write `pause 0s`".to_owned(),
            ));
        }
        let line_end = if text.contains('\n') { '\n' } else { '\r' };
        let lines = (1..).zip(text.split(line_end).map(|line| line.trim_matches(is_padding)));
        let lines: Vec<_> =
            lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();

        if has_directive(text.as_bytes()) {
            if let Some((number, problem)) =
                lines.iter().find_map(|&(number, line)| Some((number, flaw(line)?)))
            {
                return Err(refuse(number, problem.to_owned()));
            }
            return Client::new(address, name, text.as_bytes());
        }
        // A request may well have a line such as HTTP's `Expect:`, but not first, and not mostly.
        let slips: Vec<_> =
            lines.iter().filter_map(|&(number, line)| Some((number, line, meant(line)?))).collect();
        if let Some(&(number, line, keyword)) = slips.first()
            && (number == lines[0].0 || 2 * slips.len() > lines.len())
        {
            let problem = match line.contains('\0') {
                true => "it has null characters, as UTF-16 has; save the file as UTF-8".to_owned(),
                false => format!(
                    "`{:.40}` is no directive: write `{keyword}` in lower case, with a plain space \
                     before any text; {SPELL_IT_OUT}",
                    line.escape_debug().to_string()
                ),
            };
            return Err(refuse(number, problem));
        }
        if encoding_rs::Encoding::for_bom(contents).is_some() {
            let problem = format!(
                "it has no directive, and starts with the byte order mark of {}; save it as UTF-8 \
                 without one, or, {SPELL_IT_OUT}",
                encoding.name()
            );
            return Err(refuse(1, problem));
        }
        Client::new(address, name, contents)
    }
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || character == '\0'
}

/// What would make a line of a script send other bytes than were meant.
fn flaw(line: &str) -> Option<&'static str> {
    let text = line.split_once(char::is_whitespace).map_or("", |(_, text)| text.trim_start());
    if line.contains(char::REPLACEMENT_CHARACTER) {
        Some("it is not UTF-8; save the file as UTF-8, and write other bytes as `\\xe9`")
    } else if text.starts_with(['“', '„']) {
        Some("its quotes are typographic; use `\"`, around them if they are to be sent")
    } else {
        None
    }
}

/// The directive that the line starts with, but for case, quotes and punctuation.
fn meant(line: &str) -> Option<&'static str> {
    let line = line.replace('\0', "");
    let mut words = line.split(|character: char| !character.is_ascii_alphanumeric());
    let word = words.find(|word| !word.is_empty())?;
    KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = "# Olé\nsend set café\\r\\n\nexpect OK\n";

    fn read(contents: impl AsRef<[u8]>) -> Result<Client, String> {
        Client::from_file("80", "script", contents.as_ref()).map_err(|error| error.to_string())
    }

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn a_byte_order_mark_gives_the_clean_script() {
        let marked = format!("\u{feff}{SCRIPT}");
        assert_eq!(read(SCRIPT).unwrap().sent(), "set café\r\n".as_bytes());
        assert_eq!(read(&marked), read(SCRIPT));
        assert_eq!(read(utf16(&marked)), read(SCRIPT));
    }

    #[test]
    fn a_script_that_has_lost_its_directives_is_refused_with_the_cause() {
        for (contents, cause) in [
            (b"# hello\nSend a\nExpect b\n".to_vec(), "script:2: `Send a` is no directive"),
            (b"send: a\n".to_vec(), "script:1: `send: a` is no directive"),
            (b"Greeting\n\"send a\"\n\"wait\"\n".to_vec(), "script:2: "),
            ("send\u{a0}a".into(), "a plain space"),
            (utf16(SCRIPT), "UTF-16"),
            (Vec::new(), "it is empty"),
            (utf16("\u{feff}GET / HTTP/1.0\r\n\r\n"), "byte order mark of UTF-16LE"),
            (b"wait\nsend caf\xe9\n".to_vec(), "script:2: it is not UTF-8"),
            ("send “a ”".into(), "typographic"),
        ] {
            let message = read(contents).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_captured_request_is_still_sent_as_it_is() {
        let http = b"PUT / HTTP/1.1\r\nExpect: 100-continue\r\n\r\n";
        for request in [&http[..], b"\x80\x01\0\xff", b"sender bob\n"] {
            assert_eq!(read(request).unwrap().sent(), request);
        }
    }

    #[test]
    fn a_trace_keeps_what_an_earlier_release_sent() {
        assert_eq!(Client::new("80", "script", b"Send a").unwrap().sent(), b"Send a");
    }
}
