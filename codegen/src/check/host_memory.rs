//! Tells shared virtual memory, which may be any of the process's, from addresses at which there is nothing.

use crate::memory::PAGE;

const REMEMBERED_PAGES: usize = 64;

pub struct HostMemory {
    /// The numbers of pages that were found, each counting from 1.
    pages: [u64; REMEMBERED_PAGES],
}

impl HostMemory {
    pub fn new() -> Self {
        Self { pages: [0; _] }
    }

    pub fn holds(&mut self, address: u64, bytes: u64) -> bool {
        (address / PAGE as u64..(address + bytes).div_ceil(PAGE as u64)).all(|page| self.has_page(page))
    }

    fn has_page(&mut self, page: u64) -> bool {
        let (known, mut residence) = (&mut self.pages[page as usize % REMEMBERED_PAGES], 0);
        // SAFETY: the call writes one byte for the one page, and fails if that is not mapped.
        if *known != page + 1 && unsafe { libc::mincore((page as usize * PAGE) as _, PAGE, &mut residence) } == 0 {
            *known = page + 1;
        }
        *known == page + 1
    }
}
