//! Checks the strings that `printf` is about to read.

use std::sync::atomic::Ordering::Relaxed;

use davit_abi::hooks::{ADDRESS_BITS, Actor};
use davit_ir::abi::{Enqueue, PRINT_TRAP, PrintArgument, Service};

use super::Monitor;

/// What is printed in place of a string that has a fault.
const NOTHING: *const u8 = c"".as_ptr().cast();

impl Monitor<'_> {
    /// As [`super::protocol::Hook::Print`] says.
    ///
    /// # Safety
    /// There are `count` records, which may be written.
    pub(super) unsafe fn print(
        &mut self,
        format: u64,
        mut records: *mut u64,
        count: u32,
        actor: Actor,
        frame: *mut u8,
    ) -> *const u8 {
        if let Some(service) = Service::of(count) {
            if service == Service::Enqueue {
                // SAFETY: that is this service's record.
                self.untag(unsafe { records.cast::<Enqueue>().read() }.closure, frame);
            }
            return NOTHING;
        }
        if count & PRINT_TRAP != 0 {
            self.group.is_lost = true;
            self.watch.has_trapped.store(true, Relaxed);
        }
        let Some(text) = self.string(format, usize::MAX, actor, frame) else { return NOTHING };
        for most in (self.watch.policy.read_format)(&text).into_iter().take((count & !PRINT_TRAP) as usize) {
            // SAFETY: each record is a head and then its lanes, and a pointer has one lane.
            unsafe {
                let (head, lane) = (records.cast::<PrintArgument>().read(), records.add(1));
                records = lane.add(head.lanes as usize);
                if let PrintArgument::POINTER | PrintArgument::STRING = head.kind {
                    let address = *lane & ADDRESS_BITS;
                    let is_sound = address == 0 || self.string(*lane, most, actor, frame).is_some();
                    *lane = if is_sound { address } else { NOTHING as u64 };
                }
            }
        }
        (format & ADDRESS_BITS) as _
    }

    /// The bytes before a string's end, up to `most` of them, unless reading them is a fault.
    fn string(&mut self, start: u64, most: usize, actor: Actor, frame: *mut u8) -> Option<Vec<u8>> {
        let bytes = (0..most as u64).map(|offset| self.read_byte(start.wrapping_add(offset), actor, frame));
        bytes.take_while(|&byte| byte != Some(0)).collect()
    }
}
