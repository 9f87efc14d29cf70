//! The back end for processors with AVX2, FMA and BMI: selects instructions, allocates registers, and encodes.

mod assemble;
mod chains;
mod checker;
mod encode;
mod evex;
mod frame;
mod long_runs;
mod machine;
mod masks;
mod opcodes;
mod opcodes_512;
mod scalar;
mod select;
mod spills;
mod vector;

use davit_target::Target;
use regalloc2::{MachineEnv, Output, PReg, RegClass, RegallocOptions};

use self::encode::RSP;
use self::machine::Machine;
use super::legal::Code;
use super::link::Object;
use crate::Error;

/// How many registers of a class an instruction can name without AVX-512's prefix.
const REGISTERS: u8 = 16;
const MAX_VECTOR_REGISTERS: usize = 32;
/// The allocator's name for its third class. Its second holds vectors.
const MASK: RegClass = RegClass::Vector;

/// Those that may hold values. The first mask register cannot guard an instruction.
fn registers(machine: &Machine, class: RegClass) -> impl Iterator<Item = PReg> + use<> {
    let numbers = match class {
        RegClass::Int => 0..REGISTERS,
        RegClass::Float => 0..machine.vector_registers,
        MASK => 1..if machine.has_masks { 8 } else { 1 },
    };
    numbers.filter(move |&it| (class, it) != (RegClass::Int, RSP)).map(move |it| PReg::new(it.into(), class))
}

fn environment(machine: &Machine) -> MachineEnv {
    let by_class = |is_low: bool| {
        let is_wanted = |reg: &PReg| (reg.hw_enc() < REGISTERS.into()) == is_low;
        [RegClass::Int, RegClass::Float, MASK].map(|class| registers(machine, class).filter(is_wanted).collect())
    };
    MachineEnv {
        preferred_regs_by_class: by_class(true),
        non_preferred_regs_by_class: by_class(false),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

fn allocate(machine: &Machine) -> Result<Output, Error> {
    let options = RegallocOptions { validate_ssa: cfg!(test), ..Default::default() };
    regalloc2::run(machine, &environment(machine), &options)
        .map_err(|error| Error::Internal(format!("register allocation: {error}")))
}

/// Only the entry follows the C convention.
pub fn compile(code: &Code, target: Target, is_entry: bool) -> Result<Object, Error> {
    let select = || select::select(code, target);
    let mut machine = select();
    let mut assigned = long_runs::assign(&mut machine);
    let mut allocation = allocate(&machine)?;
    if !long_runs::reveal(&machine, &assigned, &mut allocation) {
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
    Ok(assemble::assemble(code, &machine, &allocation, is_entry))
}
