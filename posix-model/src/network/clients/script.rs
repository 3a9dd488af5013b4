//! A client's script, and where it connects to.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::network::address::MAX_PATH;

pub(super) const KEYWORDS: [&str; 5] = ["send", "expect", "wait", "pause", "close"];

/// A client from outside, which connects to the program and plays a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    script: Arc<Script>,
    pub(crate) sent: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
struct Script {
    address: String,
    name: String,
    text: Vec<u8>,
    port: Option<u16>,
    steps: Vec<Step>,
    sent: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Step {
    pub line: usize,
    pub directive: Directive,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Directive {
    /// This part of [`Client::sent`].
    Send(Range<usize>),
    Expect(Vec<u8>),
    Wait,
    Pause(Duration),
    Close,
}

/// Why [`Client::new`] has refused its arguments.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// This is nothing that a client could connect to.
    #[error("`{0}` is neither a port from 1 to 65535 nor the path of a Unix socket")]
    Address(String),
    /// A line of the script cannot be understood.
    #[error("{name}:{line}: {problem}")]
    Script {
        /// What the script was called.
        name: String,
        /// From 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
}

impl Client {
    /// `address` is a TCP port, the path of a Unix socket, or `@` and an abstract name. Messages
    /// call the script `name`.
    pub fn new(address: &str, name: &str, script: &[u8]) -> Result<Client, ClientError> {
        let port = address.parse().ok().filter(|&port| port != 0);
        let is_meant_as_port =
            address.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
                || address.contains(':') && !address.contains(['/', '@']);
        if port.is_none() && (is_meant_as_port || address.len() > MAX_PATH) {
            return Err(ClientError::Address(address.to_owned()));
        }
        let (address, name, text) = (address.to_owned(), name.to_owned(), script.to_vec());
        let mut script = Script { address, name, text, port, steps: Vec::new(), sent: Vec::new() };
        script.parse()?;
        Ok(Client { sent: script.sent.clone(), script: Arc::new(script) })
    }

    /// Where it connects to, as it was given.
    pub fn address(&self) -> &str {
        &self.script.address
    }

    /// What messages call its script.
    pub fn name(&self) -> &str {
        &self.script.name
    }

    /// The text as it was given, whatever [`Client::with_sent`] has changed.
    pub fn script(&self) -> &[u8] {
        &self.script.text
    }

    /// All that it sends, in one row.
    pub fn sent(&self) -> &[u8] {
        &self.sent
    }

    /// This client with other bytes for [`Client::sent`]. All lengths stay as they are.
    pub fn with_sent(mut self, bytes: &[u8]) -> Client {
        self.sent.iter_mut().zip(bytes).for_each(|(byte, &new)| *byte = new);
        self
    }

    /// Whether it sends other bytes than its script says.
    pub fn is_varied(&self) -> bool {
        self.sent != self.script.sent
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.script.port
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.script.steps
    }
}

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.address(), self.name())
    }
}

impl Script {
    fn parse(&mut self) -> Result<(), ClientError> {
        let text = self.text.clone();
        if !has_directive(&text) {
            self.sent = self.text.clone();
            self.steps.push(Step { line: 1, directive: Directive::Send(0..self.sent.len()) });
            return Ok(());
        }
        for (line, (word, rest)) in lines(&text).filter(|(_, (word, _))| !is_blank(word)) {
            let directive = match self.steps.last() {
                Some(Step { directive: Directive::Close, .. }) => {
                    Err("nothing can follow `close`".to_owned())
                }
                _ => parse_directive(word, rest, &mut self.sent),
            };
            let located = |problem| ClientError::Script { name: self.name.clone(), line, problem };
            self.steps.push(Step { line, directive: directive.map_err(located)? });
        }
        Ok(())
    }
}

/// Each line's number, its first word and the rest.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, (&[u8], &[u8]))> {
    // Traces of the first release hold a script's byte order mark.
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let line_end = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    (1..).zip(text.split(move |&byte| byte == line_end).map(split_word))
}

/// Whether it is a script, and not a captured request.
pub(super) fn has_directive(text: &[u8]) -> bool {
    lines(text).any(|(_, (word, _))| KEYWORDS.iter().any(|known| known.as_bytes() == word))
}

/// The first word of a line, and the rest, without the space around them.
fn split_word(line: &[u8]) -> (&[u8], &[u8]) {
    let line = line.trim_ascii();
    let (word, rest) =
        line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
    (word, rest.trim_ascii_start())
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii_start().first().is_none_or(|&byte| byte == b'#')
}

fn parse_directive(word: &[u8], rest: &[u8], sent: &mut Vec<u8>) -> Result<Directive, String> {
    let word = String::from_utf8_lossy(word);
    let text = || match parse_text(rest)? {
        text if text.is_empty() => Err(format!("`{word}` needs a text")),
        text => Ok(text),
    };
    match &*word {
        "send" => {
            let start = sent.len();
            sent.extend(text()?);
            Ok(Directive::Send(start..sent.len()))
        }
        "expect" => Ok(Directive::Expect(text()?)),
        "pause" => parse_duration(rest).map(Directive::Pause).ok_or_else(|| {
            "`pause` needs a time of at most a day with its unit, such as 500us, 10ms or 1.5s"
                .to_owned()
        }),
        "wait" | "close" if !is_blank(rest) => Err(format!("`{word}` takes no argument")),
        "wait" => Ok(Directive::Wait),
        "close" => Ok(Directive::Close),
        _ => Err(format!(
            "`{:.40}` is none of the directives {}",
            word.escape_debug().to_string(),
            KEYWORDS.join(", ")
        )),
    }
}

