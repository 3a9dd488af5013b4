//! The files of `/proc` that describe the machine and the process. Each is made anew when a call
//! names it, and then stays as it is for whoever has opened it.

use std::fmt::Write;

use forebode_engine::Call;

use super::contents::Contents;
use super::descriptors::{DEVICES, Target};
use super::discard_if_unused;
use super::inode::{Inode, Kind};
use super::metadata::label_of_nameless;
use super::path::{self, Last};
use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::system::{FREE_MEMORY, MEMORY, PAGE_SIZE, PROCESSORS, USER_ID};
use crate::table::{Result, not_modelled};
use crate::time::Clock;

/// The model has no pages to count, so the process always has these sizes.
const VIRTUAL_SIZE: u64 = 64 << 20;
const RESIDENT_SIZE: u64 = 16 << 20;

pub(super) fn holds(path: &str) -> bool {
    path == "/proc" || path.starts_with("/proc/")
}

/// Brings what a path names up to date, if it is one of ours. Any other is left to the host.
pub(super) fn refresh(
    posix: &mut Posix,
    call: &mut Call<'_>,
    path: &[u8],
    last: Last,
) -> Result<()> {
    if !path.starts_with(b"/proc/") || !posix.world.edition.knows_the_machine() {
        return Ok(());
    }
    let path = path::walk("/", path::checked(path)?, last, |_| None)?;
    let own = ["/proc/self".to_owned(), format!("/proc/{}", posix.process.id.0)];
    let own = own.iter().find_map(|own| Some((own, path::below(&path, own)?)));
    let text = match own {
        Some((own, name)) if name == "fd" || name.starts_with("fd/") => {
            return list_descriptors(posix, &format!("{own}/fd"), &path, last);
        }
        Some((_, "task")) => {
            let threads = posix.threads.living(call).map(|id| (id.to_string(), directory()));
            let threads = threads.collect();
            publish_directory(posix, &path, threads);
            return Ok(());
        }
        Some((_, "cmdline")) => {
            let arguments = posix.process.command_line(call)?;
            Some(call.pin_bytes(arguments))
        }
        Some((_, name)) => of_process(posix, call, name),
        None if posix.family.ids().any(|(id, _)| path.starts_with(&format!("/proc/{}/", id.0))) => {
            return Err(not_modelled(format!("`{path}`, which is of another process,")));
        }
        None => path::below(&path, "/proc").and_then(|name| of_machine(posix, call, name)),
    };
    if let Some(text) = text {
        publish(posix, &path, holding(Kind::File, 0o444, text));
    }
    Ok(())
}

fn holding(kind: Kind, permissions: u32, text: Vec<u8>) -> Inode {
    Inode { contents: Contents::new(text.into()), ..Inode::new(kind, permissions) }
}

fn directory() -> Inode {
    Inode::new(Kind::Directory, 0o555)
}

fn publish(posix: &mut Posix, path: &str, inode: Inode) {
    if let Some(old) = posix.file_system.replace(path, Some(inode)) {
        discard_if_unused(posix, old);
    }
}

fn publish_directory(posix: &mut Posix, path: &str, entries: Vec<(String, Inode)>) {
    if posix.file_system.known_inode(path).is_none() {
        publish(posix, path, directory());
    }
    for (stale, id) in posix.file_system.descendants(path) {
        posix.file_system.replace(&stale, None);
        discard_if_unused(posix, id);
    }
    for (name, inode) in entries {
        publish(posix, &format!("{path}/{name}"), inode);
    }
}

fn list_descriptors(posix: &mut Posix, folder: &str, wanted: &str, last: Last) -> Result<()> {
    let mut links = Vec::new();
    for (number, target) in open_descriptors(posix) {
        let destination = destination_of(posix, target);
        let is_followed = last == Last::Follow && wanted == format!("{folder}/{number}");
        if is_followed && !destination.starts_with('/') {
            return Err(not_modelled(format!("following `{wanted}` to what has no name")));
        }
        links.push((number.to_string(), holding(Kind::Link, 0o700, destination.into_bytes())));
    }
    publish_directory(posix, folder, links);
    Ok(())
}

fn open_descriptors(posix: &Posix) -> impl Iterator<Item = (i32, Target)> {
    let target = |number| Some((number, posix.descriptors.get(number).ok()?.target));
    posix.descriptors.numbers().into_iter().filter_map(target)
}

fn destination_of(posix: &Posix, target: Target) -> String {
    let name = path_of(posix, target).filter(|_| !target.is_unseekable());
    name.unwrap_or_else(|| label_of_nameless(posix, target))
}

