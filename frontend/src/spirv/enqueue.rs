//! Pipes, and device-side enqueue.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use davit_ir::abi::{self, BLOCK_MARK, BlockQuery};
use davit_ir::{self as ir, Builder, Linkage, ParamKind, Scalar, Space, Value};
use rspirv::spirv::{Op, Word};

use super::body::{Body, Computation, Operand, Outcome};
use super::reader::unsupported;
use super::types::{Kind, Type};
use super::{Checked, Id, require};
use crate::limits;

/// The instructions that are one call, in which `$` stands for the group that a first operand names.
fn expression(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::ReadPipe => "__pipe_read(x0, (__generic void *)x1, x2)",
        Op::WritePipe => "__pipe_write(x0, (__generic void *)x1, x2)",
        Op::ReservedReadPipe => "__pipe_read(x0, x1, x2, (__generic void *)x3, x4)",
        Op::ReservedWritePipe => "__pipe_write(x0, x1, x2, (__generic void *)x3, x4)",
        Op::ReserveReadPipePackets => "__pipe_reserve(x0, x1, 1u)",
        Op::ReserveWritePipePackets => "__pipe_reserve(x0, x1, 0u)",
        Op::CommitReadPipe | Op::CommitWritePipe => "__pipe_commit(x0, x1)",
        Op::GroupReserveReadPipePackets => "__pipe_$_reserve(x1, x2, 1u)",
        Op::GroupReserveWritePipePackets => "__pipe_$_reserve(x1, x2, 0u)",
        Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => "__pipe_$_commit(x1, x2)",
        Op::IsValidReserveId => "is_valid_reserve_id(x0)",
        Op::GetNumPipePackets => "__pipe_packets(x0)",
        Op::GetMaxPipePackets => "__pipe_capacity(x0)",
        Op::GetDefaultQueue => "get_default_queue()",
        Op::CreateUserEvent => "create_user_event()",
        Op::RetainEvent => "retain_event(x0)",
        Op::ReleaseEvent => "release_event(x0)",
        Op::IsValidEvent => "is_valid_event(x0)",
        Op::SetUserEventStatus => "set_user_event_status(x0, (int)x1)",
        Op::CaptureEventProfilingInfo => "capture_event_profiling_info(x0, (int)x1, (__global void *)x2)",
        _ => return None,
    })
}

pub fn has_no_result(op: Op) -> bool {
    use Op::*;
    matches!(op, CommitReadPipe | CommitWritePipe | GroupCommitReadPipe | GroupCommitWritePipe)
        || matches!(op, RetainEvent | ReleaseEvent | SetUserEventStatus | CaptureEventProfilingInfo)
}

impl Body<'_, '_> {
    pub fn enqueuing(&mut self, Computation { op, ty, operands, .. }: Computation) -> Outcome {
        Ok(Some(match (op, operands) {
            (Op::BuildNDRange, &[global, local, offset]) => self.range(ty, [offset, global, local])?,
            (Op::EnqueueMarker, &[queue, count, list, event]) => {
                let zero = self.constant(ir::Type::I64, 0);
                self.enqueue(ty, [queue, count, list, event], &[zero; 3])?
            }
            (Op::EnqueueKernel, &[queue, _, range, count, list, event, invoke, data, bytes, align, ref sizes @ ..]) => {
                let wanted = self.unit.signature(invoke)?.params.len();
                require!(sizes.len() + 1 == wanted, "it needs a size for each of the block's local arguments");
                let mut kernel =
                    vec![self.block_name([invoke, bytes, align])?, self.range_address(range)?, self.value(data)?];
                for size in self.operands(sizes)? {
                    // LLVM's translator passes the address of each.
                    let held = self.unit.pointee(size.ty).ok();
                    kernel.push(held.map_or(size.value, |(space, ty)| self.read(ty, space.into(), size.value)));
                }
                self.enqueue(ty, [queue, count, list, event], &kernel)?
            }
            (Op::GetKernelWorkGroupSize, block) => self.ask(ty, BlockQuery::LargestGroup, None, block)?,
            (Op::GetKernelPreferredWorkGroupSizeMultiple, block) => {
                self.ask(ty, BlockQuery::PreferredMultiple, None, block)?
            }
            (Op::GetKernelNDrangeSubGroupCount, &[range, ref block @ ..]) => {
                self.ask(ty, BlockQuery::SubGroupCount, Some(range), block)?
            }
            (Op::GetKernelNDrangeMaxSubGroupSize, &[range, ref block @ ..]) => {
                self.ask(ty, BlockQuery::SubGroupSize, Some(range), block)?
            }
            _ if expression(op).is_some() => self.enqueuing_call(op, ty, operands)?,
            _ => return Ok(None),
        }))
    }

