//! Prints the debug information: source lines where DWARF has them, and the names of variables.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::image::{Lines, SourceFrame};
use crate::ir::{escaped, listed};
use crate::linker::{ALIGNMENT, ImageId, Linker};

pub(super) struct Tables<'a> {
    linker: &'a Linker<'a>,
    lines: BTreeMap<ImageId, Lines<'a>>,
    text: String,
    /// The numbers of the nodes that are printed only once, by their texts.
    shared: FxHashMap<String, u32>,
    unit: u32,
}

impl<'a> Tables<'a> {
    pub fn new(linker: &'a Linker<'a>, lines: BTreeMap<ImageId, Lines<'a>>) -> Tables<'a> {
        Tables {
            linker,
            lines,
            text: String::new(),
            shared: FxHashMap::default(),
            unit: linker.new_metadata(),
        }
    }

    fn add(&mut self, node: &str) -> u32 {
        let number = self.linker.new_metadata();
        _ = writeln!(self.text, "!{number} = {node}");
        number
    }

    fn share(&mut self, node: String) -> u32 {
        if let Some(&number) = self.shared.get(&node) {
            return number;
        }
        let number = self.add(&node);
        *self.shared.entry(node).or_insert(number)
    }

    fn file(&mut self, path: &str, directory: &str) -> u32 {
        self.share(format!(
            "!DIFile(filename: \"{}\", directory: \"{}\")",
            escaped(path),
            escaped(directory)
        ))
    }

    /// The attachment that says which file a definition came from.
    pub fn image_mark(&mut self, image: ImageId) -> String {
        let node = format!("!{{!\"{}\"}}", escaped(&self.linker.images[image].path));
        format!(" !forebode.image !{}", self.share(node))
    }

    fn subprogram(&mut self, symbol: &str, file: u32) -> String {
        let (ty, unit) = (self.share("!DISubroutineType(types: !{})".to_owned()), self.unit);
        let name = escaped(symbol);
        format!(
            "distinct !DISubprogram(name: \"{name}\", linkageName: \"{name}\", file: !{file}, \
             type: !{ty}, spFlags: DISPFlagDefinition, unit: !{unit})"
        )
    }

    /// Describes a function and the `locations` that its instructions name, if it has lines.
    pub fn function(&mut self, id: ImageId, entry: u64, locations: &[(u32, u64)]) -> Option<u32> {
        let outermost = self.lines.get(&id)?.frames_at(entry).pop()?;
        let file = self.file(&outermost.path, &outermost.directory);
        let name = outermost.function.unwrap_or_else(|| self.linker.images[id].name_at(entry));
        let node = self.subprogram(&name, file);
        let function = self.add(&node);
        for &(number, address) in locations {
            let mut place = format!("!DILocation(line: 0, scope: !{function})");
            for (depth, frame) in self.lines[&id].frames_at(address).iter().rev().enumerate() {
                let outer = (depth > 0).then(|| self.share(place));
                place = self.location(frame, function, outer);
            }
            _ = writeln!(self.text, "!{number} = {place}");
        }
        Some(function)
    }

    /// A place in `function` itself, or in one that was inlined at the place `outer`.
    fn location(&mut self, frame: &SourceFrame, function: u32, outer: Option<u32>) -> String {
        let (SourceFrame { line, column, .. }, file) =
            (frame, self.file(&frame.path, &frame.directory));
        let (scope, inlined) = match outer {
            Some(outer) => {
                let node = self.subprogram(frame.function.as_deref().unwrap_or_default(), file);
                (self.share(node), format!(", inlinedAt: !{outer}"))
            }
            None => {
                let node = format!(
                    "!DILexicalBlockFile(scope: !{function}, file: !{file}, discriminator: 0)"
                );
                (self.share(node), String::new())
            }
        };
        format!("!DILocation(line: {line}, column: {column}, scope: !{scope}{inlined})")
    }

    /// Describes the variables of an image as one structure, with a member for each symbol.
    pub fn variables(&mut self, id: ImageId) -> u32 {
        let image = &self.linker.images[id];
        let (range, mut members) = (image.variables.range.clone(), Vec::new());
        let start = range.start / ALIGNMENT * ALIGNMENT;
        for (own, name) in names_of_variables(self.linker, id) {
            let (size, offset, name) =
                (8 * (own.end - own.start), 8 * (own.start - start), escaped(name));
            let ty = self.share(format!("!DIBasicType(name: \"bytes\", size: {size})"));
            members.push(self.add(&format!(
                "!DIDerivedType(tag: DW_TAG_member, name: \"{name}\", baseType: !{ty}, size: {size}, offset: {offset})"
            )));
        }
        let (size, members) =
            (8 * (range.end - start), listed(members.iter().map(|own| format!("!{own}"))));
        let ty = self.add(&format!(
            "!DICompositeType(tag: DW_TAG_structure_type, size: {size}, elements: !{{{members}}})"
        ));
        let name = escaped(image.name());
        let variable = self.add(&format!(
            "distinct !DIGlobalVariable(name: \"{name}\", type: !{ty}, isLocal: true, isDefinition: true)"
        ));
        self.add(&format!("!DIGlobalVariableExpression(var: !{variable}, expr: !DIExpression())"))
    }

    pub fn finish(mut self) -> String {
        let (file, unit) = (self.file("machine code", ""), self.unit);
        let version = self.add("!{i32 2, !\"Debug Info Version\", i32 3}");
        format!(
            "{}!{unit} = distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, emissionKind: FullDebug)\n\
             !llvm.dbg.cu = !{{!{unit}}}\n!llvm.module.flags = !{{!{version}}}\n",
            self.text
        )
    }
}

/// A variable that has no symbol is called by its address, and reaches to the next that is known.
fn names_of_variables(linker: &Linker<'_>, id: ImageId) -> Vec<(Range<u64>, String)> {
    let (image, reached) = (&linker.images[id], linker.reached());
    let range = image.variables.range.clone();
    let symbols = image.symbols.range(range.clone()).filter(|own| own.1.size > 0);
    let mut starts =
        BTreeMap::from_iter(reached.variables.range((id, 0)..(id + 1, 0)).map(|own| (own.1, None)));
    starts.extend(symbols.map(|(&address, symbol)| (address, Some(symbol))));
    let mut names: Vec<(Range<u64>, String)> = Vec::new();
    for (&start, symbol) in &starts {
        let next = starts.range(start + 1..).next().map_or(range.end, |own| *own.0);
        match symbol {
            _ if names.last().is_some_and(|last| last.0.contains(&start)) => {}
            None => names.push((start..next, format!("{start:#x}"))),
            Some(symbol) => {
                // gcc numbers the statics of functions.
                let name = symbol
                    .name
                    .trim_end_matches(|own: char| own.is_ascii_digit())
                    .strip_suffix('.');
                let end = start.saturating_add(symbol.size).min(range.end);
                names.push((start..end, linker.host.source_name(name.unwrap_or(&symbol.name))));
            }
        }
    }
    names
}
