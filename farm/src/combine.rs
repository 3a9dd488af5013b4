//! Makes one report of several on the same program. It works on JSON, so that it keeps the fields
//! that it does not know.

use std::cmp::Reverse;

use forebode_evidence::report::{Coverage, Kept, Verdict, ViolationKind};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn verdict(race: &Value) -> Verdict {
    Verdict::deserialize(&race["verdict"]).unwrap_or(Verdict::Unclassified)
}

fn k(race: &Value) -> u64 {
    race["k"].as_u64().unwrap_or(0)
}

/// The k of each race that is called harmless.
pub(crate) fn witnesses(report: &Value) -> impl Iterator<Item = u64> {
    list(report, "races").iter().filter(|race| verdict(race) == Verdict::KWitnessHarmless).map(k)
}

/// For the parts of a target, and for its logs. The worst verdict on a race stands.
pub(crate) fn union(report: Value, other: Value) -> Value {
    let rank = |race: &Value| (verdict(race), race.get("depends_on").is_some(), Reverse(k(race)));
    combine(report, other, |old, new| rank(new) < rank(old))
}

/// The deeper analysis has the last word, unless that would forget harm or lower a k.
pub(crate) fn deepen(report: Value, deeper: Value) -> Value {
    combine(report, deeper, |old, new| match (verdict(old), verdict(new)) {
        (before, now) if before == now => k(new) > k(old) && !before.is_harmful(),
        (before, now) => now < before || !before.is_harmful(),
    })
}

pub(crate) fn add_problem(report: Value, problem: String) -> Value {
    union(report, json!({"problems": [problem]}))
}

fn combine(mut report: Value, other: Value, replaces: impl Fn(&Value, &Value) -> bool) -> Value {
    let mut races = list(&report, "races").to_vec();
    for new in list(&other, "races") {
        match races.iter_mut().find(|old| old["id"] == new["id"]) {
            Some(old) => {
                let mut loser = new.clone();
                if replaces(old, new) {
                    std::mem::swap(old, &mut loser);
                }
                if old.get("triage").is_none() && loser["triage"]["reproduced"] == true {
                    old["triage"] = loser["triage"].take();
                }
            }
            None => races.push(new.clone()),
        }
    }
    races.sort_by_cached_key(|race| {
        let text = |key: &str| race[key].as_str().map(str::to_owned);
        (verdict(race), text("variable"), text("depends_on"), text("id"))
    });
    let both = |key: &str, identity: fn(&Value) -> &Value| {
        let mut distinct: Vec<Value> = Vec::new();
        for item in list(&report, key).iter().chain(list(&other, key)) {
            if !distinct.iter().any(|known| identity(known) == identity(item)) {
                distinct.push(item.clone());
            }
        }
        distinct
    };
    let (problems, mut failures) =
        (both("problems", |text| text), both("failures", |failure| &failure["id"]));
    failures.retain(|failure| !races.iter().any(|race| explains(race, failure)));

    let is_decided = races.iter().all(|race| verdict(race) != Verdict::Unclassified);
    report["complete"] = json!(is_decided && problems.is_empty());
    (report["races"], report["failures"], report["problems"]) =
        (races.into(), failures.into(), problems.into());
    let mut kept = Kept::deserialize(&report["kept"]).unwrap_or_default();
    kept.extend(Kept::deserialize(&other["kept"]).unwrap_or_default());
    if !kept.is_empty() {
        report["kept"] = json!(kept);
    }
    let coverages = [&report, &other].map(|one| Coverage::deserialize(&one["coverage"]).ok());
    if let [Some(mut coverage), Some(more)] = coverages {
        coverage.merge(more);
        report["coverage"] = json!(coverage);
    }
    let sum = |key: &str| {
        [&report, &other].iter().filter_map(|one| one["stats"][key].as_f64()).sum::<f64>()
    };
    let (seconds, runs, work) = (sum("seconds"), sum("runs") as u64, sum("work") as u64);
    let stats = &mut report["stats"];
    (stats["seconds"], stats["runs"], stats["work"]) = (seconds.into(), runs.into(), work.into());
    report
}

/// One part can meet a failure whose cause only another part tries.
fn explains(race: &Value, failure: &Value) -> bool {
    let (caused, met) = (&race["violation"], &failure["violation"]);
    let is_hang = ViolationKind::deserialize(&met["kind"]).is_ok_and(ViolationKind::is_hang);
    caused["kind"] == met["kind"] && (is_hang || caused["stack"][0] == met["stack"][0])
        || list(race, "other_violations").iter().any(|other| other["id"] == failure["id"])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(races: &[(&str, &str, u64)]) -> Value {
        let races = races
            .iter()
            .map(|(id, verdict, k)| json!({"id": id, "verdict": verdict, "k": k, "new": 1}));
        json!({"races": Vec::from_iter(races), "unknown": true})
    }

    #[test]
    fn going_deeper_forgets_no_harm_and_lowers_no_k() {
        let (harmless, differs) = ("k-witness-harmless", "output-differs");
        let before = report(&[
            ("a", differs, 0),
            ("b", harmless, 9),
            ("c", harmless, 9),
            ("d", "unclassified", 0),
        ]);
        let deeper = report(&[
            ("a", harmless, 50),
            ("b", differs, 0),
            ("c", harmless, 4),
            ("d", harmless, 2),
        ]);
        let both = deepen(before, deeper);
        let expected =
            report(&[("a", differs, 0), ("b", differs, 0), ("c", harmless, 9), ("d", harmless, 2)]);
        assert_eq!(both["races"], expected["races"]);
        assert_eq!([&both["complete"], &both["unknown"]], [true, true]);
    }
}