fn parse_duration(text: &[u8]) -> Option<Duration> {
    const DAY: f64 = 86400e9;
    let text = str::from_utf8(text).ok()?.split('#').next()?.trim();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let units = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
    let nanoseconds =
        number.trim().parse::<f64>().ok()? * units.iter().find(|known| known.0 == unit)?.1;
    (0.0..=DAY).contains(&nanoseconds).then(|| Duration::from_nanos(nanoseconds.round() as u64))
}

/// Without quotes, only a `#` that stands alone begins a comment, since protocols use it too.
fn parse_text(text: &[u8]) -> Result<Vec<u8>, String> {
    let is_gap = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_whitespace);
    let is_comment =
        |&at: &usize| text[at] == b'#' && is_gap(text[..at].last()) && is_gap(text.get(at + 1));
    let (mut rest, is_quoted) = match text.strip_prefix(b"\"") {
        Some(quoted) => (quoted, true),
        None => {
            (text[..(0..text.len()).find(is_comment).unwrap_or(text.len())].trim_ascii_end(), false)
        }
    };
    let mut bytes = Vec::new();
    loop {
        match rest.split_off_first() {
            None if is_quoted => return Err("the closing quote is missing".to_owned()),
            None => return Ok(bytes),
            Some(b'"') if is_quoted && is_blank(rest) => return Ok(bytes),
            Some(b'"') if is_quoted => {
                return Err("there is text after the closing quote".to_owned());
            }
            Some(b'\\') => bytes.push(parse_escape(&mut rest)?),
            Some(&byte) => bytes.push(byte),
        }
    }
}

fn parse_escape(rest: &mut &[u8]) -> Result<u8, String> {
    let number = |rest: &mut &[u8], radix: u32, most: usize| {
        let digits = rest.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) =
            digits.fold((0, 0), |(count, value), digit| (count + 1, value * radix + digit));
        *rest = &rest[count..];
        u8::try_from(value)
            .ok()
            .filter(|_| count > 0)
            .ok_or("a numeric escape must spell one byte".to_owned())
    };
    if let Some(b'0'..=b'7') = rest.first() {
        return number(rest, 8, 3);
    }
    Ok(match *rest.split_off_first().ok_or("the line ends in a backslash")? {
        b'x' => number(rest, 16, 2)?,
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        b'e' => 0x1b,
        byte @ (b'\\' | b'"' | b'\'' | b'?' | b'#') => byte,
        byte => return Err(format!("`\\{}` is not an escape", byte.escape_ascii())),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn client(script: &str) -> Result<Client, String> {
        Client::new("80", "script", script.as_bytes()).map_err(|error| error.to_string())
    }

    #[test]
    fn every_directive_is_read_with_its_line() {
        let script = "\u{feff}# hello\r\nsend a\\r\\n\r\n\r\n expect \" b\" # why\nwait\npause 1.5 ms\nsend c\nclose";
        let client = client(script).unwrap();
        let steps: Vec<_> =
            client.steps().iter().map(|step| (step.line, step.directive.clone())).collect();
        let expected = [
            (2, Directive::Send(0..3)),
            (4, Directive::Expect(b" b".to_vec())),
            (5, Directive::Wait),
            (6, Directive::Pause(Duration::from_micros(1500))),
            (7, Directive::Send(3..4)),
            (8, Directive::Close),
        ];
        assert_eq!((&steps[..], client.sent()), (&expected[..], &b"a\r\nc"[..]));
    }

    #[test]
    fn texts_have_escapes_and_comments() {
        for (text, sent) in [
            (r"\x41B\101\0\t\\", &b"ABA\0\t\\"[..]),
            (r"JOIN #room\n # a comment", b"JOIN #room\n"),
            (r#"say "hi""#, b"say \"hi\""),
            (r#""a # \"b\" ""#, b"a # \"b\" "),
        ] {
            assert_eq!(client(&format!("send {text}")).unwrap().sent(), sent, "{text}");
        }
    }

    #[test]
    fn carriage_returns_alone_can_end_lines() {
        assert_eq!(client("# hello\rsend a\rsend b\r").unwrap().sent(), b"ab");
    }

    #[test]
    fn a_file_without_directives_is_sent_as_it_is() {
        let request = "GET /\\n HTTP/1.0\r\n# sender\r\n\r\n";
        assert_eq!(client(request).unwrap().sent(), request.as_bytes());
    }

    #[test]
    fn mistakes_are_located() {
        let lines =
            ["sned a", "send", "expect \"\"", "send \"a", "send \"a\" b", "send \\q", "send \\x"];
        let more = ["send \\777", "send a\\", "pause 10", "pause -1s", "pause 99999s", "wait 3"];
        for line in lines.into_iter().chain(more) {
            assert!(
                client(&format!("wait\n{line}")).unwrap_err().starts_with("script:2: "),
                "{line}"
            );
        }
        assert_eq!(client("close\nwait").unwrap_err(), "script:2: nothing can follow `close`");
        for address in ["", "0", "-1", "65536", "localhost:80"] {
            assert!(
                matches!(Client::new(address, "", b""), Err(ClientError::Address(_))),
                "{address}"
            );
        }
    }

    proptest! {
        #[test]
        fn any_text_survives_escaping(bytes in prop::collection::vec(any::<u8>(), 1..40)) {
            let client = client(&format!("send \"{}\"", bytes.escape_ascii())).unwrap();
            prop_assert_eq!(client.sent(), bytes);
        }
    }
}
