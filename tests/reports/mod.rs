//! The reports that CI reads: their formats, baselines and suppressions.

mod browser;
mod suppressions;

use std::path::Path;
use std::process::Command;

use crate::common::{Finished, Scratch, list, project_path, text, two_threads};
use browser::Browser;
use serde_json::{Value, json};

/// It has a race with each of three verdicts, on `allocator`, `jobs_done` and `last_activity`.
const POOL: &str = "programs/blame/pool_shutdown.c";

struct Schema(boon::Schemas, boon::SchemaIndex);

impl Schema {
    fn at(path: &Path) -> Schema {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.enable_format_assertions();
        let index = compiler.compile(path.to_str().unwrap(), &mut schemas).unwrap();
        Schema(schemas, index)
    }

    /// OASIS's, as the serde-sarif crate ships it.
    fn sarif() -> Schema {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["metadata", "--format-version=1", "--locked", "--filter-platform=host-tuple"]);
        let metadata =
            Scratch::new().run(cargo.arg("--manifest-path").arg(project_path("Cargo.toml"))).json();
        let package =
            list(&metadata, "packages").iter().find(|package| package["name"] == "serde-sarif");
        Schema::at(
            &Path::new(text(package.unwrap(), "manifest_path")).with_file_name("src/schema.json"),
        )
    }

    fn accepts(&self, value: &Value) -> bool {
        self.0.validate(value, self.1).is_ok()
    }

    fn check(&self, value: &Value) {
        self.0.validate(value, self.1).unwrap_or_else(|error| panic!("{error:#}"));
    }
}

fn id_of(report: &Value, variable: &str) -> String {
    let race = list(report, "races").iter().find(|race| race["variable"] == variable);
    text(race.unwrap(), "id").to_owned()
}

fn edit(scratch: &Scratch, from: &str, to: &str) {
    let source = scratch.read("program.c");
    assert!(source.contains(from), "{from}");
    scratch.write("program.c", source.replace(from, to));
}

