//! Writes out the instructions of a plan, with the checks that make them exit.
//!
//! The code touches three kinds of memory: the slots that the plan has checked, its
//! [`Workspace`], and the bytes of a window or of a grant. The analysed program chooses only
//! guest addresses, and those only select a window.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::{FunctionBuilder, Switch};
use rustc_hash::FxHashMap;

use super::Form;
use super::arithmetic::{self, Operands, narrow_type};
use super::backend::Backend;
use super::path::{Content, Path, add, constant};
use super::plan::{Plan, Point};
use crate::access::AccessKind;
use crate::batch::{PageBits, Topic};
use crate::memory::layout::PAGE_SIZE;
use crate::program::quick::Weight;
use crate::program::{CallSite, Op, Site, Slot};
use crate::unchecked::workspace::{self, Bits, Note, Window, Workspace};

/// For memory that is known to be there, but may be unaligned.
const GUEST: MemFlagsData = MemFlagsData::new().with_notrap();
const OWN: MemFlagsData = MemFlagsData::trusted();

/// What the numbers that compiled code gives out stand for.
#[derive(Debug, Default)]
pub(super) struct Legend {
    pub exits: Vec<Point>,
    pub topics: Vec<Topic>,
}

/// The arguments are the workspace, the first slot and the number of an entry. The code returns the
/// number of an exit.
pub(super) fn emit(
    code: &mut FunctionBuilder<'_>,
    arguments: &[Value],
    (backend, plan, form): (&Backend, &Plan<'_>, Form),
) -> Legend {
    let &[workspace, slots, entry] = arguments else { unreachable!("a unit has three parameters") };
    let done = code.ins().load(I64, OWN, workspace, offset_of!(Workspace, done) as i32);
    let next_note = add(code, workspace, offset_of!(Workspace, notes) as u64);
    let mut emitter = Emitter {
        epilogue: block_with(code, 3),
        code,
        backend,
        plan,
        form,
        workspace,
        slots,
        point: Point { scope: 0, site: plan.entries[0] },
        path: Path::new(done, next_note),
        exit: None,
        joins: FxHashMap::default(),
        todo: Vec::new(),
        legend: Legend::default(),
    };
    emitter.dispatch(entry);
    while let Some((block, task)) = emitter.todo.pop() {
        emitter.code.switch_to_block(block);
        emitter.carry_out(task);
    }
    emitter.end();
    emitter.legend
}

/// What a block is yet to be filled with.
enum Task {
    /// The code from a point at which paths join.
    Join(Point),
    /// The way from a branch to one of its targets.
    Edge(Path, Point, Site),
    Enter(Path, Point),
    Exit(Path, Point),
}

struct Emitter<'e, 'f> {
    code: &'e mut FunctionBuilder<'f>,
    backend: &'e Backend,
    plan: &'e Plan<'e>,
    form: Form,
    workspace: Value,
    slots: Value,
    /// Takes the two counts and the number of the exit.
    epilogue: Block,
    /// The instruction that is being written.
    point: Point,
    path: Path,
    /// The exit before that instruction, once it has needed one.
    exit: Option<Block>,
    /// Each takes the two counts.
    joins: FxHashMap<Point, Block>,
    todo: Vec<(Block, Task)>,
    legend: Legend,
}

impl<'f> Operands<'f> for Emitter<'_, 'f> {
    fn code(&mut self) -> &mut FunctionBuilder<'f> {
        self.code
    }

    fn get(&mut self, slot: Slot, ty: Type) -> Value {
        self.content(slot, ty).as_type(self.code, ty)
    }

    fn constant(&self, slot: Slot) -> Option<u64> {
        self.plan.constant(self.point.scope, slot)
    }

    fn set(&mut self, slot: Slot, value: Value) {
        self.path.set(self.place_of(slot), Content::Computed(value));
    }

    fn exit_if(&mut self, condition: Value) {
        let (exit, onward) = (self.exit(), self.code.create_block());
        self.code.ins().brif(condition, exit, &[], onward, &[]);
        self.code.switch_to_block(onward);
    }
}

