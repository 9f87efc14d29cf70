//! Rewrites a function with its packs.

use cranelift_entity::{EntityRef, SecondaryMap};
use davit_ir::{Block, Builder, Function, Op, Type, Unary, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::code::{Code, Element};
use super::operands::{Operand, Pick, Vector, Window};
use super::packs::{PackId, Packs};
use super::schedule::{self, Step};
use crate::opt::{Editor, dce};

/// All that is needed to rewrite the function, worked out before it changes.
pub struct Script {
    packs: Packs,
    /// Definitions come before their uses.
    blocks: Vec<(Block, Vec<Step>)>,
    windows: SecondaryMap<Block, Vec<Window>>,
    operands: FxHashMap<PackId, Vec<Operand>>,
    /// For each edge, the packs of parameters that it passes to, and which of their operands it is.
    passed: FxHashMap<(Block, usize), Vec<(PackId, usize)>>,
}

impl Script {
    pub fn new(code: &Code, mut packs: Packs) -> Self {
        let first = PackId::new(0);
        let operands = |packs: &Packs| -> Vec<(PackId, Vec<Operand>)> {
            let of = |lanes| Operand::new(code, packs, lanes);
            packs.since(first).map(|(id, pack)| (id, pack.operands.iter().map(of).collect())).collect()
        };
        let (mut windows, mut seen) = (SecondaryMap::<Block, Vec<Window>>::new(), FxHashSet::default());
        for vector in operands(&packs).into_iter().flat_map(|it| it.1).flat_map(|operand| operand.vectors) {
            if let Vector::Loaded(window) = vector
                && seen.insert(window.clone())
            {
                windows[code.home(window[0])].push(window);
            }
        }
        let changed = packs.all.values().map(|pack| pack.block);
        let changed: FxHashSet<Block> = changed.chain(seen.iter().map(|window| code.home(window[0]))).collect();
        let steps = |&block: &Block| match changed.contains(&block) {
            true => (block, schedule::order(code, &mut packs, block, &windows[block], first)),
            false => (block, code.function[block].insts.iter().copied().map(Step::Scalar).collect()),
        };
        let blocks = code.loops.dominators.order().iter().map(steps).collect();
        let mut passed = FxHashMap::<_, Vec<_>>::default();
        for (id, pack) in packs.since(first).filter(|(_, pack)| code.function[pack.leader()].op == Op::Param) {
            for (index, &edge) in code.edges[pack.block].iter().enumerate() {
                passed.entry(edge).or_default().push((id, index));
            }
        }
        // Ordering may have dissolved some packs.
        Self { operands: operands(&packs).into_iter().collect(), packs, blocks, windows, passed }
    }

    pub fn run(&self, function: &mut Function) {
        let (editor, vectors) = (Editor::new(function, Function::ENTRY), FxHashMap::default());
        let mut writer = Writer { script: self, editor, vectors };
        for (id, pack) in self.packs.since(PackId::new(0)) {
            let function = &mut *writer.editor.function;
            if function[pack.leader()].op == Op::Param {
                let ty = pack.widen(function.ty(pack.leader()));
                writer.vectors.insert(Vector::Pack(id), function.add_param(pack.block, ty));
            }
        }
        self.blocks.iter().for_each(|(block, steps)| writer.block(*block, steps));

        dce::retain_params(function, |param| self.packs.place(param).is_none());
    }
}

struct Writer<'a> {
    script: &'a Script,
    editor: Editor<'a>,
    vectors: FxHashMap<Vector, Value>,
}

