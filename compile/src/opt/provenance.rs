//! Finds pointers that may be in another object than their base, as `a + (b - a)` is.
//!
//! They become sums of integers, which no pass traces to an object.

use cranelift_entity::{EntitySet, SecondaryMap};
use davit_ir::{Binary, Builder, Cast, Function, Op, Scalar, Space, Type, Value};

use super::rewrite::rewrite;
use crate::analysis::alias::{Root, roots};
use crate::analysis::patterns::{cast_operand, operands};
use crate::analysis::values::incoming_values;

/// The pointer whose address an integer is.
fn exposed(function: &Function, value: Value) -> Option<Value> {
    cast_operand(function, Cast::Bits, value).filter(|&pointer| function.ty(pointer).scalar == Scalar::Ptr)
}

pub fn exposes_addresses(function: &Function) -> bool {
    function.insts().any(|inst| exposed(function, inst).is_some())
}

/// `calls_expose` says whether a function that stays out of line takes the address of anything as a number.
pub fn run(function: &mut Function, is_kernel: bool, calls_expose: bool) {
    if !calls_expose && !exposes_addresses(function) {
        return;
    }
    // A distance within one object is harmless, until one of its ends is found to have left that object.
    for trusts_roots in [true, true, false] {
        let distances = from_addresses(function, is_kernel, calls_expose, trusts_roots);
        let leaves = |&inst: &Value| function[inst].op == Op::PtrAdd && distances.contains(function[inst].args[1]);
        let mut leaving = EntitySet::new();
        leaving.extend(function.insts().filter(leaves));
        if leaving.is_empty() {
            return;
        }
        rewrite(function, |editor, inst| {
            leaving.contains(inst).then(|| {
                let [base, offset] = [0, 1].map(|at| editor.function[inst].args[at]);
                let address = editor.bitcast(Type::I64, base);
                let sum = editor.binary(Binary::Add, address, offset);
                editor.bitcast(Type::PTR, sum)
            })
        });
    }
}

/// The numbers that may be computed from an address, through memory too.
fn from_addresses(function: &Function, is_kernel: bool, calls_expose: bool, trusts_roots: bool) -> EntitySet<Value> {
    let (roots, incoming) = (roots(function, is_kernel), incoming_values(function));
    let is_within_object = |value: Value| {
        let ends =
            operands(function, Binary::Sub, value).and_then(|(x, y)| exposed(function, x).zip(exposed(function, y)));
        trusts_roots && ends.is_some_and(|(x, y)| roots[x].is_object() && roots[x] == roots[y])
    };
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    for &value in function.blocks.values().flat_map(|block| block.params.iter().chain(&block.insts)) {
        function[value].args.iter().chain(&incoming[value]).for_each(|&operand| users[operand].push(value));
    }
    let is_call = |inst: Value| matches!(function[inst].op, Op::Call(_));
    let is_source = |&inst: &Value| exposed(function, inst).is_some() || calls_expose && is_call(inst);
    let mut pending: Vec<Value> = function.insts().filter(is_source).collect();
    let mut reads: Vec<Value> = function.insts().filter(|&inst| read_by(function, inst).is_some()).collect();
    let (mut found, mut written) = (EntitySet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        if matches!(inst.ty.scalar, Scalar::Ptr) && !is_call(value) || is_within_object(value) || !found.insert(value) {
            continue;
        }
        let place = match inst.op {
            Op::Store(access) => Some((access.space, roots[inst.args[0]])),
            Op::Atomic(_, space, _) | Op::Copy { to: space, .. } => Some((space, roots[inst.args[0]])),
            Op::Call(_) => Some((Space::Generic, Root::Opaque)),
            _ => None,
        };
        if let Some(place) = place.filter(|place| !written.contains(place)) {
            written.push(place);
            let sees =
                |read: &mut Value| read_by(function, *read).is_some_and(|it| may_meet(place, (it.0, roots[it.1])));
            pending.extend(reads.extract_if(.., sees));
        }
        if inst.ty.scalar != Scalar::Bool {
            pending.extend(&users[value]);
        }
    }
    found
}

/// Where an instruction reads memory.
fn read_by(function: &Function, inst: Value) -> Option<(Space, Value)> {
    match (function[inst].op, &function[inst].args[..]) {
        (Op::Load(access), &[pointer]) => Some((access.space, pointer)),
        (Op::Atomic(_, space, _), &[pointer, ..]) | (Op::Copy { from: space, .. }, &[_, pointer]) => {
            Some((space, pointer))
        }
        (Op::Call(_), _) => Some((Space::Generic, inst)),
        _ => None,
    }
}

/// Buffers may overlap, but variables do not.
fn may_meet((space, root): (Space, Root), (other_space, other_root): (Space, Root)) -> bool {
    let are_apart = root != other_root && matches!((root, other_root), (Root::Slot(_), Root::Slot(_)));
    !are_apart && (space == other_space || [space, other_space].contains(&Space::Generic))
}
