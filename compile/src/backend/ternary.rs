//! Joins bitwise operations on vectors into functions of three operands, which AVX-512 does in one instruction.

use std::iter::successors;

use cranelift_entity::SecondaryMap;
use davit_ir::{Binary, Scalar};

use super::legal::{Code, Label, Op, Reg, Regs};

/// The truth table of each operand on its own.
pub const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// Bounds the work on one node. Its operands have been joined with theirs already.
const MAX_STEPS: usize = 4;

/// Applies a function of three operands, given as a truth table, to each bit of these.
pub fn apply(table: u8, operands: [u8; 3]) -> u8 {
    let row = |bit: u8| operands.iter().fold(0, |row, operand| row << 1 | operand >> bit & 1);
    (0..8).fold(0, |result, bit| result | (table >> row(bit) & 1) << bit)
}

/// A bitwise function of up to three values.
struct Formula {
    table: u8,
    operands: Regs,
}

impl Formula {
    fn of(code: &Code, reg: Reg) -> Option<Self> {
        let ([x, y, _], node) = (OPERANDS, &code.nodes[reg]);
        let table = match node.op {
            Op::Binary(Binary::And) => x & y,
            Op::Binary(Binary::Or) => x | y,
            Op::Binary(Binary::Xor) => x ^ y,
            Op::AndNot => !x & y,
            Op::Ternary(table) => table,
            _ => return None,
        };
        node.is_in_vector_register().then(|| Self { table, operands: node.args.clone() })
    }

    /// The same function with `inner` in place of the operand `replaced`, if that leaves three operands or fewer.
    fn substitute(&self, code: &Code, replaced: Reg, inner: &Self) -> Option<Self> {
        let mut operands = Regs::new();
        let mut column = |reg: Reg| {
            if code.as_constant(reg, Scalar::I64) == Some(u64::MAX) {
                return Some(u8::MAX);
            }
            operands.extend((!operands.contains(&reg)).then_some(reg));
            OPERANDS.get(operands.iter().position(|&known| known == reg)?).copied()
        };
        let value = inner.evaluate(&mut column)?;
        let table = self.evaluate(|reg| if reg == replaced { Some(value) } else { column(reg) })?;
        (!operands.is_empty()).then_some(Self { table, operands })
    }

    fn evaluate(&self, mut column: impl FnMut(Reg) -> Option<u8>) -> Option<u8> {
        let mut columns = [0; 3];
        for (slot, &reg) in columns.iter_mut().zip(&self.operands) {
            *slot = column(reg)?;
        }
        Some(apply(self.table, columns))
    }
}

pub fn join(code: &mut Code) {
    let mut homes: SecondaryMap<Reg, Option<Label>> = SecondaryMap::with_capacity(code.nodes.len());
    for label in code.order.clone() {
        for reg in code.runs[label].nodes.clone() {
            homes[reg] = Some(label);
            let Some(plain) = Formula::of(code, reg) else { continue };
            let bytes = code.nodes[reg].ty.bytes();
            let is_near = |arg: Reg| homes[arg] == Some(label) && code.nodes[arg].ty.bytes() == bytes;
            let grow = |outer: &Formula| {
                outer.operands.iter().filter(|&&arg| is_near(arg)).find_map(|&arg| {
                    let joined = outer.substitute(code, arg, &Formula::of(code, arg)?)?;
                    // A shared value is still made for its other users, so it must not cost a register here.
                    (code.uses[arg] == 1 || joined.operands.len() <= outer.operands.len()).then_some(joined)
                })
            };
            if let Some(Formula { table, mut operands }) = successors(grow(&plain), grow).take(MAX_STEPS).last() {
                operands.resize(OPERANDS.len(), operands[operands.len() - 1]);
                (code.nodes[reg].op, code.nodes[reg].args) = (Op::Ternary(table), operands);
            }
        }
    }
    code.sweep();
}
