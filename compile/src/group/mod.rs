//! Makes one work-item's code into a function that runs a whole work-group.
//!
//! The code is cut into regions at its barriers. Each region is a loop over the group, a chunk of work-items at a time,
//! and tells which region comes next. What a work-item keeps in memory is in its chunk's frame.

mod addresses;
mod assemble;
pub mod bind;
mod cells;
pub mod cuts;
pub mod interchange;
mod liveness;
pub mod reentry;
pub mod regions;
pub mod spinning;
pub mod sub_groups;
pub mod survey;
mod vectorisable;

use davit_abi::{MAX_FRAME_BYTES, Needs};
use davit_ir::{Function, Op, Terminator, Type, Value};
use davit_target::Target;

use crate::Error;
use crate::analysis::alias::MemoryFacts;
use crate::analysis::extents::Extents;
use crate::observer::Observer;
use crate::opt::{commoning, dce, join_bytes, simplify_cfg};
use crate::plan::Plan;
use crate::vector::along;

/// The parameters that follow the kernel's own in one work-item's code.
#[derive(Clone, Copy)]
pub struct Hidden {
    /// The chunk's private memory.
    frame: Value,
    /// What the chunk's work-items keep across barriers. It is the frame, under a name that tells such accesses apart.
    cells: Value,
    /// What the whole group keeps across barriers.
    shared: Value,
    /// The work-item's place in its chunk.
    lane: Value,
}

impl Hidden {
    pub const TYPES: [Type; 4] = [Type::PTR, Type::PTR, Type::PTR, Type::I32];

    fn at(function: &Function, position: usize) -> Self {
        let params = &function.params()[position..];
        Self { frame: params[0], cells: params[1], shared: params[2], lane: params[3] }
    }
}

/// What the passes here need to know about a kernel, besides its code.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub memory: MemoryFacts<'a>,
    pub extents: Extents<'a>,
    /// The size of every group, if it is fixed.
    pub group_size: Option<[u64; 3]>,
    /// If there is one, a chunk is a sub-group, so the kernel must be vectorised.
    pub sub_group_width: Option<u16>,
    pub target: Target,
    /// Whether the code of a work-item that runs alone is vectorised.
    pub vectorises_alone: bool,
    /// Whether floating-point sums and products may be taken in any order.
    pub may_reassociate: bool,
    pub observer: Observer<'a>,
}

impl<'a> Setting<'a> {
    pub fn for_loops(self) -> along::Setting<'a> {
        along::Setting { memory: self.memory, target: self.target, may_reassociate: self.may_reassociate }
    }
}

/// Returns a function of the kernel's arguments and those in [`bind`].
pub fn form(mut function: Function, plan: Plan, setting: Setting) -> Result<(Function, Needs), Error> {
    if setting.sub_group_width.is_some() {
        sub_groups::number(&mut function, plan);
    }
    let (hidden, mut needs) = lay_out(&mut function, plan.width, setting);
    if plan.vectorises_loops
        && setting.vectorises_alone
        && along::run(&mut function, setting.for_loops(), setting.observer)
    {
        isolate_barriers(&mut function);
    }
    commoning::run(&mut function, setting.memory);
    let regions = regions::split(function, hidden, plan, &mut needs, setting)?;
    needs.frame_bytes = needs.frame_bytes.next_multiple_of(needs.frame_align);
    check_size(&regions.all[0].function, needs)?;
    Ok((assemble::run(regions, plan, needs, setting)?, needs))
}

/// Refuses a kernel whose private arrays are too large even for the narrowest chunk.
pub fn check_frame(mut function: Function, setting: Setting) -> Result<(), Error> {
    let (_, needs) = lay_out(&mut function, setting.sub_group_width.unwrap_or(1), setting);
    check_size(&function, needs)
}

fn check_size(function: &Function, needs: Needs) -> Result<(), Error> {
    if needs.frame_bytes > MAX_FRAME_BYTES {
        let (name, limit) = (&function.name, MAX_FRAME_BYTES >> 30);
        return Err(Error::TooLarge(format!("`{name}` needs more than {limit} GiB of private memory")));
    }
    Ok(())
}

/// Ends a block at each barrier, adds the hidden parameters, and puts addresses in their standard form.
pub fn lay_out(function: &mut Function, width: u16, setting: Setting) -> (Hidden, Needs) {
    let has_barrier = isolate_barriers(function);
    let position = function.params().len();
    for ty in Hidden::TYPES {
        function.add_param(Function::ENTRY, ty);
    }
    let hidden = Hidden::at(function, position);
    let needs = addresses::run(function, hidden, width, setting.extents);
    dce::run(function);
    join_bytes::run(function);
    (hidden, Needs { has_frame_per_chunk: has_barrier, ..needs })
}

/// Makes each barrier the last instruction before a jump to a block of its own.
pub fn isolate_barriers(function: &mut Function) -> bool {
    let mut found = false;
    for mut block in function.blocks.keys() {
        let (insts, terminator) = (std::mem::take(&mut function[block].insts), function[block].terminator.clone());
        for inst in insts {
            function[block].insts.push(inst);
            if function[inst].op == Op::Barrier {
                let next = function.add_block();
                function[block].terminator = Terminator::Jump(next.into());
                (block, found) = (next, true);
            }
        }
        function[block].terminator = terminator;
    }
    simplify_cfg::renumber(function);
    found
}