impl Emitter<'_, '_> {
    fn dispatch(&mut self, entry: Value) {
        let (mut switch, entries) = (Switch::new(), &self.plan.entries);
        let mut enter =
            |site| self.plan_block(Task::Enter(self.path.clone(), Point { scope: 0, site }));
        let blocks = Vec::from_iter(entries.iter().map(|&site| enter(site)));
        (1..).zip(&blocks[1..]).for_each(|(number, &block)| switch.set_entry(number, block));
        let entry = self.code.ins().ireduce(I32, entry);
        switch.emit(self.code, entry, blocks[0]);
    }

    fn end(&mut self) {
        self.code.switch_to_block(self.epilogue);
        let &[done, next_note, exit] = self.code.block_params(self.epilogue) else {
            unreachable!()
        };
        self.code.ins().store(OWN, done, self.workspace, offset_of!(Workspace, done) as i32);
        self.code.ins().store(
            OWN,
            next_note,
            self.workspace,
            offset_of!(Workspace, end_of_notes) as i32,
        );
        self.code.ins().return_(&[exit]);
    }

    fn plan_block(&mut self, task: Task) -> Block {
        let block = block_with(self.code, if matches!(task, Task::Join(_)) { 2 } else { 0 });
        self.todo.push((block, task));
        block
    }

    fn carry_out(&mut self, task: Task) {
        let mut next = match task {
            Task::Join(point) => {
                let counts = self.code.block_params(self.joins[&point]);
                self.path = Path::new(counts[0], counts[1]);
                Some(point)
            }
            Task::Edge(path, point, target) => {
                (self.path, self.point, self.exit) = (path, point, None);
                self.jump(target)
            }
            Task::Enter(path, point) => {
                self.path = path;
                self.go_to(point)
            }
            Task::Exit(path, point) => {
                self.path = path;
                return self.leave_at(point);
            }
        };
        while let Some(point) = next {
            (self.point, self.exit) = (point, None);
            next = self.instruction();
        }
    }

    /// Returns the point with which the same path goes on, if it does.
    fn instruction(&mut self) -> Option<Point> {
        match *self.plan.program.op(self.point.site) {
            Op::Jump { to } => return self.jump(to),
            Op::Branch { predicate, bits, a, b, then, otherwise } => {
                let holds = arithmetic::comparison(self, predicate, bits, [a, b]);
                let edges = self.edges();
                self.code.ins().brif(holds, edges[&then], &[], edges[&otherwise], &[]);
                return None;
            }
            Op::Switch(ref table) => {
                let (value, edges, mut switch) =
                    (self.get(table.value, I64), self.edges(), Switch::new());
                let cases = FxHashMap::from_iter(table.cases.iter().copied());
                cases
                    .into_iter()
                    .for_each(|(case, site)| switch.set_entry(case.into(), edges[&site]));
                switch.emit(self.code, value, edges[&table.default]);
                return None;
            }
            Op::Call(ref call) => return self.call(call),
            Op::Return { value, words } => return self.return_from_call(value, words),
            Op::Nop => {}
            Op::Move { dst, src } => {
                let content = self.content(src, I64);
                self.path.set(self.place_of(dst), content);
            }
            Op::ThreadLocal { dst, offset } => {
                let locals = self.field(offset_of!(Workspace, thread_locals));
                let address = add(self.code, locals, offset);
                self.set(dst, address);
            }
            Op::CheckWritten { flag, .. } => {
                let flag = self.get(flag, I64);
                let is_unwritten = self.code.ins().icmp_imm_s(IntCC::Equal, flag, 0);
                self.exit_if(is_unwritten);
            }
            Op::CheckAligned { remainder } => {
                let remainder = self.get(remainder, I64);
                let is_misaligned = self.code.ins().icmp_imm_s(IntCC::NotEqual, remainder, 0);
                self.exit_if(is_misaligned);
            }
            Op::CheckIndex { index, length, .. } => {
                let [index, length] = [index, length].map(|own| self.get(own, I64));
                self.exit_if_above(IntCC::UnsignedGreaterThanOrEqual, index, length);
            }
            Op::Load { size, dst, at } => {
                let address = arithmetic::address(self, at);
                self.access(AccessKind::Read, address, size.into(), dst);
            }
            Op::Store { size, src, at } => {
                let address = arithmetic::address(self, at);
                self.access(AccessKind::Write, address, size.into(), src);
            }
            Op::LoadWide { size, dst, address } => {
                let (address, is_scripted) =
                    (self.get(address, I64), self.field(offset_of!(Workspace, has_script)));
                self.exit_if(is_scripted);
                self.access(AccessKind::Read, address, size, dst);
            }
            Op::StoreWide { size, src, address } => {
                let address = self.get(address, I64);
                self.access(AccessKind::Write, address, size, src);
            }
            ref op => arithmetic::compile(self, op),
        }
        self.count();
        self.go_to(self.point.next())
    }

