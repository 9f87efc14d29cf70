//! Appends legal nodes, numbering them by value. The sibling modules add what the target lacks.

use std::collections::hash_map::Entry;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use davit_ir::{Function, Scalar, Slot, SourcePosition, Type, eval};
use davit_target::Target;
use rustc_hash::FxHashMap;

use crate::backend::legal::{BLOCK_BYTES, Code, Exit, Label, Node, Op, Reg, Regs, Run, repeat, vector};

/// The type of a constant in a mask register.
pub const ANY_MASK: Type = Type::new(Scalar::Bool, 64);

pub struct Emitter {
    pub code: Code,
    pub target: Target,
    /// Nodes go at the end of this run.
    pub label: Label,
    pub position: SourcePosition,
    homes: SecondaryMap<Reg, Label>,
    known: FxHashMap<(Node, Label), Reg>,
    tables: FxHashMap<Vec<u8>, Reg>,
    /// In each run, loads with a lower index may be out of date.
    last_effects: SecondaryMap<Label, usize>,
    pub scratch: Option<Slot>,
}

/// A register, or a number that stands for a constant of the operation's type.
pub trait Operand: Copy {
    fn reg(self, emitter: &mut Emitter, ty: Type) -> Reg;
}

impl Operand for Reg {
    fn reg(self, _: &mut Emitter, _: Type) -> Reg {
        self
    }
}

impl Operand for u64 {
    fn reg(self, emitter: &mut Emitter, ty: Type) -> Reg {
        emitter.constant(ty, self)
    }
}

impl Operand for f64 {
    fn reg(self, emitter: &mut Emitter, ty: Type) -> Reg {
        emitter.constant(ty, eval::from_f64(ty.scalar, self))
    }
}

/// The type of the register that holds a scalar.
pub fn promote(lane: Scalar) -> Type {
    match lane {
        Scalar::I8 | Scalar::I16 => Type::I32,
        Scalar::Ptr => Type::I64,
        other => other.into(),
    }
}

/// The same register, read as other lanes.
pub fn view(ty: Type, lane: Scalar) -> Type {
    vector(lane, ty.bytes() as usize)
}

pub fn int(bytes: usize) -> Scalar {
    Scalar::int_of_bytes(bytes as u32).unwrap_or(Scalar::I64)
}

/// The lane of this size that is cheapest to move in and out of vectors.
pub fn carrier(bytes: usize) -> Scalar {
    match bytes {
        4 => Scalar::F32,
        8 => Scalar::F64,
        _ => int(bytes),
    }
}

impl Emitter {
    pub fn new(function: &Function, target: Target) -> Self {
        let code = Code {
            name: function.name.clone(),
            result: if function.result.is_void() { Type::VOID } else { promote(function.result.scalar) },
            nodes: PrimaryMap::with_capacity(function.values.len()),
            runs: PrimaryMap::new(),
            order: Vec::new(),
            slots: function.slots.clone(),
            tables: PrimaryMap::new(),
            uses: SecondaryMap::new(),
            positions: SecondaryMap::new(),
            exit_positions: SecondaryMap::new(),
        };
        Self {
            code,
            target,
            label: Label::default(),
            position: SourcePosition::default(),
            homes: SecondaryMap::new(),
            known: FxHashMap::with_capacity_and_hasher(function.values.len(), Default::default()),
            tables: FxHashMap::default(),
            last_effects: SecondaryMap::new(),
            scratch: None,
        }
    }

    /// The size of each register that holds a vector of this size.
    pub fn part_bytes(&self, bytes: usize) -> usize {
        bytes.next_power_of_two().clamp(BLOCK_BYTES, self.target.vector_bytes as usize)
    }

    /// The type of each register that holds a value, and how many there are. The last may be part full.
    pub fn layout(&self, ty: Type) -> (Type, usize) {
        if !ty.is_vector() {
            return (ty, ty.lanes.into());
        }
        let size = self.part_bytes(ty.bytes() as usize);
        (vector(ty.scalar, size), (ty.bytes() as usize).div_ceil(size))
    }

    pub fn node(&self, reg: Reg) -> &Node {
        &self.code.nodes[reg]
    }

    pub fn is_local(&self, reg: Reg) -> bool {
        self.homes[reg] == self.label
    }

    /// Whether a load would still give the same bytes here.
    pub fn is_fresh(&self, load: Reg) -> bool {
        self.is_local(load) && load.index() >= self.last_effects[self.label]
    }

