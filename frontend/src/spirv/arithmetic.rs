//! Arithmetic, logic and comparisons. Nothing is contracted but `mad`, so `ContractionOff` always holds.

use davit_ir::{self as ir, Binary, Builder, Cast, Compare, Scalar, Unary, Value};
use rspirv::spirv::{Decoration, Op};

use super::body::{Body, Computation, Operand, Outcome};
use super::types::Type;
use super::{Checked, Id};

fn binary(op: Op, cannot_overflow: bool) -> Option<Binary> {
    let binary = match op {
        Op::IAdd => Binary::AddNsw,
        Op::ISub => Binary::SubNsw,
        Op::IMul => Binary::MulNsw,
        Op::UDiv => Binary::UDiv,
        Op::SDiv => Binary::SDiv,
        Op::UMod => Binary::URem,
        Op::SRem => Binary::SRem,
        Op::FAdd => Binary::FAdd,
        Op::FSub => Binary::FSub,
        Op::FMul | Op::VectorTimesScalar => Binary::FMul,
        Op::FDiv => Binary::FDiv,
        Op::BitwiseAnd | Op::LogicalAnd => Binary::And,
        Op::BitwiseOr | Op::LogicalOr => Binary::Or,
        Op::BitwiseXor | Op::LogicalNotEqual => Binary::Xor,
        Op::ShiftLeftLogical => Binary::Shl,
        Op::ShiftRightLogical => Binary::LShr,
        Op::ShiftRightArithmetic => Binary::AShr,
        _ => return None,
    };
    Some(if cannot_overflow { binary } else { binary.wrapping() })
}

/// How a comparison is made from the IR's.
#[derive(Clone, Copy)]
enum Form {
    Plain,
    Exchanged,
    /// True if either order is.
    Either,
    /// True if each operand equals itself.
    Each,
}

/// The last field says that the result is then negated.
fn comparison(op: Op) -> Option<(Compare, Form, bool)> {
    use {Compare::*, Form::*};
    Some(match op {
        Op::IEqual | Op::PtrEqual | Op::LogicalEqual => (Eq, Plain, false),
        Op::INotEqual | Op::PtrNotEqual => (Ne, Plain, false),
        Op::ULessThan => (ULt, Plain, false),
        Op::SLessThan => (SLt, Plain, false),
        Op::ULessThanEqual => (ULe, Plain, false),
        Op::SLessThanEqual => (SLe, Plain, false),
        Op::UGreaterThan => (ULt, Exchanged, false),
        Op::SGreaterThan => (SLt, Exchanged, false),
        Op::UGreaterThanEqual => (ULe, Exchanged, false),
        Op::SGreaterThanEqual => (SLe, Exchanged, false),
        Op::FOrdEqual => (FEq, Plain, false),
        Op::FUnordNotEqual => (FNe, Plain, false),
        Op::FOrdNotEqual | Op::LessOrGreater => (FLt, Either, false),
        Op::FUnordEqual => (FLt, Either, true),
        Op::FOrdLessThan => (FLt, Plain, false),
        Op::FOrdLessThanEqual => (FLe, Plain, false),
        Op::FOrdGreaterThan => (FLt, Exchanged, false),
        Op::FOrdGreaterThanEqual => (FLe, Exchanged, false),
        Op::FUnordLessThan => (FLe, Exchanged, true),
        Op::FUnordLessThanEqual => (FLt, Exchanged, true),
        Op::FUnordGreaterThan => (FLe, Plain, true),
        Op::FUnordGreaterThanEqual => (FLt, Plain, true),
        Op::Ordered => (FEq, Each, false),
        Op::Unordered => (FEq, Each, true),
        _ => return None,
    })
}

