//! The source files that a patch may change. They are bytes, so their encoding is never touched.

mod layout;
pub(crate) mod rust;
pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use forebode_classifier::report::SourceFrame;
use tree_sitter::{Node, Parser, Tree};

const CXX_EXTENSIONS: [&str; 10] =
    ["cc", "cp", "cpp", "cxx", "c++", "C", "hh", "hpp", "hxx", "ipp"];

/// A version of the program's own source files. Cloning it copies no text.
#[derive(Clone)]
pub struct Sources {
    /// The working directory, without symbolic links.
    root: PathBuf,
    /// By their absolute paths, as the compiler opens them.
    files: BTreeMap<PathBuf, File>,
}

/// One version of a file, with its syntax tree.
#[derive(Clone)]
pub(crate) struct File {
    /// From the working directory, as a diff names it.
    pub name: Rc<str>,
    pub bytes: Rc<[u8]>,
    pub is_cxx: bool,
    is_edited: bool,
    tree: Tree,
}

/// New text for some bytes of a file.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub range: Range<usize>,
    pub text: Vec<u8>,
}

impl Edit {
    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Edit {
        Edit { range: at..at, text: text.into() }
    }

    pub fn replace(node: Node<'_>, text: impl Into<Vec<u8>>) -> Edit {
        Edit { range: node.byte_range(), text: text.into() }
    }

    /// Where the byte at `offset` is after the edits. One that is replaced goes to its edit's start.
    pub fn follow(edits: &[Edit], offset: usize) -> usize {
        let offset = edits
            .iter()
            .find(|own| own.range.contains(&offset))
            .map_or(offset, |own| own.range.start);
        let before = edits.iter().filter(|edit| edit.range.end <= offset);
        let (added, removed) =
            before.fold((0, 0), |sum, own| (sum.0 + own.text.len(), sum.1 + own.range.len()));
        offset + added - removed
    }
}

impl Sources {
    /// Reads the sources among `inputs` and their headers and modules, as far as those
    /// are below the working directory `root`. Headers are also looked for in `include_folders`.
    pub fn read(
        root: &Path,
        inputs: &[PathBuf],
        include_folders: &[PathBuf],
    ) -> std::io::Result<Sources> {
        let mut sources = Sources { root: root.canonicalize()?, files: BTreeMap::new() };
        let is_source = |path: &&PathBuf| {
            is_cxx(path) || path.extension().is_some_and(|own| own == "c" || own == "rs")
        };
        let mut open = Vec::from_iter(
            inputs.iter().filter(is_source).map(|own| (sources.locate(own), is_cxx(own))),
        );
        while let Some((path, is_in_cxx)) = open.pop() {
            let real = path
                .canonicalize()
                .ok()
                .filter(|own| own.is_file() && !sources.files.contains_key(&path));
            let Some(name) =
                real.as_ref().and_then(|own| own.strip_prefix(&sources.root).ok()?.to_str())
            else {
                continue;
            };
            let file =
                File::parse(name.into(), std::fs::read(&path)?.into(), is_in_cxx || is_cxx(&path));
            for header in file.includes() {
                let folders =
                    path.parent().into_iter().chain(include_folders.iter().map(PathBuf::as_path));
                let mut places = folders.map(|folder| sources.locate(&folder.join(&header)));
                open.extend(places.find(|place| place.is_file()).map(|place| (place, file.is_cxx)));
            }
            sources.files.insert(path, file);
        }
        Ok(sources)
    }

    /// Whether there is no file that a patch could change.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The absolute path and the new text of each file that has been edited.
    pub fn edited(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        let edited = self.files.iter().filter(|(_, file)| file.is_edited);
        edited.map(|(path, file)| (path.as_path(), &*file.bytes))
    }

    /// The text of each Rust file, by its path from the working directory.
    pub fn rust_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files().filter(|file| file.is_rust()).map(|file| (&*file.name, &*file.bytes))
    }

    /// The path from the working directory of an input that is among these.
    pub fn name_of(&self, input: &Path) -> Option<&str> {
        self.files.get(&self.locate(input)).map(|file| &*file.name)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &File> {
        self.files.values()
    }

    pub(crate) fn named(&self, name: &str) -> &File {
        self.files().find(|file| &*file.name == name).expect("a file keeps its name through edits")
    }

    /// The file of a frame, and the offset of its line and column.
    pub(crate) fn find(&self, frame: &SourceFrame) -> Option<(&File, usize)> {
        let file = self.files.get(&self.locate(frame.file.as_deref()?.as_ref()))?;
        Some((file, file.offset_of(frame.line?, frame.column)?))
    }

    /// The same sources, with this version of one file.
    pub(crate) fn with(&self, file: File) -> Sources {
        let mut sources = self.clone();
        sources
            .files
            .values_mut()
            .filter(|own| own.name == file.name)
            .for_each(|own| *own = file.clone());
        sources
    }

    fn locate(&self, path: &Path) -> PathBuf {
        let mut plain = PathBuf::new();
        for component in self.root.join(path).components() {
            match component {
                Component::ParentDir => _ = plain.pop(),
                other => plain.push(other),
            }
        }
        plain
    }
}

