//! Assembles the assembly in bitcode that lowering cannot read, so that it is translated as all other
//! machine code is.
//!
//! A piece of inline assembly becomes a function of its own, which finds its operands in a buffer and
//! leaves its result there. It returns the number of the label that an `asm goto` has jumped to.
//! Clang chooses its registers. A naked function is assembled whole, and so
//! is assembly at file scope if it defines something. What clang refuses stays as it is, and stops the
//! run that reaches it.

use std::collections::{BTreeMap, BTreeSet};

use inkwell::module::Module;

use super::symbols;
use crate::input::Inputs;
use crate::library::unpack;
use crate::llvm::{Editor, Opcode, Type, TypeKind, Value, edit};
use crate::{Compiler, Error, Library, lower};

/// Begins the names of the functions that are made here.
const NAME: &str = "__asm__";

/// The IR of one function, and what it stands for.
struct Piece {
    name: String,
    definition: String,
    /// The calls of assembly that it replaces. A naked function has none.
    calls: Vec<Value>,
}

/// Returns objects, and leaves the module in need of what they define.
pub(super) fn assemble(
    module: &Module<'_>,
    inputs: &Inputs,
    library: &Library,
) -> Result<Vec<Vec<u8>>, Error> {
    let editor = Editor::new(module);
    let (pieces, mut objects) = (pieces(&editor, library), Vec::new());
    let mut open = Vec::from_iter((!pieces.is_empty()).then_some(&pieces[..]));
    while let Some(batch) = open.pop() {
        let text = String::from_iter(batch.iter().map(|piece| piece.definition.as_str()));
        match object_of("assembly.ll", &text)? {
            Some(object) => {
                objects.push(object);
                batch.iter().for_each(|piece| piece.take_its_place(module, &editor));
            }
            None if batch.len() > 1 => open.extend(batch.chunks(batch.len().div_ceil(2))),
            None => {}
        }
    }
    let text = edit::top_level_assembly(module);
    let defines = |name: &String| {
        text.contains(&format!("{name}:")) && !inputs.natives.is_in_executable(name)
    };
    let lacking = || edit::symbols(module).into_iter().filter(|own| own.is_declaration());
    if !text.is_empty() && lacking().map(symbols::name_of).any(|name| defines(&name)) {
        objects.extend(object_of("assembly.s", &text)?);
    }
    Ok(objects)
}

/// `None` if clang refuses the text.
fn object_of(file: &str, text: &str) -> Result<Option<Vec<u8>>, Error> {
    let folder = unpack(&[(file, text)])?;
    match Compiler::find()?.assemble(&folder.path().join(file), &["-O2", "-w"]) {
        Err(Error::DoesNotCompile { diagnostics, .. }) => {
            tracing::info!(diagnostics, "some assembly cannot be assembled on its own");
            Ok(None)
        }
        object => object.map(Some),
    }
}

fn pieces(editor: &Editor<'_>, library: &Library) -> Vec<Piece> {
    let (mut by_body, mut naked) = (BTreeMap::<String, Vec<Value>>::new(), BTreeSet::new());
    for call in lower::unread_assembly(editor.module, library) {
        let (function, text) = (call.block().function(), call.callee().assembly().0);
        if function.has_keyword_attribute("naked") {
            naked.insert(function.name());
        } else if call.opcode() != Opcode::LLVMInvoke && !reads_frame(&text) {
            by_body.entry(body_for(editor, call)).or_default().push(call);
        }
    }
    let inline = (1..).zip(by_body).map(|(number, (body, calls)): (u32, _)| {
        let name = format!("{NAME}{number}");
        Piece {
            definition: format!("define i32 @{name}(ptr %buffer) nounwind {{\n{body}}}\n"),
            name,
            calls,
        }
    });
    let whole = naked.into_iter().filter_map(|name| {
        let calls = editor.module.function(&name)?.instructions().filter(|own| own.is_call());
        let lines = calls.map(|call| format!("call {}\n", call_text(editor, call, |_| None)));
        let body = String::from_iter(lines);
        let definition =
            format!("define void @{name:?}() naked noinline nounwind {{\n{body}unreachable\n}}\n");
        Some(Piece { name, definition, calls: Vec::new() })
    });
    inline.chain(whole).collect()
}