    fn count(&mut self) {
        self.path.done.1 = self.weight_with_this();
    }

    fn weight_with_this(&self) -> Weight {
        self.path.done.1.plus(Weight::of(&self.plan.program.code[self.point.site.index()]))
    }

    /// A block for each target of the jump here.
    fn edges(&mut self) -> FxHashMap<Site, Block> {
        let targets = self.plan.successors(self.point);
        let edge = |target: Point| {
            (target.site, self.plan_block(Task::Edge(self.path.clone(), self.point, target.site)))
        };
        targets.into_iter().map(edge).collect()
    }

    /// A jump changes nothing, so if the thread may have to stop after it, it is left to the interpreter.
    fn jump(&mut self, target: Site) -> Option<Point> {
        let (Point { scope, site }, is_guarded) = (self.point, self.form == Form::Guarded);
        if target <= site {
            self.exit_if_beyond_fuel(self.weight_with_this());
        }
        if target <= site && is_guarded {
            let (next_note, count) = self.path.notes;
            let next_note = add(self.code, next_note, u64::from(count) * size_of::<Note>() as u64);
            let limit = offset_of!(Workspace, notes) + workspace::BATCH * size_of::<Note>();
            let limit = add(self.code, self.workspace, limit as u64);
            self.exit_if_above(IntCC::UnsignedGreaterThan, next_note, limit);
            self.exit_at_anchor(target);
        }
        let mut loops = self.plan.function(self.point).loops(self.plan.program).range(..=site);
        let leaves_loop =
            loops.any(|(&first, &last)| site <= last && !(first..=last).contains(&target));
        if is_guarded && scope == 0 && leaves_loop {
            let [first, last] =
                [0, 8].map(|own| self.field(offset_of!(Workspace, enclosure) + own));
            let target = constant(self.code, target.0.into());
            self.exit_if_above(IntCC::UnsignedGreaterThan, first, target);
            self.exit_if_above(IntCC::UnsignedGreaterThan, target, last);
        }
        self.count();
        self.go_to(self.point.at(target))
    }

    fn call(&mut self, call: &CallSite) -> Option<Point> {
        let start = self.plan.callee_of(self.point).expect("only inlined calls are compiled");
        self.exit_if_beyond_fuel(self.path.done.1);
        if self.form == Form::Guarded {
            self.exit_at_anchor(self.point.site);
            self.take_note(Topic { site: self.point.site, writes: false, size: 0 }, self.workspace);
        }
        let (callee, base) = (self.plan.function(start), self.plan.scopes[start.scope].base);
        let mut contents = vec![(Slot::ZERO, Content::Constant(0))];
        for (index, slot) in Slot::FIRST_PARAMETER.span(callee.parameters).enumerate() {
            let argument = call.arguments.get(index);
            contents
                .push((slot, argument.map_or(Content::Constant(0), |&own| self.content(own, I64))));
        }
        let preset = (callee.slots - callee.preset.len() as u32..).zip(&callee.preset);
        contents.extend(preset.map(|(slot, &word)| (Slot(slot), Content::Constant(word))));
        // An exit fills in the constants.
        contents.retain(|own| self.plan.constant(start.scope, own.0).is_none());
        contents.into_iter().for_each(|(slot, content)| self.path.set(base + slot.0, content));
        self.count();
        self.go_to(start)
    }