/// Its file's name, its output, its source and its assertion all try to be more than text.
fn hostile() -> (Scratch, &'static str) {
    let scratch = two_threads(
        "int shown, checked;",
        "shown = 1; checked = 1; /* <img src=x> \x1b[2J \u{9b}2J \u{202e} */",
        "printf(\"</pre><script>window.hit = 1</script>\\033[2J\\r\\xc2\\x9b%d\\n\", shown);
         if (checked) __assert_fail(\"<img src=y>\\033[8m\\033[A\\r\\xc2\\x9b\", \"\\033]0;x\\a\", 1, \"f\")",
        "",
    );
    let name = "<img src=z>\"\x1b[8m\x1b[A\r#?%.c";
    scratch.write(name, scratch.read("program.c"));
    (scratch, name)
}

fn forebode(scratch: &Scratch, words: &[&str]) -> Finished {
    scratch.run(
        Command::new(env!("CARGO_BIN_EXE_forebode"))
            .args(words)
            .env("CLICOLOR_FORCE", "1")
            .env_remove("NO_COLOR"),
    )
}

#[test]
fn json_reports_follow_the_schema() {
    // In a copy that allows no other fields, one that the schema does not describe shows.
    let (path, folder) = (project_path("docs/report.schema.json"), Scratch::new());
    let (object, open) = (r#""type": "object","#, std::fs::read_to_string(&path).unwrap());
    folder.write(
        "closed.json",
        open.replace(object, &format!(r#"{object} "unevaluatedProperties": false,"#)),
    );
    let schema = Schema::at(&folder.path("closed.json"));
    let stored = std::fs::read(project_path("tests/fixtures/v1/report.json")).unwrap();
    schema.check(&serde_json::from_slice(&stored).unwrap());
    for program in
        ["paper/fig14d_busy_wait.c", "paper/fig06_stats_overflow.c", "basic/half_close.c"]
    {
        let scratch = Scratch::with_copy_of(format!("programs/{program}"));
        schema.check(&scratch.check(""));
        schema.check(&scratch.forebode("detect program.c --format json").json());
    }
    schema.check(&Scratch::with_program("int main() { abort(); }").check(""));

    schema.check(
        &Scratch::with_copy_of("programs/weak/ordered_stores.c")
            .check("--compare-models --confirm"),
    );

    let scratch = Scratch::with_copy_of(POOL);
    let pairs = "--report program.c:22,program.c:30 --report program.c:1,program.c:2";
    schema.check(&scratch.forebode(&format!("triage program.c --format json {pairs}")).json());
    scratch.write("old.json", stored);
    scratch.write("known", "race:jobs_done\nrace:nothing");
    let mut report = scratch.check("--baseline old.json --suppressions known");
    schema.check(&report);
    report["races"][0]["a_later_field"] = json!(1);
    assert!(!schema.accepts(&report));
    let schema = Schema::at(&path);
    schema.check(&report);
    report["races"][0].as_object_mut().unwrap().remove("violation");
    assert!(!schema.accepts(&report));
}

#[test]
fn sarif_is_valid_and_has_both_orders_as_thread_flows() {
    let (schema, scratch) = (Schema::sarif(), Scratch::with_copy_of(POOL));
    let finished = scratch.forebode("check program.c --format sarif");
    let mut log = finished.json();
    schema.check(&log);
    assert_eq!(finished.status, 1);
    assert_eq!(log["runs"][0]["columnKind"], "unicodeCodePoints");
    let results = list(&log["runs"][0], "results").to_vec();
    let levels: Vec<_> = results
        .iter()
        .map(|result| [text(&result["properties"], "verdict"), text(result, "level")])
        .collect();
    assert_eq!(
        levels,
        [["spec-violated", "error"], ["output-differs", "error"], ["k-witness-harmless", "note"]]
    );
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "program.c");

    // In each flow, the lines of the two racing accesses in the order of their execution.
    let racing_lines = |flow: &Value| {
        let steps = list(flow, "threadFlows").iter().flat_map(|thread| list(thread, "locations"));
        let mut racing: Vec<_> = steps.filter(|step| step["importance"] == "essential").collect();
        racing.sort_by_key(|step| step["executionOrder"].as_u64());
        let line = |step: &Value| {
            step["location"]["physicalLocation"]["region"]["startLine"].as_u64().unwrap()
        };
        racing.into_iter().map(line).collect::<Vec<_>>()
    };
    let mut orders: Vec<_> = list(&results[0], "codeFlows").iter().map(racing_lines).collect();
    orders.sort();
    assert_eq!(orders, [[22, 30], [30, 22]]);

    scratch.write("old.json", scratch.check("").to_string());
    scratch.write("known", "race:jobs_done");
    scratch.write("program.c", "\n\n".to_owned() + &scratch.read("program.c"));
    let moved = scratch
        .forebode(
            "check program.c --format sarif --seed 9 --baseline old.json --suppressions known",
        )
        .json();
    schema.check(&moved);
    for (before, now) in results.iter().zip(list(&moved["runs"][0], "results")) {
        assert_eq!(now["partialFingerprints"], before["partialFingerprints"]);
        assert_eq!(now["baselineState"], "unchanged");
        assert_eq!(
            list(now, "suppressions").len(),
            usize::from(now["properties"]["verdict"] == "output-differs")
        );
    }

    let (hostile, name) = hostile();
    schema.check(&forebode(&hostile, &["check", name, "--format=sarif"]).json());
    schema.check(&scratch.forebode("detect program.c --format sarif").json());
    scratch.write("fails.c", "int main() { return *(int *)0; }");
    scratch.write("farm.toml", "target = [{name = 'a', inputs = 'program.c'}, {name = 'b', inputs = 'fails.c'}, {name = 'c', inputs = 'absent.c'}]");
    let night = scratch.forebode("farm run farm.toml --format sarif").json();
    schema.check(&night);
    assert_eq!(list(&night["runs"][0]["results"][0], "codeFlows").len(), 1);
    assert_eq!(night["runs"][0]["invocations"][0]["executionSuccessful"], false);

    log["runs"][0]["results"][0]["level"] = json!("fatal");
    assert!(!schema.accepts(&log));
}

#[test]
fn a_sarif_result_without_debug_information_has_a_physical_location() {
    let scratch = Scratch::new();
    scratch.write("bare.c", "__attribute__((nodebug)) int main() { return *(volatile int *)0; }");
    let log = scratch.forebode("check bare.c --format sarif").json();
    Schema::sarif().check(&log);
    let place = &log["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], ".");

    fn locations(value: &Value) -> Vec<&Value> {
        match value {
            Value::Object(fields) if fields.contains_key("logicalLocations") => vec![value],
            Value::Object(fields) => fields.values().flat_map(locations).collect(),
            Value::Array(items) => items.iter().flat_map(locations).collect(),
            _ => Vec::new(),
        }
    }
    // The result's own, a related one, a frame of its stack and the steps of its run.
    assert!(locations(&log).len() > 3);
    for location in locations(&log) {
        assert!(location["physicalLocation"]["region"]["startLine"].is_u64(), "{location}");
    }
}

#[test]
fn an_alert_stays_the_same_when_its_verdict_changes() {
    let alerts = [r#"printf("%d", x)"#, "assert(x == 2)", "return 0"].map(|last| {
        let scratch = two_threads("int x;", "x = 1", "x = 2", last);
        scratch.forebode("check program.c --format sarif").json()["runs"][0]["results"][0].take()
    });
    let verdicts = alerts.each_ref().map(|alert| text(&alert["properties"], "verdict"));
    assert_eq!(verdicts, ["output-differs", "spec-violated", "k-witness-harmless"]);
    let keys = alerts.each_ref().map(|alert| {
        let hash = text(&alert["partialFingerprints"], "primaryLocationLineHash");
        (text(alert, "ruleId"), hash, &alert["locations"][0]["physicalLocation"])
    });
    assert_eq!([keys[1], keys[2]], [keys[0]; 2]);
}

#[test]
fn a_sarif_run_fails_for_what_is_unsupported_and_not_for_its_budget() {
    let invocation = |scratch: Scratch, flags: &str| {
        let finished = scratch.forebode(&format!("check program.c --format sarif {flags}"));
        assert_eq!(finished.status, 3);
        finished.json()["runs"][0]["invocations"][0].take()
    };
    let endless = two_threads("volatile long x;", "for (;;) x++", "for (;;) x++", "");
    let stopped = invocation(endless, "--budget 3s --max-instructions 1000000000000");
    assert_eq!(stopped["executionSuccessful"], true, "{stopped}");
    assert!(stopped["toolExecutionNotifications"].to_string().contains("stopped early"));
    let unsupported = Scratch::with_program("int absent(void); int main() { return absent(); }");
    assert_eq!(invocation(unsupported, "")["executionSuccessful"], false);
}

#[test]
fn the_page_sorts_filters_and_sets_the_two_orders_side_by_side() {
    let scratch = Scratch::with_copy_of(POOL);
    scratch.write("page.html", scratch.forebode("check program.c --format html").stdout);
    let mut page = Browser::open(&scratch.path("page.html"));
    assert_eq!(page.visible("h2"), ["allocator", "jobs_done", "last_activity"]);
    assert_eq!(page.visible(".spec-violated mark.primary"), ["allocator", "allocator"]);
    assert_eq!(page.visible(".spec-violated .racing").len(), 4);
    let mut differing = page.visible("del, ins");
    differing.sort();
    assert_eq!(differing, ["0", "1"]);
    let is_side_by_side =
        "const [a, b] = [...document.querySelectorAll('.run')].map(e => e.getBoundingClientRect());
        a.top == b.top && a.right <= b.left && document.body.scrollWidth <= innerWidth";
    assert_eq!(page.evaluate(is_side_by_side), true);

    page.click("label.output-differs");
    assert_eq!(page.visible("h2"), ["allocator", "last_activity"]);
    assert_eq!(page.visible(".badge"), ["spec-violated", "k-witness-harmless"]);
    page.click("label.output-differs");
    assert_eq!(page.visible(".badge").len(), 3);
    assert!(page.visible(".k-witness-harmless .run").is_empty());
    page.click(".k-witness-harmless summary");
    assert_eq!(page.visible(".k-witness-harmless .run").len(), 2);
}

#[test]
fn what_a_program_says_stays_text_in_the_page() {
    let (scratch, name) = hostile();
    scratch.write("page.html", forebode(&scratch, &["check", name, "--format=html"]).stdout);
    let mut page = Browser::open(&scratch.path("page.html"));
    assert_eq!(page.evaluate("document.querySelectorAll('script, img, [src], [href]').length"), 0);
    let shown = page.visible("body").concat();
    for piece in ["<img src=x>", "<img src=y>", "<img src=z>", "</pre><script>window.hit"] {
        assert!(shown.contains(piece), "{piece} is not in {shown}");
    }
}

#[test]
fn what_a_program_says_cannot_steer_a_terminal() {
    let (scratch, name) = hostile();
    let failing = forebode(&scratch, &["check", name, "--format=json"]).json()["races"][0]["evidence"]["failing"].take();
    scratch.write("\x1b[Abad.c", "\u{9b}A");
    scratch.write("farm.toml", format!("target = [{{name = \"\\u001b[A\", inputs = {}}}, {{name = 'b', inputs = \"\\u001b[Abad.c\"}}]", json!(name)));
    let calls: [&[&str]; 7] = [
        &["check", name],
        &["check", name, "--format=json"],
        &["check", name, "--format=html"],
        &["replay", failing.as_str().unwrap()],
        &["check", "\x1b[Abad.c"],
        &["farm", "run", "farm.toml", "--format=text"],
        &["farm", "status", "--format=json"],
    ];
    for words in calls {
        let Finished { stdout, stderr, .. } = forebode(&scratch, words);
        let mut shown = stdout + &stderr;
        assert!(shown.contains("[A"), "{words:?} shows nothing hostile: {shown}");
        for own_style in ["0", "1", "33", "91", "92", "93", "94", "96"] {
            shown = shown.replace(&format!("\x1b[{own_style}m"), "");
        }
        let is_unsafe = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
        assert!(!shown.contains(is_unsafe), "{words:?}: {shown:?}");
    }
}

#[test]
fn only_what_is_new_or_worse_than_the_baseline_counts() {
    let scratch = two_threads("int x, y, z;", "x = 1; y = 1", "x = 2; y = 2", r#"printf("%d", x)"#);
    let old = scratch.check("");
    let [x, y] = ["x", "y"].map(|variable| id_of(&old, variable));
    scratch.write("old.json", format!("\u{feff}{old:#}").replace('\n', "\r\n"));
    let check = |more: &str| {
        let finished =
            scratch.forebode(&format!("check program.c --format json --baseline old.json {more}"));
        (finished.status, finished.json()["baseline"].take())
    };
    assert_eq!(check("--fail-on single-ordering"), (0, json!({&x: "unchanged", &y: "unchanged"})));
    let (status, changes) = check("--max-instructions 10");
    assert_eq!(status, 3);
    assert!(!changes.to_string().contains("fixed") && !changes.to_string().contains("better"));

    edit(&scratch, r#""%d", x"#, r#""%d", y"#);
    assert_eq!(check(""), (1, json!({&x: "better", &y: "worse"})));
    assert_eq!(check("--fail-on spec-violated").0, 0);

    edit(&scratch, "y = 1", "z = 1");
    edit(&scratch, "y = 2", "z = 2");
    let z = id_of(&scratch.check(""), "z");
    assert_eq!(check(""), (0, json!({&x: "better", &y: "fixed", &z: "new"})));
    assert_eq!(check("--fail-on k-witness-harmless").0, 1);

    edit(&scratch, r#"printf("%d", y)"#, "abort()");
    assert_eq!(check("").0, 1);
    scratch.write("old.json", scratch.check("").to_string());
    assert_eq!(check("").0, 0);
}

#[test]
fn a_baseline_that_is_no_report_is_refused_by_name() {
    let scratch = Scratch::with_copy_of(POOL);
    let newer = r#"{"format": "forebode-report", "version": 2}"#;
    for (contents, message) in
        [("", "no JSON report"), ("[]", "no JSON report"), (newer, "version 2")]
    {
        scratch.write("old.json", contents);
        let finished = scratch.forebode("check program.c --baseline old.json");
        assert!(finished.status == 2 && finished.stderr.contains(message), "{}", finished.stderr);
    }
}

#[test]
fn suppressions_hide_races_but_not_that_they_do() {
    let scratch = Scratch::with_copy_of(POOL);
    let report = scratch.check("");
    let hidden = |lines: &str| {
        scratch.write("known", lines);
        let hidden = scratch.check("--suppressions known")["suppressions"]["hidden"].take();
        let variables = ["allocator", "jobs_done", "last_activity"].into_iter();
        variables.filter(|variable| hidden.get(id_of(&report, variable)).is_some()).count()
    };
    assert_eq!(hidden("race:^main$"), 3);
    assert_eq!(hidden("race_top:^main$\nrace_top:allocator\nmutex:worker"), 0);
    assert_eq!(hidden("race_top:*/program.c"), 3);
    assert_eq!(hidden("race:^last_act"), 1);

    scratch.write("tsan", "# From ThreadSanitizer\r\n\r\n  race:jobs_done \r\ncalled_from_lib:libz.so\r\nrace:gone\r\n");
    scratch.write("ids", format!("id:{}  # mended upstream", id_of(&report, "allocator")));
    assert_eq!(scratch.forebode("check program.c --suppressions tsan").status, 1);
    let finished = scratch.forebode("check program.c --suppressions tsan --suppressions ids");
    assert_eq!(finished.status, 0);
    assert!(!finished.stdout.contains("error[") && finished.stdout.contains("suppressed: 2"));
    let warnings: Vec<&str> = finished.stderr.lines().collect();
    assert!(warnings[0].contains("hides the spec-violated race") && warnings[0].contains("ids:1"));
    assert_eq!(warnings[1..], ["warning: unused suppression (tsan:5: race:gone)"]);

    scratch.write("known", "race:a\nrcae:b");
    let finished = scratch.forebode("check program.c --suppressions known");
    assert!(finished.status == 2 && finished.stderr.contains("known:2:"), "{}", finished.stderr);
}

#[test]
fn every_format_tells_of_stale_reads_and_false_alarms() {
    let (weak, pool) =
        (Scratch::with_copy_of("programs/weak/ordered_stores.c"), Scratch::with_copy_of(POOL));
    for format in ["text", "sarif", "html"] {
        let stale =
            weak.forebode(&format!("check program.c --memory-model pso --format {format}")).stdout;
        assert!(stale.contains("s read misses thread"), "{format}");
        let alarm = pool.forebode(&format!(
            "triage program.c --report program.c:22,program.c:38 --format {format}"
        ));
        assert!(alarm.stdout.contains("is a false alarm: not a race"), "{format}");
    }
}

#[test]
fn a_race_that_a_log_lacks_is_not_fixed() {
    let scratch = Scratch::with_copy_of(POOL);
    scratch.write("old.json", scratch.check("").to_string());
    let triaged =
        scratch.forebode("triage program.c --report program.c:22,program.c:30 --baseline old.json");
    assert!(
        triaged.stdout.contains("1 unchanged") && !triaged.stdout.contains("fixed"),
        "{}",
        triaged.stdout
    );
}
