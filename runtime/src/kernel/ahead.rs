//! Makes a large kernel's code on a worker, so that the kernels that a program enqueues together compile together.

use std::ops::Range;
use std::sync::Arc;

use davit_execute::NdRange;
use davit_scheduler::Node;
use davit_system::cpu;

use super::planned::Planned;
use super::{Entry, Value};
use crate::work::{self, Cost, Work};
use crate::{Device, Error, Result};

/// Gives a plan that has its launch once the node has completed.
pub(super) fn start(
    device: &Device,
    entry: &Arc<Entry>,
    range: NdRange,
    values: Vec<Value>,
) -> (Arc<Planned>, Arc<Node>) {
    let units = device.units();
    let planned = Arc::new(Planned::new(entry, None, &range, units));
    (planned.clone(), work::start(device.share(), Compilation { planned, range, values, units }))
}

struct Compilation {
    planned: Arc<Planned>,
    range: NdRange,
    values: Vec<Value>,
    units: usize,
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
        let entry = &self.planned.entry;
        let arguments: Vec<_> = self.values.iter().map(Value::argument).collect();
        let prepare = || {
            let mut wanted = None;
            let launch = cpu::with_default_floats(|| entry.prepare(&self.range, &arguments, self.units, &mut wanted))?;
            wanted.inspect(|wanted| entry.specialise(wanted));
            Ok(launch)
        };
        // A child would wait for ever for this code.
        let _unforked = davit_scheduler::block_forks();
        self.planned.launch.get_or_init(|| Error::catch(prepare));
        Ok(())
    }
}