    fn return_from_call(&mut self, value: Slot, words: u32) -> Option<Point> {
        let scope = self.plan.scopes[self.point.scope];
        let caller = scope.called_at.expect("only inlined returns are compiled");
        let Op::Call(call) = self.plan.program.op(caller.site) else {
            unreachable!("it is a call")
        };
        for word in 0..call.result_words {
            let content = if word < words {
                self.content(value.plus(word), I64)
            } else {
                Content::Constant(0)
            };
            self.path.set(self.plan.scopes[caller.scope].base + call.result.0 + word, content);
        }
        self.path.forget_from(scope.base);
        self.count();
        self.go_to(caller.next())
    }

    /// Returns the point if no other path leads there, so that this one can go on.
    fn go_to(&mut self, point: Point) -> Option<Point> {
        match self.plan.points.get(&point) {
            Some(1) => return Some(point),
            Some(_) => {
                if !self.joins.contains_key(&point) {
                    let block = self.plan_block(Task::Join(point));
                    self.joins.insert(point, block);
                }
                let counts = self.settle(point);
                self.code.ins().jump(self.joins[&point], &counts.map(BlockArg::from));
            }
            None => self.leave_at(point),
        }
        None
    }

    fn settle(&mut self, point: Point) -> [Value; 2] {
        self.path.settle(self.code, self.slots, |slot| self.plan.is_needed(point, slot))
    }

    fn leave_at(&mut self, point: Point) {
        let [done, next_note] = self.settle(point);
        let number = constant(self.code, self.legend.exits.len() as u64);
        self.legend.exits.push(point);
        self.code.ins().jump(self.epilogue, &[done, next_note, number].map(BlockArg::from));
    }

    /// The block that exits before the instruction here.
    fn exit(&mut self) -> Block {
        let exit =
            self.exit.unwrap_or_else(|| self.plan_block(Task::Exit(self.path.clone(), self.point)));
        self.code.set_cold_block(exit);
        *self.exit.insert(exit)
    }

    fn exit_if_above(&mut self, above: IntCC, value: Value, bound: Value) {
        let is_above = self.code.ins().icmp(above, value, bound);
        self.exit_if(is_above);
    }

    fn exit_if_beyond_fuel(&mut self, since_join: Weight) {
        let done = add(self.code, self.path.done.0, since_join.bits());
        let most = self.field(offset_of!(Workspace, most));
        self.exit_if_above(IntCC::UnsignedGreaterThan, done, most);
    }

    /// The loop that is being recorded does not start again.
    fn exit_at_anchor(&mut self, site: Site) {
        let mut is_anchor = self.sites_among(offset_of!(Workspace, anchors), &[site]);
        if self.point.scope == 0 && !matches!(self.plan.program.op(self.point.site), Op::Call(_)) {
            let (first, none) =
                (self.field(offset_of!(Workspace, enclosure)), constant(self.code, 0));
            let is_recorded = self.code.ins().icmp_imm_s(IntCC::Equal, first, i64::from(site.0));
            is_anchor = self.code.ins().select(is_recorded, none, is_anchor);
        }
        self.exit_if(is_anchor);
    }

    /// A thread would pause before the next jump anyway, so one test serves all accesses up to there.
    fn exit_if_watched(&mut self, site: Site) {
        if self.path.unwatched.iter().any(|sites| sites.contains(&site.0)) {
            return;
        }
        let program = self.plan.program;
        let goes_on = |own: &Site| {
            own.0 / Bits::WORD == site.0 / Bits::WORD
                && self.plan.points.contains_key(&self.point.at(*own))
                && !matches!(program.op(*own), Op::Call(_))
                && program.op(*own).targets(*own).is_none()
        };
        let is_own = site == self.point.site;
        let onward = (site.0 + 1..).map(Site).take_while(|own| is_own && goes_on(own));
        let sites = Vec::from_iter([site].into_iter().chain(onward));
        self.path.unwatched.push(site.0..=sites[sites.len() - 1].0);
        let is_watched = self.sites_among(offset_of!(Workspace, watched), &sites);
        self.exit_if(is_watched);
    }

