//! Recognises memory that feeds nothing but itself, as a statistic does that nobody looks at.
//!
//! Which sites read the memory comes from the recorded runs. That each of them only adds to what it
//! has read, and puts it back, is read off the code. No order of the accesses can then turn a branch
//! or change an address or output, however many instances and pairs of sites there are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use forebode_engine::memory::{Memory, Origin};
use forebode_engine::program::{Address, Op, Site, Slot};
use forebode_engine::{Access, Attention, Observer, Program, Watch};
use forebode_search::{Lab, Purpose, RaceKey, Rerun, Spot};

/// Those of the `races` that are on such memory.
pub(crate) fn inert_races(lab: &mut Lab<'_>, races: &[RaceKey]) -> BTreeSet<RaceKey> {
    let (scenario, program) = (lab.scenario, lab.scenario.program());
    let is_harmless = |&(site, _): &(Site, _)| {
        matches!(program.op(site), Op::Store { .. }) || only_feeds_itself(program, site)
    };
    let is_candidate = |race: &&RaceKey| {
        let mut pairs = scenario.leads[race].iter().map(|lead| lead.instance.pair());
        // A mapping may be a file, and an invariant may read anything.
        matches!(race.origin, Origin::Global(_) | Origin::Heap(_) | Origin::Stack(_))
            && program.invariants.is_empty()
            && pairs.all(|pair| pair.sides.iter().all(is_harmless))
    };
    let candidates: Vec<RaceKey> = races.iter().filter(is_candidate).copied().collect();
    let mut uses = Uses(candidates.iter().map(|race| (race.origin, BTreeMap::new())).collect());
    let max_cost = lab.notes.cost + lab.bounds().allowance(Purpose::Prediction);
    for (index, decisions) in scenario.recorded.iter().enumerate() {
        if candidates.is_empty() || index > 0 && lab.has_passed(max_cost) {
            break;
        }
        let rerun = Rerun::of(scenario.start.observed_by(uses), decisions);
        uses = rerun.finish(lab, Watch::Nothing).observer;
    }

    // For each origin, the bytes that each place touches, and those that matter to some reader.
    let (mut touched, mut read) = (BTreeMap::new(), BTreeMap::<_, Vec<Range<u64>>>::new());
    for (origin, sites) in uses.0 {
        for ((site, writes), bytes) in sites {
            if !writes && !only_feeds_itself(program, site) {
                read.entry(origin).or_default().push(bytes.clone());
            }
            widen(touched.entry((origin, Spot::of(program, site))).or_insert(bytes.clone()), bytes);
        }
    }
    let is_unread = |race: &RaceKey| {
        race.sides.iter().all(|side| {
            touched.get(&(race.origin, side.0)).is_some_and(|own| {
                let mut read = read.get(&race.origin).into_iter().flatten();
                read.all(|bytes| bytes.end <= own.start || own.end <= bytes.start)
            })
        })
    };
    candidates.into_iter().filter(is_unread).collect()
}

/// Whether the site is a load whose value goes nowhere but back to where it came from.
fn only_feeds_itself(program: &Program, site: Site) -> bool {
    let Op::Load { dst, at, size } = *program.op(site) else { return false };
    let (function, mut tainted) = (program.function_at(site), vec![dst]);
    let place = |at: Address| (at.base, at.index, at.scale, at.offset);
    let mut is_same_address = ![at.base, at.index].contains(&dst);
    for site in (site.0..function.code.end).map(Site).skip(1) {
        let (op, mut is_used) = (program.op(site), false);
        op.for_each_use(|slot| is_used |= tainted.contains(&slot));
        let puts_back = matches!(*op, Op::Store { at: to, size: stored, .. }
            if is_same_address && place(to) == place(at) && stored <= size);
        if is_used && !op.is_pure() && !puts_back {
            return false;
        }
        let (first, words) = op.definition();
        let defined: Vec<Slot> = first.span(words).collect();
        let live = program.live_across(function, site);
        tainted.retain(|slot| live.contains(slot));
        tainted.extend(defined.iter().filter(|_| is_used));
        is_same_address &= !defined.contains(&at.base) && !defined.contains(&at.index);
        if tainted.is_empty() || op.targets(site).is_some() {
            break;
        }
    }
    tainted.is_empty()
}

/// For each origin that is wanted, the offsets that each site reads, and those that it writes.
struct Uses(BTreeMap<Origin, BTreeMap<(Site, bool), Range<u64>>>);

impl Observer for Uses {
    fn attention(&self) -> Attention {
        Attention::Batched
    }

    fn access(&mut self, access: Access, memory: &Memory) {
        let Some(object) = memory.object_at(access.address) else { return };
        if let Some(sites) = self.0.get_mut(&object.origin) {
            let bytes = access.address - object.base..access.end() - object.base;
            widen(
                sites.entry((access.actor.site, access.kind.writes())).or_insert(bytes.clone()),
                bytes,
            );
        }
    }
}

fn widen(range: &mut Range<u64>, to: Range<u64>) {
    *range = range.start.min(to.start)..range.end.max(to.end);
}
