//! The back end for processors with AVX2, FMA and BMI: selects instructions, allocates registers, and encodes.

mod assemble;
mod checker;
mod encode;
mod frame;
mod long_runs;
mod machine;
mod opcodes;
mod scalar;
mod select;
mod spills;
mod vector;

use davit_target::Target;
use regalloc2::{MachineEnv, Output, PReg, PRegSet, RegClass, RegallocOptions};

use self::encode::RSP;
use self::machine::Machine;
use super::legal::Code;
use super::link::Object;
use crate::Error;

const REGISTERS: u8 = 16;

fn registers(class: RegClass) -> impl Iterator<Item = PReg> {
    (0..REGISTERS).map(move |number| PReg::new(number.into(), class))
}

fn environment() -> MachineEnv {
    let integers = registers(RegClass::Int).filter(|reg| reg.hw_enc() != RSP.into()).collect();
    MachineEnv {
        preferred_regs_by_class: [integers, registers(RegClass::Float).collect(), PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

fn allocate(machine: &Machine) -> Result<Output, Error> {
    let options = RegallocOptions { validate_ssa: cfg!(test), ..Default::default() };
    regalloc2::run(machine, &environment(), &options)
        .map_err(|error| Error::Internal(format!("register allocation: {error}")))
}

/// Only the entry follows the C convention.
pub fn compile(code: &Code, target: Target, is_entry: bool) -> Result<Object, Error> {
    let select = || select::select(code, target.vector_bytes as usize);
    let mut machine = select();
    let mut assigned = long_runs::assign(&mut machine);
    let mut allocation = allocate(&machine)?;
    if !long_runs::reveal(&assigned, &mut allocation) {
        (machine, assigned) = (select(), Vec::new());
        allocation = allocate(&machine)?;
    }
    spills::tidy(&machine, &mut allocation);
    if super::checks_allocation(code) {
        checker::general(&machine, &allocation)?;
    }
    if cfg!(any(debug_assertions, feature = "check-allocations")) && !assigned.is_empty() {
        checker::long_runs(&select(), &machine, &assigned, &allocation)?;
    }
    Ok(assemble::assemble(&machine, &allocation, &frame::Frame::new(code, &machine, &allocation, is_entry)))
}
