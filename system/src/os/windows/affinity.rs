//! The CPUs on which a thread may run. A word of a set is a processor group.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use windows_sys::Win32::System::Kernel::PROCESSOR_NUMBER;
use windows_sys::Win32::System::SystemInformation::GROUP_AFFINITY;
use windows_sys::Win32::System::Threading::*;

use super::topology::active_cpus;
use crate::os::Affinity;
use crate::os::affinity::WORD_BITS;

impl Affinity {
    /// Every CPU of every group, unless the process has been confined to part of one. Windows starts a process in one
    /// group, which is no sign that it should stay there.
    pub fn of_this_thread() -> Self {
        let (mut own, mut whole, mut thread) = (0, 0, GROUP_AFFINITY::default());
        // SAFETY: the handles are always valid, and each call writes only what it is lent.
        unsafe {
            GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut whole);
            GetThreadGroupAffinity(GetCurrentThread(), &mut thread);
        }
        if own == whole {
            return active_cpus();
        }
        Self(std::iter::repeat_n(0, thread.Group.into()).chain([own as u64]).collect())
    }

    /// Moves this thread to the CPUs. It can be in only one group, so threads are dealt among them, by their sizes.
    pub fn apply(&self) {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        let Some(group) = self.group_at(TURN.fetch_add(1, Relaxed)) else { return };
        let affinity = GROUP_AFFINITY { Mask: self.0[group] as usize, Group: group as u16, Reserved: [0; 3] };
        // SAFETY: it reads only `affinity`.
        unsafe { SetThreadGroupAffinity(GetCurrentThread(), &affinity, null_mut()) };
    }

    fn group_at(&self, turn: usize) -> Option<usize> {
        let sizes = || self.0.iter().map(|word| word.count_ones()).enumerate();
        let rounds = (0..u64::BITS).flat_map(|round| sizes().filter(move |it| it.1 > round));
        rounds.map(|it| it.0).nth(turn.checked_rem(self.count())?)
    }
}

/// The standard library would count one group.
pub fn cpu_quota() -> usize {
    active_cpus().count().max(1)
}

/// The number of the CPU that this thread was on a moment ago.
#[inline]
pub fn current_cpu() -> Option<usize> {
    let mut cpu = PROCESSOR_NUMBER::default();
    // SAFETY: it writes only `cpu`.
    unsafe { GetCurrentProcessorNumberEx(&mut cpu) };
    Some(usize::from(cpu.Group) * WORD_BITS + usize::from(cpu.Number))
}

#[test]
fn threads_are_dealt_among_groups_by_their_sizes() {
    let cpus: Affinity = (0..64).chain(64..96).chain(192..196).collect();
    let count = |group| (0..100).filter(|&turn| cpus.group_at(turn) == Some(group)).count();
    assert_eq!([0, 1, 2, 3].map(count), [64, 32, 0, 4]);
    assert_eq!([0, 1, 2].map(|turn| cpus.group_at(turn)), [Some(0), Some(1), Some(3)]);
}
