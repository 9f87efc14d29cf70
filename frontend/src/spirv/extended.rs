//! The `OpenCL.std` instructions, which are named almost as OpenCL C's functions are.

use davit_ir::Value;
use rspirv::spirv::{Op, OpenclStd100Op as Std, Word};

use super::body::{Body, Computation, Outcome};
use super::conversions::rounding;
use super::reader::unsupported;
use super::types::{Type, width};
use super::{Checked, require};

impl Body<'_, '_> {
    pub fn extended(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        let (Op::ExtInst, &[set, number, ref operands @ ..]) = (op, operands) else { return Ok(None) };
        require!(self.unit.sets.get(&set) == Some(&true), "%{set} is not OpenCL.std");
        let op = Std::from_u32(number).ok_or_else(|| format!("OpenCL.std has no instruction {number}"))?;
        let spelling = format!("{op:?}");
        if spelling.starts_with("vload") || spelling.starts_with("vstore") {
            return self.vector_access(&spelling, ty, operands).map(Some);
        }
        let (name, is_signed) = match op {
            Std::fclamp => ("clamp", true),
            Std::fmax_common => ("max", true),
            Std::fmin_common => ("min", true),
            Std::nan | Std::shuffle | Std::shuffle2 => (&*spelling, false),
            // It may point to any type, and is only a hint.
            Std::prefetch => return self.evaluate(ty, "(void)0", &[]).map(Some),
            _ => match spelling.split_at_checked(2) {
                Some((sign @ ("s_" | "u_"), name)) => (name, sign == "s_"),
                _ => (&*spelling, true),
            },
        };
        let mut args: Vec<_> = self.operands(operands)?.iter().map(|arg| arg.signed(is_signed)).collect();
        if let (Std::s_upsample, [_, low]) = (op, &mut args[..]) {
            low.is_signed = false;
        }
        self.call_library(ty, name, &args).map(Some)
    }

    /// In the instruction's name, `n` stands for the width and `_r` for the rounding mode, which are literals.
    fn vector_access(&mut self, name: &str, ty: Type, operands: &[Word]) -> Checked<Value> {
        let is_load = name.starts_with("vload");
        let Some((ids, literal)) = operands.split_at_checked(if is_load { 2 } else { 3 }) else { return unsupported() };
        let (name, mode) = match (name.strip_suffix("_r"), literal) {
            (Some(name), &[mode]) => (name, rounding(mode)?),
            _ => (name, ""),
        };
        let args = self.operands(ids)?;
        let lanes = if is_load { ty } else { args[0].ty }.lanes();
        self.call_library(ty, &format!("{}{}{mode}", name.trim_end_matches('n'), width(lanes)), &args)
    }
}