    pub fn enqueuing_call(&mut self, op: Op, result: Type, operands: &[Word]) -> Checked<Value> {
        let call = match (expression(op), operands) {
            (Some(call), &[scope, ..]) if call.contains('$') => call.replace('$', self.group_name(scope)?),
            (call, _) => call.unwrap_or_default().into(),
        };
        let args = self.operands(operands)?;
        self.evaluate(result, &call, &args)
    }

    fn word(&mut self, value: Value) -> Value {
        match self.ty(value) {
            ir::Type::PTR => self.bitcast(ir::Type::I64, value),
            _ => self.resize(Scalar::I64, false, value),
        }
    }

    /// Each part is a number or an array of them.
    fn range(&mut self, ty: Type, parts: [Id; 3]) -> Checked<Value> {
        require!(ty.is_aggregate() && ty.bytes == size_of::<abi::NdRange>() as u64, "its type is not that of a range");
        let range = self.zero(ty);
        for (part, start) in self.operands(&parts)?.into_iter().zip([8, 32, 56]) {
            let (dimensions, element) =
                (self.unit.part_count(part.ty), self.unit.part(part.ty, 0).map_or(part.ty, |it| it.0));
            require!(
                (1..=3).contains(&dimensions) && element.lowered() == ir::Type::I64,
                "a size must be 1 to 3 of size_t"
            );
            let (count, address) = (self.constant(ir::Type::I32, dimensions), self.ptr_offset(range, start));
            self.store(Space::Private.into(), range, count);
            self.write(Space::Private.into(), address, part);
        }
        Ok(range)
    }

    /// LLVM's translator passes a pointer where the specification has the struct.
    fn range_address(&mut self, range: Id) -> Checked<Value> {
        let range = self.operand(range)?;
        let held = self.unit.pointee(range.ty).map_or(range.ty, |it| it.1);
        require!(held.is_aggregate() && held.bytes == size_of::<abi::NdRange>() as u64, "a range is needed");
        Ok(range.value)
    }

    /// Has a kernel made of a function, and gives the address of its name.
    fn block_name(&mut self, [invoke, bytes, align]: [Id; 3]) -> Checked<Value> {
        let (bytes, align, words) = (self.unit.integer(bytes)?, self.unit.integer(align)?.max(1), self.unit.words);
        let is_possible = bytes <= limits::TYPE_BYTES && align.is_power_of_two() && align <= limits::ALIGNMENT.into();
        require!(is_possible, "the block's size or alignment is out of range");
        let hash =
            *self.unit.hash.get_or_insert_with(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(words));
        let (name, closure) = (
            format!("{BLOCK_MARK}{invoke}.{hash:x}"),
            ParamKind::Aggregate { bytes: bytes as u32, align: align as u32 },
        );
        let known = self.unit.blocks.entry(invoke).or_insert((name.clone(), closure));
        require!(known.1 == closure, "%{invoke} is given data of another size elsewhere");
        let (bytes, data) = (name.len() as u64 + 1, name.into_bytes());
        let (name, linkage, space) =
            (format!("name.{}", self.unit.module.globals.len()), Linkage::Internal, Space::Constant);
        let text = self.unit.module.globals.push(ir::Global {
            name,
            linkage,
            space,
            bytes,
            align: 1,
            data,
            relocations: Vec::new(),
        });
        Ok(self.emit(ir::Op::GlobalAddr(text), ir::Type::PTR, &[]))
    }

    fn ask(&mut self, ty: Type, query: BlockQuery, range: Option<Id>, block: &[Id]) -> Checked<Value> {
        let &[invoke, _, bytes, align] = block else { return unsupported() };
        let name = self.block_name([invoke, bytes, align])?;
        let range = range.map_or(Ok(name), |range| self.range_address(range))?;
        let args = [name, range].map(|address| Operand::new(Type::number(ir::Type::I64), self.word(address)));
        self.evaluate(ty, &format!("__ask_of_block(x0, {}u, x1)", query as u32), &args)
    }

    /// Passes an [`abi::Enqueue`] to the host. `kernel` has the words that follow the events.
    fn enqueue(&mut self, ty: Type, [queue, count, list, event]: [Id; 4], kernel: &[Value]) -> Checked<Value> {
        let head = [self.value(queue)?, self.value(count)?, self.value(list)?, self.constant(ir::Type::I64, 0)];
        let slot = self.function.add_slot(8 * (head.len() + kernel.len()) as u64, 8);
        let record = self.slot_addr(slot);
        for (&value, offset) in head.iter().chain(kernel).zip((0..).step_by(8)) {
            let (word, address) = (self.word(value), self.ptr_offset(record, offset));
            self.store(Space::Private.into(), address, word);
        }
        let event = self.operand(event)?;
        require!(matches!(event.ty.kind, Kind::Pointer(..)), "a pointer to an event is needed");
        let call = format!(
            "__enqueue((__generic ulong *)x0, (__generic ulong *)x1, {})",
            u8::from(self.unit.explains_failures)
        );
        self.evaluate(ty, &call, &[Operand::new(event.ty, record), event])
    }
}
