//! Tells shared virtual memory, which may be any of the process's, from addresses at which there is nothing.

use davit_system::os;

const REMEMBERED_PAGES: usize = 64;

pub struct HostMemory {
    page_bytes: u64,
    /// The numbers of pages that can be read, and of those that can be written, each counting from 1.
    pages: [[u64; REMEMBERED_PAGES]; 2],
}

impl HostMemory {
    pub fn new() -> Self {
        Self { page_bytes: os::page_bytes() as u64, pages: [[0; _]; _] }
    }

    pub fn allows(&mut self, address: u64, bytes: u64, writes: bool) -> bool {
        (address / self.page_bytes..(address + bytes).div_ceil(self.page_bytes)).all(|page| self.has_page(page, writes))
    }

    fn has_page(&mut self, page: u64, writes: bool) -> bool {
        let known = &mut self.pages[usize::from(writes)][page as usize % REMEMBERED_PAGES];
        if *known != page + 1 && os::may_touch((page * self.page_bytes) as usize, writes) {
            *known = page + 1;
        }
        *known == page + 1
    }
}
