//! The difference between two versions of the sources, for `patch -p1` and for SARIF.

use std::io::Write;

use forebode_report::Replacement;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::Sources;
use crate::source::File;

/// How many unchanged lines stand on either side of a change.
const CONTEXT: usize = 3;

/// The lines of both versions of one file. Only a line feed ends one, as for `patch`.
struct Comparison<'a> {
    name: &'a str,
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
}

impl Sources {
    /// A unified diff that turns `original` into these sources.
    pub fn diff_from(&self, original: &Sources) -> Vec<u8> {
        let mut diff = Vec::new();
        for comparison in self.compared_with(original) {
            comparison.write(&mut diff).expect("a vector takes all that it is given");
        }
        diff
    }

    /// The same changes, as new text for lines of `original`.
    pub fn replacements_in(&self, original: &Sources) -> Vec<Replacement> {
        let of_file = |file: Comparison<'_>| {
            let changes = file.operations().into_iter().filter(|own| own.tag() != DiffTag::Equal);
            Vec::from_iter(changes.map(|change| Replacement {
                file: file.name.to_owned(),
                lines: change.old_range().start + 1..change.old_range().end + 1,
                text: String::from_utf8_lossy(&file.new[change.new_range()].concat()).into_owned(),
            }))
        };
        self.compared_with(original).into_iter().flat_map(of_file).collect()
    }

    fn compared_with<'a>(&'a self, original: &'a Sources) -> Vec<Comparison<'a>> {
        let lines = |file: &'a File| file.bytes.split_inclusive(|&byte| byte == b'\n').collect();
        let changed =
            original.files().zip(self.files()).filter(|(old, new)| old.bytes != new.bytes);
        let mut all = Vec::from_iter(changed.map(|(old, new)| Comparison {
            name: &old.name,
            old: lines(old),
            new: lines(new),
        }));
        // Links can give one file several paths.
        all.sort_by_key(|own| own.name);
        all.dedup_by_key(|own| own.name);
        all
    }
}

impl Comparison<'_> {
    fn operations(&self) -> Vec<DiffOp> {
        capture_diff_slices(Algorithm::Patience, &self.old, &self.new)
    }

    fn write(&self, out: &mut Vec<u8>) -> std::io::Result<()> {
        // A tab tells `patch` where a name with spaces ends.
        let end = if self.name.contains(' ') { "\t" } else { "" };
        writeln!(out, "--- a/{0}{end}\n+++ b/{0}{end}", self.name)?;
        let (mut old_line, mut new_line) = (0, 0);
        for hunk in group_diff_ops(self.operations(), CONTEXT) {
            let unchanged = hunk[0].old_range().start - old_line;
            (old_line, new_line) = (old_line + unchanged, new_line + unchanged);
            let old_count: usize = hunk.iter().map(|own| own.old_range().len()).sum();
            let new_count: usize = hunk.iter().map(|own| own.new_range().len()).sum();
            writeln!(out, "@@ -{},{old_count} +{},{new_count} @@", old_line + 1, new_line + 1)?;
            (old_line, new_line) = (old_line + old_count, new_line + new_count);
            for operation in hunk {
                let (old, new) =
                    (&self.old[operation.old_range()], &self.new[operation.new_range()]);
                match operation.tag() {
                    DiffTag::Equal => write_lines(out, b' ', old),
                    _ => [(b'-', old), (b'+', new)]
                        .into_iter()
                        .for_each(|(sign, lines)| write_lines(out, sign, lines)),
                }
            }
        }
        Ok(())
    }
}

fn write_lines(out: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        out.push(sign);
        out.extend(*line);
        if !line.ends_with(b"\n") {
            out.extend(b"\n\\ No newline at end of file\n");
        }
    }
}
