//! What work-items know of one another and do together: built-in variables, barriers, copies and collectives.

use davit_ir::{Builder, Value};
use rspirv::spirv::{BuiltIn, GroupOperation, Op, Scope, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::reader::unsupported;
use super::types::Type;
use super::{Checked, Id};

/// The function's name after `get_`, and whether it takes a dimension.
fn query(built_in: BuiltIn) -> Option<(&'static str, bool)> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => ("global_id", true),
        BuiltIn::LocalInvocationId => ("local_id", true),
        BuiltIn::WorkgroupId => ("group_id", true),
        BuiltIn::GlobalSize => ("global_size", true),
        BuiltIn::WorkgroupSize => ("local_size", true),
        BuiltIn::EnqueuedWorkgroupSize => ("enqueued_local_size", true),
        BuiltIn::NumWorkgroups => ("num_groups", true),
        BuiltIn::GlobalOffset => ("global_offset", true),
        BuiltIn::WorkDim => ("work_dim", false),
        BuiltIn::GlobalLinearId => ("global_linear_id", false),
        BuiltIn::LocalInvocationIndex => ("local_linear_id", false),
        BuiltIn::SubgroupSize => ("sub_group_size", false),
        BuiltIn::SubgroupMaxSize => ("max_sub_group_size", false),
        BuiltIn::NumSubgroups => ("num_sub_groups", false),
        BuiltIn::NumEnqueuedSubgroups => ("enqueued_num_sub_groups", false),
        BuiltIn::SubgroupId => ("sub_group_id", false),
        BuiltIn::SubgroupLocalInvocationId => ("sub_group_local_id", false),
        BuiltIn::SubgroupEqMask => ("sub_group_eq_mask", false),
        BuiltIn::SubgroupGeMask => ("sub_group_ge_mask", false),
        BuiltIn::SubgroupGtMask => ("sub_group_gt_mask", false),
        BuiltIn::SubgroupLeMask => ("sub_group_le_mask", false),
        BuiltIn::SubgroupLtMask => ("sub_group_lt_mask", false),
        _ => return None,
    })
}

/// What a reduction or a scan combines values with, and whether some work-items may be absent.
fn combination(op: Op) -> Option<(&'static str, bool)> {
    use Op::*;
    Some(match op {
        GroupIAdd | GroupFAdd => ("add", false),
        GroupIMulKHR | GroupFMulKHR => ("mul", false),
        GroupSMin | GroupUMin | GroupFMin => ("min", false),
        GroupSMax | GroupUMax | GroupFMax => ("max", false),
        GroupBitwiseAndKHR => ("and", false),
        GroupBitwiseOrKHR => ("or", false),
        GroupBitwiseXorKHR => ("xor", false),
        GroupLogicalAndKHR => ("logical_and", false),
        GroupLogicalOrKHR => ("logical_or", false),
        GroupLogicalXorKHR => ("logical_xor", false),
        GroupNonUniformIAdd | GroupNonUniformFAdd => ("add", true),
        GroupNonUniformIMul | GroupNonUniformFMul => ("mul", true),
        GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin => ("min", true),
        GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax => ("max", true),
        GroupNonUniformBitwiseAnd => ("and", true),
        GroupNonUniformBitwiseOr => ("or", true),
        GroupNonUniformBitwiseXor => ("xor", true),
        GroupNonUniformLogicalAnd => ("logical_and", true),
        GroupNonUniformLogicalOr => ("logical_or", true),
        GroupNonUniformLogicalXor => ("logical_xor", true),
        GroupNonUniformBallotBitCount => ("ballot_bit_count", false),
        _ => return None,
    })
}

/// The function's name after `sub_group_` or `work_group_`.
fn collective(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupAll => "all",
        Op::GroupAny => "any",
        Op::GroupBroadcast => "broadcast",
        Op::GroupNonUniformElect => "elect",
        Op::GroupNonUniformAll => "non_uniform_all",
        Op::GroupNonUniformAny => "non_uniform_any",
        Op::GroupNonUniformAllEqual => "non_uniform_all_equal",
        Op::GroupNonUniformBroadcast => "non_uniform_broadcast",
        Op::GroupNonUniformBroadcastFirst => "broadcast_first",
        Op::GroupNonUniformBallot => "ballot",
        Op::GroupNonUniformInverseBallot => "inverse_ballot",
        Op::GroupNonUniformBallotBitExtract => "ballot_bit_extract",
        Op::GroupNonUniformBallotFindLSB => "ballot_find_lsb",
        Op::GroupNonUniformBallotFindMSB => "ballot_find_msb",
        Op::GroupNonUniformShuffle => "shuffle",
        Op::GroupNonUniformShuffleXor => "shuffle_xor",
        Op::GroupNonUniformShuffleUp => "shuffle_up",
        Op::GroupNonUniformShuffleDown => "shuffle_down",
        Op::GroupNonUniformRotateKHR => "rotate",
        _ => return None,
    })
}

/// The memory semantics in `x0`, as `cl_mem_fence_flags`.
const FENCES: &str = "x0 >> 8 & 3 | x0 >> 9 & 4";

