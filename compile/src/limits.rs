//! What makes a build fail, so that a launch need not.

use davit_abi::MAX_FRAME_BYTES;
use davit_ir::{Function, Kernel, Module};
use davit_target::Target;

use crate::analysis::calls::InlinedSum;
use crate::assumptions::{Assumptions, Checks};
use crate::opt::inline;
use crate::pipeline::Compiler;
use crate::vector::MAX_LANES;
use crate::{Error, Observer, Options, layout};

/// Refuses a fully linked module if one of its kernels could never run.
pub fn check_limits(module: &Module, target: Target) -> Result<(), Error> {
    layout::check_variables(module)?;
    inline::check_growth(module)?;
    let options = Options { target, vectorise: true };
    let mut private_bytes = InlinedSum::new(slot_bytes);
    for kernel in &module.kernels {
        // Only the optimiser can tell how much is really needed, and nearly every kernel is far from the limit.
        if private_bytes.of(module, kernel.function) as u64 > MAX_FRAME_BYTES / u64::from(MAX_LANES) {
            let assumptions = Assumptions { checks: Checks::USUAL, ..Assumptions::default() };
            Compiler::new(module, kernel, options, &assumptions, Observer::NONE)?.check_private_memory()?;
        }
        check_sub_groups(module, kernel, options)?;
    }
    Ok(())
}

fn slot_bytes(function: &Function) -> usize {
    function.slots.values().fold(0, |sum, slot| sum.saturating_add(slot.bytes as usize))
}

/// A SPIR-V module may be a library of kernels for many devices, so one of those is refused only if it is launched.
fn check_sub_groups(module: &Module, kernel: &Kernel, options: Options) -> Result<(), Error> {
    let required = module.functions[kernel.function].required_sub_groups.size;
    match required.filter(|_| kernel.attributes.contains("intel_reqd_sub_group_size")) {
        Some(size) if Compiler::sub_group_size(module, kernel, options)? != size => {
            Err(Error::SubGroupSize { kernel: kernel.name.clone(), size })
        }
        _ => Ok(()),
    }
}
