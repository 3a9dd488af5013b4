//! Composes a program from random parts.

mod benign;
mod descriptors;
mod dice;
mod guard;
mod heap;
mod library;
mod part;
mod protocols;
mod resource;

use crate::program::Program;
use dice::Dice;
use part::Part;

const SHARED: &str = "\
static pthread_mutex_t @mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
volatile int @kept[3];
static void @expect(int holds) { if (!holds) puts(\"unexpected\"); }
";

/// The program with this seed. At most one part can do harm, so that a report of one harm cannot
/// hide a miss of another.
pub fn generate(seed: u64) -> Program {
    let dice = &mut Dice::new(seed);
    let threads = 2 + usize::from(dice.one_in(3));
    let is_harmless = dice.one_in(3);
    let mut parts = choose_parts(is_harmless, threads, dice);
    let risk = (!is_harmless).then(|| parts[0].name.clone());
    dice.shuffle(&mut parts);
    for (part, letter) in parts.iter_mut().zip('a'..) {
        settle(part, letter, dice);
    }
    let bodies = deal_roles(&parts, threads, dice);
    Program { seed, risk, text: assemble(&parts, &bodies, dice.one_in(2)) }
}

/// The first is the one that may do harm.
fn choose_parts(is_harmless: bool, threads: usize, dice: &mut Dice) -> Vec<Part> {
    // None is used twice, as two guards would not keep apart the users of the library's own state.
    let mut resources: Vec<_> = [heap::RESOURCES, descriptors::RESOURCES, library::RESOURCES]
        .into_iter()
        .flatten()
        .collect();
    dice.shuffle(&mut resources);
    let count = 2 + dice.below(2);
    let part = |(index, resource)| {
        let is_harmless = is_harmless || index > 0;
        if is_harmless && dice.one_in(2) {
            benign::HABITS[dice.below(benign::HABITS.len())].part()
        } else if dice.one_in(4) {
            dice.pick(protocols::PROTOCOLS)(is_harmless, threads, dice)
        } else {
            guard::guarded(resource, is_harmless, threads, dice)
        }
    };
    resources.into_iter().take(count).enumerate().map(part).collect()
}

/// Makes a part's remaining choices, and gives it names of its own.
fn settle(part: &mut Part, letter: char, dice: &mut Dice) {
    let check = dice.pick(&["assert", "@expect"]);
    let texts = [&mut part.globals, &mut part.setup, &mut part.teardown];
    for text in texts.into_iter().chain(&mut part.roles) {
        *text = dice.resolve(text).replace('$', &format!("@{letter}_")).replace("EXPECT", check);
    }
}

/// The body of each thread. Parts that wait have one order in all, so that no cycle of waits forms.
fn deal_roles(parts: &[Part], threads: usize, dice: &mut Dice) -> Vec<String> {
    let mut bodies = vec![Vec::new(); threads];
    for part in parts {
        let mut players: Vec<usize> = (0..threads).collect();
        dice.shuffle(&mut players);
        for (role, thread) in part.roles.iter().zip(players) {
            let body = &mut bodies[thread];
            let place = if part.waits { body.len() } else { dice.below(body.len() + 1) };
            body.insert(place, block(&role.replace("SELF", &thread.to_string())));
        }
    }
    bodies.iter().map(|blocks| blocks.concat()).collect()
}

fn block(code: &str) -> String {
    let lines = code.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines: String = lines.map(|line| format!("        {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("    {{\n{lines}    }}\n") }
}

fn assemble(parts: &[Part], bodies: &[String], main_takes_part: bool) -> String {
    let mut text = SHARED.to_owned();
    for part in parts {
        text += &format!("\n// {}\n{}\n", part.name, part.globals.trim());
    }
    for (thread, body) in bodies.iter().enumerate() {
        text +=
            &format!("\nstatic void *@work{thread}(void *unused) {{\n{body}    return NULL;\n}}\n");
    }
    text += "\nint @main(void) {\n    pthread_t threads[3];\n";
    text.extend(parts.iter().map(|part| block(&part.setup)));
    let started = usize::from(main_takes_part)..bodies.len();
    for thread in started.clone() {
        text += &format!("    pthread_create(&threads[{thread}], NULL, @work{thread}, NULL);\n");
    }
    if main_takes_part {
        text += "    @work0(NULL);\n";
    }
    text.extend(started.map(|thread| format!("    pthread_join(threads[{thread}], NULL);\n")));
    text.extend(parts.iter().map(|part| block(&part.teardown)));
    text + "    return 0;\n}\n"
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_has_one_program_and_seeds_differ() {
        assert_eq!(generate(7), generate(7));
        let texts: BTreeSet<_> = (1..=150).map(|seed| generate(seed).text).collect();
        assert_eq!(texts.len(), 150);
    }

    #[test]
    fn no_mark_is_left_in_a_source() {
        for source in (1..=150).map(|seed| generate(seed).source()) {
            for mark in ["$", "@", "~", "‹", "¦", "›", "SELF", "SIZE", "EXPECT"] {
                assert!(!source.contains(mark), "{mark} in {source}");
            }
        }
    }

    #[test]
    fn risks_are_varied_and_a_third_of_the_programs_have_none() {
        let risks: Vec<_> = (1..=150).filter_map(|seed| generate(seed).risk).collect();
        assert!((80..=120).contains(&risks.len()), "{}", risks.len());
        assert!(BTreeSet::from_iter(risks).len() >= 60);
    }

    #[test]
    fn parts_that_wait_keep_their_order_in_every_thread() {
        let part =
            |name: &str, waits| Part { roles: vec![name.into(); 2], waits, ..Part::default() };
        let parts = [part("first", true), part("free", false), part("second", true)];
        for body in (0..20).flat_map(|seed| deal_roles(&parts, 2, &mut Dice::new(seed))) {
            assert!(body.find("first").unwrap() < body.find("second").unwrap(), "{body}");
        }
    }
}
