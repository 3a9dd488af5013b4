//! The results of tests as JUnit XML, which most CI systems show.

use forebode_report::printable;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::outcome::{Status, TestResult};

/// A test with a finding is a `failure`, one that is incomplete an `error`, and one without
/// threads is `skipped`.
pub(super) fn junit(tests: &[TestResult]) -> std::io::Result<String> {
    let total = |status| tests.iter().filter(|test| test.status == status).count().to_string();
    let totals = [
        ("name", "forebode".to_owned()),
        ("tests", tests.len().to_string()),
        ("failures", total(Status::Failed)),
        ("errors", total(Status::Incomplete)),
        ("skipped", total(Status::NoThreads)),
    ];
    let totals = totals.each_ref().map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.write_inner_content(|xml| tests.iter().try_for_each(|own| case(xml, own))).map(drop)
    })?;
    Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n")
}

fn case(xml: &mut Writer<Vec<u8>>, test: &TestResult) -> std::io::Result<()> {
    // XML has no way to spell most control characters.
    let (name, time) = (printable(&test.name), format!("{:.3}", test.seconds));
    let class = name.split_once('/').map_or("forebode", |(program, _)| program);
    let attributes = [("name", &name[..]), ("classname", class), ("time", &time)];
    let element = xml.create_element("testcase").with_attributes(attributes);
    let (tag, text) = match test.status {
        Status::Passed => return element.write_empty().map(drop),
        Status::Failed => ("failure", printable(&test.reasons.join("\n"))),
        Status::Incomplete => ("error", printable(&test.reasons.join("\n"))),
        Status::NoThreads => ("skipped", "it starts no thread".to_owned()),
    };
    let message = ("message", text.lines().next().unwrap_or_default());
    let inner = |xml: &mut Writer<Vec<u8>>| {
        let element = xml.create_element(tag).with_attribute(message);
        element.write_text_content(BytesText::new(&text)).map(drop)
    };
    element.write_inner_content(inner).map(drop)
}
