//! The numbered tests of DRD's `tsan_unittest.cpp`, with its annotations turned off.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use regex_lite::Regex;

use super::detection::{Detection, Label, UNLABELLED};
use crate::harness::outcome::Outcome;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{native, notes, sources};

const SOURCE: &str = "drd/tests/tsan_unittest.cpp";
const FLAGS: &str = r#"-O0 -g -DNVALGRIND -DTHREAD_WRAPPERS="tsan_thread_wrappers_pthread.h""#;

pub struct Drd {
    root: PathBuf,
    apart: BTreeMap<String, String>,
}

impl Drd {
    pub fn new() -> anyhow::Result<Drd> {
        let parts = ["drd/tests/tsan_*", "drd/drd.h", "include/valgrind.h"];
        Ok(Drd { root: sources::upstream("valgrind", &parts)?, apart: notes::read("drd-apart")? })
    }
}

impl Suite for Drd {
    const NAME: &str = "drd";
    type Data = Option<Label>;
    type Ready = Detection;

    /// A heading says whether Helgrind once gave a true or false positive or negative.
    fn tests(&self) -> anyhow::Result<Vec<Test<Option<Label>>>> {
        let heading = Regex::new(r"(?m)^// (test\d+)[:.]? *(TP|FN|TN|FP)?.*\{\{\{1")?;
        let text = sources::read(&self.root.join(SOURCE))?;
        let test_of = |heading: regex_lite::Captures| {
            let label = heading.get(2).map(|mark| match mark.as_str() {
                "TP" | "FN" => Label::Racy,
                _ => Label::RaceFree,
            });
            Test {
                name: heading[1].to_owned(),
                group: label.map_or(UNLABELLED, Label::group),
                data: label,
            }
        };
        Ok(heading.captures_iter(&text).map(test_of).collect())
    }

    fn prepare(&self, test: &Test<Option<Label>>) -> Prepared<Detection> {
        let Some(label) = test.data else {
            return Ok(Err(Outcome::LeftOut("has no label".to_owned())));
        };
        if let Some(reason) = self.apart.get(&test.name) {
            return Ok(Err(Outcome::Apart(reason.clone())));
        }
        let mut flags = native::words(FLAGS);
        flags.push(native::include(&self.root.join("include")));
        let bitcode = native::compile(Self::NAME, &self.root.join(SOURCE), &flags)?;
        let inputs = vec![bitcode.context("the tests do not compile")?.path];
        let arguments = vec![test.name.trim_start_matches("test").to_owned()];
        Ok(Ok(Detection { label, inputs, arguments }))
    }

    fn judge(&self, detection: Detection, limit: Duration) -> anyhow::Result<Outcome> {
        detection.judge(limit)
    }
}