impl Body<'_, '_> {
    pub fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Checked<Value> {
        let (name, has_dimensions) = query(built_in).ok_or_else(|| format!("{built_in:?} is not supported"))?;
        if !has_dimensions {
            return self.evaluate(ty, &format!("get_{name}()"), &[]);
        }
        let expression = format!("({})(get_{name}(0), get_{name}(1), get_{name}(2))", self.unit.spell(ty, false)?);
        let vector = self.evaluate(ty, &expression, &[])?;
        self.past_last_dimension.insert(vector, (name.ends_with("_size") || name == "num_groups").into());
        Ok(vector)
    }

    pub fn scope(&self, id: Id) -> Option<Scope> {
        Scope::from_u32(self.unit.integer(id).ok()?.try_into().ok()?)
    }

    pub fn group_name(&self, scope: Id) -> Checked<&'static str> {
        match self.scope(scope) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => Err("the execution scope must be the constant Workgroup or Subgroup".into()),
        }
    }

    pub fn wait(&mut self, op: Op, operands: &[Word]) -> Checked<()> {
        let (statement, ids) = match (op, operands) {
            (Op::ControlBarrier, &[execution, memory, _]) => {
                let is_narrow = matches!(self.scope(memory), Some(Scope::Workgroup | Scope::Subgroup));
                let scope =
                    if is_narrow { String::new() } else { format!(", memory_scope_{}", self.memory_scope(memory).1) };
                (format!("{}_barrier({FENCES}{scope})", self.group_name(execution)?), &operands[2..])
            }
            (Op::MemoryBarrier, &[memory, semantics]) => {
                // Some producers give `mem_fence` no order, and still mean it to be a fence.
                let order = Some(self.order(semantics)).filter(|&order| order != "relaxed").unwrap_or("seq_cst");
                let (_, scope) = self.memory_scope(memory);
                (
                    format!("atomic_work_item_fence({FENCES}, memory_order_{order}, memory_scope_{scope})"),
                    &operands[1..],
                )
            }
            // Events hold nothing.
            (Op::GroupWaitEvents, [_, _, _]) => ("wait_group_events(0, (__private event_t *)0)".into(), &[][..]),
            _ => return unsupported(),
        };
        let args = self.operands(ids)?;
        self.evaluate(Type::VOID, &statement, &args).map(drop)
    }

    pub fn group(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        let [scope, ref operands @ ..] = *operands else { return Ok(None) };
        if op == Op::GroupAsyncCopy {
            let args = self.operands(operands)?;
            return self.call_library(ty, "async_work_group_strided_copy", &args).map(Some);
        }
        if op == Op::ReadClockKHR {
            return self.evaluate(ty, "clock_read_device()", &[]).map(Some);
        }
        let (name, ids) = match (combination(op), collective(op), operands) {
            (Some(combination), _, &[operation, ref ids @ ..]) => (scan(combination, operation)?, ids),
            (_, Some("rotate"), [_, _, _]) => ("clustered_rotate".into(), operands),
            (_, Some(name), _) => (name.into(), operands),
            _ => return Ok(None),
        };
        let (name, mut args) = (format!("{}_{name}", self.group_name(scope)?), self.operands(ids)?);
        if let (Op::GroupBroadcast, &[_, place]) = (op, &args[..]) {
            args.splice(1.., self.lanes_of(place));
        }
        let Some(first) = args.first_mut() else { return self.call_library(ty, &name, &[]).map(Some) };
        first.is_signed =
            matches!(op, Op::GroupSMin | Op::GroupSMax | Op::GroupNonUniformSMin | Op::GroupNonUniformSMax);
        if first.ty != ty {
            return self.call_library(ty, &name, &args).map(Some);
        }
        // Most of the library's collectives take only scalars.
        let mut results = Vec::new();
        for lane in self.lanes_of(args[0]) {
            args[0] = lane;
            results.push(self.call_library(lane.ty, &name, &args)?);
        }
        Ok(Some(self.concat(&results)))
    }

    fn lanes_of(&mut self, vector: Operand) -> Vec<Operand> {
        let ty = vector.ty.with_lanes(1);
        (0..vector.ty.lanes()).map(|lane| Operand { ty, value: self.extract(vector.value, lane), ..vector }).collect()
    }
}

fn scan((name, is_partial): (&str, bool), operation: Word) -> Checked<String> {
    let kind = match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce) => "",
        Some(GroupOperation::InclusiveScan) => "inclusive",
        Some(GroupOperation::ExclusiveScan) => "exclusive",
        Some(GroupOperation::ClusteredReduce) if is_partial => return Ok(format!("clustered_reduce_{name}")),
        _ => return Err("the group operation is not supported".into()),
    };
    let family = if is_partial { "non_uniform_" } else { "" };
    Ok(match (name, kind) {
        ("ballot_bit_count", "") => name.into(),
        ("ballot_bit_count", _) => format!("ballot_{kind}_scan"),
        (_, "") => format!("{family}reduce_{name}"),
        _ => format!("{family}scan_{kind}_{name}"),
    })
}