    /// Not zero if the [`Bits`] at this offset have any of the `sites`, which lie in one word.
    fn sites_among(&mut self, bits: usize, sites: &[Site]) -> Value {
        let index = i64::from(sites[0].0 / Bits::WORD);
        let [words, count] =
            [offset_of!(Bits, words), offset_of!(Bits, count)].map(|own| self.field(bits + own));
        let is_there = self.code.ins().icmp_imm_s(IntCC::UnsignedGreaterThan, count, index);
        let (there, zero) = (add(self.code, words, 8 * index as u64), offset_of!(Workspace, zero));
        let zero = add(self.code, self.workspace, zero as u64);
        let address = self.code.ins().select(is_there, there, zero);
        let word = self.code.ins().load(I64, OWN, address, 0);
        let mask = sites.iter().fold(0, |mask, site| mask | 1 << (site.0 % Bits::WORD));
        let mask = constant(self.code, mask);
        self.code.ins().band(word, mask)
    }

    /// Moves `size` bytes between memory and the slots from `first`.
    fn access(&mut self, kind: AccessKind, address: Value, size: u32, first: Slot) {
        let site = self.plan.scopes[self.point.scope].charged_to.unwrap_or(self.point.site);
        if self.form == Form::Guarded {
            self.exit_if_watched(site);
        }
        let (bytes, known) = self.translate(kind, address, size);
        for (slot, offset) in first.span(size.div_ceil(8)).zip((0..).step_by(8)) {
            let narrow = narrow_type(8 * (size - offset as u32).min(8) as u8);
            if kind.writes() {
                let word = self.get(slot, I64);
                let value = narrow.map_or(word, |ty| self.code.ins().ireduce(ty, word));
                self.code.ins().store(GUEST, value, bytes, offset);
            } else {
                let value = self.code.ins().load(narrow.unwrap_or(I64), GUEST, bytes, offset);
                let word = narrow.map_or(value, |_| self.code.ins().uextend(I64, value));
                self.set(slot, word);
            }
        }
        if self.form == Form::Guarded {
            self.take_note(Topic { site, writes: kind.writes(), size: size as u8 }, address);
        }
        if let Some(known) = known {
            self.drop_note_if_known(known, size);
        }
    }

    /// Where the host keeps these bytes, and the bits of the page's memo from the first of them to the
    /// end of its word. It exits unless the access is a usual one.
    fn translate(&mut self, kind: AccessKind, address: Value, size: u32) -> (Value, Option<Value>) {
        let page = self.code.ins().ushr_imm_s(address, i64::from(PAGE_SIZE.ilog2()));
        let page = self.code.ins().ireduce(I32, page);
        let hash = self.code.ins().imul_imm_s(page, i64::from(Window::MULTIPLIER as i32));
        let index = self.code.ins().ushr_imm_s(hash, i64::from(Window::SHIFT));
        let offset = self.code.ins().ishl_imm_s(index, i64::from(size_of::<Window>().ilog2()));
        let offset = self.code.ins().uextend(I64, offset);
        let window = self.code.ins().iadd(self.workspace, offset);
        let length =
            if kind.writes() { offset_of!(Window, writable) } else { offset_of!(Window, readable) };
        let field = |own: usize| (offset_of!(Workspace, windows.all) + own) as i32;
        let start = self.code.ins().load(I64, OWN, window, field(offset_of!(Window, start)));
        let length = self.code.ins().uload32(OWN, window, field(length));
        let first = self.code.ins().isub(address, start);
        let last = add(self.code, first, u64::from(size) - 1);
        let is_inside = self.code.ins().icmp(IntCC::UnsignedLessThan, last, length);
        let (exit, [inside, outside]) = (self.exit(), [(); 2].map(|()| self.code.create_block()));
        let has_memo = self.form == Form::Guarded && size <= 8;
        let onward = block_with(self.code, 1 + usize::from(has_memo));
        self.code.ins().brif(is_inside, inside, &[], outside, &[]);

        let arguments = |bytes, known: Option<Value>| {
            Vec::from_iter([bytes].into_iter().chain(known).map(BlockArg::from))
        };
        self.code.switch_to_block(inside);
        let bytes = self.code.ins().load(I64, OWN, window, field(offset_of!(Window, bytes)));
        let bytes = self.code.ins().iadd(bytes, first);
        let known = has_memo.then(|| {
            let memo = self.code.ins().uload32(OWN, window, field(offset_of!(Window, memo)));
            self.read_memo(memo, kind, first)
        });
        self.code.ins().jump(onward, &arguments(bytes, known));

        self.code.set_cold_block(outside);
        self.code.switch_to_block(outside);
        let request = constant(self.code, workspace::request(kind, size));
        self.backend.call_opener(self.code, [self.workspace, address, request]);
        let (granted, none) =
            (self.field(offset_of!(Workspace, granted)), has_memo.then(|| constant(self.code, 0)));
        self.code.ins().brif(granted, onward, &arguments(granted, none), exit, &[]);
        self.code.switch_to_block(onward);
        (self.code.block_params(onward)[0], self.code.block_params(onward).get(1).copied())
    }

