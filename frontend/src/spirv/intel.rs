//! The instructions of `SPV_INTEL_subgroups`.

use davit_ir::Value;
use rspirv::spirv::{Op, Word};

use super::Checked;
use super::body::{Body, Computation, Outcome};
use super::reader::unsupported;
use super::types::{Kind, Type, spell_space, width};

impl Body<'_, '_> {
    pub fn intel_sub_group(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        let name = match op {
            Op::SubgroupShuffleINTEL => "intel_sub_group_shuffle",
            Op::SubgroupShuffleDownINTEL => "intel_sub_group_shuffle_down",
            Op::SubgroupShuffleUpINTEL => "intel_sub_group_shuffle_up",
            Op::SubgroupShuffleXorINTEL => "intel_sub_group_shuffle_xor",
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => return self.block(ty, operands).map(Some),
            _ => return Ok(None),
        };
        let args = self.operands(operands)?;
        self.call_library(ty, name, &args).map(Some)
    }

    /// Reads a block, or writes one if there is no result.
    pub fn block(&mut self, result: Type, operands: &[Word]) -> Checked<Value> {
        let mut args = self.operands(operands)?;
        let (Some(&first), Some(&last)) = (args.first(), args.last()) else { return unsupported() };
        let (verb, data) = if result == Type::VOID { ("write", last.ty) } else { ("read", result) };
        let element = match data.with_lanes(1).bytes {
            1 => "uchar",
            2 => "ushort",
            4 => "uint",
            _ => "ulong",
        };
        let place = match (first.ty.kind, &mut args[..]) {
            (Kind::Pointer(space, _), _) => format!("({} {element} *)x0", spell_space(space)),
            (Kind::Image(..), [_, at, ..]) => {
                at.is_signed = true;
                "x0, x1".into()
            }
            _ => return unsupported(),
        };
        let lanes = width(data.lanes());
        let written =
            if result == Type::VOID { format!(", as_{element}{lanes}(x{})", args.len() - 1) } else { String::new() };
        let call = format!("intel_sub_group_block_{verb}_{}{lanes}({place}{written})", &element[..2]);
        let expression =
            if result == Type::VOID { call } else { format!("as_{}({call})", self.unit.spell(result, false)?) };
        self.evaluate(result, &expression, &args)
    }
}
