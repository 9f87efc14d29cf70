//! Checks a launch, and turns it into work.

use std::ops::Range;
use std::sync::Arc;

use davit_execute::{
    Argument, Binding, Footprint, Launch, MAX_GROUP_SIZE, NdRange, NewCode, Policy, Printer, Specialisation,
};
use davit_scheduler::Node;
use davit_system::{cpu, os};
use opencl_sys::*;
use smallvec::SmallVec;

use super::estimate::Estimate;
use super::planned::Planned;
use super::{Arguments, Entry, Kernel, Value, ahead, check, specialise};
use crate::device::limits::LOCAL_BYTES;
use crate::family::Member;
use crate::memory::{Owner, Reach};
use crate::object::lock;
use crate::work::{self, Cost, Work};
use crate::{Context, Device, Result, checking, printf};

/// A generous guess at the memory that making a kernel's code needs.
const COMPILER_MEMORY: usize = 8 << 20;

type Objects = SmallVec<[Owner; 8]>;

pub(crate) struct Run {
    planned: Arc<Planned>,
    /// Its arguments, if the plan has another run's.
    binding: Option<Arc<Binding>>,
    /// The making of its code, if that was left to a worker.
    blocker: Option<Arc<Node>>,
    output: printf::Output,
    items: u64,
    /// Whom to tell of faults, in checked mode.
    report_to: Option<Arc<Context>>,
    /// The arguments' memory.
    objects: Objects,
    /// Whatever else the kernel may use.
    others: Vec<Owner>,
    /// For each kind of unified memory, whether it may use all of it.
    kinds: [bool; 3],
}

impl Kernel {
    /// A range with no work-items gives no work.
    pub(crate) fn prepare(&self, device: &Device, range: &NdRange) -> Result<Option<Run>> {
        let entry = self.program().index_of(device).ok().and_then(|index| self.entries[index].as_ref());
        let entry =
            entry.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the device"))?;
        // The objects outlive the lock, since dropping one may run a callback.
        let (mut objects, mut others) = (Objects::new(), Vec::new());
        let (mut guard, directory) = (lock(&self.arguments), &self.context().directory);
        let Arguments { values, indirect, last } = &mut *guard;
        for (index, value) in values.iter_mut().enumerate() {
            let refuse = |why| error!(CL_INVALID_KERNEL_ARGS, "{} {why}", self.describe(index));
            let value = value.as_mut().ok_or_else(|| refuse("is not set"))?;
            match value {
                Value::Memory(object, _) => {
                    objects.push(Owner::Object(object.upgrade().ok_or_else(|| refuse("has been released"))?));
                }
                // What is at an address may have changed since the argument was set.
                Value::Plain(Argument::Shared { address, allocation }) => {
                    let owner = directory.owner_at(*address, &mut others);
                    *allocation = owner.as_ref().map(Owner::extent);
                    objects.extend(owner);
                }
                _ => {}
            }
        }
        for address in indirect.iter().flat_map(|indirect| indirect.addresses()) {
            let owner = directory.owner_at(address, &mut others);
            others.extend(owner);
        }
        let kinds = indirect.as_ref().map_or([false; 3], |indirect| indirect.kinds);
        let arguments: SmallVec<[Argument; 12]> = values.iter().flatten().map(Value::argument).collect();
        let local = if range.local.is_some() { range.local } else { entry.required_local_size(range.global)? };
        let range = NdRange { local: local.or_else(|| self.suggestion.given_for(device, range)), ..*range };
        let items = check_range(&range, entry.signature())?;
        let local = entry.local_bytes(values);
        ensure!(local <= LOCAL_BYTES, CL_OUT_OF_RESOURCES, "the kernel needs {local} local bytes, of {LOCAL_BYTES}");
        if items == 0 {
            return Ok(None);
        }
        entry.check_sub_groups(range.local)?;
        let is_first = entry.estimate.get().is_none();
        let has_room = !is_first || os::has_room_for(COMPILER_MEMORY);
        // Of the launches that make no code, only a checked one needs more than a few bytes.
        let has_room = has_room && (!is_first && entry.checked.is_none() || os::heap_has_room());
        ensure!(has_room, CL_OUT_OF_HOST_MEMORY, "the process's memory limit leaves too little for the compiler");
        let mut specialisation = None;
        let prepare = || match &entry.checked {
            Some(checked) => {
                let permissions = check::permissions(values, &objects);
                let policy = Policy {
                    is_open: indirect.is_some() || directory.has_had_memory(),
                    has_company: self.context().orders.may_overlap(),
                    read_format: printf::strings_in,
                    suppressions: checking::suppressions(),
                };
                let on_code = |code: NewCode| entry.note_code(code);
                Ok(checked.prepare(&range, (&arguments, &permissions), policy, &on_code, &mut specialisation)?)
            }
            None => entry.prepare(&range, &arguments, device.units(), &mut specialisation),
        };
        let units = device.units();
        // Starting work may run callbacks, so the arguments are unlocked first.
        let (planned, binding, blocker) =
            if is_first && units > 1 && entry.checked.is_none() && entry.estimate().is_slow_to_compile() {
                let copies = values.iter().flatten().cloned().collect();
                drop(arguments);
                drop(guard);
                let (planned, blocker) = ahead::start(device, entry, range, copies);
                (planned, None, Some(blocker))
            } else {
                let (planned, binding) =
                    match last.as_mut().and_then(|last| last.reuse(entry, (range, units), &arguments)) {
                        Some(reused) => reused,
                        None => (
                            Planned::new(entry, Some(cpu::with_default_floats(prepare)?), &range, units).replace(last),
                            None,
                        ),
                    };
                drop(arguments);
                drop(guard);
                specialisation.into_iter().for_each(|wanted| specialise::start(device, entry, wanted));
                (planned, binding, None)
            };
        let report_to = entry.checked.as_ref().map(|_| self.context().clone());
        Ok(Some(Run {
            planned,
            binding,
            blocker,
            output: printf::Output::default(),
            items,
            report_to,
            objects,
            others,
            kinds,
        }))
    }
}