fn is_cxx(path: &Path) -> bool {
    path.extension().is_some_and(|own| CXX_EXTENSIONS.iter().any(|known| own == *known))
}

impl File {
    pub fn parse(name: Rc<str>, bytes: Rc<[u8]>, is_cxx: bool) -> File {
        let language = match () {
            _ if name.ends_with(".rs") => tree_sitter_rust::LANGUAGE,
            _ if is_cxx => tree_sitter_cpp::LANGUAGE,
            _ => tree_sitter_c::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&language.into()).expect("the grammars suit their library");
        let tree =
            parser.parse(&bytes, None).expect("a parser with a language always gives a tree");
        File { name, bytes, is_cxx, is_edited: false, tree }
    }

    /// `None` if two edits overlap. Insertions at one place keep their order.
    pub fn edited(&self, edits: &[Edit]) -> Option<File> {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let (mut bytes, mut done) = (Vec::new(), 0);
        for Edit { range, text } in edits {
            bytes.extend(self.bytes.get(done..range.start)?);
            bytes.extend(text);
            done = range.end;
        }
        bytes.extend(&self.bytes[done..]);
        let is_edited = self.is_edited || *bytes != *self.bytes;
        Some(File { is_edited, ..File::parse(self.name.clone(), bytes.into(), self.is_cxx) })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The smallest node at an offset.
    pub fn node_at(&self, offset: usize) -> Node<'_> {
        self.root().descendant_for_byte_range(offset, offset + 1).unwrap_or(self.root())
    }

    /// Empty if it is not UTF-8, which only comments and literals may be.
    pub fn text(&self, node: Node<'_>) -> &str {
        node.utf8_text(&self.bytes).unwrap_or_default()
    }

    pub fn is_header(&self) -> bool {
        self.name.rsplit('.').next().is_some_and(|own| own.starts_with(['h', 'i']))
    }

    pub fn is_rust(&self) -> bool {
        self.name.ends_with(".rs")
    }

    /// The names in its `#include` lines, or the paths at which its modules can be.
    pub fn includes(&self) -> Vec<String> {
        if self.is_rust() {
            return rust::module_paths(self);
        }
        let lines =
            syntax::descendants(self.root()).filter(|node| node.kind() == "preproc_include");
        let paths = lines.filter_map(|line| line.child_by_field_name("path"));
        paths.map(|path| self.text(path).trim_matches(['"', '<', '>']).to_owned()).collect()
    }

    /// The same file, with the system header among its includes.
    pub fn including(&self, header: &str) -> Option<File> {
        if self.includes().iter().any(|own| own == header) {
            return Some(self.clone());
        }
        let line = format!("#include <{header}>{}", self.line_end());
        let top = syntax::top_level_items(self.root());
        let first_code =
            top.iter().position(|own| own.kind() == "function_definition").unwrap_or(top.len());
        let includes =
            Vec::from_iter(top[..first_code].iter().filter(|own| own.kind() == "preproc_include"));
        let is_later =
            |own: &&&Node<'_>| self.text(***own).contains('"') || self.text(***own) > line.as_str();
        let after_system = includes.iter().skip_while(|own| self.text(***own).contains('"'));
        let at = match (after_system.clone().find(is_later), includes.last()) {
            (Some(later), _) => later.start_byte(),
            (None, Some(last)) => last.end_byte(),
            (None, None) => top.iter().find(|own| !own.kind().starts_with("preproc"))?.start_byte(),
        };
        self.edited(&[Edit::insert(at, line)])
    }

    /// `wanted`, with a number if the file uses that name already.
    pub fn fresh_name(&self, wanted: &str) -> String {
        let words = syntax::descendants(self.root()).filter(|node| syntax::is_name(*node));
        let used = Vec::from_iter(words.map(|word| self.text(word)));
        syntax::unused_name(wanted, &used)
    }

    /// With no column, that of the line's first token.
    fn offset_of(&self, line: u32, column: Option<u32>) -> Option<usize> {
        let mut lines = self.bytes.split_inclusive(|&byte| byte == b'\n');
        let start: usize =
            lines.by_ref().take((line as usize).checked_sub(1)?).map(<[u8]>::len).sum();
        let text = lines.next()?;
        let indent = text.len() - text.trim_ascii_start().len();
        Some(
            start
                + (column.unwrap_or(0).saturating_sub(1) as usize).max(indent).min(text.len() - 1),
        )
    }
}
