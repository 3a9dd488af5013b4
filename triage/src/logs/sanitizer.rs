//! ThreadSanitizer's reports, from clang, gcc or rustc, and IFRit's, which are laid out alike.

use regex::Captures;

use super::text::whole_lines;
use super::{Code, Frame, Log, Memory, Part, Side, Tool, Warning, known, pattern};

/// The two accesses of a report are in one word, or in neighbouring ones.
const MAX_DISTANCE: u64 = 64;

/// Returns whether a sanitizer wrote any of the text.
pub(super) fn read(text: &str, log: &mut Log) -> bool {
    let mut reader = Reader { log, open: None, is_in_other: false };
    whole_lines(text).for_each(|(number, line)| reader.take(number, line));
    reader.close(true);
    let has_entries = !log.warnings.is_empty() || !log.others.is_empty();
    has_entries || pattern!(r"ThreadSanitizer: reported [0-9]+ warnings").is_match(text)
}

struct Reader<'a> {
    log: &'a mut Log,
    open: Option<Open>,
    /// In an entry that is not a race.
    is_in_other: bool,
}

struct Open {
    warning: Warning,
    part: Part,
    address: Option<u64>,
}

impl Reader<'_> {
    fn take(&mut self, number: usize, line: &str) {
        let heading =
            pattern!(r"(WARNING|ERROR|SUMMARY): ([A-Za-z]+Sanitizer|IFRit): ([A-Za-z][A-Za-z -]*)");
        let access = pattern!(
            r"(?x) (?<previous>Previous\ )? (?<atomic>[Aa]tomic\ )? (?<kind>[Rr]ead|[Ww]rite)
              (?:\ of\ size\ (?<size>[0-9]+))? (?:\ at\ 0x(?<address>[0-9a-fA-F]+))?
              (?:\ by\ (?<by>main\ thread|thread\ T(?<thread>[0-9]+)))? (?<end>:$)?"
        );
        if let Some(found) = heading.captures(line) {
            self.take_heading(number, &found);
        } else if let Some(found) = access.captures_iter(line).find(|found| self.is_access(found)) {
            self.take_access(number, &found);
        } else if let Some(open) = &mut self.open {
            open.take(line);
        }
    }

    fn take_heading(&mut self, number: usize, found: &Captures<'_>) {
        let (is_summary, kind) = (&found[1] == "SUMMARY", &found[3]);
        self.close(!is_summary);
        let is_race = kind.starts_with("data race") || kind.starts_with("heap-use-after-free");
        let tool = match &found[2] {
            "ThreadSanitizer" => Some(Tool::ThreadSanitizer),
            "IFRit" => Some(Tool::Ifrit),
            _ => None,
        };
        self.is_in_other = false;
        match tool.filter(|_| is_race) {
            _ if is_summary => {}
            Some(tool) => self.begin(tool, number).is_use_after_free = kind.starts_with("heap-use"),
            None => {
                self.is_in_other = true;
                let kind = kind.split(" on ").next().unwrap_or(kind);
                self.log.count_other(&format!("{}: {kind}", &found[2]));
            }
        }
    }

    /// A program may well print "read". Outside a report, only the full phrase starts one.
    fn is_access(&self, found: &Captures<'_>) -> bool {
        let has = |name| found.name(name).is_some();
        let is_full = has("size") && has("address") && has("by");
        let is_ifrit = self.open.as_ref().is_some_and(|open| open.warning.tool == Tool::Ifrit);
        let is_capitalised = found[0].starts_with(char::is_uppercase);
        let has_detail =
            has("by") || has("address") && (has("size") || is_ifrit) || is_ifrit && has("end");
        is_capitalised && !self.is_in_other && (is_full || self.open.is_some() && has_detail)
    }

    fn take_access(&mut self, number: usize, found: &Captures<'_>) {
        let part = |name| found.name(name).map(|part| part.as_str());
        let index = usize::from(part("previous").is_some());
        let address = part("address").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        // The heading may be lost, or two processes may have written at once.
        let belongs = self.open.as_ref().is_some_and(|open| {
            let is_near =
                open.address.zip(address).is_none_or(|(a, b)| a.abs_diff(b) <= MAX_DISTANCE);
            open.warning.sides[index].writes.is_none()
                && (is_near || open.warning.tool == Tool::Ifrit)
        });
        if !belongs {
            self.close(true);
            self.begin(Tool::ThreadSanitizer, number);
        }
        let Some(open) = &mut self.open else { return };
        (open.part, open.address) = (Part::Side(index), address);
        open.warning.sides[index] = Side {
            writes: Some(found["kind"].eq_ignore_ascii_case("write")),
            is_atomic: part("atomic").is_some(),
            size: part("size").and_then(|size| size.parse().ok()),
            thread: part("by").and_then(|_| part("thread").unwrap_or("0").parse().ok()),
            stack: Vec::new(),
        };
    }

    fn begin(&mut self, tool: Tool, number: usize) -> &mut Warning {
        let warning = Warning::new(tool, number);
        &mut self.open.insert(Open { warning, part: Part::Other, address: None }).warning
    }

    fn close(&mut self, is_early: bool) {
        if let Some(Open { warning, .. }) = self.open.take() {
            let is_cut_off = is_early || warning.sides[0].writes.is_none();
            self.log.warnings.push(Warning { is_cut_off, ..warning });
        }
    }
}

