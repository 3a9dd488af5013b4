//! Everything that a run gets from outside.

use crate::files::Files;
use crate::network::Client;

#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct World {
    /// `argv[0]` first.
    pub arguments: Vec<Vec<u8>>,
    /// Entries of the form `NAME=value`.
    pub environment: Vec<Vec<u8>>,
    pub stdin: Vec<u8>,
    pub files: Files,
    pub clients: Vec<Client>,
}

impl World {
    /// With no environment variables, no standard input, no files and no clients.
    pub fn new(arguments: Vec<Vec<u8>>) -> World {
        World { arguments, ..World::default() }
    }

    /// The bytes that a symbolic run may vary: those of `argv[1..]`, of stdin, and of each client.
    pub fn input(&self) -> Vec<u8> {
        let sent = self.clients.iter().flat_map(Client::sent);
        self.arguments.iter().skip(1).flatten().chain(&self.stdin).chain(sent).copied().collect()
    }

    /// This world with other bytes for its [`World::input`]. All lengths stay as they are.
    pub fn with_input(&self, input: &[u8]) -> World {
        let mut world = self.clone();
        let bytes = world.arguments.iter_mut().skip(1).flatten().chain(&mut world.stdin);
        let sent = world.clients.iter_mut().flat_map(|client| &mut client.sent);
        bytes.chain(sent).zip(input).for_each(|(byte, &new)| *byte = new);
        world
    }

    /// Where stdin starts in [`World::input`].
    pub(crate) fn stdin_index(&self) -> usize {
        self.arguments.iter().skip(1).map(Vec::len).sum()
    }

    /// Where what a client sends starts in [`World::input`].
    pub(crate) fn client_index(&self, client: usize) -> usize {
        let earlier: usize = self.clients[..client].iter().map(|client| client.sent.len()).sum();
        self.stdin_index() + self.stdin.len() + earlier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_is_the_arguments_after_the_name_and_then_stdin() {
        let arguments = vec![b"name".to_vec(), b"ab".to_vec(), Vec::new(), b"c".to_vec()];
        let world = World { arguments, stdin: b"de".to_vec(), ..World::default() };
        assert_eq!(world.input(), b"abcde");
        assert_eq!(world.stdin_index(), 3);

        let changed = world.with_input(b"12345 and more");
        assert_eq!(changed.arguments, [&b"name"[..], b"12", b"", b"3"]);
        assert_eq!(changed.stdin, b"45");
        assert_eq!(world.with_input(b"1").input(), b"1bcde");
    }

    #[test]
    fn what_clients_send_comes_last() {
        let client = |script: &str| Client::new("80", "script", script.as_bytes()).unwrap();
        let clients = vec![client("send b\nexpect x\nsend c"), client("de")];
        let world = World { stdin: b"a".to_vec(), clients, ..World::default() };
        assert_eq!((world.input(), world.client_index(1)), (b"abcde".to_vec(), 3));

        let changed = world.with_input(b"abc12").clients;
        assert_eq!((changed[0].is_varied(), changed[1].is_varied()), (false, true));
        assert_eq!(changed[1].sent(), b"12");
    }
}
