//! What a thread's next move shares with other threads.
//!
//! Only its first action counts, which is the event. All that it does after that is ordered by
//! events, or else is a race that the detector will show.

use forebode_engine::memory::Protection;
use forebode_engine::{Environment, Position, Reach, Status, Stride, ThreadId, Watch};

use crate::usage::{Contact, Resource};
use crate::{Lab, Run};

pub(crate) fn contact(lab: &mut Lab<'_>, run: &Run, thread: ThreadId) -> Contact {
    let mut contact = Contact::new();
    if run.fault(thread).is_some() {
        // The run may outlast the thread's process.
        contact.extend(run.has_several_spaces().then_some((Resource::Threads, true)));
        return contact;
    }
    add_action(lab, run, thread, &mut contact);
    // An instruction that weighs nothing does not use up the move's right to pass one event.
    if run.program().code[run.next_instruction(thread).index()].work == 0 {
        let (mut ahead, step) = (lab.copy(run), run.position(thread).step);
        let limit = Position { step, ..Position::END };
        ahead.run(thread.into(), &Stride { fuel: 0, limit, ..Stride::new(Watch::Nothing) });
        add_action(lab, &ahead, thread, &mut contact);
    }
    contact
}

fn add_action(lab: &mut Lab<'_>, run: &Run, thread: ThreadId, contact: &mut Contact) {
    let memory = |address| run.memory_for(thread, address);
    let object = |address| {
        Resource::Object(memory(address).object_at(address).map_or(address, |it| it.base))
    };
    let call = run.next_call(thread).filter(|(reach, _)| reach.is_event());
    match call {
        Some((Reach::Objects(count), arguments)) => {
            contact.extend(arguments.take(count).map(|address| (object(address), true)));
        }
        Some((reach, arguments)) => {
            let can_change = |&address: &u64| {
                memory(address).protection_at(address) == Some(Protection::ReadWrite)
            };
            contact.extend(arguments.filter(can_change).map(|address| (object(address), true)));
            let beyond = if reach == Reach::Threads { Resource::Threads } else { Resource::World };
            contact.push((beyond, true));
        }
        None => {}
    }
    // The end of `main` is that of the process, and the end of any thread abandons its locks.
    if run.program().is_root(run.next_instruction(thread)) {
        let is_of_world = thread == ThreadId::MAIN || run.is_agent(thread);
        contact.extend(is_of_world.then_some((Resource::World, true)));
        let locks = run.environment.locks_held(thread).into_iter();
        contact.extend(locks.map(|lock| (object(lock.address), true)));
    }
    if let Status::Waiting(wait) = run.status(thread) {
        contact.extend(wait.deadline.map(|_| (Resource::World, true)));
    } else if let Some((address, writes)) = run.next_atomic_access(thread) {
        contact.push((object(address), writes));
    } else if lab.watched.contains(run.site(thread)) {
        let accesses = lab.next_accesses(run, thread).into_iter();
        contact.extend(accesses.map(|access| (object(access.address), access.kind.writes())));
    }
}
