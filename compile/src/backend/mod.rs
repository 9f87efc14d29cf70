//! The seam between the middle end and the back ends.
//!
//! A back end takes functions with vectors of any width, and with any operation but `MulAdd`, `GlobalAddr`, `Print`,
//! `WorkItem` and `Barrier`. `Call` names another of the functions by its index. Parameters and results are scalars,
//! slots need at most 16-byte alignment, and the first function follows [`davit_abi::native`]'s convention.

mod cranelift;
pub mod legal;
pub mod legalise;
mod link;
pub mod schedule;
pub mod ternary;
#[cfg(test)]
mod tests;
mod wide;

use davit_abi::{Routine, SourceMap};
use davit_ir::{Function, Slot};
use davit_target::{Architecture, Backend, Operation, Target};

use crate::{Error, Observer};

/// Position-independent code that calls nothing outside itself, except through `CallHost`. It starts at byte 0, which
/// must be aligned to 64 bytes.
pub struct MachineCode {
    pub bytes: Vec<u8>,
    /// The most stack that it uses, callees included.
    pub stack_bytes: u64,
    /// In order. They cover every instruction.
    pub routines: Vec<Routine>,
    pub source_map: SourceMap,
}

/// Displacements are 32 bits, with room to spare.
const MAX_SLOT_BYTES: u64 = 1 << 29;

/// The time that regalloc2's checker takes grows with the square of a function's size.
const MAX_CHECKED_NODES: usize = 4000;

/// Whether regalloc2's checker is to run on the function's allocation.
fn checks_allocation(code: &legal::Code) -> bool {
    let nodes = || code.order.iter().map(|&label| code.runs[label].nodes.len() + 1).sum::<usize>();
    cfg!(feature = "check-allocations") || cfg!(debug_assertions) && nodes() <= MAX_CHECKED_NODES
}

pub fn check_slots(function: &Function) -> Result<(), Error> {
    if function.slots.values().fold(0, |sum, slot| slot.bytes.saturating_add(sum)) > MAX_SLOT_BYTES {
        let (name, limit) = (&function.name, MAX_SLOT_BYTES >> 20);
        return Err(Error::TooLarge(format!("`{name}` needs more than {limit} MiB of private memory")));
    }
    Ok(())
}

/// `anchor` is a slot of the first function that a debugger must be able to find.
pub fn compile(
    functions: Vec<Function>,
    anchor: Option<Slot>,
    target: Target,
    observer: Observer,
) -> Result<MachineCode, Error> {
    let mut objects = Vec::with_capacity(functions.len());
    for function in functions {
        check_slots(&function)?;
        let mut code = legalise::legalise(&function, target)?;
        if target.has(Operation::TernaryLogic) {
            ternary::join(&mut code);
        }
        schedule::schedule(&mut code, target);
        code.fill_positions();
        observer.stage("legal", &|| code.to_string());
        let is_entry = objects.is_empty();
        let object = match target.backend {
            Backend::Wide => wide::compile(&code, target, is_entry)?,
            Backend::Cranelift => cranelift::compile(&code, target)?,
        };
        observer.stage("asm", &|| match target.architecture {
            Architecture::X86 => object.disassemble(&code.name),
            Architecture::Aarch64 { .. } => cranelift::listing(&code, target),
        });
        objects.push(object);
    }
    let mut code = link::link(&objects, target.architecture)?;
    code.source_map.anchor = anchor.map(|slot| objects[0].slot_depths[slot.as_u32() as usize]);
    Ok(code)
}