impl Writer<'_> {
    fn block(&mut self, block: Block, steps: &[Step]) {
        self.editor.move_to(block);
        self.editor.function[block].insts.clear();
        for &step in steps {
            match step {
                Step::Scalar(inst) => {
                    for index in 0..self.editor.function[inst].args.len() {
                        self.editor.function[inst].args[index] = self.scalar(self.editor.function[inst].args[index]);
                    }
                    self.editor.function[block].insts.push(inst);
                }
                Step::Pack(id) => self.pack(id),
                Step::Load(index) => self.load(&self.script.windows[block][index]),
            }
        }
        let mut terminator = std::mem::take(&mut self.editor.function[block].terminator);
        terminator.map_uses(|value| self.scalar(value));
        for (position, edge) in terminator.edges_mut().iter_mut().enumerate() {
            for &(id, index) in self.script.passed.get(&(block, position)).into_iter().flatten() {
                edge.args.push(self.operand(&self.script.operands[&id][index]));
            }
        }
        self.editor.function[block].terminator = terminator;
    }

    /// A member is taken out of its pack where it is used. A `Concat` is its whole pack.
    fn scalar(&mut self, value: Value) -> Value {
        match self.script.packs.place(value) {
            Some((id, _)) if self.editor.ty(value).is_vector() => self.vectors[&Vector::Pack(id)],
            Some((id, lane)) => self.editor.extract(self.vectors[&Vector::Pack(id)], lane),
            None => value,
        }
    }

    /// The base is computed before any access from it, but another access's own address may not be.
    fn load(&mut self, window: &Window) {
        let function = &*self.editor.function;
        let Element { base, offset, ty } = Element::of(function, window[0]).expect("a window is of elements");
        let op = function[window[0]].op;
        let loaded = self.editor.at(function.position(window[0]), |editor| {
            let pointer = editor.ptr_offset(base, offset);
            editor.emit(op, ty.with_lanes(window.len() as u16), &[pointer])
        });
        self.vectors.insert(Vector::Loaded(window.clone()), loaded);
    }

    fn pack(&mut self, id: PackId) {
        let (pack, operands) = (&self.script.packs.all[id], &self.script.operands[&id]);
        let leader = self.editor.function[pack.leader()].clone();
        let position = self.editor.function.position(pack.leader());
        let outer = self.editor.function.enter_position(position);
        let args: Values = operands.iter().map(|operand| self.operand(operand)).collect();
        let result = match leader.op {
            Op::Concat => args[0],
            Op::Store(_) => self.editor.emit(leader.op, Type::VOID, &[leader.args[0], args[0]]),
            Op::Binary(op) => self.editor.binary(op.wrapping(), args[0], args[1]),
            op => self.editor.emit(op, pack.widen(leader.ty), &args),
        };
        self.editor.function.leave_position(outer);
        self.vectors.insert(Vector::Pack(id), result);
    }

    /// Copies of a negated scalar are negated as a vector, which a fused multiply-add does for nothing.
    fn build(&mut self, lanes: &[Value]) -> Value {
        let first = &self.editor.function[lanes[0]];
        if first.op != Op::Unary(Unary::FNeg) || lanes.iter().any(|&lane| lane != lanes[0]) {
            return self.editor.concat(lanes);
        }
        let copies = self.editor.splat(lanes.len() as u16, first.args[0]);
        self.editor.unary(Unary::FNeg, copies)
    }

    /// Starts from the constants and scalars, and takes in one vector after another.
    fn operand(&mut self, operand: &Operand) -> Value {
        let (ty, picks) = (operand.ty, &operand.picks);
        let mut parts = Vec::<(Value, Vec<(usize, usize)>)>::new();
        let in_place =
            |wanted: fn(&Pick) -> bool| (0..picks.len()).filter(|&it| wanted(&picks[it])).map(|it| (it, it)).collect();
        let constant = |pick: &Pick| if let Pick::Constant(bits) = *pick { Some(bits) } else { None };
        if let Some(any) = picks.iter().find_map(constant) {
            let lanes: Vec<u64> = picks.iter().map(|pick| constant(pick).unwrap_or(any)).collect();
            let constants = self.editor.function.constant_lanes(ty, &lanes);
            parts.push((constants, in_place(|pick| matches!(pick, Pick::Constant(_)))));
        }
        if let Some(&any) = operand.scalars().first() {
            let lane = |pick: &Pick| self.scalar(if let Pick::Scalar(value) = *pick { value } else { any });
            let lanes: Values = picks.iter().map(lane).collect();
            parts.push((self.build(&lanes), in_place(|pick| matches!(pick, Pick::Scalar(_)))));
        }
        for (index, vector) in operand.vectors.iter().enumerate() {
            let vector = if let Vector::Existing(value) = *vector { self.scalar(value) } else { self.vectors[vector] };
            parts.push((vector, operand.moves(index).collect()));
        }
        let mut whole = None::<(Value, SmallVec<[u64; 16]>)>;
        for (mut part, mut moves) in parts {
            let lanes = usize::from(self.editor.ty(part).lanes);
            if lanes != picks.len() {
                let placed = moved((0..picks.len()).map(|lane| (lane % lanes) as u64).collect(), &moves, 0);
                part = self.editor.shuffle(part, part, &placed);
                moves.iter_mut().for_each(|(to, from)| *from = *to);
            }
            let unmoved = || (0..ty.lanes.into()).collect();
            whole = Some(match whole {
                None => (part, moved(unmoved(), &moves, 0)),
                Some((before, picks)) => {
                    (self.editor.shuffle(before, part, &moved(picks, &moves, ty.lanes.into())), unmoved())
                }
            });
        }
        match whole {
            Some((vector, picks)) => self.editor.shuffle(vector, vector, &picks),
            None => self.editor.undef(ty),
        }
    }
}

/// A shuffle's picks, with some lanes taken from the operand whose first lane is `first`.
fn moved(mut picks: SmallVec<[u64; 16]>, moves: &[(usize, usize)], first: usize) -> SmallVec<[u64; 16]> {
    moves.iter().for_each(|&(to, from)| picks[to] = (first + from) as u64);
    picks
}