impl Open {
    fn take(&mut self, line: &str) {
        let location =
            pattern!(r"Location is (?:global '(.+?)'|(heap block|stack|file descriptor))");
        let other_stack = pattern!(r"As if synchronized via|Mutex M[0-9]+|failed to restore the");
        if let Some(found) = location.captures(line) {
            let base = pattern!(r"' of size [0-9]+ at 0x([0-9a-f]+)").captures(line);
            let base = base.and_then(|found| u64::from_str_radix(&found[1], 16).ok());
            self.warning.offset =
                self.address.zip(base).and_then(|(at, base)| at.checked_sub(base));
            let block = pattern!(r"heap block of size ([0-9]+) at 0x([0-9a-f]+)").captures(line);
            self.warning.place_in_block = block.and_then(|found| {
                let base = u64::from_str_radix(&found[2], 16).ok()?;
                Some((self.address?.checked_sub(base)?, found[1].parse().ok()?))
            });
            self.part = Part::Allocation;
            self.warning.memory = match found.get(2).map(|kind| kind.as_str()) {
                Some("heap block") => Memory::Heap(Vec::new()),
                Some("stack") => Memory::Stack,
                Some(_) => Memory::Descriptor,
                None => known(&found[1]).map_or(Memory::Unknown, Memory::Global),
            };
        } else if pattern!(r"Thread T[0-9]+ .*created by").is_match(line) {
            self.part = Part::Spawn;
            self.warning.spawns.push(Vec::new());
        } else if other_stack.is_match(line) {
            self.part = Part::Other;
        } else if let Some(stack) = self.warning.stack_mut(self.part) {
            // Only the next number will do, so a frame is never taken for one that was lost.
            let numbered = |number| frame(line.rsplit_once(&format!("#{number} "))?.1);
            let is_firm = |frame: &Frame| frame.code.is_some() || frame.line.is_some();
            // The program's own output may have passed for a frame.
            let rival = stack.len().checked_sub(1).and_then(numbered).filter(is_firm);
            stack.pop_if(|last| rival.is_some() && !is_firm(last));
            stack.extend(numbered(stack.len()));
        }
    }
}

/// From `function file:line:column (module+0x10) (BuildId: 1f)`, of which any part may be missing.
fn frame(text: &str) -> Option<Frame> {
    let module = pattern!(r"\(([^()]+)\+0x([0-9a-fA-F]+)\)(?: \(BuildId: ([0-9a-f]+)\))?");
    let found = module.captures(text);
    let code = found.as_ref().and_then(|found| {
        Some(Code {
            module: found[1].to_owned(),
            address: u64::from_str_radix(&found[2], 16).ok()?,
            build_id: found.get(3).map(|id| id.as_str().to_owned()),
        })
    });
    let source = text[..found.map_or(text.len(), |found| found.get_match().start())].trim();
    let source = pattern!(r"^0x[0-9a-f]+( +in +| *$)").replace(source, "");
    // An absolute path may hold spaces, and so may a function.
    let parts = pattern!(
        r"^(?:(.*?) +)?(/.*|<null>(?::0)*|\?\?(?::0)*|[^ ]+\.[A-Za-z+]+(?::[0-9]+)*|[^ ]+(?::[0-9]+)+)$"
    );
    let (function, location) = match parts.captures(&source) {
        Some(parts) => (parts.get(1).map_or("", |name| name.as_str()), Frame::at(&parts[2])),
        None if code.is_some() || pattern!(r"^[A-Za-z_][A-Za-z0-9_:]*$").is_match(&source) => {
            (&*source, Frame::default())
        }
        None => return None,
    };
    Some(Frame { function: known(function), code, ..location })
}