    /// Appends exactly this node, unless the run has it already.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Reg]) -> Reg {
        let node = Node { op, ty, args: Regs::from_slice(args) };
        let reg = self.code.nodes.next_key();
        if op.has_effect() {
            self.last_effects[self.label] = reg.index() + 1;
        } else {
            let is_load = matches!(op, Op::Load(_) | Op::MaskedLoad(_) | Op::Gather(_));
            let home = if op.is_constant() { Label::default() } else { self.label };
            match self.known.entry((node.clone(), home)) {
                Entry::Occupied(old) if !is_load || old.get().index() >= self.last_effects[home] => return *old.get(),
                entry => drop(entry.insert_entry(reg)),
            }
        }
        if !op.is_constant() {
            self.code.runs[self.label].nodes.push(reg);
            self.homes[reg] = self.label;
            if self.position.scope.is_some() {
                self.code.positions[reg] = self.position;
            }
        }
        self.code.nodes.push(node)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        if ty.is_vector() {
            let is_mask = ty.scalar == Scalar::Bool;
            let widest = if is_mask { ANY_MASK } else { vector(Scalar::I64, self.target.vector_bytes as usize) };
            self.push(Op::Const(repeat(ty.scalar, bits)), widest, &[])
        } else {
            self.push(Op::Const(bits & ty.scalar.ones()), promote(ty.scalar), &[])
        }
    }

    /// A vector that starts with these bytes.
    pub fn table(&mut self, bytes: &[u8]) -> Reg {
        if let Some(&reg) = self.tables.get(bytes) {
            return reg;
        }
        let mut padded = bytes.to_vec();
        padded.resize(self.part_bytes(bytes.len()), 0);
        let ty = vector(Scalar::I8, padded.len());
        let table = self.code.tables.push(padded);
        let reg = self.push(Op::Table(table), ty, &[]);
        self.tables.insert(bytes.to_vec(), reg);
        reg
    }

    pub fn as_constant(&self, reg: Reg, ty: Type) -> Option<u64> {
        self.code.as_constant(reg, ty.scalar)
    }

    pub fn add_label(&mut self, cold: bool) -> Label {
        self.code.runs.push(Run { params: Regs::new(), nodes: Vec::new(), exit: Exit::Return(None), cold })
    }

    /// A label that is cold if this run is.
    pub fn add_sibling(&mut self) -> Label {
        self.add_label(self.code.runs[self.label].cold)
    }

    pub fn add_param(&mut self, label: Label, ty: Type) -> Reg {
        let ty = if ty.is_vector() { ty } else { promote(ty.scalar) };
        let param = self.code.nodes.push(Node { op: Op::Param, ty, args: Regs::new() });
        self.code.runs[label].params.push(param);
        self.homes[param] = label;
        param
    }

    /// Lays a run out next, and goes on in it.
    pub fn enter(&mut self, label: Label) {
        self.code.order.push(label);
        self.label = label;
    }

    pub fn exit(&mut self, exit: Exit) {
        self.code.runs[self.label].exit = exit;
    }

    pub fn jump(&mut self, to: Label, args: &[Reg]) {
        self.exit(Exit::Jump(to, Regs::from_slice(args)));
    }

    pub fn branch(&mut self, condition: Reg, if_true: Label, if_false: Label) {
        match self.as_not(condition, Type::BOOL) {
            Some(opposite) => self.branch(opposite, if_false, if_true),
            None => self.exit(Exit::Branch(condition, [if_true, if_false])),
        }
    }

    /// A loop over one variable. From its value, `body` gives the next one and whether to go round again.
    pub fn repeat_while(&mut self, ty: Type, first: Reg, body: impl FnOnce(&mut Self, Reg) -> (Reg, Reg)) -> Reg {
        let [head, back, after] = [(); 3].map(|()| self.add_sibling());
        let variable = self.add_param(head, ty);
        self.jump(head, &[first]);
        self.enter(head);
        let (next, again) = body(self, variable);
        self.branch(again, back, after);
        self.enter(back);
        self.jump(head, &[next]);
        self.enter(after);
        next
    }

    /// Runs `usual` or `rare`, which give the arguments of `join`, and goes on there.
    pub fn either(
        &mut self,
        is_usual: Reg,
        join: Label,
        usual: impl FnOnce(&mut Self) -> Regs,
        rare: impl FnOnce(&mut Self) -> Regs,
    ) {
        let (usual_label, rare_label) = (self.add_sibling(), self.add_label(true));
        self.branch(is_usual, usual_label, rare_label);
        self.enter(usual_label);
        let args = usual(self);
        self.jump(join, &args);
        self.enter(rare_label);
        let args = rare(self);
        self.jump(join, &args);
        self.enter(join);
    }
}
