//! What `davit run` counts for `--profile` and `--check`.
//!
//! The counters are in a file that `davit run` and every process under it map. A count is there as soon as it is made,
//! so nothing needs doing at exit, and a process that is killed loses nothing.

use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use davit_system::os::{self, Mapping};
use xxhash_rust::xxh3::xxh3_64;

/// Its last character changes with the layout.
const MAGIC: u64 = u64::from_le_bytes(*b"DAVITTL2");
const ROWS: usize = 16384;
const PROBES: usize = 128;
const NAME_BYTES: usize = 208;
const REMARKS: usize = 1024;
const REMARK_BYTES: usize = 512;
const OTHERS: &str = "(others)";

#[repr(C)]
pub struct Tally {
    magic: AtomicU64,
    reports: AtomicU64,
    suppressed: AtomicU64,
    builds: AtomicU64,
    build_nanoseconds: AtomicU64,
    /// For kernels that find no room among the rows.
    others: Row,
    /// A hash table.
    rows: [Row; ROWS],
    remark_count: AtomicU64,
    remarks: [[AtomicU8; REMARK_BYTES]; REMARKS],
}

/// All the kernels that have one name.
#[repr(C)]
pub(crate) struct Row {
    /// The name's hash, or 0 while the row is free.
    key: AtomicU64,
    launches: AtomicU64,
    build_nanoseconds: AtomicU64,
    run_nanoseconds: AtomicU64,
    /// Each is a power of two, and so a bit.
    widths: AtomicU64,
    /// Which remark is about its latest code, counting from 1.
    remark: AtomicU64,
    name: [AtomicU8; NAME_BYTES],
}

pub struct KernelTotals {
    pub name: String,
    pub launches: u64,
    pub build: Duration,
    pub run: Duration,
    pub widths: Vec<u64>,
    pub remark: String,
}

fn write_text(cells: &[AtomicU8], text: &str) {
    cells.iter().zip(text.bytes().chain([0])).for_each(|(cell, byte)| cell.store(byte, Relaxed));
}

fn read_text(cells: &[AtomicU8]) -> String {
    let bytes: Vec<_> = cells.iter().map(|cell| cell.load(Relaxed)).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into()
}

impl Tally {
    /// It holds the file's path.
    pub const VARIABLE: &str = "DAVIT_TALLY";