fn classifier(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        Op::IsFinite => "isfinite",
        Op::IsNormal => "isnormal",
        Op::SignBitSet => "signbit",
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// A `half` becomes a `float`.
    pub fn widened(&mut self, id: Id) -> Checked<Value> {
        let Operand { ty, value, .. } = self.operand(id)?;
        Ok(if ty.is_half() { self.cast(Cast::HalfToFloat, Scalar::F32, value) } else { value })
    }

    pub fn narrowed(&mut self, ty: Type, value: Value) -> Value {
        if ty.is_half() { self.float_to_half(value) } else { value }
    }

    pub fn arithmetic(&mut self, Computation { op, ty, id, operands }: Computation) -> Outcome {
        let cannot_overflow = self.unit.decoration(id, Decoration::NoSignedWrap).is_some();
        let lowered = ty.lowered();
        Ok(Some(match (op, operands) {
            (_, &[x, y]) if let Some(binary) = binary(op, cannot_overflow) => {
                let (x, mut y) = (self.widened(x)?, self.widened(y)?);
                if op == Op::VectorTimesScalar {
                    y = self.splat(lowered.lanes, y);
                } else if matches!(binary, Binary::Shl | Binary::LShr | Binary::AShr) {
                    y = self.resize(lowered.scalar, false, y);
                }
                let result = match self.function.as_constant(y) {
                    // A shift has no way to keep the promise.
                    Some(by) if binary == Binary::Shl && cannot_overflow && by < (lowered.scalar.bits() - 1).into() => {
                        self.binary_const(Binary::MulNsw, x, 1 << by)
                    }
                    _ => self.binary(binary, x, y),
                };
                self.narrowed(ty, result)
            }
            (Op::SNegate | Op::FNegate | Op::Not | Op::LogicalNot | Op::BitCount, &[x]) => {
                let x = self.value(x)?;
                self.one_operand(op, ty, x)
            }
            (Op::SMod, &[x, y]) => {
                let (x, y) = (self.value(x)?, self.value(y)?);
                self.modulus(x, y)
            }
            (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, &[x, y]) => {
                let (x, y) = (self.operand(x)?, self.value(y)?);
                let halves = self.extended_result(op, x.value, y);
                self.construct(ty, &halves.map(|half| Operand::new(x.ty, half)))?
            }
            (Op::Dot, &[x, y]) if self.operand(x)?.ty.lanes() > 4 => {
                let (x, y) = (self.widened(x)?, self.widened(y)?);
                let products = self.binary(Binary::FMul, x, y);
                let sum = self.reduce(Binary::FAdd, products);
                self.narrowed(ty, sum)
            }
            _ => return self.library_arithmetic(op, ty, operands),
        }))
    }

    fn one_operand(&mut self, op: Op, ty: Type, x: Value) -> Value {
        match op {
            Op::SNegate => {
                let zero = self.constant(ty.lowered(), 0);
                self.binary(Binary::Sub, zero, x)
            }
            Op::FNegate if ty.is_half() => self.binary_const(Binary::Xor, x, Scalar::I16.sign_bit()),
            Op::FNegate => self.unary(Unary::FNeg, x),
            Op::BitCount => {
                let count = self.unary(Unary::Popcount, x);
                self.resize(ty.lowered().scalar, false, count)
            }
            _ => self.not(x),
        }
    }

    /// The remainder that has the divisor's sign.
    fn modulus(&mut self, x: Value, y: Value) -> Value {
        let rest = self.binary(Binary::SRem, x, y);
        let signs = self.binary(Binary::Xor, rest, y);
        let (differ, is_left) = (self.compare_const(Compare::SLt, signs, 0), self.compare_const(Compare::Ne, rest, 0));
        let (is_wrong, moved) = (self.binary(Binary::And, differ, is_left), self.binary(Binary::Add, rest, y));
        self.select(is_wrong, moved, rest)
    }

    /// The low and high parts.
    fn extended_result(&mut self, op: Op, x: Value, y: Value) -> [Value; 2] {
        let (low, [less, more]) = match op {
            Op::UMulExtended => return [Binary::Mul, Binary::UMulHi].map(|op| self.binary(op, x, y)),
            Op::SMulExtended => return [Binary::Mul, Binary::SMulHi].map(|op| self.binary(op, x, y)),
            Op::ISubBorrow => (self.binary(Binary::Sub, x, y), [x, y]),
            _ => {
                let sum = self.binary(Binary::Add, x, y);
                (sum, [sum, x])
            }
        };
        let carries = self.compare(Compare::ULt, less, more);
        [low, self.resize(self.ty(x).scalar, false, carries)]
    }

    fn reduce(&mut self, op: Binary, vector: Value) -> Value {
        let first = self.extract(vector, 0);
        (1..self.ty(vector).lanes).fold(first, |so_far, lane| {
            let next = self.extract(vector, lane);
            self.binary(op, so_far, next)
        })
    }

    fn library_arithmetic(&mut self, op: Op, ty: Type, operands: &[Id]) -> Outcome {
        let name = match op {
            Op::FRem => "fmod",
            Op::Dot => "dot",
            Op::BitFieldInsert => "bitfield_insert",
            Op::BitFieldSExtract => "bitfield_extract_signed",
            Op::BitFieldUExtract => "bitfield_extract_unsigned",
            Op::BitReverse => "bit_reverse",
            Op::FMod => {
                let args = self.operands(operands)?;
                let text = "(x0 = fmod(x0, x1), x0 != 0 && signbit(x0) != signbit(x1) ? x0 + x1 : copysign(x0, x1))";
                return self.evaluate(ty, text, &args).map(Some);
            }
            Op::SDot | Op::UDot | Op::SUDot => return self.integer_dot(op, ty, operands, 2).map(Some),
            Op::SDotAccSat => return self.integer_dot(Op::SDot, ty, operands, 3).map(Some),
            Op::UDotAccSat => return self.integer_dot(Op::UDot, ty, operands, 3).map(Some),
            Op::SUDotAccSat => return self.integer_dot(Op::SUDot, ty, operands, 3).map(Some),
            _ => return Ok(None),
        };
        let args = self.operands(operands)?;
        self.call_library(ty, name, &args).map(Some)
    }

    /// There are `count` operands, of which a third is an accumulator, and then perhaps the format of packed ones.
    fn integer_dot(&mut self, op: Op, ty: Type, operands: &[Id], count: usize) -> Checked<Value> {
        let is_signed = op != Op::UDot;
        let mut args = self.operands(operands.get(..count).ok_or("it has too few operands")?)?;
        let product = if operands.len() > count {
            let signs = if op == Op::SDot {
                "ss_"
            } else if is_signed {
                "su_"
            } else {
                "uu_u"
            };
            format!("dot_4x8packed_{signs}int(x0, x1)")
        } else {
            (args[0].is_signed, args[1].is_signed) = (is_signed, op == Op::SDot);
            "dot(x0, x1)".into()
        };
        let Some(accumulator) = args.get_mut(2) else { return self.evaluate(ty, &product, &args) };
        accumulator.is_signed = is_signed;
        self.evaluate(ty, &format!("add_sat(({}){product}, x2)", self.unit.spell(ty, is_signed)?), &args)
    }

    pub fn comparison(&mut self, Computation { op, operands, .. }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (_, &[x, y]) if let Some((compare, form, is_negated)) = comparison(op) => {
                let [x, y] = [self.widened(x)?, self.widened(y)?].map(|value| match (self.ty(value).scalar, compare) {
                    // LLVM takes true for -1.
                    (Scalar::Bool, Compare::SLt | Compare::SLe) => self.resize(Scalar::I8, true, value),
                    _ => self.sized(value),
                });
                let mut both = |join, pairs: [[Value; 2]; 2]| {
                    let [first, second] = pairs.map(|[x, y]| self.compare(compare, x, y));
                    self.binary(join, first, second)
                };
                let truth = match form {
                    Form::Either => both(Binary::Or, [[x, y], [y, x]]),
                    Form::Each => both(Binary::And, [[x, x], [y, y]]),
                    Form::Plain => self.compare(compare, x, y),
                    Form::Exchanged => self.compare(compare, y, x),
                };
                if is_negated { self.not(truth) } else { truth }
            }
            (_, &[x]) if let Some(name) = classifier(op) => {
                let x = self.operand(x)?;
                let integers: ir::Type = x.ty.lowered().as_int();
                let truth = self.call_library(Type::number(integers), name, &[x])?;
                self.compare_const(Compare::Ne, truth, 0)
            }
            (Op::Any | Op::All, &[x]) => {
                let x = self.value(x)?;
                self.reduce(if op == Op::Any { Binary::Or } else { Binary::And }, x)
            }
            _ => return Ok(None),
        }))
    }
}