/// In a function of its own, the stack and frame pointers are not the ones that it asks for. It may
/// still use room that it makes on the stack.
fn reads_frame(text: &str) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|own| text.contains(own));
    has(&["%rsp,", "%rbp,", "(%rbp"]) || has(&["(%rsp"]) && !has(&["push", ", %rsp", ",%rsp"])
}

/// For each argument, its offset in the buffer, unless it is a number that the assembly may need as an
/// immediate. Also gives the size of the buffer.
fn layout(editor: &Editor<'_>, call: Value) -> (Vec<Option<u64>>, u64) {
    let mut end = 0;
    let mut place = |argument: Value| {
        let offset = argument.as_integer().is_none().then_some(end)?;
        end += editor.module.stride(argument.ty()).next_multiple_of(8);
        Some(offset)
    };
    let offsets = Vec::from_iter(call.arguments().map(&mut place));
    let result = if call.ty() == editor.void() { 0 } else { editor.module.stride(call.ty()) };
    (offsets, end.max(result).max(1))
}

fn body_for(editor: &Editor<'_>, call: Value) -> String {
    let (offsets, mut body) = (layout(editor, call).0, String::new());
    for (index, (argument, offset)) in call.arguments().zip(&offsets).enumerate() {
        body.extend(offset.map(|offset| {
            let ty = argument.ty();
            format!("%p{index} = getelementptr i8, ptr %buffer, i64 {offset}\n%a{index} = load {ty}, ptr %p{index}, align 1\n")
        }));
    }
    let text = call_text(editor, call, |index| offsets[index].map(|_| format!("%a{index}")));
    let (assigned, stored) = match call.ty() {
        ty if ty == editor.void() => ("", String::new()),
        ty => ("%result = ", format!("store {ty} %result, ptr %buffer, align 1\n")),
    };
    if call.opcode() != Opcode::LLVMCallBr {
        return format!("{body}{assigned}call {text}\n{stored}ret i32 0\n");
    }
    let labels = 0..call.successors().count();
    let others =
        Vec::from_iter(labels.clone().skip(1).map(|own| format!("label %to{own}"))).join(", ");
    let ends = String::from_iter(labels.map(|own| format!("to{own}:\n{stored}ret i32 {own}\n")));
    format!("{body}{assigned}callbr {text} to label %to0 [{others}]\n{ends}")
}

/// What follows the keyword of the same call, with other names for those of its arguments that `renamed` gives one.
fn call_text(
    editor: &Editor<'_>,
    call: Value,
    renamed: impl Fn(usize) -> Option<String>,
) -> String {
    // The names of structures mean nothing in another module.
    let nameless = |ty: Type| match ty.kind() {
        TypeKind::Struct(_) | TypeKind::Array(..) => format!("[{} x i8]", editor.module.stride(ty)),
        _ => ty.to_string(),
    };
    let arguments = call.arguments().enumerate().map(|(index, argument)| {
        let Some(name) = renamed(index) else { return argument.printed() };
        let pointee = call
            .pointee_of_argument(index as u32)
            .map(|ty| format!("elementtype({}) ", nameless(ty)));
        format!("{} {}{name}", argument.ty(), pointee.unwrap_or_default())
    });
    let (assembly, arguments) = (call.callee().printed(), Vec::from_iter(arguments).join(", "));
    format!("{} {}({arguments})", call.ty(), assembly.trim_start_matches("ptr "))
}

impl Piece {
    fn take_its_place(&self, module: &Module<'_>, editor: &Editor<'_>) {
        if self.calls.is_empty() {
            return edit::drop_body(module, &self.name);
        }
        for &call in &self.calls {
            let (offsets, size) = layout(editor, call);
            let first = call.block().function().instructions().next().unwrap_or(call);
            let buffer = editor.before(first).alloca(editor.int(8).array_of(size), 16);
            editor.before(call);
            for (argument, offset) in call.arguments().zip(offsets) {
                if let Some(offset) = offset {
                    editor.store(argument, editor.advance(buffer, editor.integer(64, offset)));
                }
            }
            let label = editor.call_named(&self.name, editor.int(32), &[buffer]);
            if call.ty() != editor.void() {
                editor.replace(call, editor.load_unaligned(call.ty(), buffer));
            }
            if call.opcode() == Opcode::LLVMCallBr {
                editor.switch(label, &Vec::from_iter(call.successors()));
            }
            editor.remove(call);
        }
    }
}