    /// Starts a tally in an empty file.
    pub fn create(file: &File) -> io::Result<&'static Self> {
        os::reserve_file(file, size_of::<Self>())?;
        Self::map(file).inspect(|tally| tally.magic.store(MAGIC, Relaxed))
    }

    /// The tally of the `davit run` that this process is under.
    pub fn inherited() -> Option<&'static Self> {
        let file = File::options().read(true).write(true).open(std::env::var_os(Self::VARIABLE)?).ok()?;
        Self::map(&file).ok().filter(|tally| tally.magic.load(Relaxed) == MAGIC)
    }

    fn map(file: &File) -> io::Result<&'static Self> {
        if file.metadata()?.len() != size_of::<Self>() as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let pages = ManuallyDrop::new(Mapping::shared(file, size_of::<Self>())?);
        // SAFETY: the pages are as long as the type and are never unmapped. It is all atomics, for which any bytes are
        // valid, whichever process writes them.
        Ok(unsafe { &*pages.start().cast() })
    }

    /// Tells `davit run --check` that a fault has been reported, or would have been.
    pub(crate) fn note_report(&self, is_suppressed: bool) {
        if is_suppressed { &self.suppressed } else { &self.reports }.fetch_add(1, Relaxed);
    }

    /// Counts one run of the front end.
    pub(crate) fn note_build(&self, took: Duration) {
        self.builds.fetch_add(1, Relaxed);
        self.build_nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
    }

    pub(crate) fn row(&self, name: &str) -> &Row {
        let key = xxh3_64(name.as_bytes()).max(1);
        let mut rows = (0..PROBES).map(|probe| &self.rows[(key as usize).wrapping_add(probe) % ROWS]);
        let claim =
            |row: &&Row| row.key.compare_exchange(0, key, Relaxed, Relaxed).err().is_none_or(|held| held == key);
        let (row, name) = rows.find(claim).map_or((&self.others, OTHERS), |row| (row, name));
        write_text(&row.name, name);
        row
    }

    pub(crate) fn note_remark(&self, row: &Row, remark: &str) {
        if row.remark.load(Relaxed) == 0 && !remark.is_empty() {
            row.remark.store(self.remark_count.fetch_add(1, Relaxed) + 1, Relaxed);
        }
        write_text(self.remark_of(row), remark);
    }

    fn remark_of(&self, row: &Row) -> &[AtomicU8] {
        self.remarks.get((row.remark.load(Relaxed) as usize).wrapping_sub(1)).map_or(&[], |cells| cells)
    }

    fn used_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().chain([&self.others]).filter(|row| row.widths.load(Relaxed) != 0)
    }

    pub fn reports(&self) -> u64 {
        self.reports.load(Relaxed)
    }

    pub fn suppressed(&self) -> u64 {
        self.suppressed.load(Relaxed)
    }

    /// How often the front end ran, and for how long.
    pub fn builds(&self) -> (u64, Duration) {
        (self.builds.load(Relaxed), Duration::from_nanos(self.build_nanoseconds.load(Relaxed)))
    }

    pub fn kernels(&self) -> Vec<KernelTotals> {
        self.used_rows().map(|row| row.totals(read_text(self.remark_of(row)))).collect()
    }

    /// Passes everything on, when one `davit run` is inside another.
    pub fn add_to(&self, outer: &Self) {
        let add = |from: &AtomicU64, to: &AtomicU64| _ = to.fetch_add(from.load(Relaxed), Relaxed);
        add(&self.reports, &outer.reports);
        add(&self.suppressed, &outer.suppressed);
        add(&self.builds, &outer.builds);
        add(&self.build_nanoseconds, &outer.build_nanoseconds);
        for from in self.used_rows() {
            let to = outer.row(&read_text(&from.name));
            outer.note_remark(to, &read_text(self.remark_of(from)));
            add(&from.launches, &to.launches);
            add(&from.build_nanoseconds, &to.build_nanoseconds);
            add(&from.run_nanoseconds, &to.run_nanoseconds);
            to.widths.fetch_or(from.widths.load(Relaxed), Relaxed);
        }
    }
}

impl Row {
    pub fn note_code(&self, width: u16, took: Duration) {
        self.widths.fetch_or(width.into(), Relaxed);
        self.build_nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
    }

    pub fn note_launch(&self) {
        self.launches.fetch_add(1, Relaxed);
    }

    pub fn note_run(&self, nanoseconds: u64) {
        self.run_nanoseconds.fetch_add(nanoseconds, Relaxed);
    }

    fn totals(&self, remark: String) -> KernelTotals {
        KernelTotals {
            name: read_text(&self.name),
            remark,
            launches: self.launches.load(Relaxed),
            build: Duration::from_nanos(self.build_nanoseconds.load(Relaxed)),
            run: Duration::from_nanos(self.run_nanoseconds.load(Relaxed)),
            widths: (0..u16::BITS).map(|bit| 1 << bit).filter(|width| self.widths.load(Relaxed) & width != 0).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_loses_no_launch() {
        // SAFETY: the type is all atomics, for which zero is valid.
        let tally = unsafe { Box::<Tally>::new_zeroed().assume_init() };
        for number in (0..ROWS + 100).chain([0]) {
            let row = tally.row(&format!("k{number}"));
            row.note_code(8, Duration::ZERO);
            row.note_launch();
        }
        let kernels = tally.kernels();
        let launches = |name| kernels.iter().find(|kernel| kernel.name == name).unwrap().launches;
        assert_eq!(kernels.iter().map(|kernel| kernel.launches).sum::<u64>(), ROWS as u64 + 101);
        assert_eq!(launches("k0"), 2);
        assert!(launches(OTHERS) >= 100);
    }
}
