//! Steps a pointer through a loop, rather than extending and scaling an index in every round.
//!
//! That is right only if the index does not wrap, which holds when no object spans 2 GiB and every round uses it.

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Block, Builder, Function, Op, Scalar, Type, Value, Values};

use super::Editor;
use super::address::{Indexed, indexed_address};
use super::alias::strip_offset;
use super::loops::{Loop, Loops, jump_args};
use super::rules::operands;
use super::variables::homes;

/// More pointers than this would not stay in registers.
const MAX_POINTERS: usize = 5;
const DEPTH: u32 = 5;

pub fn run(function: &mut Function) {
    let loops = Loops::standardised(function);
    let homes = homes(function);
    for id in loops.all.keys().filter(|&id| loops.all[id].is_innermost) {
        let (header, preheader, latch) = (loops.all[id].header, loops.preheader(id), loops.latch(id));
        let params = function[header].params.clone();
        let (starts, nexts) = (jump_args(function, preheader), jump_args(function, latch));
        let view = View { loops: &loops, homes: &homes, id, params, starts, nexts };
        let sure = loops.all[id].blocks.iter().filter(|&&block| loops.dominators.dominates(block, latch));
        let accesses = sure.flat_map(|&block| function[block].insts.iter().copied());
        let accesses: Vec<Value> = accesses.filter(|&inst| view.is_candidate(function, inst)).collect();
        let mut stepped: Vec<(Value, Value)> = Vec::new();
        let moved = |inst: Value| strip_offset(function, function[inst].args[0]).0;
        let mut distinct: Vec<Value> = accesses.iter().map(|&inst| moved(inst)).collect();
        distinct.sort_unstable();
        distinct.dedup();
        if distinct.len() > MAX_POINTERS || function[header].cold {
            continue;
        }
        for old in distinct {
            stepped.extend(view.step(function, old, [preheader, header, latch]).map(|new| (old, new)));
        }
        for inst in accesses {
            let (old, offset) = strip_offset(function, function[inst].args[0]);
            if let Some(&(_, new)) = stepped.iter().find(|pair| pair.0 == old) {
                let offset = function.constant(Type::I64, offset as u64);
                let pointer = function.add_value(Op::PtrAdd, Type::PTR, &[new, offset]);
                function[header].insts.insert(0, pointer);
                function[inst].args[0] = pointer;
            }
        }
    }
}

struct View<'a> {
    loops: &'a Loops,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    id: Loop,
    params: Values,
    starts: Values,
    nexts: Values,
}

impl View<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.loops.contains(self.id, home))
    }

    fn is_candidate(&self, function: &Function, inst: Value) -> bool {
        let is_access = match function[inst].op {
            Op::Load(_) | Op::Store(_) | Op::MaskedLoad(_) | Op::MaskedStore(_) => true,
            Op::Gather { .. } | Op::Scatter { .. } => function[function[inst].args[1]].op.is_constant(),
            _ => false,
        };
        is_access
            && Indexed::of(function, function[inst].args[0]).is_some_and(|Indexed { base, index, .. }| {
                function.ty(index) == Type::I32
                    && self.is_invariant(base)
                    && !self.is_invariant(index)
                    && self.is_linear(function, index, DEPTH)
            })
    }

    /// The start and the step of a parameter that grows by the same amount in each round.
    fn counter(&self, function: &Function, value: Value) -> Option<(Value, Value)> {
        let position = self.params.iter().position(|&param| param == value)?;
        let (x, y) = operands(function, Binary::Add, self.nexts[position])?;
        let (_, step) = [(x, y), (y, x)].into_iter().find(|&(x, step)| x == value && self.is_invariant(step))?;
        Some((self.starts[position], step))
    }

    fn is_linear(&self, function: &Function, value: Value, depth: u32) -> bool {
        let inst = &function[value];
        let is_linear = |arg: usize| self.is_linear(function, inst.args[arg], depth - 1);
        let is_scaled = |arg: usize| is_linear(arg) && self.is_invariant(inst.args[1 - arg]);
        match inst.op {
            _ if self.is_invariant(value) || self.counter(function, value).is_some() => true,
            _ if depth == 0 => false,
            Op::Binary(Binary::Add | Binary::Sub) => is_linear(0) && is_linear(1),
            Op::Binary(Binary::Mul) => is_scaled(0) || is_scaled(1),
            Op::Binary(Binary::Shl) => is_scaled(0),
            Op::Cast(davit_ir::Cast::Trunc) => is_linear(0),
            _ => false,
        }
    }

    /// Emits a linear value as it is in the first round.
    fn at_first(&self, editor: &mut Editor, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        if let Some((start, _)) = self.counter(editor.function, value) {
            return start;
        }
        let davit_ir::Inst { op, ty, args } = editor.function[value].clone();
        let args: Values = args.into_iter().map(|arg| self.at_first(editor, arg)).collect();
        editor.emit(op, ty, &args)
    }

    /// Emits how much a linear value grows in each round.
    fn growth(&self, editor: &mut Editor, value: Value) -> Value {
        let davit_ir::Inst { op, ty, args } = editor.function[value].clone();
        if self.is_invariant(value) {
            return editor.constant(ty, 0);
        }
        if let Some((_, step)) = self.counter(editor.function, value) {
            return step;
        }
        // A product has one factor that stays, even if neither changes.
        let is_product = matches!(op, Op::Binary(Binary::Mul | Binary::Shl));
        let factor = is_product.then(|| usize::from(self.is_invariant(args[1])));
        let operand = |(at, arg)| if factor == Some(at) { arg } else { self.growth(editor, arg) };
        let args: Values = args.into_iter().enumerate().map(operand).collect();
        editor.emit(op, ty, &args)
    }

    /// Adds a parameter that equals `pointer` in every round.
    fn step(&self, function: &mut Function, pointer: Value, [preheader, header, latch]: [Block; 3]) -> Option<Value> {
        let Indexed { base, index, scale, .. } = Indexed::of(function, pointer)?;
        let stepped = function.add_param(header, Type::PTR);
        let mut editor = Editor::new(function, preheader);
        let (first, growth) = (self.at_first(&mut editor, index), self.growth(&mut editor, index));
        let (first, growth) =
            (indexed_address(&mut editor, base, first, scale), editor.resize(Scalar::I64, true, growth));
        let bytes = editor.binary_const(Binary::Mul, growth, scale.into());
        // Stepping before the loop's test, and not on the edge back, saves a jump.
        let last = match self.loops.dominators.predecessors(latch) {
            &[test] if editor.function[latch].insts.is_empty() => test,
            _ => latch,
        };
        let next = function.add_value(Op::PtrAdd, Type::PTR, &[stepped, bytes]);
        let tested = function[last].terminator.operand();
        let insts = &mut function[last].insts;
        insts.insert(insts.len() - usize::from(tested.is_some() && insts.last().copied() == tested), next);
        for (from, arg) in [(preheader, first), (latch, next)] {
            function[from].terminator.edges_mut()[0].args.push(arg);
        }
        Some(stepped)
    }
}
