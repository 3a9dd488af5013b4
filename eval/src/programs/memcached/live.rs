//! Real clients for a native memcached, on a free loopback port.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::Conversation;
use crate::harness::process::{Finished, Process};

const LIMIT: Duration = Duration::from_secs(300);
const RETRY: Duration = Duration::from_millis(50);

/// `server` starts memcached, and takes further options. It is shut down when the clients are done.
pub fn serve(server: Process, clients: &[Conversation]) -> anyhow::Result<Finished> {
    serve_with(server, clients, play)
}

/// The same, where each client has a thread in which it may `talk` to the port as it likes.
pub fn serve_with<C: Sync>(
    server: Process,
    clients: &[C],
    talk: fn(&C, u16) -> anyhow::Result<()>,
) -> anyhow::Result<Finished> {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    // It heeds `-u` only as root, and then demands it.
    let server = server.line(&format!("-u root --enable-shutdown -p {port}")).within(LIMIT);
    std::thread::scope(|scope| {
        let running = scope.spawn(|| server.finish());
        let mut control = loop {
            match TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
                Ok(stream) => break stream,
                Err(_) if running.is_finished() => bail!("memcached has ended before it listened"),
                Err(_) => std::thread::sleep(RETRY),
            }
        };
        let talks: Vec<_> = clients.iter().map(|c| scope.spawn(move || talk(c, port))).collect();
        let talked = talks.into_iter().try_for_each(|talk| talk.join().ok().context("a panic")?);
        control.write_all(b"shutdown\r\n")?;
        talked.and(running.join().ok().context("a panic")?)
    })
}

/// Plays the script that forebode is given.
fn play(client: &Conversation, port: u16) -> anyhow::Result<()> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let mut replies = BufReader::new(stream.try_clone()?);
    for line in client.script().lines() {
        let (verb, text) = line.split_once(' ').unwrap_or_default();
        let text = text.replace(r"\r\n", "\r\n");
        match verb {
            "send" => stream.write_all(text.as_bytes())?,
            "pause" => std::thread::sleep(Duration::from_millis(text.replace("ms", "").parse()?)),
            _ => {
                let mut reply = String::new();
                while !reply.ends_with(&text) {
                    ensure!(replies.read_line(&mut reply)? > 0, "memcached has hung up");
                }
            }
        }
    }
    Ok(())
}
