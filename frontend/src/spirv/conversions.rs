//! Conversions between numbers, pointers and storage classes.

use davit_ir::{self as ir, Builder, Cast, Scalar, Value};
use rspirv::spirv::{Decoration, Op, Word};

use super::body::{Body, Computation, Outcome};
use super::types::{self, Kind, Type};
use super::{Checked, Id, require};

/// Whether a conversion takes its operand, and its result, as signed.
fn signs(op: Op) -> Option<(bool, bool)> {
    Some(match op {
        Op::ConvertFToU | Op::ConvertUToF | Op::UConvert | Op::FConvert => (false, false),
        Op::ConvertFToS | Op::ConvertSToF | Op::SConvert => (true, true),
        Op::SatConvertSToU => (true, false),
        Op::SatConvertUToS => (false, true),
        _ => return None,
    })
}

/// The suffix of an `FPRoundingMode` in OpenCL C.
pub fn rounding(mode: Word) -> Checked<&'static str> {
    ["_rte", "_rtz", "_rtp", "_rtn"].get(mode as usize).copied().ok_or_else(|| format!("{mode} is not a rounding mode"))
}

impl Body<'_, '_> {
    pub fn conversion(&mut self, computation @ Computation { op, ty, operands, .. }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (_, &[x]) if let Some(signs) = signs(op) => self.convert(computation, x, signs)?,
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, &[pointer]) => self.value(pointer)?,
            (Op::GenericCastToPtrExplicit, &[pointer, class]) => {
                let (pointer, null) = (self.value(pointer)?, self.constant(ir::Type::PTR, 0));
                let is_inside = self.emit(ir::Op::IsIn(types::space(class)?), ir::Type::BOOL, &[pointer]);
                self.select(is_inside, pointer, null)
            }
            (Op::GenericPtrMemSemantics, &[pointer]) => {
                let pointer = self.operand(pointer)?;
                self.evaluate(ty, "get_fence((void *)x0) << 8", &[pointer])?
            }
            (Op::ConvertPtrToU, &[pointer]) => {
                let pointer = self.value(pointer)?;
                let address = self.bitcast(ir::Type::I64, pointer);
                self.resize(ty.lowered().scalar, false, address)
            }
            (Op::ConvertUToPtr, &[address]) => {
                let address = self.value(address)?;
                let address = self.resize(Scalar::I64, false, address);
                self.bitcast(ty.lowered(), address)
            }
            (Op::Bitcast, &[x]) => {
                let x = self.operand(x)?;
                require!(!ty.is_aggregate() && !x.ty.is_aggregate(), "an aggregate cannot be cast");
                let has_pointer = [ty, x.ty].iter().any(|ty| matches!(ty.kind, Kind::Pointer(..)));
                let is_regrouped = has_pointer && ty.lanes() != x.ty.lanes();
                let bits = if is_regrouped { self.bitcast(ir::Type::I64, x.value) } else { x.value };
                self.bitcast(ty.lowered(), bits)
            }
            _ => return Ok(None),
        }))
    }

    fn convert(&mut self, Computation { op, ty, id, .. }: Computation, x: Id, signs: (bool, bool)) -> Checked<Value> {
        let mode = self.unit.decoration(id, Decoration::FPRoundingMode).and_then(<[_]>::first);
        let asks_to_saturate = self.unit.decoration(id, Decoration::SaturatedConversion).is_some();
        let saturates = ty.is_integer() && (asks_to_saturate || signs.0 != signs.1);
        if saturates || mode.is_some() {
            let (mode, x) = (mode.map_or(Ok(""), |&mode| rounding(mode))?, self.operand(x)?.signed(signs.0));
            let name =
                format!("convert_{}{}{mode}", self.unit.spell(ty, signs.1)?, if saturates { "_sat" } else { "" });
            return self.call_library(ty, &name, &[x]);
        }
        let x = self.widened(x)?;
        Ok(self.convert_plainly(op, ty, x, signs.0))
    }

    fn convert_plainly(&mut self, op: Op, ty: Type, x: Value, is_signed: bool) -> Value {
        // Every integer that does not overflow a `half` is exact as a `float`.
        let to = if ty.is_half() { Scalar::F32 } else { ty.lowered().scalar };
        let converted = match op {
            Op::ConvertFToU | Op::ConvertFToS => self.float_to_int(to, is_signed, x),
            Op::ConvertUToF | Op::ConvertSToF => self.int_to_float(to, is_signed, x),
            Op::FConvert if ty.is_half() => x,
            Op::FConvert => self.cast(Cast::FloatToFloat, to, x),
            _ => self.resize(to, is_signed, x),
        };
        self.narrowed(ty, converted)
    }
}
