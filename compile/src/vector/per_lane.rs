//! Operations that have no vector form: atomics, calls and `printf`. A loop does them for each active lane.

pub mod retry;
pub mod update;

use davit_ir::{Access, Atomic, Binary, Builder, Compare, Op, Space, Type, Unary, Value, Values};
use smallvec::smallvec;

use super::lanes::Lanes;
use super::memory::Addresses;
use crate::analysis::address::indexed_address;
use crate::opt::{Editor, spill};

/// An operand that the loop can pick one lane of.
enum Operand {
    Shared(Value),
    Spilled(Spill),
    /// A vector of the source's own, as its components.
    Components(Vec<Spill>),
    Address {
        base: Value,
        indices: Spill,
        scale: u32,
    },
}

impl Operand {
    fn lane(&self, editor: &mut Editor, lane: Value) -> Value {
        match *self {
            Self::Shared(value) => value,
            Self::Spilled(spill) => spill.lane(editor, lane),
            Self::Components(ref spills) => {
                let components: Values = spills.iter().map(|spill| spill.lane(editor, lane)).collect();
                editor.concat(&components)
            }
            Self::Address { base, indices, scale } => {
                let index = indices.lane(editor, lane);
                indexed_address(editor, base, index, scale)
            }
        }
    }
}

/// A vector on the stack.
#[derive(Clone, Copy)]
pub struct Spill {
    pub address: Value,
    ty: Type,
}

impl Spill {
    fn new(editor: &mut Editor, ty: Type) -> Self {
        let slot = editor.function.add_slot(spill::stored(ty).bytes().into(), 16);
        Self { address: editor.slot_addr(slot), ty }
    }

    pub fn of(editor: &mut Editor, lanes: Value) -> Self {
        let spill = Self::new(editor, editor.ty(lanes));
        spill::write(editor, spill.address, lanes);
        spill
    }

    fn lane_address(self, editor: &mut Editor, lane: Value) -> Value {
        indexed_address(editor, self.address, lane, spill::stored(self.ty).scalar.bytes())
    }

    pub fn lane(self, editor: &mut Editor, lane: Value) -> Value {
        let address = self.lane_address(editor, lane);
        spill::read(editor, address, self.ty.lane())
    }
}

/// Emits a loop that runs `body` on the number of each active lane, of which there is at least one.
fn for_active_lanes(editor: &mut Editor, mask: Value, body: impl FnOnce(&mut Editor, Value)) {
    let active = editor.emit(Op::MaskBits, Type::I64, &[mask]);
    editor.repeat(&[active], |editor, remaining| {
        let lane = editor.unary(Unary::Ctz, remaining[0]);
        body(editor, lane);
        let below = editor.binary_const(Binary::Sub, remaining[0], 1);
        let rest = editor.binary(Binary::And, remaining[0], below);
        (editor.compare_const(Compare::Ne, rest, 0), smallvec![rest])
    });
}

fn for_all_lanes(editor: &mut Editor, width: u16, body: impl Fn(&mut Editor, Value)) {
    for lane in 0..width {
        let lane = editor.constant(Type::I64, lane.into());
        body(editor, lane);
    }
}

/// As [`for_active_lanes`], with no loop when every lane is active.
fn unrolled_if_all(editor: &mut Editor, mask: Value, body: impl Fn(&mut Editor, Value)) {
    let (done, some) = (editor.add_block(), editor.add_block());
    let all = editor.emit(Op::All, Type::BOOL, &[mask]);
    editor.require(all, some);
    for_all_lanes(editor, editor.ty(mask).lanes, &body);
    editor.jump(done, &[]);
    editor.move_to(some);
    for_active_lanes(editor, mask, body);
    editor.jump(done, &[]);
    editor.move_to(done);
}

impl Lanes<'_, '_> {
    pub fn one_by_one(&mut self, value: Value, mask: Value) -> Option<Value> {
        let inst = &self.source[value];
        if let Op::Atomic(op, ..) = inst.op
            && let Some(old) = self.combined_atomic(op, inst, mask)
        {
            return Some(old);
        }
        let operands: Vec<Operand> = inst.args.iter().map(|&arg| self.operand(arg)).collect();
        let results = self.used.contains(value).then(|| Spill::new(self.editor, inst.ty.with_lanes(self.width)));
        let in_lane = |editor: &mut Editor, lane: Value| {
            let args: Values = operands.iter().map(|operand| operand.lane(editor, lane)).collect();
            let result = editor.emit(inst.op, inst.ty, &args);
            if let Some(results) = results {
                let address = results.lane_address(editor, lane);
                spill::write(editor, address, result);
            }
        };
        // An atomic operation on local memory is so cheap that finding its lane would cost more.
        if matches!(inst.op, Op::Atomic(_, Space::Local, _)) {
            unrolled_if_all(self.editor, mask, in_lane);
        } else {
            for_active_lanes(self.editor, mask, in_lane);
        }
        results.map(|results| spill::read(self.editor, results.address, results.ty))
    }

    fn address_operand(&mut self, pointer: Value, access: Access) -> Operand {
        let Addresses { base, indices, scale } = self.addresses(pointer, self.spread(pointer, access));
        Operand::Address { base, indices: Spill::of(self.editor, indices), scale }
    }

    fn operand(&mut self, value: Value) -> Operand {
        if self.shapes.is_uniform(value) {
            return Operand::Shared(self.held(value));
        }
        if self.source.ty(value) == Type::PTR {
            // A pointer that is passed on need not be in any object.
            return self.address_operand(value, Space::Generic.into());
        }
        let lanes = self.all(value);
        if self.source.ty(value).is_vector() {
            return Operand::Components(
                self.components(lanes).into_iter().map(|it| Spill::of(self.editor, it)).collect(),
            );
        }
        Operand::Spilled(Spill::of(self.editor, lanes))
    }

    /// Lanes that update one location combine their operands first, and do a single atomic operation.
    fn combined_atomic(&mut self, op: Atomic, inst: &davit_ir::Inst, mask: Value) -> Option<Value> {
        let args = &inst.args;
        let apply = op.binary().filter(|_| self.shapes.is_uniform(args[0]))?;
        let combine = if op == Atomic::Sub { Binary::Add } else { apply };
        let (ty, width) = (self.source.ty(args[1]), u64::from(self.width));
        let identity = match op {
            Atomic::And | Atomic::UMin => u64::MAX,
            Atomic::SMin => ty.scalar.sign_bit() - 1,
            Atomic::SMax => ty.scalar.sign_bit(),
            _ => 0,
        };
        let (identity, operands) = (self.editor.constant(self.widened(ty), identity), self.all(args[1]));
        let shifted = |editor: &mut Editor, lanes: Value, by: u64| {
            editor.shuffle(identity, lanes, &(width - by..2 * width - by).collect::<Vec<_>>())
        };
        let mut running = self.editor.select(mask, operands, identity);
        let mut total = running;
        for step in 0..width.ilog2() {
            let earlier = shifted(self.editor, running, 1 << step);
            running = self.editor.binary(combine, running, earlier);
            let half = self.width >> (step + 1);
            let [low, high] = [0, half].map(|first| self.editor.slice(total, first, half));
            total = self.editor.binary(combine, low, high);
        }
        let pointer = self.held(args[0]);
        let old = self.editor.emit(inst.op, ty, &[pointer, total]);
        let (old, before) = (self.editor.splat(self.width, old), shifted(self.editor, running, 1));
        Some(self.editor.binary(apply, old, before))
    }
}
