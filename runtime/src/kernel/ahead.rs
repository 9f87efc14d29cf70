//! Makes a large kernel's code on a worker, so that the kernels that a program enqueues together compile together.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use davit_execute::{Launch, NdRange};
use davit_system::cpu;

use super::{Entry, Value};
use crate::scheduler::{self, Cost, Work};
use crate::{Context, Error, Event, Result};

/// A launch whose code may not have been made yet.
#[expect(clippy::large_enum_variant, reason = "a box would cost every launch an allocation")]
pub(super) enum Prepared {
    Now(Launch),
    /// The event ends once the other has its content.
    Later(Arc<Event>, Arc<OnceLock<Result<Launch>>>),
}

impl Prepared {
    pub fn later(context: &Arc<Context>, entry: &Arc<Entry>, range: NdRange, values: Vec<Value>, units: usize) -> Self {
        let (entry, outcome) = (entry.clone(), Arc::default());
        let work = Compilation { entry, range, values, units, outcome: Arc::clone(&outcome) };
        Self::Later(scheduler::start(context, work), outcome)
    }

    /// What must end before [`Self::launch`] is called.
    pub fn blocker(&self) -> Option<&Arc<Event>> {
        if let Self::Later(event, _) = self { Some(event) } else { None }
    }

    pub fn launch(&self) -> Result<&Launch> {
        match self {
            Self::Now(launch) => Ok(launch),
            Self::Later(_, outcome) => outcome.wait().as_ref().map_err(Clone::clone),
        }
    }
}

struct Compilation {
    entry: Arc<Entry>,
    range: NdRange,
    values: Vec<Value>,
    units: usize,
    outcome: Arc<OnceLock<Result<Launch>>>,
}

impl Work for Compilation {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        Cost::Unknown
    }

    /// A failure is left for the launch, whose queue can report it.
    fn run(&self, _: Range<u64>) -> Result<()> {
        let arguments: Vec<_> = self.values.iter().map(Value::argument).collect();
        let prepare = || {
            let mut wanted = None;
            let launch =
                cpu::with_default_floats(|| self.entry.prepare(&self.range, &arguments, self.units, &mut wanted))?;
            wanted.inspect(|wanted| self.entry.specialise(wanted));
            Ok(launch)
        };
        // A child would wait for ever for this code.
        let _unforked = scheduler::block_forks();
        self.outcome.get_or_init(|| Error::catch(prepare));
        Ok(())
    }
}