/// One that opens the same file or device again.
pub(crate) fn path_of(posix: &Posix, target: Target) -> Option<String> {
    match (DEVICES.iter().find(|device| device.1.in_world(&posix.world) == target), target) {
        (Some(device), _) => Some(format!("/dev/{}", device.0)),
        (None, Target::Inode(id)) => posix.file_system.path_of(id).map(str::to_owned),
        _ => None,
    }
}

fn of_process(posix: &Posix, call: &mut Call<'_>, file: &str) -> Option<Vec<u8>> {
    let (name, threads) = (posix.threads.process_name(), posix.threads.living(call).count());
    let (id, [parent, group, session]) =
        (posix.process.id.0, posix.family.ties_of(posix.process.id));
    let pages = RESIDENT_SIZE / PAGE_SIZE;
    let text = match file {
        "comm" => format!("{name}\n"),
        "statm" => format!("{} {pages} 0 0 0 {pages} 0\n", VIRTUAL_SIZE / PAGE_SIZE),
        "stat" => format!(
            "{id} ({name}) R {parent} {group} {session} 0 -1 0 0 0 0 0 {} 0 0 0 \
             20 0 {threads} 0 {} {VIRTUAL_SIZE} {pages} {}{}\n",
            Clock::Processor.read(call).as_millis() / 10,
            Clock::Monotonic.start().as_millis() / 10,
            u64::MAX,
            " 0".repeat(27),
        ),
        "status" => format!(
            "Name:\t{name}\nState:\tR (running)\nTgid:\t{id}\nPid:\t{id}\n\
             PPid:\t{parent}\nTracerPid:\t0\nUid:{ids}\nGid:{ids}\n\
             VmPeak:\t{size:8} kB\nVmSize:\t{size:8} kB\nVmHWM:\t{resident:8} kB\n\
             VmRSS:\t{resident:8} kB\nThreads:\t{threads}\n",
            ids = format!("\t{USER_ID}").repeat(4),
            size = VIRTUAL_SIZE >> 10,
            resident = RESIDENT_SIZE >> 10,
        ),
        _ => return None,
    };
    Some(text.into_bytes())
}

/// It is idle, and its memory is free, as `sysinfo` says.
fn of_machine(posix: &Posix, call: &mut Call<'_>, file: &str) -> Option<Vec<u8>> {
    let mut text = String::new();
    match file {
        "cpuinfo" => (0..PROCESSORS).try_for_each(|number| {
            writeln!(
                text,
                "processor\t: {number}\nvendor_id\t: forebode x64\ncpu family\t: 15\n\
                 model name\t: forebode x64\ncpu MHz\t\t: 1000.000\nphysical id\t: 0\n\
                 siblings\t: {PROCESSORS}\ncore id\t\t: {number}\ncpu cores\t: {PROCESSORS}\n\
                 flags\t\t: fpu tsc cx8 cmov clflush mmx fxsr sse sse2 syscall nx lm\n"
            )
        }),
        "meminfo" => {
            let free =
                [("MemTotal:", MEMORY), ("MemFree:", FREE_MEMORY), ("MemAvailable:", FREE_MEMORY)]
                    .map(|(name, size)| (name, size >> 10));
            let none = ["Buffers:", "Cached:", "SwapTotal:", "SwapFree:"].map(|name| (name, 0));
            free.iter()
                .chain(&none)
                .try_for_each(|(name, size)| writeln!(text, "{name:16}{size:8} kB"))
        }
        "stat" => {
            let idle = Clock::Monotonic.start().as_secs() * 100;
            let times = |idle| format!("0 0 0 {idle} 0 0 0 0 0 0");
            let each: String =
                (0..PROCESSORS).map(|own| format!("cpu{own} {}\n", times(idle))).collect();
            let boot = Clock::Real.start() - Clock::Monotonic.start();
            writeln!(
                text,
                "cpu  {}\n{each}intr 0\nctxt 0\nbtime {}",
                times(idle * PROCESSORS),
                boot.as_secs()
            )
        }
        "loadavg" => writeln!(
            text,
            "0.00 0.00 0.00 1/{} {}",
            1 + posix.threads.living(call).count(),
            posix.process.id.0
        ),
        "uptime" => {
            let seconds = Clock::Monotonic.read(call).as_secs_f64();
            writeln!(text, "{seconds:.2} {:.2}", seconds * PROCESSORS as f64)
        }
        _ => return None,
    }
    .ok()?;
    Some(text.into_bytes())
}
