//! What four clients say to memcached, and what its protocol makes it answer.

use std::collections::BTreeSet;

use crate::harness::failure::{Cause, Failure};

const CLIENTS: usize = 4;
/// Longer than a tick of memcached's clock and a round of its LRU thread.
const PAUSE: &str = "1100ms";

/// One client's part. Each has a key of its own, and all share another key and a counter.
pub struct Conversation(Vec<Step>);

enum Step {
    /// The lines of a request.
    Ask(Vec<String>, Reply),
    Pause,
}

enum Reply {
    Lines(Vec<String>),
    /// `STORED` for the first client, and `NOT_STORED` for the others.
    Added,
    /// A number that no other reply has.
    Count,
    Statistics,
}

/// What only the replies to all clients together can show to be right.
#[derive(Default)]
struct Totals {
    added: usize,
    counts: Vec<usize>,
}

impl Conversation {
    pub fn all(rounds: usize) -> Vec<Conversation> {
        (1..=CLIENTS).map(|client| Conversation::new(client, rounds)).collect()
    }

    fn new(client: usize, rounds: usize) -> Conversation {
        let ask = |request: &str, reply| Step::Ask(lines(request), reply);
        let set = |key: &str, value: &str| {
            ask(&format!("set {key} 0 0 {}\n{value}", value.len()), Reply::Lines(lines("STORED")))
        };
        let get = |key: &str, value: &str| {
            let reply = format!("VALUE {key} 0 {}\n{value}\nEND", value.len());
            ask(&format!("get {key}"), Reply::Lines(lines(&reply)))
        };
        let mut steps = vec![ask("add counter 0 0 1\n0", Reply::Added)];
        for round in 0..rounds {
            let (key, value) = (format!("key{client}"), format!("value{client}.{round}"));
            steps.extend([set(&key, &value), get(&key, &value)]);
            steps.extend([set("shared", "same"), get("shared", "same")]);
            steps.push(ask("incr counter 1", Reply::Count));
            if round == rounds / 2 {
                steps.extend([ask("stats", Reply::Statistics), Step::Pause]);
            }
        }
        Conversation(steps)
    }

    /// For `--client`. It waits only for the end of a reply, so a wrong one cannot stall it.
    pub fn script(&self) -> String {
        let lines_of = |step: &Step| match step {
            Step::Pause => format!("pause {PAUSE}\n"),
            Step::Ask(request, reply) => {
                let has_end = matches!(reply, Reply::Statistics) || request[0].starts_with("get");
                let end = if has_end { "END" } else { "" };
                format!("send {}\\r\\n\nexpect {end}\\r\\n\n", request.join("\\r\\n"))
            }
        };
        self.0.iter().map(lines_of).collect()
    }

    fn check(&self, mut replies: &[&str], totals: &mut Totals) -> Result<(), String> {
        for step in &self.0 {
            let Step::Ask(request, reply) = step else { continue };
            let length = reply.length_in(replies, totals).ok_or_else(|| {
                format!("{:?} is answered by {:?}", request[0], &replies[..replies.len().min(3)])
            })?;
            replies = &replies[length..];
        }
        replies.first().map_or(Ok(()), |extra| Err(format!("{extra:?} answers nothing")))
    }
}

impl Reply {
    /// How many of these lines it takes, if they start with it.
    fn length_in(&self, replies: &[&str], totals: &mut Totals) -> Option<usize> {
        match (self, *replies.first()?) {
            (Reply::Lines(lines), _) => {
                return (replies.get(..lines.len())? == lines).then_some(lines.len());
            }
            (Reply::Statistics, _) => {
                let count = replies.iter().take_while(|line| line.starts_with("STAT ")).count();
                let is_whole = replies.get(count) == Some(&"END");
                return (is_whole && replies[..count].contains(&"STAT threads 4"))
                    .then_some(count + 1);
            }
            (Reply::Added, "STORED") => totals.added += 1,
            (Reply::Added, "NOT_STORED") => {}
            (Reply::Added, _) => return None,
            (Reply::Count, line) => totals.counts.push(line.parse().ok()?),
        }
        Some(1)
    }
}

/// Checks the replies as `forebode run` prints them.
pub fn check_replies(clients: &[Conversation], stdout: &str) -> Result<(), Failure> {
    let mut totals = Totals::default();
    for (number, client) in (1..).zip(clients) {
        let label = format!("[client {number}] ");
        let replies: Vec<&str> =
            stdout.lines().filter_map(|line| line.strip_prefix(&label)).collect();
        let checked = client.check(&replies, &mut totals);
        checked.map_err(|mistake| Cause::WrongResult.with(label + &mistake))?;
    }
    if totals.added != 1 {
        return Err(Cause::WrongResult.with(format!("{} clients added the counter", totals.added)));
    }
    let expected: BTreeSet<usize> = (1..=totals.counts.len()).collect();
    if BTreeSet::from_iter(totals.counts) != expected {
        return Err(Cause::WrongResult.with("the counter did not take each value once"));
    }
    Ok(())
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::to_owned).collect()
}