/// Gives the number of work-items.
pub(super) fn check_range(range: &NdRange, kernel: &davit_ir::Kernel) -> Result<u64> {
    let NdRange { dimensions, offset, global, local } = *range;
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "work_dim {dimensions} is not 1, 2 or 3");
    if global.contains(&0) {
        return Ok(0);
    }
    let items = global.into_iter().try_fold(1, u64::checked_mul);
    let items = items.ok_or_else(|| error!(CL_INVALID_GLOBAL_WORK_SIZE, "global_work_size {global:?} is too large"))?;
    let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "global_work_offset {offset:?} takes the range past SIZE_MAX");
    let Some(local) = local else { return Ok(items) };
    let refuse = |code, why| Err(error!(code, "local_work_size {local:?} {why}"));
    if let Some(required) = kernel.required_group_size.filter(|&required| required != local) {
        refuse(CL_INVALID_WORK_GROUP_SIZE, format!("is not the kernel's required {required:?}"))
    } else if local.iter().any(|&size| size > MAX_GROUP_SIZE) {
        refuse(CL_INVALID_WORK_ITEM_SIZE, format!("is more than {MAX_GROUP_SIZE} in one dimension"))
    } else if !(1..=MAX_GROUP_SIZE).contains(&local.iter().product()) {
        refuse(CL_INVALID_WORK_GROUP_SIZE, format!("does not have from 1 to {MAX_GROUP_SIZE} work-items"))
    } else if !kernel.allows_partial_groups && (0..3).any(|axis| global[axis] % local[axis] != 0) {
        refuse(CL_INVALID_WORK_GROUP_SIZE, format!("does not divide global_work_size {global:?}"))
    } else {
        Ok(items)
    }
}

impl Entry {
    #[inline]
    pub(super) fn prepare(
        &self,
        range: &NdRange,
        arguments: &[Argument],
        units: usize,
        wanted: &mut Option<Box<Specialisation>>,
    ) -> Result<Launch> {
        Ok(self.code.prepare(range, arguments, units, &|code| self.note_code(code), wanted)?)
    }

    pub(super) fn estimate(&self) -> &Estimate {
        self.estimate.get_or_init(|| Estimate::new(&self.module, self.signature().function))
    }
}

impl Run {
    pub(super) fn entry(&self) -> &Entry {
        &self.planned.entry
    }

    /// Waits for the code, if a worker is making it.
    pub(super) fn group_size(&self) -> Result<[u64; 3]> {
        self.blocker.as_deref().map_or(Ok(()), work::wait)?;
        self.planned.launch().map(Launch::group_size)
    }

    /// Whether its plan is good for another run.
    pub(crate) fn may_repeat(&self) -> bool {
        self.planned.may_repeat()
    }

    /// Another run, with the same plan and the same memory.
    pub(crate) fn again(&self) -> Self {
        Self {
            planned: self.planned.clone(),
            binding: self.binding.clone(),
            blocker: self.blocker.clone(),
            output: printf::Output::default(),
            items: self.items,
            report_to: self.report_to.clone(),
            objects: self.objects.clone(),
            others: self.others.clone(),
            kinds: self.kinds,
        }
    }

    pub(crate) fn may_enqueue(&self) -> bool {
        self.entry().estimate().may_enqueue
    }

    pub(crate) fn in_family(mut self, member: Member) -> Self {
        self.output.member = Some(member);
        self
    }
}

impl Work for Run {
    fn pieces(&self) -> u64 {
        self.planned.launch().map_or(1, Launch::groups)
    }

    fn cost(&self) -> Cost {
        match self.entry().estimate().cost(self.items) {
            // Inside the enqueuing call, a fault would have no event to fail.
            Cost::Bounded(time) if self.report_to.is_some() => Cost::Likely(time),
            cost => cost,
        }
    }

    fn run(&self, groups: Range<u64>) -> Result<()> {
        let launch = self.planned.launch()?;
        self.entry().row.get().filter(|_| groups.start == 0).inspect(|row| row.note_launch());
        // SAFETY: this holds the arguments' memory objects, and whoever enqueued it vouched for the kernel.
        let outcome = unsafe {
            match &self.binding {
                Some(binding) => launch.run_with(binding, groups, &self.output),
                None if self.entry().estimate().may_trap => launch.run_until_trap(groups, &self.output),
                None => launch.run(groups, &self.output),
            }
        };
        let outcome = match (outcome, &self.report_to) {
            (Err(davit_execute::Error::Faults(faults)), Some(context)) => checking::deliver(faults, context),
            (outcome, _) => outcome.map_err(Into::into),
        };
        self.output.trap().map_or(outcome, |trap| Err(error!(CL_OUT_OF_RESOURCES, "{trap}")))
    }

    fn footprints(&self, all: &mut Vec<Footprint>) {
        all.extend(self.planned.launch().ok().and_then(Launch::footprint).cloned());
    }

    fn finish(&self, busy: u64, elapsed: u64) {
        self.entry().estimate().record(self.items, busy);
        self.entry().row.get().inspect(|row| row.note_run(elapsed));
        self.planned.finished(elapsed);
    }

    fn is_ordered(&self) -> bool {
        self.entry().estimate().may_spin
    }

    fn blocker(&self) -> Option<&Arc<Node>> {
        self.blocker.as_ref()
    }

    fn reach(&self, reach: &mut Reach) {
        reach.add(self.objects.iter().chain(&self.others), self.kinds);
    }
}
