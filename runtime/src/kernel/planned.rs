//! A launch whose code and groups have been chosen. A kernel object keeps its last, so that the next is seldom planned
//! again, and touches nothing that the program's other kernel objects share.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use davit_execute::{Argument, Binding, Launch, NdRange};

use super::Entry;
use crate::Result;

/// After its runs have taken so many nanoseconds, the kernel hears of them, and may choose other code.
const LIFETIME: u64 = 100_000;

/// It is aligned so that two threads with a kernel object each share no cache line.
#[repr(align(128))]
pub(super) struct Planned {
    pub entry: Arc<Entry>,
    /// It is empty while a worker makes the code.
    pub launch: OnceLock<Result<Launch>>,
    /// What it was planned for, if it may run more than once.
    demand: Option<(NdRange, usize)>,
    spent: AtomicU64,
}

impl Planned {
    #[inline]
    pub fn new(entry: &Arc<Entry>, launch: Option<Launch>, range: &NdRange, units: usize) -> Self {
        let demand = launch.as_ref().is_some_and(Launch::is_repeatable).then_some((*range, units));
        let launch = launch.map_or_else(OnceLock::new, |launch| Ok(launch).into());
        Self { entry: entry.clone(), launch, demand, spent: AtomicU64::new(0) }
    }

    /// Puts it in the place of the last, without allocating if no command has that.
    #[inline]
    pub fn replace(self, last: &mut Option<Arc<Self>>) -> Arc<Self> {
        match last.as_mut().and_then(Arc::get_mut) {
            Some(last) => *last = self,
            None => *last = Some(Arc::new(self)),
        }
        last.clone().expect("it has just been set")
    }

    #[inline]
    pub fn launch(&self) -> Result<&Launch> {
        self.launch.wait().as_ref().map_err(Clone::clone)
    }

    #[inline]
    pub fn may_repeat(&self) -> bool {
        self.demand.is_some() && self.spent.load(Relaxed) < LIFETIME
    }

    /// Makes it serve another launch, if it can. If a command still has it, the new arguments are given apart.
    #[inline]
    pub fn reuse(
        self: &mut Arc<Self>,
        entry: &Arc<Entry>,
        demand: (NdRange, usize),
        arguments: &[Argument],
    ) -> Option<(Arc<Self>, Option<Arc<Binding>>)> {
        if !self.may_repeat() || self.demand != Some(demand) || !Arc::ptr_eq(&self.entry, entry) {
            return None;
        }
        let binding = entry.code.bind(self.launch().ok()?, arguments)?;
        let Some(planned) = Arc::get_mut(self) else {
            return (!entry.estimate().may_trap).then(|| (self.clone(), Some(binding.into())));
        };
        planned.launch.get_mut()?.as_mut().ok()?.rebind(binding);
        Some((self.clone(), None))
    }

    /// Notes a run. Short ones are reported together.
    #[inline]
    pub fn finished(&self, elapsed: u64) {
        let before = self.spent.fetch_add(elapsed, Relaxed);
        if self.demand.is_none() || before >= LIFETIME {
            self.report(elapsed);
        } else if before + elapsed >= LIFETIME {
            self.report(before + elapsed);
        }
    }

    fn report(&self, nanoseconds: u64) {
        self.launch.get().into_iter().flatten().for_each(|launch| launch.finished(Duration::from_nanos(nanoseconds)));
    }
}

impl Drop for Planned {
    fn drop(&mut self) {
        let spent = *self.spent.get_mut();
        if self.may_repeat() && spent > 0 {
            self.report(spent);
        }
    }
}