    /// `offset` is within the page.
    fn read_memo(&mut self, memo: Value, kind: AccessKind, offset: Value) -> Value {
        let (word, byte) =
            (self.code.ins().ushr_imm_s(offset, 3), self.code.ins().band_imm_s(offset, 7));
        let memo = self.code.ins().iadd(self.workspace, memo);
        let place = self.code.ins().iadd(memo, word);
        let half = offset_of!(Workspace, windows.memos)
            + usize::from(kind.writes()) * size_of::<PageBits>();
        let bits = self.code.ins().uload8(I64, OWN, place, half as i32);
        self.code.ins().ushr(bits, byte)
    }

    /// The next note then takes its place. A branch here would often be mispredicted.
    fn drop_note_if_known(&mut self, known: Value, size: u32) {
        let heeds_memos = self.field(offset_of!(Workspace, heeds_memos));
        let known = self.code.ins().band(known, heeds_memos);
        let all = constant(self.code, (1 << size) - 1);
        let missing = self.code.ins().band_not(all, known);
        let next_note = self.path.notes.0;
        let back = add(self.code, next_note, (size_of::<Note>() as u64).wrapping_neg());
        self.path.notes.0 = self.code.ins().select(missing, next_note, back);
    }

    fn take_note(&mut self, topic: Topic, address: Value) {
        let (next_note, count) = self.path.notes;
        let offset = |field: usize| (count as usize * size_of::<Note>() + field) as i32;
        let before = self.code.ins().ireduce(I32, self.path.done.0);
        let steps = self.weight_with_this().steps();
        let step = self.code.ins().iadd_imm_s(before, steps as i64);
        let number = self.code.ins().iconst(I32, self.legend.topics.len() as i64);
        self.code.ins().store(OWN, address, next_note, offset(offset_of!(Note, address)));
        self.code.ins().store(OWN, step, next_note, offset(offset_of!(Note, step)));
        self.code.ins().store(OWN, number, next_note, offset(offset_of!(Note, topic)));
        self.legend.topics.push(topic);
        self.path.notes.1 += 1;
    }

    fn content(&mut self, slot: Slot, ty: Type) -> Content {
        match self.constant(slot) {
            Some(word) => Content::Constant(word),
            None => {
                let place = self.place_of(slot);
                self.path.get(self.code, self.slots, place, ty)
            }
        }
    }

    fn place_of(&self, slot: Slot) -> u32 {
        self.plan.scopes[self.point.scope].base + slot.0
    }

    fn field(&mut self, offset: usize) -> Value {
        self.code.ins().load(I64, OWN, self.workspace, offset as i32)
    }
}

fn block_with(code: &mut FunctionBuilder<'_>, words: usize) -> Block {
    let block = code.create_block();
    (0..words).for_each(|_| _ = code.append_block_param(block, I64));
    block
}
