//! Makes a hot kernel's faster code on a worker, while launches go on with the code that exists.

use std::ops::Range;
use std::sync::Arc;

use davit_execute::{NewCode, Specialisation};
use davit_system::cpu;

use super::Entry;
use crate::work::{self, Cost, Work};
use crate::{Device, Error, Result};

pub(super) fn start(device: &Device, entry: &Arc<Entry>, wanted: Box<Specialisation>) {
    work::start(device.share(), Specialising { entry: entry.clone(), wanted });
}

struct Specialising {
    entry: Arc<Entry>,
    wanted: Box<Specialisation>,
}

impl Entry {
    pub(super) fn specialise(&self, wanted: &Specialisation) {
        let on_code = |code: NewCode| self.note_code(code);
        cpu::with_default_floats(|| match &self.checked {
            Some(checked) => checked.specialise(wanted, &on_code),
            None => self.code.specialise(wanted, &on_code),
        });
    }
}

impl Work for Specialising {
    fn pieces(&self) -> u64 {
        1
    }

    fn cost(&self) -> Cost {
        Cost::Unknown
    }

    fn run(&self, _: Range<u64>) -> Result<()> {
        // A child could not unlock what this locks in passing.
        let _unforked = davit_scheduler::block_forks();
        // A failure costs only speed, and no queue is there to report it.
        let _ = Error::catch(|| {
            self.entry.specialise(&self.wanted);
            Ok(())
        });
        Ok(())
    }
}
