//! Copies blocks, simplifying as it goes and leaving out what turns out to be unreachable.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use davit_ir::{Block, Builder, Function, Op, Slot, Value, Values};
use rustc_hash::FxHashMap;

use super::Editor;

pub struct Copier<'s> {
    /// `None` when copying within one function, where a value that is not copied stands for itself.
    source: Option<&'s Function>,
    pub values: FxHashMap<Value, Value>,
    slots: FxHashMap<Slot, Slot>,
}

impl<'s> Copier<'s> {
    pub fn from(source: &'s Function) -> Self {
        Self { source: Some(source), values: FxHashMap::default(), slots: FxHashMap::default() }
    }

    pub fn in_place() -> Self {
        Self { source: None, values: FxHashMap::default(), slots: FxHashMap::default() }
    }

    pub fn bind(&mut self, originals: &[Value], copies: &[Value]) {
        self.values.extend(originals.iter().copied().zip(copies.iter().copied()));
    }

    /// The copy of a constant, or of a value that has been copied or bound.
    pub fn value(&self, target: &mut Function, value: Value) -> Value {
        let Some(source) = self.source else { return self.values.get(&value).copied().unwrap_or(value) };
        match source[value].op {
            op if !op.is_constant() => self.values[&value],
            _ => copy_constant(source, target, value),
        }
    }

    pub fn inst(&mut self, editor: &mut Editor, value: Value) -> Value {
        let inst = self.source.unwrap_or(editor.function)[value].clone();
        let op = match (inst.op, self.source) {
            (Op::Shuffle(picks), Some(source)) => Op::Shuffle(editor.function.intern_list(&source[picks])),
            (Op::SlotAddr(slot), Some(source)) => {
                Op::SlotAddr(*self.slots.entry(slot).or_insert_with(|| editor.function.slots.push(source[slot])))
            }
            (op, _) => op,
        };
        let args: Values = inst.args.iter().map(|&arg| self.value(editor.function, arg)).collect();
        let position = self.source.unwrap_or(editor.function).position(value);
        let copy = editor.at(position, |editor| editor.emit(op, inst.ty, &args));
        self.values.insert(value, copy);
        copy
    }

    /// Copies `blocks`, which are in reverse postorder, and returns each one's copy. The first, whose parameters must
    /// be bound, continues the editor's block. Edges to it, or out of `blocks`, are left pointing at the originals;
    /// `on_exit` is told of each.
    pub fn blocks(
        &mut self,
        editor: &mut Editor,
        blocks: &[Block],
        mut on_exit: impl FnMut(Block, usize),
    ) -> Vec<(Block, Block)> {
        let positions: FxHashMap<Block, usize> = blocks.iter().copied().zip(0..).skip(1).collect();
        let mut copies = vec![None; blocks.len()];
        copies[0] = Some(editor.block());
        let is_cold = editor.function[editor.block()].cold;
        let mut done = Vec::new();
        let mut pending = BinaryHeap::from([(Reverse(0), editor.block())]);
        while let Some((Reverse(position), copy)) = pending.pop() {
            if position > 0 {
                editor.move_to(copy);
            }
            let mut data = self.source.unwrap_or(editor.function)[blocks[position]].clone();
            for inst in data.insts {
                self.inst(editor, inst);
            }
            data.terminator.map_uses(|value| self.value(editor.function, value));
            let mut terminator = super::rules::simplify_terminator(editor.function, data.terminator);
            for (index, edge) in terminator.edges_mut().iter_mut().enumerate() {
                let Some(&next) = positions.get(&edge.to) else {
                    on_exit(copy, index);
                    continue;
                };
                edge.to = *copies[next].get_or_insert_with(|| {
                    let block = self.empty_copy(editor.function, edge.to, is_cold);
                    pending.push((Reverse(next), block));
                    block
                });
            }
            editor.function[copy].terminator = terminator;
            done.push((blocks[position], copy));
        }
        done
    }

    fn empty_copy(&mut self, target: &mut Function, original: Block, is_cold: bool) -> Block {
        let block = target.add_block();
        target[block].cold = is_cold || self.source.unwrap_or(target)[original].cold;
        for param in self.source.unwrap_or(target)[original].params.clone() {
            let ty = self.source.unwrap_or(target).ty(param);
            self.values.insert(param, target.add_param(block, ty));
        }
        block
    }
}

pub fn copy_constant(source: &Function, target: &mut Function, constant: Value) -> Value {
    let ty = source.ty(constant);
    match source[constant].op {
        Op::Const(bits) => target.constant(ty, bits),
        Op::ConstLanes(lanes) => target.constant_lanes(ty, &source[lanes]),
        _ => target.undef(ty),
    }
}

/// Emits the body of `callee`, and goes on after it. Returns its result, and the blocks that were filled.
/// Nothing follows a trap.
pub fn splice(editor: &mut Editor, callee: &Function, args: &[Value]) -> (Option<Value>, Vec<Block>) {
    use davit_ir::Terminator::{Return, Unreachable};
    let first = editor.block();
    let mut copier = Copier::from(callee);
    copier.bind(callee.params(), args);
    let copies = copier.blocks(editor, &callee.reverse_postorder(), |_, _| {});
    let copies: Vec<Block> = copies.into_iter().map(|(_, copy)| copy).collect();
    if let (&[only], &Return(result)) = (&copies[..], &editor.function[first].terminator) {
        editor.function[only].terminator = Unreachable;
        return (result, copies);
    }
    editor.move_to(first);
    let after = editor.add_block();
    let result = (!callee.result.is_void()).then(|| editor.function.add_param(after, callee.result));
    for &block in &copies {
        if let terminator @ (Return(_) | Unreachable) = editor.function[block].terminator.clone()
            && !(terminator == Unreachable && has_trap(editor.function, block))
        {
            let returned = result.map(|_| terminator.operand().unwrap_or_else(|| editor.undef(callee.result)));
            editor.move_to(block);
            editor.jump(after, returned.as_slice());
        }
    }
    editor.move_to(after);
    (result, copies)
}

pub fn has_trap(function: &Function, block: Block) -> bool {
    function[block].insts.iter().any(|&inst| function.is_trap(inst))
}

/// The same function without the values that passes have left behind.
pub fn compacted(function: &Function) -> Function {
    let params: Vec<_> = function.params().iter().map(|&param| function.ty(param)).collect();
    let mut compact = Function::new(function.name.clone(), &params, function.result);
    compact.inlining = function.inlining;
    let mut copier = Copier::from(function);
    copier.bind(function.params(), compact.params());
    copier.blocks(&mut Editor::new(&mut compact, Function::ENTRY), &function.reverse_postorder(), |_, _| {});
    compact
}
